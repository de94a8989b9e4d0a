package truncated

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// splitting estimates a region's probability by adaptive multilevel splitting
// (Cérou and others 2012, Statistics and Computing 22, 795–808).
//
// Tilting gives particles within the basis rows, and their probability. The
// other walls then close in toward their places, each in proportion to its
// distance from the centre. At each level the half of the particles that
// survive are copied, and the walk moves them all.
func splitting(ctx context.Context, c *Centre, scale Scale, effort Effort) (Estimate, error) {
	basis, err := c.basisOnly().NewCentre(ctx, c.Sigma)
	if err == nil {
		err = basis.Settle(ctx, scale)
	}
	if err != nil {
		return Estimate{}, err
	}
	source, err := NewTilting(ctx, basis, scale)
	if err != nil {
		return Estimate{}, err
	}
	s := &splitter{source: source, chain: NewChain(c.NewWalk(Rounded), scale), particles: 32, sweeps: 2 + c.Dims/8}
	const leastReplicates, leastParticles, mostParticles = 8, 100, 20_000
	_, levels, err := s.run(ctx, random.New(effort.Seed), effort.Cost/leastReplicates/leastParticles)
	if err != nil {
		return Estimate{}, err
	}
	// Each level adds about 1/particles to the relative variance, and a bias of that order.
	each := source.Cost() + float64(levels*s.sweeps)*s.chain.Cost()
	wanted := float64(levels+1) / (effort.RelError * effort.RelError)
	if s.particles = int(min(wanted, effort.Cost/each, leastReplicates*mostParticles) / leastReplicates); s.particles < leastParticles {
		return Estimate{math.Inf(-1), math.Inf(1)}, nil
	}
	return Average(ctx, effort, leastReplicates, float64(s.particles)*each, func(rng *random.Stream) (float64, error) {
		log, _, err := s.run(ctx, rng, 4*each)
		return log, err
	})
}

type splitter struct {
	source            *Tilting
	chain             *Chain
	particles, sweeps int
}

// run returns one estimate's log, or −∞ if it would cost more than the given amount a particle.
func (s *splitter) run(ctx context.Context, rng *random.Stream, mostCost float64) (log float64, levels int, err error) {
	chain, p := s.chain, s.chain.NewPosition()
	d := chain.Dims
	// A particle is y, then σ, then the factor by which the other walls must widen to hold it.
	swarm, next, logWeights := kernel.NewMatrix(s.particles, d+2), kernel.NewMatrix(s.particles, d+2), make([]float64, s.particles)
	record := func(particle []float64, sigma float64) {
		chain.Locate(p)
		widening := 0.0
		for i := chain.rest; i < len(p.room); i++ {
			widening = max(widening, 1-p.room[i]/chain.room[i])
		}
		copy(particle, p.Y)
		particle[d], particle[d+1] = sigma, widening
	}
	x := make([]float64, d)
	for i := range logWeights {
		var sigma float64
		sigma, logWeights[i] = s.source.propose(rng, x, -math.MaxFloat64)
		for j := range x {
			x[j] = s.source.X[j] - chain.X[j] + sigma*x[j]
		}
		p.Y = solveLower(chain.Basis, x)
		record(swarm.Row(i), sigma)
	}

	log = s.source.logBound
	for ; float64(levels*s.sweeps)*chain.Cost() <= mostCost; levels++ {
		widening := max(1, weightedMedian(swarm.Slice(0, swarm.Rows, d+1, d+2).Transpose().Data, logWeights))
		for i := range logWeights {
			if swarm.At(i, d+1) >= widening {
				logWeights[i] = math.Inf(-1)
			}
		}
		total := floats.LogSumExp(logWeights)
		if log += total - math.Log(float64(s.particles)); widening == 1 || math.IsInf(total, -1) {
			return log, levels, nil
		}
		// Systematic resampling.
		from, ahead := -1, -rng.Uniform()
		for i := range next.Rows {
			for ; ahead < 0 && from < swarm.Rows-1; ahead += float64(s.particles) * math.Exp(logWeights[from]-total) {
				from++
			}
			ahead--
			copy(p.Y, swarm.Row(from))
			chain.Locate(p)
			kernel.Axpy(widening-1, chain.room[chain.rest:], p.room[chain.rest:])
			p.Enter(&chain.normal)
			sigma := swarm.At(from, d)
			for range s.sweeps {
				sigma = chain.step(rng, p, sigma)
			}
			record(next.Row(i), sigma)
			if err := ctx.Err(); err != nil {
				return 0, 0, err
			}
		}
		swarm, next = next, swarm
		clear(logWeights)
	}
	return math.Inf(-1), levels, nil
}

// weightedMedian returns the first value that has over half of the weight below it, or else the last.
func weightedMedian(values, logWeights []float64) float64 {
	order := make([]int, len(values))
	floats.Argsort(values, order)
	total, below := floats.LogSumExp(logWeights), 0.0
	at := slices.IndexFunc(order, func(i int) bool {
		enough := below >= 0.5
		below += math.Exp(logWeights[i] - total)
		return enough
	})
	if at < 0 {
		at = len(values) - 1
	}
	return values[at]
}
