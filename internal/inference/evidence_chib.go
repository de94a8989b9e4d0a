package inference

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// chibProbability reaches any region by Bayes' rule at one value of the scales (Chib 1995, JASA 90, 1313–1321):
//
//	P(region) = P(region | σ*) · p(σ*) / p(σ* | region).
//
// The first factor is a normal probability, and p(σ*) is known but for its integral.
// The last is the mean of σ's conditional density over a chain.
func (p *Posterior) chibProbability(ctx context.Context, in *inequalities, effort truncated.Effort) (Estimate, error) {
	s := p.sys
	effort.RelError, effort.Cost = effort.RelError/math.Sqrt(3), effort.Cost/3
	if err := s.checkDrawable(); err != nil {
		return outOfReach, err
	}
	modes, err := findConfinedModes(ctx, s, in)
	if err != nil {
		return outOfReach, err
	}
	within := newWalker(s, modes, truncated.Rounded)
	star := modes.modes[0]
	given, err1 := truncated.Probability(ctx, star.centre, truncated.Known(1), effort)
	mass, err2 := p.free.(weighable).mass(ctx, p.effort(3))
	atStar, err3 := within.ordinate(ctx, star.sigmas, effort)
	return Estimate{
		Log:      given.Log + s.logMarginal(star.frame) - mass.Log - atStar.Log,
		RelError: kernel.Norm([]float64{given.RelError, mass.RelError, atStar.RelError}),
	}, cmp.Or(err1, err2, err3)
}

// ordinate estimates the density of the log scales at sigmas, within the region.
func (w *walker) ordinate(ctx context.Context, sigmas []float64, effort truncated.Effort) (Estimate, error) {
	const chains, length = 24, 2 * warmUp // Fewer chains would too often understate the error.
	s := w.sys
	atSigmas, stepCost := s.logScales(sigmas), w.cost()+300*float64(len(sigmas))
	return truncated.Average(ctx, effort, chains, (warmUp+length)*stepCost, func(rng *random.Stream) (float64, error) {
		chain, logs := w.newChain(int(rng.Uint64()>>48), 1), make([]float64, length)
		for step := -warmUp; step < length; step++ {
			state, err := chain.advance(ctx, rng)
			if err != nil {
				return 0, err
			}
			for g := 0; step >= 0 && g < len(sigmas); g++ {
				squares := state.squaresOf(g)
				logs[step] -= squares/sigmas[g]/sigmas[g]/2 + logIntegral(s.blocks[g].prior, s.blocks[g].count, squares)
			}
		}
		return atSigmas + floats.LogSumExp(logs) - math.Log(length), nil
	})
}
