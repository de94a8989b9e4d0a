package inference

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/multilevel"
	"credence/internal/inference/random"
)

// fitHierarchy is Fit for a model with sets or groupings.
func fitHierarchy(ctx context.Context, m *Model, options Options) (*Posterior, error) {
	l, err := newLayout(m, m.Constraints, options.MostDense)
	if err != nil {
		return nil, err
	}
	w, constraints, err := newWalls(ctx, m)
	if err == nil && len(m.Constraints) > 0 {
		l, err = newLayout(m, constraints, options.MostDense) // Inequalities may have turned out to be pins.
	}
	if err != nil {
		return nil, err
	}
	dense, columns := l.denseModel(constraints)
	allDense := len(l.dense) == len(m.Names) && !slices.ContainsFunc(l.scales, func(s Scale) bool { return s.Kind == Correlation })
	if allDense && !m.Relative {
		if dense.knowSpreads(); dense.deviations == nil {
			return Fit(ctx, dense, options)
		}
	}
	p, err := newPosterior(ctx, dense, options)
	if err != nil {
		return nil, err
	}
	if pinned := p.withSharpPriorsPinned(m); pinned != nil {
		if sharp, err := fitHierarchy(ctx, pinned, options); err == nil {
			return sharp, nil
		}
	}
	// One τ over dense coefficients is one scale like any other, though no dense chain could move it well.
	if h := p.sys.hierarchical; allDense && len(h.deviations) == 1 && len(l.scales) == 1 && l.scales[0].Kind == Tau &&
		!h.overlap && w == nil && !options.Gibbs && !p.sys.isElliptical() {
		return p, p.fitDense(ctx)
	}
	if p.model, p.layout, p.walls, p.equalities = m, l, w, constraints; w != nil {
		p.equalities = constraints[:len(constraints)-len(w.standing)]
	}
	if err := p.fitLevels(ctx, dense, columns); err != nil {
		return nil, err
	}
	return p, p.complete(ctx)
}

// knowSpreads turns the deviations into ordinary priors, if every τ is known.
func (m *Model) knowSpreads() {
	if slices.ContainsFunc(m.deviations, func(d deviation) bool { return d.Prior != nil }) {
		return
	}
	for _, d := range m.deviations {
		for _, row := range d.rows {
			m.Priors = append(m.Priors, PriorRow{Linear: row, SD: d.SD})
		}
	}
	m.deviations = nil
}

// fitLevels sets the posterior's law, given the dense model and its columns.
func (p *Posterior) fitLevels(ctx context.Context, dense *Model, columns kernel.Matrix) error {
	problem := p.layout.problem(p.sys, dense, columns)
	sparse, err := multilevel.New(ctx, problem)
	if err != nil {
		return err
	}
	h := &levels{layout: p.layout, sys: p.sys, sparse: sparse}
	if err := h.checkExactFits(ctx); err != nil {
		return err
	}
	for j := range h.model.Names {
		if p.options.Unwanted == nil || !p.options.Unwanted[j] {
			if place := h.place(j); place >= 0 {
				h.wanted = append(h.wanted, placed{int32(j), int32(place)})
			}
		}
	}
	if p.walls == nil { // A chain within walls needs the members themselves.
		if sparse, h.turn, err = sparse.Turned(ctx); err != nil {
			return err
		}
	}
	p.law, h.sparse, p.sparseValues = h, sparse, sparse.StateValues()
	if sparse.Nested() && len(h.scales) <= min(len(p.sys.blocks), 1) && !p.options.Gibbs {
		p.Method, p.LogEvidence, err = h.integrate(ctx)
		return err
	}
	if err := cmp.Or(p.CheckDrawable(), h.checkKnownSpreads(problem.Noise[0].SD)); err != nil {
		return err
	}
	p.Method, h.newSource = Gibbs, func() source { return h.chains.NewChain() }
	if h.chains, err = sparse.NewSampler(ctx, random.New(p.options.Seed, streamPilot, 1), p.options.Draws); err == nil {
		h.sparse, p.sparseValues = h.chains.Model, h.chains.ChainValues()
	}
	return h.translate(err)
}

// checkExactFits is the system's, with the sparse effects' help in fitting.
func (h *levels) checkExactFits(ctx context.Context) error {
	const mostValues = 1 << 18 // of the rows that are searched for repeats
	var groups []int
	var exactly []block
	blocks := h.sys.blocks
	for g, group := range h.model.Groups {
		if group.Prior == nil {
			continue
		}
		if low, _ := group.Prior.tails(); !math.IsInf(low, 1) {
			exact, redundant, err := h.sparse.FitsExactly(ctx, g)
			if err != nil {
				return err
			}
			if exact && (low <= 0 || redundant) {
				return errExactFit(&blocks[0])
			}
			if exact && group.N > low {
				groups, exactly = append(groups, g), append(exactly, blocks[0])
			}
		}
		blocks = blocks[1:]
	}
	sets := h.sparse.Spelt(groups, mostValues)
	for i, rows := range sets {
		exactly[i].Fit = linear.Reveal(rows)
	}
	return checkRepeats(exactly[:len(sets)])
}

// checkKnownSpreads refuses a τ so wide that a chain's residuals would be lost in the rounding of its effects.
func (h *levels) checkKnownSpreads(noise float64) error {
	const widest = 1e13
	for _, g := range h.model.Groupings {
		for j, column := range g.Columns {
			if column.Prior == nil && column.SD*g.size(j) > widest*noise {
				return fault.New(fault.InvalidPrior, "/prior/tau",
					"%s is so much wider than the noise that rounding would swamp the data: keep it below %.0e, or for no pooling use a factor as a fixed term",
					fault.Quote("tau["+column.Name+"]"), widest*noise/g.size(j)/2)
			}
		}
	}
	return nil
}

func (h *levels) translate(err error) error {
	if scale, ok := errors.AsType[multilevel.ScaleError](err); ok {
		return errSpread(&h.sys.blocks[scale.Scale])
	}
	return err
}
