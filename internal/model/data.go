package model

import (
	"fmt"
	"slices"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// largest bounds the size of data and priors, and 1/largest that of a scale, so that variances stay finite.
const largest = 1e100

// Data is a regression's data, folded.
type Data struct {
	formula *formula.Formula // nil for a design taken as it is
	names   []string         // the columns of such a design
	levels  [][]string       // of each variable of the formula; nil where it is numeric
	slots   []int            // each term's place among the numeric terms; −1 where it has no numeric variable
	width   int              // the number of numeric terms
	groups  []string         // the noise groups; nil if there are none
	cells   cells
	units   units // only where the model has a τ
	dropped int

	// Whether each variable's levels, and last the noise groups, are numbers and so ordered by value.
	numbered  []bool
	coarse    bool      // whether some spreads came from covariances
	cancelled cancelled // empty unless the response has a sum or an offset
	// Under a noise matrix, every row is a cell, and rows says which row of the input.
	rows []int32
	// Sufficient statistics come as a factor of [X y], in place of cells.
	stats *linear.Rows
	n     float64
}

// grouped reports whether the formula has group effects.
func (d *Data) grouped() bool { return d.formula != nil && d.formula.Groupings != nil }

func (d *Data) hasTau(spec *Spec) bool { return d.grouped() || len(spec.Prior.Hierarchical) > 0 }

func repeated(names []string) (string, bool) {
	sorted := slices.Clone(names)
	slices.Sort(sorted)
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return sorted[i], true
		}
	}
	return "", false
}

// countDropped refuses data with no row left, unless they are one batch of many.
func (d *Data) countDropped(spec *Spec, rows, kept int) error {
	if d.dropped = rows - kept; kept == 0 && rows > 0 && !spec.running {
		return fault.New(fault.InvalidData, "/data",
			"all %d rows are dropped, for a missing value or a weight of 0: check the columns that the model uses", rows)
	}
	return nil
}

func errMissing(pointer, name string, row int) error {
	return fault.New(fault.InvalidData, pointer,
		`%s is missing in row %d: fill it in, or set "missing": "drop" to leave such rows out`, fault.Quote(name), row+1)
}

func errUnusable(pointer, name string, row int, value float64) error {
	problem := fmt.Sprintf("is %g, beyond the %g that can be squared safely: rescale it", value, largest)
	if !kernel.Finite(value) {
		problem = "has no finite value: log needs a positive number, sqrt one that is not negative, and a divisor cannot be 0. " +
			"Change the formula or remove the row"
	}
	return fault.New(fault.InvalidData, pointer, "in row %d, %s %s", row+1, fault.Quote(name), problem)
}

// checkCount refuses a stated number of rows too large for a float64 to count.
func checkCount(n float64, pointer string) error {
	if n > 1e15 {
		return fault.New(fault.InvalidData, pointer, "n is %g, and the most that can be counted is 1e15: check it", n)
	}
	return nil
}
