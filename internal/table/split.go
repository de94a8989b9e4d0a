package table

import (
	"math"
	"slices"
)

// Take returns a view of some rows, which its errors know by their places in t.
// A column is copied only when it is read, so those that no model uses cost nothing.
func (t *Table) Take(rows []int32) *Table {
	return &Table{rows: len(rows), names: t.names, words: t.words, fromFile: t.fromFile, source: t, taken: rows}
}

// take returns the column's cells in some rows.
func (c *column) take(rows []int32, words *vocabulary) *column {
	// Words that stray among numbers are not labels, even in rows that have nothing else.
	part := &column{values: make([]float64, 0, len(rows)), kinds: c.kinds & number}
	if c.isPlain() && len(rows) > 0 && int(slices.Max(rows)) < len(c.values) {
		for _, row := range rows { // In a loop this tight, the scattered reads overlap.
			part.values = append(part.values, c.values[row])
		}
		return part
	}
	for at, row := range rows {
		i, found := int(row), int(row) < len(c.values)
		if c.rows != nil {
			i, found = slices.BinarySearch(c.rows, row)
		}
		v := missingCell
		if found {
			v = cell{words.entry(c.word(i)).kind, c.values[i], c.word(i)}
		}
		if v.word == noWord && !math.IsNaN(v.value) {
			v.kind = number
		}
		part.add(at, v)
	}
	return part
}
