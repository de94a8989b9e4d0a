package multilevel

import (
	"context"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// Region judges some values that are mean + root·z, for standard normal z. It returns the
// log probability that the first of them are within it, and all of them at its centre.
type Region func(mean []float64, root kernel.Matrix) (logProbability float64, centre []float64)

// Within returns a sampler whose peaks are those of the scales within a region over some functions of x, which can be far
// from the others: if the data contradict the region, one scale or another must grow. It also returns x at the region's
// centre on the greatest peak, and the triangle of γ there. The model must be Nested.
func (s *Sampler) Within(ctx context.Context, rng *random.Stream, functions []expression.Linear, region Region, calls float64) (_ *Sampler, x []float64, root kernel.Matrix) {
	within := &Sampler{Model: s.Model, start: s.newState()}
	state, t := within.start, s.families[0]
	state.copyFrom(s.start)
	var projections []projection
	var places []int
	for _, function := range functions {
		projections = append(projections, t.project(function.Terms))
		places = append(places, projections[len(projections)-1].places...)
	}
	slices.Sort(places)
	places = slices.Compact(places)

	// The z's that the functions depend on follow them as values, so that the centre has those too.
	density := func() float64 {
		log, count := state.factorise(0), len(functions)
		if math.IsInf(log, -1) {
			return log
		}
		clear(state.z)
		state.trees[0].solve(state.x, state.z)
		mean, root := make([]float64, count+len(places)), kernel.NewMatrix(count+len(places), len(places))
		for i, p := range projections {
			slopes := make([]float64, len(p.places))
			state.trees[0].whiten(&p, slopes)
			for j, place := range p.places {
				at, _ := slices.BinarySearch(places, place)
				root.Set(i, at, slopes[j])
			}
			mean[i] = functions[i].At(state.x)
		}
		for at := range places {
			root.Set(count+at, at, 1)
		}
		logProbability, centre := region(mean, root)
		if !(logProbability > math.Inf(-1)) {
			return math.Inf(-1)
		}
		for at, place := range places {
			state.z[place] = centre[count+at]
		}
		return log + logProbability
	}
	e := state.newClimberOf(rng, density).explore(ctx)
	e.tellFirstStories(ctx)
	e.tellMoreStories(ctx, calls/10)
	within.peaks = e.findPeaks(ctx)
	state.trees[0].solve(state.x, state.z)
	return within, state.x, state.trees[0].root
}
