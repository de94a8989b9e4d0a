package model

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"gonum.org/v1/gonum/floats"

	"credence/internal/inference"
)

// keptFit holds the posterior of a model that is asked about again and again.
type keptFit struct {
	posterior atomic.Pointer[inference.Posterior]
	fitting   *semaphore.Weighted // so that the callers of Standing share one fit
}

// FitBytes estimates the memory that the model's fit takes.
func (m *Model) FitBytes() float64 {
	const triangles, perEffect = 6, 8
	effects := 0.0
	for _, g := range m.Core.Groupings {
		effects += float64(g.Levels * len(g.Columns))
	}
	dense := float64(len(m.Core.Names)) - effects
	return 8 * (triangles*dense*(dense+float64(len(m.Core.Constraints))) + effects*(dense+perEffect) + m.noiseGroupValues())
}

// noiseGroupValues estimates a fit's copies of several noise groups' rows: one whole, and more over the columns that each has a mean in.
func (m *Model) noiseGroupValues() (values float64) {
	const copies = 8
	for _, g := range m.Core.Groups {
		if rows := g.Data.Matrix; len(m.Core.Groups) > 1 && rows.Rows > 0 {
			values += float64(rows.Rows) * float64(rows.Cols+copies*floats.Count(func(v float64) bool { return v != 0 }, rows.Row(0)))
		}
	}
	return values
}

// Fit returns the model's posterior.
func (m *Model) Fit(ctx context.Context, options inference.Options) (*inference.Posterior, error) {
	if m.kept == nil || options.Gibbs {
		return m.fit(ctx, options)
	}
	if kept := m.kept.posterior.Load(); kept != nil && kept.IgnoresOptions() {
		return kept.With(options), nil
	}
	posterior, err := m.fit(ctx, options)
	if err == nil && posterior.IgnoresOptions() {
		m.kept.posterior.CompareAndSwap(nil, posterior)
	}
	return posterior, err
}

// Standing returns a posterior that is tuned once, whatever the seed of the few draws that each caller takes from it.
func (m *Model) Standing(ctx context.Context, mostDense int64) (*inference.Posterior, error) {
	const fewDraws = 400
	options := inference.Options{Draws: fewDraws, MostDense: mostDense}
	if m.kept == nil {
		return m.fit(ctx, options)
	}
	if err := m.kept.fitting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer m.kept.fitting.Release(1)
	if kept := m.kept.posterior.Load(); kept != nil {
		return kept, nil
	}
	posterior, err := m.fit(ctx, options)
	if err == nil {
		m.kept.posterior.Store(posterior)
	}
	return posterior, err
}
