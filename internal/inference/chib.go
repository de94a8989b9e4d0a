package inference

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// chibProbability reaches any region by Bayes' rule at one value of the scales (Chib 1995, JASA 90, 1313–1321):
//
//	P(region) = P(region | σ*) · p(σ*) / p(σ* | region).
//
// The first factor is a normal probability. The densities are means of σ's
// conditional density over a chain: p(σ*) by way of the unrestricted mode, since σ* may be far from it.
func chibProbability(ctx context.Context, s *system, in *inequalities, effort truncated.Effort) (Estimate, error) {
	effort.RelError, effort.Cost = effort.RelError/math.Sqrt(3), effort.Cost/3
	free, err := newGibbs(ctx, s)
	if err != nil {
		return outOfReach, err
	}
	modes, err := findConfinedModes(ctx, s, in)
	if err != nil {
		return outOfReach, err
	}
	within := newWalker(s, modes, truncated.Rounded)
	star, peak := modes.modes[0], free.modes[0].sigmas
	given, err1 := truncated.Probability(ctx, star.centre, truncated.Known(1), effort)
	atPeak, err2 := ordinate(ctx, s, peak, effort, free.whitened.cost, func(chain int) stepper { return free.newChain(chain) })
	atStar, err3 := ordinate(ctx, s, star.sigmas, effort, within.cost(), func(chain int) stepper { return within.newChain(chain, 1) })
	return Estimate{
		Log:      given.Log + atPeak.Log + s.logMarginal(star.frame) - s.logMarginal(s.frameAt(peak)) - atStar.Log,
		RelError: floats.Norm([]float64{given.RelError, atPeak.RelError, atStar.RelError}, 2),
	}, cmp.Or(err1, err2, err3)
}

// stepper is a Gibbs chain.
type stepper interface {
	// advance moves every parameter once, and returns the residuals that the scales were drawn from.
	advance(ctx context.Context, rng *random.Stream) (*conditional, error)
}

// ordinate estimates the density of the log scales at sigmas, under a chain's distribution.
func ordinate(ctx context.Context, s *system, sigmas []float64, effort truncated.Effort, stepCost float64, newChain func(chain int) stepper) (Estimate, error) {
	const chains, length = 8, 4 * warmUp
	atSigmas := s.logScales(sigmas)
	stepCost += 300 * float64(len(sigmas))
	return truncated.Average(ctx, effort, chains, (warmUp+length)*stepCost, func(rng *random.Stream) (float64, error) {
		chain, logs := newChain(int(rng.Uint64()>>48)), make([]float64, length)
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
