package inference

import (
	"context"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/multilevel"
)

// walls are a hierarchical model's inequalities, reduced over just the coefficients that constraints and pins name.
type walls struct {
	standing []Constraint // those that bound the region, over all the coefficients
	named    []int
	pins     *linear.Echelon
	reduced  *inequalities
}

// newWalls proves the constraints feasible. It returns them without the
// redundant ones, and with those that leave no room as equalities.
func newWalls(ctx context.Context, m *Model) (*walls, []Constraint, error) {
	w := &walls{}
	name := func(l expression.Linear) {
		for _, term := range l.Terms {
			w.named = append(w.named, term.Index)
		}
	}
	for _, c := range m.Constraints {
		name(c.Linear)
	}
	for _, prior := range m.Priors {
		if prior.SD == 0 {
			name(prior.Linear)
		}
	}
	slices.Sort(w.named)
	w.named = slices.Compact(w.named)
	part := m.over(w.named, m.Constraints)
	var err error
	if w.pins, err = eliminatePins(part); err != nil {
		return nil, nil, err
	}
	if w.reduced, err = reduceConstraints(ctx, w.pins, part.Constraints); err != nil {
		return nil, nil, err
	}

	var equalities, inequalities []Constraint
	for i, c := range m.Constraints {
		if c.Relation != expression.Equal {
			inequalities = append(inequalities, c)
		}
		if c.Relation == expression.Equal || w.pins.Rank() > 0 && isZero(restrict(w.pins, part.Constraints[i].Linear)) {
			c.Relation = expression.Equal
			equalities = append(equalities, c)
		}
	}
	if w.reduced == nil {
		return nil, equalities, nil
	}
	for _, at := range slices.Sorted(slices.Values(w.reduced.ends())) {
		w.standing = append(w.standing, inequalities[at])
	}
	return w, append(equalities, w.standing...), nil
}

// region judges the walls under a normal, whose first values are the named coefficients that the pins leave free.
func (w *walls) region(ctx context.Context) multilevel.Region {
	return func(mean []float64, root kernel.Matrix) (float64, []float64) {
		region, _, err := w.reduced.place(ctx, frame{centre: mean, root: root}, 1)
		if err != nil {
			return math.NaN(), nil
		}
		centre, err := region.NewCentre(ctx, 1)
		if err != nil {
			return math.NaN(), nil
		}
		return centre.LogProbability(), centre.Point()
	}
}

// centreCost is roughly the nanoseconds that such a judgement takes.
func (w *walls) centreCost() float64 {
	rank := float64(w.reduced.Rank)
	return float64(len(w.reduced.Slabs)) * (2e4 + 30*rank*rank)
}

// enter moves the coefficients, which must meet the pins, straight toward a point inside the walls until they are within them.
func (w *walls) enter(beta []float64) {
	free := w.pins.Free()
	equations := linear.NewEchelon(len(free))
	for _, slab := range w.reduced.Slabs {
		equations.Add(append(slices.Clone(slab.Row), slab.Inside)) // One that depends on others differs only by rounding.
	}
	var kept []float64
	for _, j := range equations.Free() {
		kept = append(kept, beta[w.named[free[j]]])
	}
	inside := slices.Clone(beta)
	for j, v := range w.pins.Solution(equations.Solution(kept)) {
		inside[w.named[j]] = v
	}
	share := 0.0
	for _, c := range w.standing {
		if outside := c.At(beta); outside <= 0 {
			share = max(share, outside/(outside-c.At(inside)), 1e-12)
		}
	}
	share = min(1.05*share, (1+share)/2)
	for _, j := range w.named {
		beta[j] += share * (inside[j] - beta[j])
	}
}
