package model

import (
	"context"
	"math"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
)

var errImproperSample = fault.New(fault.ImproperPosterior, "/prior",
	"the data have too few distinct values to settle both the mean and the variance under this prior: "+
		"add values, or give a prior with kappa, nu and sigma2 all above 0")

// OneSample returns the one-sample model: the regression on an intercept alone,
// under a prior that is relative to σ. A nil prior is p(μ, σ²) ∝ 1/σ².
func OneSample(ctx context.Context, sample Sample, prior *NormalInvChi2) (*Model, error) {
	if prior == nil {
		prior = &NormalInvChi2{Nu: -1}
	}
	cells, err := sample.fold(ctx)
	if err != nil {
		return nil, err
	}
	group, err := pool(ctx, []column{{slot: -1}}, cells)
	if err != nil {
		return nil, err
	}
	if sample.N > 1 && sample.Variance > 0 {
		clear(group.Data.Rounding) // A stated variance is real, however small it is beside the mean.
	}
	variance, err := invChi2(prior.Nu, prior.Sigma2, "/prior")
	if err != nil {
		return nil, err
	}
	m := &Model{N: group.N, OneSample: prior}
	if prior.Kappa > 0 {
		mean := NormalPrior{Mean: prior.Mu, SD: 1 / math.Sqrt(prior.Kappa)}
		if err := mean.check("/prior"); err != nil {
			return nil, err
		}
		row := inference.PriorRow{Linear: coefficient(0), SD: mean.SD}
		row.Constant = -mean.Mean
		m.Core.Priors = []inference.PriorRow{row}
	} else {
		variance.Nu++ // As κ₀ goes to 0 the prior on μ turns flat, but its factor 1/σ stays.
	}
	group.Prior = variance
	m.Core.Names, m.Core.Groups, m.Core.Relative = []string{"mu"}, []inference.Group{group}, true
	m.Scope = expression.NewScope(m.Core.Names)
	return m, nil
}

// fold returns the sample as one cell, or as none if it is empty.
func (s Sample) fold(ctx context.Context) ([]*cell, error) {
	if s.N > 0 {
		if err := checkCount(s.N, "/data/n"); err != nil {
			return nil, err
		}
		c := &cell{n: s.N, weight: s.N, centre: []float64{s.Mean}, spread: kernel.NewMatrix(1, 1)}
		c.spread.Set(0, 0, math.Sqrt((s.N-1)*s.Variance))
		return []*cell{c}, nil
	}
	if len(s.Y) == 0 {
		return nil, nil
	}
	for i, v := range s.Y {
		if math.Abs(v) > largest {
			return nil, errUnusable(fault.Pointer("/data/y", i), "y", i, v)
		}
	}
	c, err := (&folder{terms: []product{{s.Y}}}).fold(ctx, everyRow(len(s.Y)))
	return []*cell{&c}, err
}
