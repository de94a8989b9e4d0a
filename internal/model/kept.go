package model

import (
	"context"
	"sync"

	"credence/internal/inference"
)

// keptFit holds the posterior of a model that is asked about again and again.
type keptFit struct {
	sync.Mutex
	posterior *inference.Posterior
}

// Fit returns the model's posterior.
func (m *Model) Fit(ctx context.Context, options inference.Options) (*inference.Posterior, error) {
	if m.kept == nil || options.Gibbs || !m.kept.TryLock() {
		return m.fit(ctx, options)
	}
	if kept := m.kept.posterior; kept != nil {
		if m.kept.Unlock(); kept.IgnoresOptions() {
			return kept.With(options), nil
		}
		return m.fit(ctx, options)
	}
	defer m.kept.Unlock()
	posterior, err := m.fit(ctx, options)
	if err == nil && posterior.IgnoresOptions() {
		m.kept.posterior = posterior
	}
	return posterior, err
}

// Standing returns a posterior that is tuned once, whatever the seed of the few draws that each caller takes from it.
func (m *Model) Standing(ctx context.Context, mostDense int64) (posterior *inference.Posterior, err error) {
	const fewDraws = 400
	options := inference.Options{Draws: fewDraws, MostDense: mostDense}
	if m.kept == nil {
		return m.fit(ctx, options)
	}
	m.kept.Lock()
	defer m.kept.Unlock()
	if m.kept.posterior == nil {
		if posterior, err = m.fit(ctx, options); err != nil {
			return nil, err
		}
		m.kept.posterior = posterior
	}
	return m.kept.posterior, nil
}
