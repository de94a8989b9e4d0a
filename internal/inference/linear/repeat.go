package linear

import (
	"cmp"
	"math"
	"slices"

	"credence/internal/inference/kernel"
)

// searchWork bounds the search for repeats, roughly in multiplications.
const searchWork = 2e8

// Repeating looks among sets of rows, each the Rows of a Fit with no residual, for
// some that one x fits all at once and whose joint rank is no more than the sum of
// their positive allowances. It returns their indices in order, or nil.
//
// That is a hard problem in general, akin to finding a largest feasible
// subsystem. The search always tries all the sets together, and each with those
// that it implies. It goes on to what pairs imply, then triples, while its work lasts.
func Repeating(sets []Rows, allowances []float64) []int {
	if len(sets) < 2 {
		return nil
	}
	s := repeatSearch{sets: Level(sets), allowances: allowances}
	all := family{members: make([]int, len(sets))}
	for g := range sets {
		all.members[g], all.allowance = g, all.allowance+allowances[g]
	}
	union := Stack(s.sets...)
	s.rounding, all.Fit = union.Rounding, Reveal(union)
	if all.Residual == 0 && all.repeats() {
		return all.members
	}
	if all.Rank == union.Rows {
		return nil // No row repeats the others.
	}

	queue := []family{{}}
	for at := 0; at < len(queue); at++ {
		for g := queue[at].next; g < len(sets) && (at == 0 || s.fitting+s.scanning < searchWork); g++ {
			f := s.join(queue[at], g)
			if f.Residual > 0 {
				continue
			}
			if closed := s.withImplied(f); closed.repeats() {
				return slices.Sorted(slices.Values(closed.members))
			}
			if f.Rank < all.Rank { // Otherwise it already implies every set that agrees with it.
				queue = append(queue, f)
			}
		}
	}
	return nil
}

type repeatSearch struct {
	sets       []Rows
	allowances []float64
	rounding   []float64 // of all the sets together

	fitting, scanning float64 // the work so far
}

// family is some of the sets, fitted together.
type family struct {
	Fit
	members   []int
	next      int // the first set that may extend it
	allowance float64
}

func (f family) repeats() bool { return float64(f.Rank) <= f.allowance }

func (s *repeatSearch) join(f family, g int) family {
	const overhead = 2000
	fit := Fit{Rows: s.sets[g], Rank: s.sets[g].Rows}
	if f.members != nil {
		rows := Stack(f.Rows, fit.Rows)
		used := len(usedColumns(rows.Matrix))
		s.fitting += float64(overhead + 10*rows.Rows*rows.Cols + used*used*rows.Rows)
		fit = Reveal(rows)
	}
	return family{fit, append(slices.Clip(f.members), g), g + 1, f.allowance + s.allowances[g]}
}

// withImplied adds the sets that hold wherever the family does. One arbitrary
// solution rules out the rest at a row's cost each.
func (s *repeatSearch) withImplied(f family) family {
	const leeway = 1e3 // for the error of the solution itself
	x, tolerance := s.anySolution(f.Rows.Matrix), 0.0
	for j, v := range x {
		tolerance += leeway * math.Abs(v) * s.rounding[j]
	}
	holds := func(set Rows) bool {
		for i := range set.Rows {
			if math.Abs(kernel.Dot(x, set.Row(i))) > tolerance {
				return false
			}
		}
		return true
	}
	for g, set := range s.sets {
		if s.fitting < 5*searchWork && holds(set) && !slices.Contains(f.members, g) {
			if joined := s.join(f, g); joined.Residual == 0 && joined.Rank == f.Rank {
				f = joined
			}
		}
	}
	s.scanning += float64(len(s.sets) * (len(x) + 20))
	return f
}

// anySolution returns (x, −1) that solves rows in echelon form, with irregular values of a natural size where x is free.
func (s *repeatSearch) anySolution(rows kernel.Matrix) []float64 {
	k := rows.Cols - 1
	x := make([]float64, k+1)
	for j, rounding := range s.rounding[:k] {
		if rounding > 0 {
			x[j] = math.Sin(float64(j+1)) * cmp.Or(s.rounding[k], 1) / rounding
		}
	}
	x[k] = -1
	for i := rows.Rows - 1; i >= 0; i-- {
		row := rows.Row(i)
		pivot := slices.IndexFunc(row, func(v float64) bool { return v != 0 })
		x[pivot] = -kernel.Dot(row[pivot+1:], x[pivot+1:]) / row[pivot]
	}
	return x
}
