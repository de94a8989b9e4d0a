package inference

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// weighable is a law that knows, or can estimate, the integral of its scales' density with β integrated out.
type weighable interface {
	mass(context.Context, truncated.Effort) (Estimate, error)
}

// Evidence returns LogEvidence, and estimates it where only simulation can.
func (p *Posterior) Evidence(ctx context.Context) (float64, error) {
	simulated, ok := p.free.(weighable)
	if !ok || !math.IsNaN(p.LogEvidence) || !p.sys.hasProperPrior() {
		return p.LogEvidence, nil
	}
	e, err := simulated.mass(ctx, p.effort(3))
	if !(e.RelError < 1) {
		return math.NaN(), err
	}
	return p.sys.logConstant + e.Log, err
}

// mass keeps its first estimate, since the evidence and each rare region need it.
func (g *gibbs) mass(ctx context.Context, effort truncated.Effort) (Estimate, error) {
	if known := g.knownMass.Load(); known != nil {
		return *known, nil
	}
	e, err := g.bridgeMass(ctx, effort)
	if err == nil {
		g.knownMass.Store(&e)
	}
	return e, err
}

// bridgeMass samples between a chain and an imitation of its earlier part. The chain doubles until the error or the cost is reached.
func (g *gibbs) bridgeMass(ctx context.Context, effort truncated.Effort) (Estimate, error) {
	const shortest, longest, fewest, roughest = 256, 1 << 14, 32, 0.15
	rng, chain, state := random.New(effort.Seed), g.newChain(0), g.whitened.newConditional()
	if len(g.sys.blocks) == 0 {
		return Estimate{Log: state.logMarginal(nil)}, nil
	}
	if err := chain.start(ctx, rng, warmUp); err != nil {
		return outOfReach, err
	}
	seen := newTally(g.sys, g.modes)
	run := func(count int) error {
		for range count {
			if err := chain.advance(ctx, rng); err != nil {
				return err
			}
			seen.add(chain.state, chain.scales)
		}
		return nil
	}
	if err := run(shortest); err != nil {
		return outOfReach, err
	}
	// Where densities are dear, sweeps between them make each worth more, and a few may do: the dearer, the rougher.
	_, sweep := g.whitened.usualSweep()
	dear, stride := 2*shortest*g.whitened.cost > effort.Cost, 1
	if dear {
		stride = int(min(1+g.whitened.cost/sweep/4, shortest/fewest))
	}
	for count := shortest; ; count *= 2 {
		q, proposal := seen.imitation(), make([]float64, len(chain.scales))
		logRatio := func(sigmas []float64) float64 { return state.logMarginal(sigmas) - q.logDensity(sigmas) }
		var atChain, atProposals []float64
		for len(atChain) < count {
			if err := run(stride); err != nil {
				return outOfReach, err
			}
			q.draw(rng, proposal)
			atChain, atProposals = append(atChain, logRatio(chain.scales)), append(atProposals, logRatio(proposal))
			if dear && len(atChain)%fewest == 0 {
				overspent := 2 * float64(len(atChain)) * g.whitened.cost / effort.Cost
				if e := bridge(atChain, atProposals); e.RelError <= min(effort.RelError*max(1, overspent), roughest) {
					return e, nil
				}
			}
		}
		// All the rounds, with one more, would take 4·count steps, each of three sweeps and two densities.
		e, cost := bridge(atChain, atProposals), 4*float64(count)*(3*g.whitened.cost+2*q.cost())
		if e.RelError < 0.5 {
			cost *= 2
		} else {
			cost /= 8 // An answer is worth more than a better one.
		}
		if e.RelError <= effort.RelError || cost > effort.Cost || count == longest {
			return e, nil
		}
	}
}

// bridge estimates the mass of a density p from log p/q at equally many draws of p and of a normalised q, by the
// optimal bridge of Meng and Wong (1996, Statistica Sinica 6, 831–860). Its terms are bounded, so q's tails may be too light.
func bridge(atP, atQ []float64) Estimate {
	const mostSteps, settled = 200, 1e-6
	e := Estimate{Log: slices.Sorted(slices.Values(atP))[len(atP)/2]}
	logs := make([]float64, len(atP))
	meanShare := func(ratios []float64, sign float64) Estimate {
		for i, ratio := range ratios {
			logs[i] = -floats.LogSumExp([]float64{0, sign * (ratio - e.Log)})
		}
		return truncated.MeanOfLogs(logs)
	}
	for range mostSteps {
		above, below := meanShare(atQ, -1), meanShare(atP, 1)
		step := above.Log - below.Log
		if e = (Estimate{Log: e.Log + step, RelError: math.Hypot(above.RelError, below.RelError)}); !(math.Abs(step) > settled) {
			return e
		}
	}
	return outOfReach
}
