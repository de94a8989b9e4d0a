// Package polytope answers the structural questions about linear inequalities:
// whether they can all hold, whether they leave room, which of them are
// redundant, and what they bound.
package polytope

import (
	"context"
	"math"
	"slices"

	"credence/internal/fault"
	"credence/internal/inference/kernel"
)

// A sum that cancels to these fractions of the terms that made it is zero.
const (
	cancelled      = 1e-10
	cancelledBound = 1e-12 // for bounds, which may hold a large offset
)

// Slab is Lo ≤ Row·x ≤ Hi; either end may be infinite.
type Slab struct {
	Row            []float64
	Lo, Hi         float64
	LoFrom, HiFrom int     // the inequality that gives each end; -1 for an infinite one
	Inside         float64 // Row·x at one point x, the same for all slabs, that is strictly inside every one of them
}

// Reduction is what inequalities come to: a Clash, some that are Tight, or else Slabs.
type Reduction struct {
	Clash []int  // an irreducible set of inequalities that cannot all hold
	Tight []int  // inequalities that can only hold with equality
	Slabs []Slab // the region, with parallel rows merged and those proved redundant dropped
	Rank  int    // of the slabs' rows
}

// Reduce takes rows (a, b) that each state aᵀx ≥ b, and does not change them.
func Reduce(ctx context.Context, rows kernel.Matrix) (Reduction, error) {
	slabs, clash, err := merge(rows)
	if clash != nil || err != nil {
		return Reduction{Clash: clash}, err
	}
	t, err := newTableau(ctx, slabs)
	if err != nil {
		return Reduction{}, err
	}
	found, err := t.findRoom(ctx)
	if err != nil {
		return Reduction{}, err
	}
	if found.clash != nil {
		return Reduction{Clash: inequalities(slabs, found.clash)}, nil
	}
	for i, s := range slabs {
		if s.flat() {
			found.tight = append(found.tight, end{i, lower}, end{i, upper})
		}
		slabs[i].Inside = s.middle()
	}
	if found.tight != nil {
		return Reduction{Tight: inequalities(slabs, found.tight)}, nil
	}
	for _, v := range t.variables {
		slabs[v.slab].Inside = v.value * v.unit
	}
	if slices.ContainsFunc(slabs, func(s Slab) bool { return !(s.Lo < s.Inside && s.Inside < s.Hi) }) {
		return Reduction{}, errRange()
	}
	rank := len(slabs) - len(t.basic)
	for _, e := range t.redundant(ctx) {
		slabs[e.slab].open(e.side)
	}
	slabs = slices.DeleteFunc(slabs, func(s Slab) bool { return s.LoFrom < 0 && s.HiFrom < 0 })
	return Reduction{Slabs: slabs, Rank: rank}, ctx.Err()
}

// Bounded returns rows that span the linear functions which are bounded, above
// and below, on the region: the implicit equalities of its recession cone. They
// are some of the slabs' own rows, and need not be independent.
func Bounded(ctx context.Context, slabs []Slab) ([][]float64, error) {
	cone := slices.Clone(slabs)
	for i, s := range cone {
		if kernel.Finite(s.Lo) {
			cone[i].Lo = 0
		}
		if kernel.Finite(s.Hi) {
			cone[i].Hi = 0
		}
	}
	t, err := newTableau(ctx, cone)
	if err != nil {
		return nil, err
	}
	found, err := t.findRoom(ctx)
	if err != nil {
		return nil, err
	}
	for _, e := range found.tight {
		cone[e.slab].Lo, cone[e.slab].Hi = 0, 0
	}
	var rows [][]float64
	for _, s := range cone {
		if s.flat() {
			rows = append(rows, s.Row)
		}
	}
	return rows, nil
}

// An end is one bound of a slab. Its side is the direction that leads inwards.
type end struct {
	slab int
	side float64
}

const lower, upper = 1.0, -1.0

// inequalities lists, in order, those that give the ends.
func inequalities(slabs []Slab, ends []end) []int {
	from := make([]int, len(ends))
	for i, e := range ends {
		from[i] = slabs[e.slab].LoFrom
		if e.side == upper {
			from[i] = slabs[e.slab].HiFrom
		}
	}
	slices.Sort(from)
	return slices.Compact(from)
}

// flat reports whether the ends are equal but for rounding.
func (s *Slab) flat() bool {
	width := math.Abs(s.Hi - s.Lo)
	return kernel.Finite(width) && width <= cancelledBound*math.Abs(s.Lo)+cancelledBound*math.Abs(s.Hi)
}

// middle is a value well inside a slab that no other constrains.
func (s *Slab) middle() float64 {
	switch {
	case !kernel.Finite(s.Hi):
		return s.Lo + max(math.Abs(s.Lo), largest(s.Row))
	case !kernel.Finite(s.Lo):
		return s.Hi - max(math.Abs(s.Hi), largest(s.Row))
	}
	return s.Lo/2 + s.Hi/2
}

// open removes one end.
func (s *Slab) open(side float64) {
	if side == lower {
		s.Lo, s.LoFrom = math.Inf(-1), -1
	} else {
		s.Hi, s.HiFrom = math.Inf(1), -1
	}
}

func largest(x []float64) (size float64) {
	for _, v := range x {
		if a := math.Abs(v); a > size {
			size = a
		}
	}
	return size
}

func errRange() error {
	return fault.New(fault.TooLarge, "", "the numbers in the inequalities are too large, or too unequal in size, to work with: rescale them")
}

func errUndecided() error {
	return fault.New(fault.TooLarge, "", "the inequalities are too many, or too nearly dependent, to tell whether they can all hold: "+
		"remove those that nearly repeat others")
}
