package table

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/fault"
)

// spot is a field and its place in a file. The zero value is none.
type spot struct {
	column string
	row    int
	field  string
}

// survey gathers, block by block, the evidence of a misreading that only a whole text file can give.
type survey struct {
	point, comma markUse
	columns      []columnSurvey // of each used column
	totals       spot           // the label of the last row, if that is one for totals
}

// markUse is how a decimal mark is used.
type markUse struct {
	first spot
	sure  bool // whether it ever stands where a thousands separator cannot
}

type columnSurvey struct {
	values    int // that are not missing
	numbers   int // among the values of a text column
	firstWord spot
	sum, last float64
}

func newSurvey(columns int) survey { return survey{columns: make([]columnSurvey, columns)} }

func (s *survey) noteMark(mark byte, at spot, field []byte) {
	use := &s.point
	if mark == ',' {
		use = &s.comma
	}
	if use.first.row == 0 {
		at.field = string(field)
		use.first = at
	}
	use.sure = use.sure || !mayGroupThousands(field, mark)
}

// sureMark returns a decimal mark of which there is no more to learn, or 0. It may be the delimiter only inside quotes.
func (s *survey) sureMark(delimiter byte) byte {
	switch {
	case s.point.sure:
		return '.'
	case s.comma.sure && delimiter != ',':
		return ','
	}
	return 0
}

var totalsLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|totaal|totale)\b`)

// surveyColumns completes the survey of a filled block, given the fields of its last row.
func (b *block) surveyColumns(last [][]byte) {
	if i := slices.IndexFunc(last, func(f []byte) bool { return len(f) > 0 }); i >= 0 && totalsLabel.Match(last[i]) {
		b.survey.totals = spot{row: b.table.Row(b.table.rows - 1), field: string(last[i])}
	}
	var numeric []bool // whether each word spells a number
	for j, c := range b.columns {
		s, u := &b.survey.columns[j], b.reader.used[j]
		s.last = c.values[len(c.values)-1]
		if b.types[j] != textType {
			s.sum, s.values = sum(c.values)
			continue
		}
		for w := len(numeric); w < int(fixedWords)+len(b.table.words.entries); w++ {
			numeric = append(numeric, isNumber([]byte(b.table.words.entry(word(w)).spelling)))
		}
		for row, w := range c.words {
			if numeric[w] {
				s.numbers++
			} else if w != noWord && s.firstWord.row == 0 {
				s.firstWord = spot{u.name, b.table.Row(row), b.table.words.entry(w).spelling}
			}
			s.values += int(min(w, 1))
		}
	}
}

// sum adds up and counts the values that are not missing.
func sum(values []float64) (total float64, count int) {
	if total = floats.Sum(values); !math.IsNaN(total) {
		return total, len(values)
	}
	total = 0
	for _, v := range values {
		if !math.IsNaN(v) {
			total, count = total+v, count+1
		}
	}
	return total, count
}

// add takes in the survey of the next block.
func (s *survey) add(next *survey) {
	s.point = markUse{cmp.Or(s.point.first, next.point.first), s.point.sure || next.point.sure}
	s.comma = markUse{cmp.Or(s.comma.first, next.comma.first), s.comma.sure || next.comma.sure}
	s.totals = next.totals
	for j, n := range next.columns {
		c := s.columns[j]
		s.columns[j] = columnSurvey{c.values + n.values, c.numbers + n.numbers, cmp.Or(c.firstWord, n.firstWord), c.sum + n.sum, n.last}
	}
}

func (r *textReader) finish() error {
	s := &r.survey
	for j, c := range s.columns {
		if at := c.firstWord; r.used[j].use&AsFound != 0 && 2*c.numbers > c.values {
			return errFile("column %s has %s among its numbers, in row %d: %s", fault.Quote(at.column), fault.Quote(at.field), at.row, mendStray)
		}
		// Two equal rows could be chance. The tolerance allows for figures that were rounded for display.
		if s.totals.row > 0 && c.values > 2 && c.last != 0 && math.Abs(c.sum-2*c.last) <= 1e-3*math.Abs(c.last) {
			return errFile("row %d, %s, holds the total of column %s: remove it, so that it is not fitted as data",
				s.totals.row, fault.Quote(s.totals.field), fault.Quote(r.used[j].name))
		}
	}
	usual, other := s.point, s.comma
	if r.splitter.delimiter == ';' {
		usual, other = other, usual
	}
	const mend = "write all numbers with one decimal mark and no thousands separators"
	switch at := other.first; {
	case at.row > 0 && usual.first.row > 0:
		return errFile("column %s has %s in row %d, but column %s has %s in row %d: %s", fault.Quote(at.column), fault.Quote(at.field), at.row,
			fault.Quote(usual.first.column), fault.Quote(usual.first.field), usual.first.row, mend)
	case at.row > 0 && !other.sure:
		return errFile("column %s has %s in row %d, which may be a decimal or have a thousands separator: remove the separators, "+
			"or save decimals with points between commas, or with commas between semicolons", fault.Quote(at.column), fault.Quote(at.field), at.row)
	}
	return nil
}
