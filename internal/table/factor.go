package table

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"credence/internal/decimal"
)

// Factor is a column read as labels.
type Factor struct {
	Codes   []int32  // each row's index into Levels; -1 is missing
	Levels  []string // in the order of CompareLevels
	Numeric bool     // whether the levels are numbers
}

// Factor reads a column as labels. Numbers are spelt by FormatNumber, except
// that long integers keep every digit. Mixed with words, they are text.
func (t *Table) Factor(name string) (Factor, error) { return t.FactorAfter(name, nil) }

// FactorAfter is Factor for rows that follow others, which had the earlier levels. "NA" is a level only if there is text, here or there, or nothing else.
func (t *Table) FactorAfter(name string, earlier []string) (Factor, error) {
	c := t.column(name)
	if c.holds(nested) {
		return Factor{}, t.misfit(name, nested)
	}
	naIsLevel := c.holds(notAvailable) && (c.holds(text) || slices.ContainsFunc(earlier, IsText) || len(earlier) == 0 && !c.holds(number|boolean))
	f := Factor{
		Codes:   slices.Repeat([]int32{-1}, t.rows),
		Numeric: c.holds(number) && !c.holds(text|boolean) && !naIsLevel,
	}

	seen := places{small: make([]int32, len(c.values))}
	var levels []level
	for i, value := range c.values {
		w := c.word(i)
		if w == noWord && math.IsNaN(value) || w == wordNA && !naIsLevel {
			continue
		}
		place := seen.of(w, value)
		if *place == 0 {
			spelling := t.words.entry(w).spelling
			if w == noWord {
				spelling = decimal.String(value)
			}
			levels = append(levels, level{spelling, value, int32(len(levels))})
			*place = int32(len(levels))
		}
		f.Codes[c.row(i)] = *place - 1
	}
	f.order(levels)
	return f, nil
}

// places numbers a column's distinct values, from 1. Most are early words or small whole numbers, which need no hashing.
type places struct {
	small  []int32 // words at odd indices, and numbers at even ones
	hashed map[uint64]int
	others []int32
}

// of returns where a value's number is kept, until the next call. A word determines its value.
func (p *places) of(w word, value float64) *int32 {
	key := 2 * value
	if w != noWord {
		key = 2*float64(w) + 1
	}
	if key >= 0 && key < float64(len(p.small)) && (w != noWord || value == math.Trunc(value)) {
		return &p.small[int(key)]
	}
	bits := math.Float64bits(value)
	if w != noWord {
		bits = ^uint64(w) // a NaN, and so no number's
	}
	at, known := p.hashed[bits]
	if !known {
		if p.hashed == nil {
			p.hashed = map[uint64]int{}
		}
		at, p.hashed[bits], p.others = len(p.others), len(p.others), append(p.others, 0)
	}
	return &p.others[at]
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

// IsText reports whether a level can only have been text: no number or boolean is spelt so.
func IsText(level string) bool {
	if value, err := strconv.ParseFloat(level, 64); err == nil && math.Abs(value) <= math.MaxFloat64 && decimal.String(value) == level {
		return false
	}
	digits := strings.TrimPrefix(level, "-")
	isInteger := digits != "" && digits[0] != '0' && strings.Trim(digits, "0123456789") == ""
	return !isInteger && level != "true" && level != "false"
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
