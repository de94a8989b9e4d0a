package report

import (
	"context"

	"credence/internal/inference"
	"credence/internal/inference/diagnostics"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
	"credence/internal/list"
	"credence/internal/parallel"
)

// describeDrawn describes entries, and weighs events, from draws. It holds only
// the parameters that they need, and works out one output at a time.
func (s *summarizer) describeDrawn(ctx context.Context, entries []entry, events []event, limits *limit.Limits) error {
	held, outputs := make([][]float64, s.coefficients+s.scales), len(entries)
	needed := map[int]bool{}
	for i := range entries {
		s.noteNeeds(entries[i].output, needed)
	}
	for _, e := range events {
		outputs += len(e.conditions)
		for i := range e.conditions {
			s.noteNeeds(&e.conditions[i], needed)
		}
	}
	for _, o := range s.contest.outputs() {
		s.noteNeeds(&o, needed)
		outputs += 3
	}
	if err := s.checkDraws(outputs, limits); err != nil {
		return err
	}
	if s.checker != nil {
		if err := s.checkerCost(limits); err != nil {
			return err
		}
		for i := range held {
			needed[i] = true
		}
	}
	const what = `values to hold (draws times parameters, which "select" can narrow)`
	values := float64(s.draws) * float64(len(needed))
	if err := limits.Hold(values, what, "/sampling/draws"); err != nil {
		return err
	}
	if err := s.reserveDigests(len(entries)+len(events), limits.Account); err != nil {
		return err
	}
	all := kernel.NewMatrix(len(needed), s.draws)
	for at, i := range list.Keys(needed) {
		held[i] = all.Row(at)
	}
	if err := s.hold(ctx, held); err != nil {
		return err
	}

	parameter := func(i int) []float64 { return held[i] }
	err := parallel.ForEach(ctx, len(entries)+len(events), 1, func() func(int) error {
		var workspace diagnostics.Workspace
		var indicator []float64
		space := make([]float64, s.draws)
		return func(i int) error {
			if i < len(entries) {
				e := &entries[i]
				draws := s.evaluate(e.output, parameter, space, job{})
				if err := checkFinite(e.name, draws); err != nil {
					return err
				}
				*e.into = s.describe(s.digest(&workspace, draws, s.probabilities), s.order(e.output))
				return nil
			}
			e := events[i-len(entries)]
			indicator = append(indicator[:0], space...)
			for d := range indicator {
				indicator[d] = 1
			}
			for c := range e.conditions {
				for d, v := range s.evaluate(&e.conditions[c], parameter, space, job{}) {
					if v < 0 {
						indicator[d] = 0
					}
				}
			}
			digest := s.digest(&workspace, indicator, nil)
			e.into.Probability, e.into.MCSE = Number(digest.Mean), new(Number(digest.MCSE))
			return nil
		}
	})
	if err == nil && s.contest != nil {
		err = s.compare(ctx, parameter)
	}
	if err == nil && s.checker != nil {
		err = s.checkFit(ctx, all)
	}
	if err != nil {
		return err
	}
	s.summary.Seed, s.summary.Draws = &s.seed, s.draws
	s.summary.Warnings = append(s.summary.Warnings, convergenceWarnings(entries)...)
	return nil
}

// noteNeeds marks the parameters that an output is made from.
func (p *plan) noteNeeds(o *output, needed map[int]bool) {
	if o.power > 0 {
		needed[p.coefficients+o.scale] = true
	}
	for _, term := range o.quantity.Terms {
		needed[term.Index] = true
	}
	for _, shock := range o.quantity.Shocks {
		if shock.Scale != inference.Absolute {
			needed[p.coefficients+shock.Scale] = true
		}
	}
}

// hold fills each parameter's slice, unless it is nil, with its draws, chain after chain.
func (s *summarizer) hold(ctx context.Context, held [][]float64) (err error) {
	starts := make([]int, s.chains)
	for chain := 1; chain < s.chains; chain++ {
		starts[chain] = starts[chain-1] + s.chainLength(chain-1)
	}
	s.summary.Proposals, err = s.draw(ctx, func() consumer {
		return func(j job, draws kernel.Matrix) (func() error, error) {
			for i, column := range held {
				if column != nil {
					copy(column[starts[j.chain]+j.first:], draws.Row(i))
				}
			}
			return nil, nil
		}
	})
	return err
}

func (p *plan) digest(workspace *diagnostics.Workspace, draws, probabilities []float64) diagnostics.Summary {
	if p.posterior.Method != inference.Gibbs {
		return workspace.Independent(draws, probabilities)
	}
	lengths := make([]int, p.chains)
	for chain := range lengths {
		lengths[chain] = p.chainLength(chain)
	}
	return workspace.Chains(draws, lengths, probabilities)
}

// describe reports a digest of draws, less the moments that do not exist from the given order up.
func (s *summarizer) describe(d diagnostics.Summary, order float64) Marginal {
	m := Marginal{
		Mean: Number(d.Mean), SD: Number(d.SD), Quantiles: s.quantiles(func(i int) float64 { return d.Quantiles[i] }),
		MCSE: new(Number(d.MCSE)), ESSBulk: new(Number(d.ESSBulk)), ESSTail: new(Number(d.ESSTail)),
	}
	if s.posterior.Method == inference.Gibbs {
		m.Rhat = new(Number(d.Rhat))
	}
	if order <= 2 {
		m.SD, *m.MCSE = undefined, undefined
	}
	if order <= 1 {
		m.Mean = undefined
	}
	return m
}
