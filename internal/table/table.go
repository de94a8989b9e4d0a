// Package table holds a request's data as named columns. A column's values are
// judged only when they are asked for, so a column that no model uses causes no error.
package table

import (
	"math"

	"credence/internal/fault"
)

// Table is a set of columns of one length. It is safe for concurrent reads.
// A name that it lacks reads as a column whose values are all missing.
type Table struct {
	rows    int
	names   []string
	columns map[string]*column
	inOrder []*column // those that columnFor made, as names has them
	words   vocabulary
	pointer string // to the columns or the rows in the request
	byRow   bool   // whether they came as rows
	within  string // the pointer to the values within such a row

	fromFile bool
	fileRows []int // each row's number in the file

	// A view has some rows of its source.
	source *Table
	taken  []int32
}

func newTable(pointer string) *Table {
	return &Table{columns: map[string]*column{}, pointer: pointer}
}

// Len returns the number of rows.
func (t *Table) Len() int { return t.rows }

// Names returns the columns' names in order of first appearance. The slice is not a copy.
func (t *Table) Names() []string { return t.names }

// ByRow reports whether the table came as rows, each of which names its own columns.
func (t *Table) ByRow() bool { return t.byRow }

// Has reports whether the table has the column.
func (t *Table) Has(name string) bool {
	return t.columns[name] != nil || t.source != nil && t.source.Has(name)
}

// IsNumeric reports whether a column holds any number, or else nothing but
// missing values. A stray word among numbers does not make them text.
func (t *Table) IsNumeric(name string) bool {
	if t.source != nil && t.source.column(name).holds(number) {
		return true
	}
	c := t.column(name)
	return c.holds(number) || !c.holds(text|boolean)
}

// Numbers returns a column with NaN for its missing values, and 0 and 1 for
// false and true. The caller must not change the slice.
func (t *Table) Numbers(name string) ([]float64, error) {
	c := t.column(name)
	if c.holds(text | nested) {
		return nil, t.misfit(name, text|nested)
	}
	if len(c.values) == t.rows {
		return c.values, nil
	}
	values := make([]float64, t.rows)
	for row := range values {
		values[row] = math.NaN()
	}
	for i, value := range c.values {
		values[c.row(i)] = value
	}
	return values, nil
}

// Row returns the number by which the caller knows a row: from 1, and in a text file as a spreadsheet shows it.
func (t *Table) Row(row int) int {
	switch {
	case t.source != nil:
		return t.source.Row(int(t.taken[row]))
	case t.fileRows != nil:
		return t.fileRows[row]
	}
	return row + 1
}

// Pointer returns the JSON pointer to a value, or to its column if row is
// negative. Rows have no one place for a column, so it is then the pointer to them all.
func (t *Table) Pointer(name string, row int) string {
	switch {
	case t.source != nil && row < 0:
		return t.source.Pointer(name, row)
	case t.source != nil:
		return t.source.Pointer(name, int(t.taken[row]))
	case t.fromFile, t.byRow && row < 0:
		return t.pointer
	case t.byRow:
		return fault.Pointer(fault.Pointer(t.pointer, row)+t.within, name)
	case row < 0:
		return fault.Pointer(t.pointer, name)
	}
	return fault.Pointer(t.pointer, name, row)
}

func (t *Table) column(name string) *column {
	if c := t.columns[name]; c != nil {
		return c
	}
	if t.source != nil {
		return t.source.column(name).take(t.taken, &t.words)
	}
	return &column{}
}

// columnFor returns the column of that name, which it adds if need be.
func (t *Table) columnFor(name []byte) *column {
	c := t.columns[string(name)]
	if c == nil {
		if t.names == nil {
			const usual = 8
			t.names, t.inOrder = make([]string, 0, usual), make([]*column, 0, usual)
		}
		c = &column{}
		key := string(name)
		t.columns[key], t.names, t.inOrder = c, append(t.names, key), append(t.inOrder, c)
	}
	return c
}

const mendStray = "write plain numbers, with no units or thousands separators, and leave a missing one empty or NA; if the values are labels, use factor()"

// misfit describes a column's first value of the unwanted kinds. It must have one.
func (t *Table) misfit(name string, unwanted kind) error {
	c, i := t.column(name), 0
	for t.words.entry(c.words[i]).kind&unwanted == 0 {
		i++
	}
	w, row := c.words[i], c.row(i)
	found, mend := fault.Quote(t.words.entry(w).spelling), "send numbers without quotes, and null for a missing one"
	switch {
	case w == wordNested:
		found, mend = "an array or object", "a value must be a number, a string, a boolean or null"
	case t.fromFile && c.holds(number):
		found, mend = found+" among its numbers", mendStray
	case t.fromFile:
		found, mend = "the text "+found+" where a number is needed", "use a column of numbers"
	case c.holds(number):
		found += " among its numbers"
		mend += "; if the values are labels, send them all as strings or use factor()"
	default:
		found = "the text " + found + " where a number is needed"
	}
	return fault.New(fault.InvalidData, t.Pointer(name, row), "column %s has %s, in row %d: %s", fault.Quote(name), found, t.Row(row), mend)
}

// settleLength takes the commonest length of column as the table's, and refuses any other.
func (t *Table) settleLength() error {
	votes, usual := map[int]int{}, ""
	for _, name := range t.names {
		length := len(t.columns[name].values)
		if votes[length]++; votes[length] > votes[t.rows] || len(votes) == 1 {
			t.rows, usual = length, name
		}
	}
	for _, name := range t.names {
		if length := len(t.columns[name].values); length != t.rows {
			return fault.New(fault.InvalidData, t.Pointer(name, -1),
				"column %s has length %d but %s has length %d: give every column one value for each row, with null for a missing one",
				fault.Quote(name), length, fault.Quote(usual), t.rows)
		}
	}
	return nil
}
