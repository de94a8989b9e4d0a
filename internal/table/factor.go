package table

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Factor is a column read as labels.
type Factor struct {
	Codes   []int32  // each row's index into Levels; -1 is missing
	Levels  []string // in the order of CompareLevels
	Numeric bool     // whether the levels are numbers
}

// Factor reads a column as labels. Numbers are spelt by FormatNumber, except
// that long integers keep every digit. Mixed with words, they are text.
func (t *Table) Factor(name string) (Factor, error) {
	c := t.column(name)
	if c.holds(nested) {
		return Factor{}, t.misfit(name, nested)
	}
	naIsLevel := c.holds(text) || !c.holds(number|boolean)
	f := Factor{
		Codes:   slices.Repeat([]int32{-1}, t.rows),
		Numeric: c.holds(number) && !c.holds(text|boolean),
	}

	type identity struct {
		word word
		bits uint64
	}
	seen := map[identity]int32{}
	var levels []level
	for i, value := range c.values {
		w := c.word(i)
		if w == noWord && math.IsNaN(value) || w == wordNA && !naIsLevel {
			continue
		}
		id := identity{w, math.Float64bits(value)}
		code, ok := seen[id]
		if !ok {
			spelling := t.words.entry(w).spelling
			if w == noWord {
				spelling = FormatNumber(value)
			}
			code = int32(len(levels))
			seen[id], levels = code, append(levels, level{spelling, value, code})
		}
		f.Codes[c.row(i)] = code
	}
	f.order(levels)
	return f, nil
}

// level is a distinct value of a column, with its code in order of first appearance.
type level struct {
	spelling string
	value    float64
	code     int32
}

// order sorts the levels, merges those that are spelt alike (1 and "1", 0 and −0), and recodes the rows.
func (f *Factor) order(levels []level) {
	slices.SortFunc(levels, func(a, b level) int {
		if f.Numeric && a.value != b.value { // spares CompareLevels its parsing
			return cmp.Compare(a.value, b.value)
		}
		return CompareLevels(a.spelling, b.spelling, f.Numeric)
	})
	recoded := make([]int32, len(levels))
	for i, l := range levels {
		if i == 0 || l.spelling != levels[i-1].spelling {
			f.Levels = append(f.Levels, l.spelling)
		}
		recoded[l.code] = int32(len(f.Levels) - 1)
	}
	for row, code := range f.Codes {
		if code >= 0 {
			f.Codes[row] = recoded[code]
		}
	}
}

// CompareLevels orders two levels: by their bytes, or by their exact values if they are numeric.
func CompareLevels(a, b string, numeric bool) int {
	if !numeric || a == b {
		return strings.Compare(a, b)
	}
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	if errX == nil && errY == nil && x != y {
		return cmp.Compare(x, y)
	}
	exactX, okX := new(big.Rat).SetString(a)
	exactY, okY := new(big.Rat).SetString(b)
	if okX && okY {
		return exactX.Cmp(exactY)
	}
	return strings.Compare(a, b)
}
