// Package linear answers the structural questions about a set of rows: which
// are redundant, what they leave free, and what they fit exactly.
//
// Throughout, a row (a, b) states aᵀx = b, exactly or up to noise, and its last
// entry is b.
package linear

import (
	"math"
	"slices"

	"credence/internal/inference/kernel"
)

// An entry that cancels to these fractions of the terms that made it is zero.
// The test is relative to each entry, so the units of a row or column do not matter.
const (
	cancelled      = 1e-10
	cancelledRight = 1e-12 // for b, which may hold a large offset
)

// Echelon holds equations in reduced row echelon form. Its solutions are
// x = x₀ + Nγ, where γ is those elements of x that are free.
type Echelon struct {
	unknowns int
	pivots   []int
	rows     [][]float64 // rows[i] is 1 at pivots[i] and 0 at the other pivots
	free     []int
	terms    []float64 // scratch for Add
	made     []float64 // the largest that each row's b has been, whose rounding it keeps
}

// NewEchelon returns an empty system in the given number of unknowns.
func NewEchelon(unknowns int) *Echelon {
	e := &Echelon{unknowns: unknowns, free: make([]int, unknowns)}
	for j := range e.free {
		e.free[j] = j
	}
	return e
}

// Clone returns a copy that later equations do not affect.
func (e *Echelon) Clone() *Echelon {
	c := &Echelon{unknowns: e.unknowns, pivots: slices.Clone(e.pivots), free: slices.Clone(e.free), made: slices.Clone(e.made)}
	for _, row := range e.rows {
		c.rows = append(c.rows, slices.Clone(row))
	}
	return c
}

// Unknowns is the length of x.
func (e *Echelon) Unknowns() int { return e.unknowns }

// Rank is the number of independent equations.
func (e *Echelon) Rank() int { return len(e.pivots) }

// Pivots lists the unknowns that the equations determine, given the free ones.
func (e *Echelon) Pivots() []int { return e.pivots }

// Free lists the other unknowns, in order.
func (e *Echelon) Free() []int { return e.free }

// Add keeps row as an equation, and reports whether it agrees with those before.
// One that does not is left out.
func (e *Echelon) Add(row []float64) (consistent bool) {
	if e.terms == nil {
		space := make([]float64, 2*e.unknowns+1)
		e.terms, e.made = space[:e.unknowns+1], append(space[e.unknowns+1:][:0], e.made...)
		e.pivots, e.rows = slices.Grow(e.pivots, len(e.free)), slices.Grow(e.rows, len(e.free))
	}
	made := e.eliminate(row, e.terms)
	pivot, largest := -1, 0.0
	for j, v := range row[:e.unknowns] {
		if v != 0 && math.Abs(v) >= largest {
			pivot, largest = j, math.Abs(v)
		}
	}
	if pivot < 0 {
		return row[e.unknowns] == 0
	}
	divisor := row[pivot]
	for j := range row {
		row[j] /= divisor
	}
	made /= math.Abs(divisor)
	for i, earlier := range e.rows {
		if factor := earlier[pivot]; factor != 0 {
			for j, v := range row {
				earlier[j] = e.clean(j, earlier[j]-factor*v, math.Abs(earlier[j]))
			}
			e.made[i] = max(e.made[i], math.Abs(earlier[e.unknowns]))
		}
	}
	e.pivots, e.rows, e.made = append(e.pivots, pivot), append(e.rows, row), append(e.made, made)
	at, _ := slices.BinarySearch(e.free, pivot)
	e.free = slices.Delete(e.free, at, at+1)
	return true
}

// Eliminate rewrites an exact row, in place, in terms of the free unknowns.
func (e *Echelon) Eliminate(row []float64) {
	if len(e.rows) > 0 {
		e.eliminate(row, make([]float64, len(row)))
	}
}

// eliminate returns the largest that b has been.
func (e *Echelon) eliminate(row, terms []float64) float64 {
	touched, made, inherited := false, math.Abs(row[e.unknowns]), 0.0
	for i, pivot := range e.pivots {
		factor := row[pivot]
		if factor == 0 {
			continue
		}
		if !touched {
			clear(terms)
			touched = true
		}
		equation := e.rows[i]
		for _, j := range e.free { // It is 0 at the other pivots.
			row[j] -= factor * equation[j]
			terms[j] += math.Abs(factor * equation[j])
		}
		row[e.unknowns] -= factor * equation[e.unknowns]
		terms[e.unknowns] += math.Abs(factor * equation[e.unknowns])
		inherited += math.Abs(factor) * e.made[i]
		row[pivot], made = 0, max(made, math.Abs(row[e.unknowns]))
	}
	if touched {
		for j, v := range row {
			row[j] = e.clean(j, v, terms[j])
		}
		// Only a row with no unknown left is forgiven the equations' own rounding: in another, a small b may be meant.
		if !slices.ContainsFunc(row[:e.unknowns], func(v float64) bool { return v != 0 }) {
			row[e.unknowns] = e.clean(e.unknowns, row[e.unknowns], inherited)
		}
	}
	return made
}

func (e *Echelon) clean(column int, value, terms float64) float64 {
	tolerance := cancelled
	if column == e.unknowns {
		tolerance = cancelledRight
	}
	if math.Abs(value) <= tolerance*terms && !math.IsInf(value, 0) {
		return 0
	}
	return value
}

// Compact drops the pivots' entries from a row that Eliminate has rewritten,
// which leaves a row over γ in the same storage.
func (e *Echelon) Compact(row []float64) []float64 {
	for i, j := range e.free {
		row[i] = row[j]
	}
	row[len(e.free)] = row[e.unknowns]
	return row[:len(e.free)+1]
}

// Restrict rewrites measured rows over γ. Unlike Eliminate it rounds nothing
// to zero: the rows' own Rounding says what is negligible.
func (e *Echelon) Restrict(data Rows) Rows {
	if len(e.rows) == 0 {
		return data
	}
	out := Rows{Matrix: data.Clone(), Rounding: slices.Clone(data.Rounding)}
	for i, pivot := range e.pivots {
		for r := range out.Rows {
			if factor := out.At(r, pivot); factor != 0 {
				kernel.Axpy(-factor, e.rows[i], out.Row(r))
			}
		}
		for j, v := range e.rows[i] {
			out.Rounding[j] += data.Rounding[pivot] * math.Abs(v)
		}
	}
	for r := range out.Rows {
		e.Compact(out.Row(r))
	}
	out.Cols, out.Rounding = len(e.free)+1, e.Compact(out.Rounding)
	return out
}

// Solution returns x₀ + Nγ.
func (e *Echelon) Solution(gamma []float64) []float64 {
	x := make([]float64, e.unknowns)
	for i, j := range e.free {
		x[j] = gamma[i]
	}
	for i, pivot := range e.pivots {
		x[pivot] = e.rows[i][e.unknowns] - kernel.Dot(e.rows[i][:e.unknowns], x)
	}
	return x
}

// Lift returns N·m: it takes directions in γ, the columns of m, to directions in x.
func (e *Echelon) Lift(m kernel.Matrix) kernel.Matrix {
	if len(e.rows) == 0 {
		return m
	}
	out := kernel.NewMatrix(e.unknowns, m.Cols)
	for i, j := range e.free {
		copy(out.Row(j), m.Row(i))
	}
	for r, pivot := range e.pivots {
		for i, j := range e.free {
			if v := e.rows[r][j]; v != 0 {
				kernel.Axpy(-v, m.Row(i), out.Row(pivot))
			}
		}
	}
	return out
}

// NullSpace returns N, whose columns are the directions that the equations leave free.
func (e *Echelon) NullSpace() kernel.Matrix { return e.Lift(kernel.Identity(len(e.free))) }
