package table

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
	"credence/internal/limit"
)

// The readers here take a value whose syntax has been checked, and the
// pointer to it in the request. They box nothing, and keep no part of the value.

// FromColumns reads {"name": [value, …], …}.
func FromColumns(valid jsontext.Value, pointer string, mostColumns int64) (*Table, error) {
	s, t, depth := scanner{json: valid}, newTable(pointer), cellDepth(pointer)
	if !s.enter('{') {
		return nil, s.unexpected(pointer, "an object of columns")
	}
	for s.more() {
		c := t.columnFor(s.text())
		if err := t.checkWidth(mostColumns); err != nil {
			return nil, err
		}
		name := t.names[len(t.names)-1]
		if !s.enter('[') {
			return nil, s.unexpected(t.Pointer(name, -1), "an array with a value for each row")
		}
		c.values = make([]float64, 0, s.lengthHint())
		for s.more() {
			c.extend(s.plainNumbers(c.values)) // Each has a comma after it, so another value follows.
			row := len(c.values)
			value, err := s.cell(&t.words, depth)
			if err != nil {
				return nil, fault.At(t.Pointer(name, row), err)
			}
			c.add(row, value)
		}
	}
	if err := t.settleLength(); err != nil {
		return nil, err
	}
	return t, nil
}

// FromRows reads [{"name": value, …}, …]. A name that a row lacks is missing there.
func FromRows(valid jsontext.Value, pointer string, mostColumns int64) (*Table, error) {
	s, t, depth := scanner{json: valid}, newTable(pointer), cellDepth(pointer)
	t.byRow = true
	if !s.enter('[') {
		return nil, s.unexpected(pointer, "an array of rows")
	}
	for ; s.more(); t.rows++ {
		if err := s.row(t, depth, mostColumns); err != nil {
			return nil, err
		}
		if t.rows == 0 { // Make room for as many rows as could be like the first.
			rows := min(bytes.Count(valid, []byte("{")), 2*len(valid)/s.at)
			for _, c := range t.inOrder {
				c.values = slices.Grow(c.values, rows)
			}
		}
	}
	return t, nil
}

// row reads an object as the table's next row.
func (s *scanner) row(t *Table, depth int, mostColumns int64) error {
	if !s.enter('{') {
		return s.unexpected(fault.Pointer(t.pointer, t.rows)+t.within, "an object of names and values")
	}
	for place := 0; s.more(); place++ {
		key := s.at
		var c *column
		if name := s.text(); place < len(t.names) && t.names[place] == string(name) { // Rows mostly share an order.
			c = t.inOrder[place]
		} else {
			c = t.columnFor(name)
			if err := t.checkWidth(mostColumns); err != nil {
				return err
			}
		}
		value, err := s.cell(&t.words, depth)
		if err != nil {
			s.at = key
			return fault.At(t.Pointer(string(s.text()), t.rows), err)
		}
		c.add(t.rows, value)
	}
	return nil
}

func (t *Table) checkWidth(most int64) error {
	return limit.Check(float64(len(t.names)), most, "max-columns", "or more columns", t.pointer)
}

// cellDepth counts the arrays and objects around a cell of the table at pointer.
func cellDepth(pointer string) int { return strings.Count(pointer, "/") + 2 }

// Nulls says what null is in an array of numbers.
type Nulls bool

// Null is either an error or a missing value, read as NaN.
const (
	NullIsError   Nulls = false
	NullIsMissing Nulls = true
)

// ReadVector reads an array of numbers.
func ReadVector(valid jsontext.Value, pointer string, nulls Nulls) ([]float64, error) {
	s := scanner{json: valid}
	return s.vector(nulls, func() string { return pointer })
}

// ReadMatrix reads an array of arrays of numbers, which may differ in length.
func ReadMatrix(valid jsontext.Value, pointer string, nulls Nulls) ([][]float64, error) {
	s := scanner{json: valid}
	return s.matrix(nulls, func() string { return pointer })
}

func (s *scanner) matrix(nulls Nulls, pointer func() string) ([][]float64, error) {
	if !s.enter('[') {
		return nil, s.unexpected(pointer(), "an array of rows")
	}
	rows := [][]float64{}
	for s.more() {
		row, err := s.vector(nulls, func() string { return fault.Pointer(pointer(), len(rows)) })
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *scanner) vector(nulls Nulls, pointer func() string) ([]float64, error) {
	if !s.enter('[') {
		return nil, s.unexpected(pointer(), "an array of numbers")
	}
	values := make([]float64, 0, s.lengthHint())
	for s.more() {
		values = s.plainNumbers(values) // Each has a comma after it, so another value follows.
		value := math.NaN()
		switch c := s.peek(); {
		case startsNumber(c):
			if value, _ = s.number(); math.IsInf(value, 0) {
				return nil, limit.RangeError(fault.Pointer(pointer(), len(values)))
			}
		case nulls == NullIsError:
			return nil, s.unexpected(fault.Pointer(pointer(), len(values)), "a number")
		case c == 'n':
			s.at += len("null")
		default:
			return nil, s.unexpected(fault.Pointer(pointer(), len(values)), "a number, or null if it is missing")
		}
		values = append(values, value)
	}
	return values, nil
}
