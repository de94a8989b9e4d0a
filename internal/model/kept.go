package model

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"credence/internal/inference"
)

// keptFit holds the posterior of a model that is asked about again and again.
type keptFit struct {
	posterior atomic.Pointer[inference.Posterior]
	fitting   *semaphore.Weighted // so that the callers of Standing share one fit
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
