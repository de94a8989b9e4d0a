package inference

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// Estimate is a probability found by simulation.
type Estimate = truncated.Estimate

var outOfReach = Estimate{Log: math.Inf(-1), RelError: math.Inf(1)}

// effort scales with the draws that the caller asked for.
func (p *Posterior) effort(purpose uint64) truncated.Effort {
	draws := float64(p.options.Draws)
	return truncated.Effort{
		Seed: random.New(p.options.Seed, streamProbability, purpose).Uint64(), RelError: min(0.02, 2/math.Sqrt(draws)), Cost: 4e8 + 5e4*min(draws, 4e5),
	}
}

// RegionProbability returns that of the inequalities, under the posterior without them.
func (p *Posterior) RegionProbability(ctx context.Context) (Estimate, error) {
	return probability(ctx, p.sys, p.free, p.inequalities, p.effort(0))
}

// PriorProbability returns that of the inequalities under the prior, and whether that is proper.
func (p *Posterior) PriorProbability(ctx context.Context) (e Estimate, proper bool, err error) {
	prior, k := *p.model, len(p.sys.names)
	prior.Groups = []Group{{Data: linear.Rows{Matrix: kernel.NewMatrix(0, k+1), Rounding: make([]float64, k+1)}, SD: 1}}
	if prior.Relative {
		prior.Groups[0].Prior, prior.Groups[0].SD = p.model.Groups[0].Prior, p.model.Groups[0].SD
	}
	if scale := prior.Groups[0].Prior; p.sys.priors.Rank() < p.sys.k || scale != nil && !isProper(scale) {
		return outOfReach, false, nil
	}
	sys, err := newSystem(&prior, p.sys.pins)
	if err == nil {
		e, err = probability(ctx, sys, nil, p.inequalities, p.effort(1))
	}
	return e, true, err
}

// JointProbability returns that of the comparisons and the model's inequalities
// all holding, under the posterior without those inequalities.
func (p *Posterior) JointProbability(ctx context.Context, comparisons []expression.Comparison) (Estimate, error) {
	var sources []Constraint
	if p.inequalities != nil {
		sources = slices.Clone(p.inequalities.sources)
	}
	for _, c := range comparisons {
		sources = append(sources, Constraint{Comparison: c})
	}
	in, err := reduce(ctx, p.sys.pins, sources)
	if err != nil || in.Clash != nil || in.Tight != nil {
		return Estimate{Log: math.Inf(-1)}, err
	}
	return probability(ctx, p.sys, p.free, in, p.effort(2))
}

// probability returns that of a region. free is the system's posterior, which an elliptical one need not supply.
func probability(ctx context.Context, s *system, free law, in *inequalities, effort truncated.Effort) (e Estimate, err error) {
	if s.isElliptical() {
		e, err = ellipticalProbability(ctx, s, in, effort)
	} else if e, err = countDraws(ctx, newRejection(free, s, in), effort); err == nil && e.RelError > effort.RelError {
		var other Estimate
		if other, err = chibProbability(ctx, s, in, effort); other.RelError < e.RelError {
			e = other
		}
	}
	if _, improper := errors.AsType[*fault.Error](err); improper || err == nil && !(e.RelError < 0.5) {
		return outOfReach, nil
	}
	e.Log = min(e.Log, 0)
	return e, err
}

func ellipticalProbability(ctx context.Context, s *system, in *inequalities, effort truncated.Effort) (Estimate, error) {
	e, _, _, err := newElliptical(s)
	if err != nil {
		return outOfReach, err
	}
	scale := e.unrestrictedScale()
	region, _, err := in.place(ctx, e.frame, scale.Mode(0, 0))
	if err != nil {
		return outOfReach, err
	}
	centre, err := region.NewCentre(ctx, scale.Mode(0, 0))
	if err = cmp.Or(err, centre.Settle(ctx, scale)); err != nil {
		return outOfReach, err
	}
	return truncated.Probability(ctx, centre, scale, effort)
}

// countDraws estimates a probability as the share of draws in the region, in separate chains.
// It takes a small part of the effort, since it suits only regions that are often hit.
func countDraws(ctx context.Context, r *rejection, effort truncated.Effort) (Estimate, error) {
	const chains, length = 16, 4 * tile
	effort.Cost /= 16
	return truncated.Average(ctx, effort, chains, length*r.cost(), func(rng *random.Stream) (float64, error) {
		accepted, proposed, err := r.newSampler(int(rng.Uint64()>>48)).trial(ctx, rng, length)
		return math.Log(float64(accepted) / float64(proposed)), err
	})
}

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
	star, peak := modes[0], free.modes[0].sigmas
	given, err1 := truncated.Probability(ctx, star.centre, truncated.Known(1), effort)
	atPeak, err2 := ordinate(ctx, s, peak, effort, s.sweepCost(), func(chain int) stepper { return free.newChain(chain) })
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
