package table

import (
	"regexp"
	"slices"
)

// columnType is how the fields of a text file's column are read. It is the same in every block.
type columnType uint8

const (
	unsettled columnType = iota // All its fields so far are missing.
	numberType
	flagType
	textType
)

// settleTypes gives a type to each column that has its first values in this text.
// The survey checks at the end that the whole file agrees.
func (r *textReader) settleTypes(text []byte) {
	if !slices.Contains(r.types, unsettled) {
		return
	}
	samples := make([]sample, len(r.used))
	for len(text) > 0 {
		var record []byte
		record, text, _ = r.splitter.cut(text)
		fields := r.splitter.split(record)
		for j, u := range r.used {
			if r.types[j] == unsettled && u.index < len(fields) {
				samples[j].add(fields[u.index])
			}
		}
	}
	for j, u := range r.used {
		if r.types[j] == unsettled {
			r.types[j] = samples[j].columnType(u.use)
		}
	}
}

// fewLabels is how many different numbers may be labels, however few the words among them.
const fewLabels = 10

// sample counts the sorts of field in a column.
type sample struct {
	numbers, flags int
	someNumbers    []float64 // different ones, up to one more than fewLabels
	words          map[string]int
	padded         bool // whether an integer starts with a zero, as a postcode may
}

func (s *sample) add(field []byte) {
	switch value, mark, isNumber := readNumber(field); {
	case isNumber:
		s.numbers++
		s.padded = s.padded || mark == 0 && len(field) > 1 && field[0] == '0'
		if len(s.someNumbers) <= fewLabels && !slices.Contains(s.someNumbers, value) {
			s.someNumbers = append(s.someNumbers, value)
		}
	case isMissing(field), isNotANumber(field):
	case flagCell(field).kind != 0:
		s.flags++
	case s.words == nil:
		s.words = map[string]int{string(field): 1}
	default:
		s.words[string(field)]++
	}
}

// dressedNumber matches what is meant as a number and is not written as one: $5, 12%, (3.5), 1,234.5, 2.5 kg.
var dressedNumber = regexp.MustCompile(`^[-+−(]?\p{Sc}?\pZ?[-−]?(\d{1,3}([,.'’\pZ]\d{3})+|\d+)([.,]\d+)?\pZ?[\p{Sc}%]?[-)]?$|^-?\d+[.,]\d+\pZ?\pL+$`)

func (s *sample) columnType(use Use) columnType {
	switch {
	case use == AsText:
		return textType
	case s.numbers == 0 && s.words == nil && s.flags == 0:
		return unsettled
	case s.numbers == 0 && s.words == nil:
		return flagType
	case use&AsNumbers != 0:
		return numberType
	case use == AsLabels && (s.words != nil || s.flags > 0 || s.padded):
		return textType
	}
	numbers, words := s.numbers, s.flags
	for word, count := range s.words {
		if dressedNumber.MatchString(word) {
			numbers += count
		} else {
			words += count
		}
	}
	// Measurements stay numbers even if most are a word such as "<LOD".
	if s.words == nil || numbers > words || len(s.someNumbers) > fewLabels && len(s.words) <= 2 {
		return numberType
	}
	return textType
}
