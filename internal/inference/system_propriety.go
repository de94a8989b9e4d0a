package inference

import (
	"math"
	"slices"

	"credence/internal/fault"
	"credence/internal/inference/linear"
)

// properSigma is the mend for a scale that the data leave improper.
const properSigma = `{"family": "inv_chi2", "nu": 3, "sigma2": …}, with sigma2 near the variance that you expect`

// checkEmpty refuses an improper prior that has no rows to make up for it.
func (s *system) checkEmpty(groups []Group) error {
	if s.priors.Rank() < s.k && !slices.ContainsFunc(groups, func(g Group) bool { return g.N > 0 }) {
		return fault.New(fault.ImproperPosterior, "/prior",
			"there are no rows, and the prior on the coefficients is flat: add rows, "+
				"or give every coefficient, Intercept too, a prior in prior.coefficients")
	}
	for _, group := range groups {
		if b := (block{name: group.Name}); group.N == 0 && group.Prior != nil && !isProper(group.Prior) {
			return fault.New(fault.ImproperPosterior, b.priorPointer(),
				"there are no rows to estimate %s from, and its prior is improper: add rows, or give it a prior such as %s", b.label(), properSigma)
		}
	}
	return nil
}

// checkIdentified refuses flat directions that the data say nothing about.
func (s *system) checkIdentified(fits []linear.Fit) error {
	if s.priors.Rank() == s.k || slices.ContainsFunc(fits, func(f linear.Fit) bool { return f.Rank == s.k }) {
		return nil
	}
	sets := make([]linear.Rows, len(fits))
	for g, fit := range fits {
		sets[g] = s.priors.Restrict(fit.Rows)
	}
	collinear := linear.Reveal(linear.Stack(sets...)).Collinear
	// A heavy group's rounding can hide what the others say.
	if collinear == nil || len(sets) > 1 && linear.Reveal(linear.Stack(linear.Level(sets)...)).Collinear == nil {
		return nil
	}
	var names []string
	flat := s.pins.Lift(s.priors.NullSpace())
	for j, name := range s.names {
		if slices.ContainsFunc(collinear, func(c int) bool { return flat.At(j, c) != 0 }) {
			names = append(names, name)
		}
	}
	const mend = "or give a prior in prior.coefficients or prior.default"
	if len(names) == 1 {
		return fault.New(fault.ImproperPosterior, "/prior",
			"the data say nothing about %s, and its prior is flat: add rows that bear on it, drop it, %s", fault.List(names), mend)
	}
	return fault.New(fault.ImproperPosterior, "/prior",
		"the data cannot tell %s apart (their columns are collinear, or there are too few rows), and the prior is flat: "+
			"drop one of them, add rows, %s", fault.List(names), mend)
}

// checkExactFits refuses a scale whose posterior piles up at 0. Where n rows of
// rank ρ can be fitted exactly, their likelihood grows as σ^(ρ−n) as σ falls, and
// the prior must fall faster.
func (s *system) checkExactFits() error {
	for _, b := range s.blocks {
		if low, _ := b.prior.tails(); b.Residual == 0 && !math.IsInf(low, 1) && (low <= 0 || b.count > float64(b.Rank)) {
			return errExactFit(&b)
		}
	}
	return checkRepeats(s.blocks)
}

// checkRepeats refuses scales that are each safe, but fall to 0 together because their groups repeat one another.
func checkRepeats(blocks []block) error {
	var sets []linear.Rows
	var labels []string
	var allowances []float64
	for _, b := range blocks {
		if low, _ := b.prior.tails(); b.Residual == 0 && b.count > low {
			sets, labels, allowances = append(sets, b.Rows), append(labels, b.name), append(allowances, b.count-low)
		}
	}
	var names []string
	for _, g := range linear.Repeating(sets, allowances) {
		names = append(names, labels[g])
	}
	if names == nil {
		return nil
	}
	return fault.New(fault.ImproperPosterior, "/prior/group_sigma",
		"the model fits the noise groups %s exactly and all at once, so their sigmas pile up at 0: "+
			"merge them, or give them a prior such as %s", fault.List(names), properSigma)
}

func errExactFit(b *block) error {
	return fault.New(fault.ImproperPosterior, b.priorPointer(),
		"the model fits the rows of %s exactly (too few of them for its coefficients and group effects, or no noise in them beyond rounding), "+
			"so its posterior piles up at 0: add rows, or give it a prior that keeps it from 0, such as %s", b.label(), properSigma)
}

// mend is a proper prior for the block's scale.
func (b *block) mend() string {
	if b.tau > 0 {
		return `the default, or {"family": "half_t", "nu": 3, "scale": …} with a scale near the spread that you expect`
	}
	return properSigma
}

func (b *block) priorPointer() string {
	switch {
	case b.tau > 0:
		return fault.Pointer("/prior/tau", b.name)
	case b.name == "":
		return "/prior/sigma"
	}
	return fault.Pointer("/prior/group_sigma", b.name)
}

// check refuses scales whose posterior does not fall off as they grow.
func (t *tails) check(blocks []block) error {
	// The τ's come last, and are the likelier cause where scales grow together.
	for g, b := range slices.Backward(blocks) {
		things := "rows"
		if low, _ := b.prior.tails(); b.tau > 0 {
			if things = "levels"; low <= 0 {
				return fault.New(fault.ImproperPosterior, b.priorPointer(),
					"no data can rule out that %s is 0, and its prior has infinite mass there: use %s", b.label(), b.mend())
			}
		}
		if t.scale[g] <= 0 {
			return fault.New(fault.ImproperPosterior, b.priorPointer(),
				"too few %s are left to bound %s once the coefficients with flat priors are fitted: add %s, or give it a proper prior such as %s",
				things, b.label(), things, b.mend())
		}
	}
	return nil
}

// errSpread refuses a posterior that is proper in theory but overflows a float64 in practice.
func errSpread(b *block) error {
	return fault.New(fault.ImproperPosterior, b.priorPointer(),
		"the posterior of %s is all but improper: it spreads over more orders of magnitude than numbers can hold. "+
			"Add rows, or give it a firmer prior such as %s", b.label(), b.mend())
}

// checkDrawable refuses scales with tails so heavy that draws would overflow:
// at this index, one draw in 10¹⁸ is over 10¹⁵⁰ times the typical size.
func (s *system) checkDrawable() error {
	const heaviest = 0.12
	for g := range s.blocks {
		if s.tails.scale[g] < heaviest {
			return errSpread(&s.blocks[g])
		}
	}
	return nil
}
