package table

import "math"

// kind is a set of the sorts of value that a column can hold.
type kind uint8

const (
	number kind = 1 << iota
	boolean
	text
	notAvailable // the string "NA": missing among numbers, and a level in text
	nested       // an array or an object
)

// cell is one value. It is missing if it has neither a number nor a word.
type cell struct {
	kind  kind
	value float64 // NaN if it has none
	word  word    // its spelling, where the value does not determine that
}

var missingCell = cell{value: math.NaN()}

func booleanCell(value bool) cell {
	if value {
		return cell{boolean, 1, wordTrue}
	}
	return cell{boolean, 0, wordFalse}
}

// column stores cells in parallel slices, two of which a full column of numbers does without.
type column struct {
	values []float64
	words  []word  // nil while no cell has one
	rows   []int32 // nil while cell i is in row i
	kinds  kind
}

func (c *column) holds(kinds kind) bool { return c.kinds&kinds != 0 }

// isPlain reports whether the values are all there is to the column.
func (c *column) isPlain() bool { return c.words == nil && c.rows == nil }

func (c *column) row(i int) int {
	if c.rows == nil {
		return i
	}
	return int(c.rows[i])
}

func (c *column) word(i int) word {
	if c.words == nil {
		return noWord
	}
	return c.words[i]
}

// add stores a cell in a row after all those that the column has. Skipped rows take no room.
func (c *column) add(row int, v cell) {
	count := len(c.values)
	if c.rows != nil || row != count {
		for i := len(c.rows); i < count; i++ {
			c.rows = append(c.rows, int32(i))
		}
		c.rows = append(c.rows, int32(row))
	}
	if c.words != nil || v.word != noWord {
		if c.words == nil {
			c.words = make([]word, count, cap(c.values))
		}
		c.words = append(c.words, v.word)
	}
	c.values = append(c.values, v.value)
	c.kinds |= v.kind
}

// extend takes the values of a column that skips no row, with any numbers appended.
func (c *column) extend(values []float64) {
	if added := len(values) - len(c.values); added > 0 {
		if c.values, c.kinds = values, c.kinds|number; c.words != nil {
			c.words = append(c.words, make([]word, added)...)
		}
	}
}

// word stands for a spelling in a table's vocabulary.
type word int32

// The words that every vocabulary has.
const (
	noWord word = iota
	wordFalse
	wordTrue
	wordNA
	wordNested
	fixedWords
)

type entry struct {
	spelling string
	kind     kind
}

var fixedEntries = [fixedWords]entry{
	wordFalse:  {"false", boolean},
	wordTrue:   {"true", boolean},
	wordNA:     {"NA", notAvailable},
	wordNested: {"", nested},
}

// vocabulary keeps one copy of each text, and of each integer too long for a float64.
type vocabulary struct {
	entries         []entry
	texts, integers map[string]word
	bytes           int // about how much memory they take
}

func (v *vocabulary) intern(spelling []byte, k kind) word {
	index := &v.texts
	if k == number {
		index = &v.integers
	}
	if w, ok := (*index)[string(spelling)]; ok {
		return w
	}
	if *index == nil {
		*index = map[string]word{}
	}
	e, w := entry{string(spelling), k}, fixedWords+word(len(v.entries))
	const perEntry = 96
	(*index)[e.spelling], v.entries, v.bytes = w, append(v.entries, e), v.bytes+perEntry+len(spelling)
	return w
}

func (v *vocabulary) entry(w word) entry {
	if w < fixedWords {
		return fixedEntries[w]
	}
	return v.entries[w-fixedWords]
}

// textCell returns the cell for a string.
func (v *vocabulary) textCell(s []byte) cell {
	switch string(s) {
	case "":
		return missingCell
	case "NA":
		return cell{notAvailable, math.NaN(), wordNA}
	}
	return cell{text, math.NaN(), v.intern(s, text)}
}

// numberCell returns the cell for a number that was written as literal.
func (v *vocabulary) numberCell(value float64, literal []byte) cell {
	if math.Abs(value) >= 1<<53 {
		if digits := longInteger(value, literal); digits != nil {
			return cell{number, value, v.intern(digits, number)}
		}
	}
	return cell{number, value, noWord}
}
