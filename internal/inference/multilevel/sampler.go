package multilevel

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

const (
	// wide is the width of a slice that can reach another mode of a log scale.
	wide = 30
	// mostTogether is the most scales that one proposal moves. More would seldom be accepted.
	mostTogether = 4
	// WarmUp is the sweeps that a chain discards, after the pilot has found the bulk of the posterior.
	WarmUp = 30
)

// Sampler makes Markov chains. A sweep moves each family's scales with its
// effects integrated out, which neither sticks near τ = 0 nor slows as the levels
// grow; then it draws those effects; and last it draws every scale given all the effects.
type Sampler struct {
	*Model
	start     *state
	visited   kernel.Matrix // the pilot's draws of φ
	proposals [][]proposal  // by family
}

// unknownNoise lists the unknown σ's.
func (m *Model) unknownNoise() []int {
	count, _ := slices.BinarySearch(m.unknown, len(m.Noise))
	return m.unknown[:count]
}

// collapsed lists the elements of φ that a family moves. A σ is left to its
// own conditional if it is one of many, or if its rows far outnumber the effects.
func (f *family) collapsed() []int {
	const mostNoise, plenty = 2, 8
	noise := len(f.unknownNoise())
	return slices.DeleteFunc(slices.Clone(f.unknown), func(i int) bool {
		if i < len(f.Noise) {
			return noise > mostNoise || f.Noise[i].Count > plenty*float64(f.size)
		}
		return !slices.ContainsFunc(f.own, func(own *factor) bool { return own.scales <= i && i < own.to })
	})
}

// NewSampler runs a pilot chain by slice sampling, which needs no tuning. The
// chains proper then propose from a t fitted to it, at one factorisation a move.
func (m *Model) NewSampler(ctx context.Context, rng *random.Stream, draws int) (*Sampler, error) {
	const searching, mostSearched, least, most, affordable = 3, 16, 20, 500, 2e7
	cost, moved := m.SweepCost(), make([][]int, len(m.families))
	for i, f := range m.families {
		moved[i] = f.collapsed()
		cost += 4 * float64(len(moved[i])) * f.cost()
	}
	length := int(max(least, min(affordable/cost, most, float64(60+draws/100))))
	s := &Sampler{Model: m, start: m.newState(), visited: kernel.NewMatrix(length, len(m.guess))}
	state, widths := s.start, slices.Repeat([]float64{wide}, len(m.guess))
	for sweep := -searching - length/8; sweep < length; sweep++ {
		for family, elements := range moved {
			current := state.enter(family)
			if sweep < -length/8 && family == 0 && len(m.Noise) <= mostSearched {
				elements = append(slices.Clone(m.unknownNoise()), elements...)
			}
			for _, i := range elements {
				before, width := state.phi[i], widths[i]
				if sweep < -length/8 {
					width = wide
				}
				current = slice(rng, &state.phi[i], current, width, func() float64 { return state.factorise(family) })
				widths[i] = min(wide, 0.3*widths[i]+6*math.Abs(state.phi[i]-before))
				if err := ctx.Err(); err != nil {
					return nil, err
				}
			}
			state.drawEffects(rng, family)
		}
		if err := state.drawScales(rng); err != nil {
			return nil, err
		}
		copy(s.visited.Row(max(sweep, 0)), state.phi)
	}
	for _, elements := range moved {
		var proposals []proposal
		for parts := (len(elements) + mostTogether - 1) / mostTogether; parts > 0; parts-- {
			size := len(elements) / parts
			proposals, elements = append(proposals, newProposal(elements[:size], s.visited)), elements[size:]
		}
		s.proposals = append(s.proposals, proposals)
	}
	return s, ctx.Err()
}

// SweepCost is roughly the nanoseconds that a sweep takes.
func (m *Model) SweepCost() float64 {
	cost := 0.0
	for _, f := range m.families {
		if cost += 3 * f.cost(); !m.Nested() {
			for _, tier := range f.tiers {
				cost += 0.7 * float64(len(tier.coupling.values))
			}
		}
	}
	return cost
}

// Typical returns a state from the bulk of the posterior: x at its conditional
// mean, the scales as a chain reports them, and the triangle of γ with one family's effects integrated out.
func (s *Sampler) Typical() (x, scales []float64, root kernel.Matrix) {
	state := s.newState()
	state.copyFrom(s.start)
	typical := newProposal(s.unknown, s.visited)
	for j, i := range s.unknown {
		state.phi[i] = typical.mean[j]
	}
	state.copyFrom(state)
	for range 1 + 10*(len(s.families)-1) {
		for family, t := range state.trees {
			state.enter(family)
			clear(state.z)
			t.solve(state.x, state.z)
		}
	}
	return state.x, state.report(nil), state.trees[0].root
}

// NewWeigher returns a function whose values are the logs of unbiased estimates
// of the scales' integrated density, by importance sampling. The model must be Nested.
func (s *Sampler) NewWeigher() func(rng *random.Stream) float64 {
	state, p := s.newState(), newProposal(s.unknown, s.visited)
	return func(rng *random.Stream) float64 {
		p.draw(rng, state.phi)
		return state.factorise(0) - p.logDensity(state.phi)
	}
}

// Chain is a Markov chain on the posterior.
type Chain struct {
	*state
	sampler  *Sampler
	sweeps   int
	before   []float64
	reported []float64
}

// NewChain returns a chain, which its first step scatters and warms up.
func (s *Sampler) NewChain() *Chain {
	c := &Chain{state: s.newState(), sampler: s, before: make([]float64, len(s.guess))}
	c.copyFrom(s.start)
	return c
}

// Step returns the next x, and the scales: the unknown σ's and τ's, the
// correlations, and the rows of each correlated term's root. Both last until the next call.
func (c *Chain) Step(ctx context.Context, rng *random.Stream) (x, scales []float64, err error) {
	if c.sweeps == 0 {
		for _, p := range slices.Concat(c.sampler.proposals...) {
			p.draw(rng, c.phi)
		}
		c.copyFrom(c.state)
	}
	for more := true; more && err == nil; more = c.sweeps <= WarmUp {
		if err = c.sweep(rng); err == nil {
			err = ctx.Err()
		}
	}
	c.reported = c.report(c.reported[:0])
	return c.x, c.reported, err
}

func (c *Chain) sweep(rng *random.Stream) error {
	const sliceEvery = 64
	c.sweeps++
	for family, proposals := range c.sampler.proposals {
		current, stale := c.enter(family), false
		// Now and then a wide slice finds what the pilot did not, such as another mode.
		if turn := c.sweeps / sliceEvery; c.sweeps%sliceEvery == 0 && proposals != nil {
			elements := proposals[turn%len(proposals)].elements
			i := elements[turn/len(proposals)%len(elements)]
			current = slice(rng, &c.phi[i], current, wide, func() float64 { return c.factorise(family) })
		}
		for i := range proposals {
			p := &proposals[i]
			copy(c.before, c.phi)
			weight := current - p.logDensity(c.phi)
			p.draw(rng, c.phi)
			proposed := c.factorise(family)
			if stale = !(proposed-p.logDensity(c.phi)-weight > -rng.Exponential()); stale {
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
