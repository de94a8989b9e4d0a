package polytope

import (
	"cmp"
	"context"
	"math"

	"credence/internal/inference/kernel"
)

// The search is the bounded-variable simplex of Dutertre and de Moura (2006),
// "A fast linear-arithmetic solver for DPLL(T)", with a real margin for each
// variable where they have one infinitesimal. Margins start wide, and shrink
// only when an equation proves that they must, to 1/(2k) of the most that any
// of its k members could have. So the point found is well inside, at any scale.

const (
	stepsPerVariable = 200   // the cap on a search
	blandAfter       = 20    // steps per variable without a stuck equation, after which cycling is suspected
	soundPivot       = 0.01  // the least pivot, relative to the largest on offer
	narrow           = 1e-6  // a gap under this fraction of its terms could be the tableau's drift
	undrifted        = 1e-13 // how well a stale equation must hold to decide such a gap
)

// A verdict has a clash, or else all the ends that are tight.
type verdict struct{ clash, tight []end }

// findRoom decides whether the bounds can all hold. If they can, and strictly,
// it leaves the variables at a point well inside.
func (t *tableau) findRoom(ctx context.Context) (verdict, error) {
	t.widenMargins()
	var found verdict
	for range stepsPerVariable * (len(t.variables) + 1) {
		stuck, side, err := t.search(ctx, math.MaxInt)
		if err != nil {
			return verdict{}, err
		}
		var trusted bool
		if stuck == nil {
			if found.tight != nil || t.attained() {
				return found, nil
			}
		} else if gap, terms := t.gap(*stuck, side); gap > narrow*terms || t.proves(*stuck, gap, terms) {
			trusted = true
			switch {
			case gap < -cancelledBound*terms:
				return verdict{clash: t.ends(*stuck, side)}, nil
			case gap <= cancelledBound*terms:
				found.tight, gap = append(found.tight, t.ends(*stuck, side)...), 0
			}
			t.share(*stuck, gap)
		}
		if trusted {
			continue
		}
		if !t.stale {
			break
		}
		if err := t.build(ctx); err != nil {
			return verdict{}, err
		}
	}
	return verdict{}, errUndecided()
}

// widenMargins gives each variable a margin as large as the bounds of those it
// shares an equation with, or a third of its width if that is less.
func (t *tableau) widenMargins() {
	for i := range t.variables {
		v := &t.variables[i]
		for _, side := range [...]float64{upper, lower} {
			if bound := v.bound(side); kernel.Finite(bound) {
				v.margin, v.side = max(v.margin, math.Abs(bound)), side
			}
		}
	}
	for range 2 {
		for _, e := range t.basic {
			widest := 0.0
			for v := range t.members(e) {
				widest = max(widest, v.margin)
			}
			for v := range t.members(e) {
				v.margin = widest
			}
		}
	}
	for i := range t.variables {
		v := &t.variables[i]
		v.margin = min(cmp.Or(v.margin, 1), (v.hi-v.lo)/3)
	}
}

// search pivots until all variables keep their margins, or an equation is stuck:
// its variable is short of its margin on the given side, and no other can move to help.
// It is the dual simplex method, for arbitrary costs that serve only to keep it from wandering.
func (t *tableau) search(ctx context.Context, budget int) (stuck *equation, side float64, err error) {
	costs, values := make([]float64, len(t.nonbasic)), make([]float64, len(t.nonbasic))
	for j := range costs {
		_, fraction := math.Modf(float64(j) * math.Phi)
		costs[j] = 1 + fraction
	}
	for step := 0; step <= stepsPerVariable*len(t.variables) && t.work < budget; step++ {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		bland := step > blandAfter*len(t.variables)
		p, side := t.leaving(values, bland)
		if p < 0 {
			return nil, 0, nil
		}
		e := &t.basic[p]
		t.scrub(*e)
		q := t.entering(*e, side, costs, bland)
		if q < 0 {
			return e, side, nil
		}
		price := costs[q] / math.Abs(e.weights[q])
		for j := range costs {
			costs[j] = math.Abs(costs[j] - price*t.help(*e, side, j))
		}
		costs[q], t.variables[e.variable].side = price, side
		t.pivot(p, q)
	}
	return nil, 0, errUndecided()
}

// leaving sets every variable's value, and picks the equation that is furthest
// from keeping half its margin, or under Bland's rule the first. It is -1 if all do.
func (t *tableau) leaving(values []float64, bland bool) (p int, side float64) {
	for j, i := range t.nonbasic {
		v := &t.variables[i]
		v.value = v.bound(v.side) + v.side*v.margin
		values[j] = v.value
	}
	t.work += (len(t.basic) + 1) * (len(values)/4 + 16) // Dot is vectorised.
	p, worst := -1, 0.0
	for i, e := range t.basic {
		v := &t.variables[e.variable]
		v.value = kernel.Dot(e.weights, values)
		nearest, slack := lower, v.value-v.lo
		if v.hi-v.value < slack {
			nearest, slack = upper, v.hi-v.value
		}
		if slack >= v.margin/2 {
			continue
		}
		score := (v.margin - slack) / math.Sqrt(1+kernel.Dot(e.weights, e.weights))
		if bland {
			score = 1 / float64(1+e.variable)
		}
		if (p < 0 || score > worst) && (v.margin > 0 || -slack > 4*cancelledBound*t.size(e)) {
			p, side, worst = i, nearest, score
		}
	}
	return p, side
}

// size is the sum of the terms of an equation at the present values.
func (t *tableau) size(e equation) (terms float64) {
	for v, weight := range t.members(e) {
		terms += math.Abs(weight * v.value)
	}
	return terms
}

// help is the rate at which an equation's variable moves in from the given side
// as nonbasic j moves in from its own.
func (t *tableau) help(e equation, side float64, j int) float64 {
	return side * e.weights[j] * t.variables[t.nonbasic[j]].side
}

// entering picks the cheapest column that helps and is a sound pivot, or under
// Bland's rule the first that helps. It is -1 if none does.
func (t *tableau) entering(e equation, side float64, costs []float64, bland bool) int {
	most := 0.0
	for j := range costs {
		most = max(most, t.help(e, side, j))
	}
	q, least := -1, 0.0
	for j, cost := range costs {
		help := t.help(e, side, j)
		if help <= 0 || help < soundPivot*most && !bland {
			continue
		}
		score := cost / help
		if bland {
			score = float64(t.nonbasic[j])
		}
		if q < 0 || score < least {
			q, least = j, score
		}
	}
	return q
}

// opposing is the side of a member that limits how far an equation's variable
// can get in from the given side. For that variable it is the given side.
func opposing(side, weight float64) float64 { return -side * math.Copysign(1, weight) }

// gap is how far in from the given side an equation's variable can get, with
// every member at its opposing bound, and the terms of that sum.
func (t *tableau) gap(e equation, side float64) (gap, terms float64) {
	for v, weight := range t.members(e) {
		term := side * weight * v.bound(opposing(side, weight))
		gap, terms = gap+term, terms+math.Abs(term)
	}
	return gap, terms
}

// ends lists the bounds that make an equation's gap. Any fewer are on
// independent rows, so a clash among them is irreducible.
func (t *tableau) ends(e equation, side float64) (ends []end) {
	for v, weight := range t.members(e) {
		ends = append(ends, end{v.slab, opposing(side, weight)})
	}
	return ends
}

// proves reports whether an equation is accurate enough to base a verdict on its gap.
func (t *tableau) proves(e equation, gap, terms float64) bool {
	if t.stale && math.Abs(gap) <= narrow*terms {
		return t.holds(e, undrifted)
	}
	return t.holds(e, 10*cancelled)
}

// share shrinks the margins of an equation's members until they take at most half of its gap.
func (t *tableau) share(e equation, gap float64) {
	count := 0.0
	for range t.members(e) {
		count++
	}
	for v, weight := range t.members(e) {
		v.margin = min(v.margin, gap/(2*count*math.Abs(weight)))
	}
}
