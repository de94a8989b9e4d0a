package multilevel

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/random"
)

// WarmUp is the steps that a chain discards, after the pilot has found the bulk of the posterior.
const WarmUp = 20

// Chain is a Markov chain on the posterior.
type Chain struct {
	*state
	sampler    *Sampler
	done, full int // sweeps, and those that were not scans
	before     []float64
	spaces     []passSpace
	reported   []float64
}

// NewChain returns a chain, which its first step scatters and warms up.
func (s *Sampler) NewChain() *Chain {
	c := &Chain{state: s.newState(), sampler: s, before: make([]float64, len(s.guess))}
	c.spaces = s.scanner.newSpaces(c.state)
	c.copyFrom(s.start)
	return c
}

// ChainValues is roughly the numbers that a chain holds.
func (s *Sampler) ChainValues() float64 { return s.StateValues() + s.scanner.spaceValues() }

// Step returns the next x, and the scales: the unknown σ's and τ's, the
// correlations, and the rows of each correlated term's root. Both last until the next call.
func (c *Chain) Step(ctx context.Context, rng *random.Stream) (x, scales []float64, err error) {
	sweeps := c.sampler.sweeps
	if c.done == 0 {
		c.disperse(rng)
		sweeps *= 1 + WarmUp
	}
	for ; sweeps > 0 && err == nil; sweeps-- {
		if err = c.sweep(rng); err == nil {
			err = ctx.Err()
		}
	}
	c.reported = c.report(c.reported[:0])
	return c.x, c.reported, err
}

// disperse starts the chain away from the others. Should jumps between peaks fail, they will then disagree.
func (c *Chain) disperse(rng *random.Stream) {
	const deepest = 100 // for each scale; a t's tail can reach where the effects overflow
	least := c.enter(0) - deepest*float64(len(c.phi))
	for _, p := range c.sampler.proposals {
		p.draw(rng, c.phi)
	}
	if peaks := c.sampler.peaks; len(peaks) > 1 {
		copy(c.phi, peaks.pick(rng).phi)
	}
	if slices.ContainsFunc(c.factors, func(f *factor) bool { return !(c.logPrior(f) > math.Inf(-1)) }) || !(c.factorise(0) > least) {
		c.copyFrom(c.sampler.start)
	}
}

func (c *Chain) jump(rng *random.Stream, current float64) float64 {
	return c.sampler.peaks.jump(rng, c.view, current, func() float64 { return c.factorise(0) })
}

// interweave moves a family's scales in the view, if that is due. It is otherwise as slice.
func (c *Chain) interweave(rng *random.Stream, family int, current float64) float64 {
	const width = 6
	if c.full%c.sampler.weaveEvery != 0 {
		return current
	}
	return c.view.slice(rng, c.families[family].own, current, width, func() float64 { return c.factorise(family) })
}

func (c *Chain) sweep(rng *random.Stream) error {
	const sliceEvery = 64
	if c.done++; c.sampler.scanner.due(c.done - 1) {
		c.sampler.scanner.scan(rng, c.state, c.spaces, nil)
		return c.drawScales(rng)
	}
	c.full++
	c.trade(rng)
	c.swapMeans(rng)
	for family := range c.families {
		p, current, stale := &c.sampler.proposals[family], c.jump(rng, c.enter(family)), false
		// Now and then a wide slice finds what the pilot did not, such as another mode.
		if c.full%sliceEvery == 0 && len(p.elements) > 0 {
			i := p.elements[c.full/sliceEvery%len(p.elements)]
			current = slice(rng, &c.phi[i], current, wide, func() float64 { return c.factorise(family) })
		}
		current = c.interweave(rng, family, current)
		for axis := range p.elements {
			copy(c.before, c.phi)
			from, to := p.coordinate(axis, c.phi), drawSpread(rng)*rng.Normal()
			p.shift(c.phi, c.before, axis, to-from)
			proposed := c.factorise(family)
			if stale = !(proposed-logStandard(to)-current+logStandard(from) > -rng.Exponential()); stale {
				copy(c.phi, c.before)
			} else {
				current = proposed
			}
		}
		if stale {
			c.factorise(family)
		}
		c.drawEffects(rng, family)
	}
	return c.drawScales(rng)
}
