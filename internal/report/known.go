package report

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/list"
	"credence/internal/parallel"
)

// describeKnown describes the entries whose marginals are known, and returns the others.
func (s *summarizer) describeKnown(ctx context.Context, entries []entry) ([]entry, error) {
	grain := 256
	if s.posterior.Method == inference.Quadrature {
		grain = 4
	}
	err := parallel.ForEach(ctx, len(entries), grain, func() func(int) error {
		return (&describer{summarizer: s, entries: entries}).describe
	})
	return slices.DeleteFunc(entries, func(e entry) bool { return e.into == nil }), err
}

// describer is one worker, with the figures that many marginals share.
type describer struct {
	*summarizer
	entries  []entry
	standard figures // of the distribution that every Shifted marginal has
	sigma    figures // of the only scale that can be known in this way
}

// describe fills in an entry and marks it as done, if its marginal is known.
func (d *describer) describe(i int) error {
	e := &d.entries[i]
	marginal := d.marginal(e.output)
	if marginal == nil {
		return nil
	}
	location, scale, f := 0.0, 1.0, figures{}
	switch shifted, isShifted := marginal.(inference.Shifted); {
	case isShifted:
		if d.standard.quantiles == nil {
			d.standard = d.figuresOf(shifted.Standard)
		}
		location, scale, f = shifted.Location, shifted.Scale, d.standard
	case e.power > 0:
		if d.sigma.quantiles == nil {
			d.sigma = d.figuresOf(d.scaleMarginals[0])
		}
		if f = d.sigma; e.power == 2 {
			f = figures{marginal.Mean(), marginal.SD(), list.Map(f.quantiles, func(q float64) float64 { return q * q })}
		}
	default:
		f = d.figuresOf(marginal)
	}
	if point, ok := marginal.(inference.Point); ok && !kernel.Finite(float64(point)) ||
		!kernel.Finite(location) || !kernel.Finite(scale) || slices.ContainsFunc(f.quantiles, math.IsNaN) {
		return errOverflow(e.name)
	}
	e.into.Mean, e.into.SD, e.into.Distribution = Number(location+scale*f.mean), Number(scale*f.sd), familyOf(marginal)
	for j, q := range f.quantiles {
		e.into.Quantiles[j].Value = Number(location + scale*q)
	}
	e.into = nil
	return nil
}

type figures struct {
	mean, sd  float64
	quantiles []float64
}

func (s *summarizer) figuresOf(m inference.Marginal) figures {
	f := figures{m.Mean(), m.SD(), make([]float64, len(s.probabilities))}
	for i, p := range s.probabilities {
		f.quantiles[i] = m.Quantile(p)
	}
	return f
}

// familyOf names a marginal that has a closed form.
func familyOf(marginal inference.Marginal) Distribution {
	type parameters = [3]Named[float64]
	switch m := marginal.(type) {
	case inference.Point:
		return Distribution{"point", parameters{{"value", float64(m)}}}
	case dist.InvChi:
		return Distribution{"inv_chi", parameters{{"nu", m.Nu}, {"sigma2", m.Sigma2}}}
	case dist.InvChi2:
		return Distribution{"inv_chi2", parameters{{"nu", m.Nu}, {"sigma2", m.Sigma2}}}
	case inference.Shifted:
		switch standard := m.Standard.(type) {
		case dist.Normal:
			return Distribution{"normal", parameters{{"mean", m.Location}, {"sd", m.Scale}}}
		case dist.StudentT:
			return Distribution{"student_t", parameters{{"nu", standard.Nu}, {"location", m.Location}, {"scale", m.Scale}}}
		}
	}
	return Distribution{}
}
