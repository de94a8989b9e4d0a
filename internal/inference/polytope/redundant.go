package polytope

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
)

// redundancyBudget is the work allowed for proofs of redundancy: about 20 ms.
const redundancyBudget = 8_000_000

// redundant lists ends that the remaining ones imply, as many as the budget
// proves. The region must have room. The tableau is of no use afterwards.
func (t *tableau) redundant(ctx context.Context) []end {
	budget := t.work + redundancyBudget
	margins := make([]float64, len(t.variables))
	for i := range t.variables {
		margins[i], t.variables[i].margin = t.variables[i].margin, 0
	}
	ends := t.dropEvident(nil, budget)
	for i := range t.variables {
		for _, side := range [...]float64{lower, upper} {
			if len(t.basic) == 0 || t.work >= budget {
				return ends
			}
			if v := &t.variables[i]; kernel.Finite(v.bound(side)) {
				if t.implied(ctx, i, side, margins[i], budget) {
					ends = append(ends, v.open(side))
				}
				ends = t.dropEvident(ends, budget)
			}
		}
	}
	return ends
}

// dropEvident removes, and appends to ends, the bounds of basic variables that
// those of the nonbasic ones imply. An equation left without bounds goes too.
func (t *tableau) dropEvident(ends []end, budget int) []end {
	t.basic = slices.DeleteFunc(t.basic, func(e equation) bool {
		v := &t.variables[e.variable]
		for _, side := range [...]float64{lower, upper} {
			if t.work < budget && kernel.Finite(v.bound(side)) && t.evident(e, side) {
				ends = append(ends, v.open(side))
			}
		}
		return !kernel.Finite(v.lo) && !kernel.Finite(v.hi)
	})
	return ends
}

// evident reports whether an equation keeps its variable from passing one of its bounds.
func (t *tableau) evident(e equation, side float64) bool {
	v := &t.variables[e.variable]
	original := v.reverse(side)
	defer func() { *v = original }()
	gap, terms := t.gap(e, -side)
	t.work += len(e.weights)
	return kernel.Finite(gap) && gap <= cancelledBound*terms && t.proves(e, gap, terms)
}

// implied reports whether a search proves that variable i cannot pass one of
// its bounds, in which case it is left basic.
func (t *tableau) implied(ctx context.Context, i int, side, margin float64, budget int) bool {
	v := &t.variables[i]
	original := v.reverse(side)
	defer func() { *v, v.side = original, side }()
	for v.margin = margin; ; {
		stuck, stuckSide, _ := t.search(ctx, budget) // One that gives up proves nothing.
		if stuck == nil {
			return false
		}
		gap, terms := t.gap(*stuck, stuckSide)
		if gap > cancelledBound*terms {
			t.share(*stuck, gap)
			continue
		}
		q := slices.Index(t.nonbasic, i)
		if involved := stuck.variable == i || q >= 0 && stuck.weights[q] != 0; !involved || !t.proves(*stuck, gap, terms) {
			return false
		}
		if q >= 0 {
			t.variables[stuck.variable].side = stuckSide
			t.pivot(slices.IndexFunc(t.basic, func(e equation) bool { return e.variable == stuck.variable }), q)
		}
		return true
	}
}

// reverse confines a variable to the far side of one bound, and returns it as it was.
func (v *variable) reverse(side float64) variable {
	original := *v
	if v.side = -side; side == lower {
		v.lo, v.hi = math.Inf(-1), v.lo
	} else {
		v.lo, v.hi = v.hi, math.Inf(1)
	}
	return original
}

// open removes one bound.
func (v *variable) open(side float64) end {
	if side == lower {
		v.lo = math.Inf(-1)
	} else {
		v.hi = math.Inf(1)
	}
	return end{v.slab, side}
}
