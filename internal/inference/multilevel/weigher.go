package multilevel

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/dist"
	"credence/internal/inference/random"
)

// Weigher returns the log of an unbiased estimate of an integral over the scales, from so many
// draws by importance sampling. It is safe for concurrent use. Only a Nested model has one.
type Weigher func(rng *random.Stream, draws int) float64

func (s *Sampler) newWeigher(p peaks, density func(*state) float64) Weigher {
	return func(rng *random.Stream, draws int) float64 {
		state, logs := s.newState(), make([]float64, draws)
		for i := range logs {
			p.anyOne(rng).draw(rng, state.view)
			if logs[i] = density(state); logs[i] > math.Inf(-1) {
				logs[i] -= p.logDensity(state.view)
			}
		}
		return floats.LogSumExp(logs) - math.Log(float64(draws))
	}
}

// NewWeigher integrates the scales' density.
func (s *Sampler) NewWeigher() Weigher {
	return s.newWeigher(append(peaks{s.whole()}, s.peaks...), func(s *state) float64 { return s.factorise(0) })
}

// WallCost is roughly the nanoseconds that NewWallWeigher takes.
func (s *Sampler) WallCost() float64 { return 1000 * float64(len(s.unknown)) * s.families[0].cost() }

// NewWallWeigher integrates that density times the normal probability that a function of x is not negative. If that is rare, the scales
// which make it likelier count for most, and a chain would seldom visit them. It returns nil where they are so wide that an sd is mere rounding.
func (s *Sampler) NewWallWeigher(ctx context.Context, rng *random.Stream, wall expression.Linear) Weigher {
	const widest = 9 * math.Ln10
	function := s.families[0].project(wall.Terms)
	beyond := func(phi []float64, reach float64) bool {
		return slices.ContainsFunc(s.unknown, func(i int) bool { return s.priors[i] != nil && phi[i] > max(s.start.phi[i], s.guess[i])+reach })
	}
	density := func(s *state) float64 {
		log := s.factorise(0)
		if math.IsInf(log, -1) || beyond(s.phi, widest) {
			return math.Inf(-1)
		}
		clear(s.z)
		s.trees[0].solve(s.x, s.z)
		slopes := make([]float64, len(function.places))
		s.trees[0].whiten(&function, slopes)
		return log + (dist.Normal{}).LogCDF(wall.At(s.x)/math.Sqrt(dot(slopes, slopes)))
	}
	state := s.newState()
	state.copyFrom(s.start)
	e := state.newClimberOf(rng, func() float64 { return density(state) }).explore(ctx)
	e.tellFirstStories(ctx)
	e.tellMoreStories(ctx, 50*float64(len(s.unknown)))
	if top := e.summits[0]; !(top.log > math.Inf(-1)) || beyond(top.phi, widest-2) {
		return nil
	}
	return s.newWeigher(append(e.fitPeaks(ctx), s.whole()), density)
}
