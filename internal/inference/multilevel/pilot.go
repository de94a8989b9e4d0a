package multilevel

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// wide is the width of a slice that can reach another mode of a log scale.
const wide = 30

const (
	longest, mostPilotCost, mostDrawingCost = 1 << 14, 1e9, 2e10
	trusted, aim                            = 30, 3 // a window's length in autocorrelation times, and that time in draws
)

func sweepsFor(time, cost float64, draws int) int {
	return int(max(1, min(math.Round(time/aim), mostDrawingCost/cost/float64(draws))))
}

// NewSampler runs a pilot chain in windows that double. The first ones are by
// slice sampling, which needs no tuning, each along the axes of the one before.
// The chains proper propose from a t along those axes, at one factorisation a move.
// Where that is cheap or may mix slowly, more windows time it, and set the sweeps for each draw.
// Where sweeps are dear, it first tries to do without them.
func (m *Model) NewSampler(ctx context.Context, rng *random.Stream, draws int) (*Sampler, error) {
	const shortest, cheap, dear, usualStrain = 12, 5e6, 1e6, 3 * sliceTries
	s := &Sampler{Model: m, start: m.newState(), weaveEvery: 1, strain: 1}
	if err := s.search(ctx, rng, draws); err != nil {
		return nil, err
	}
	if m.SweepCost() > dear {
		s.learn(kernel.Matrix{Rows: 1, Cols: len(m.guess), Stride: len(m.guess), Data: slices.Clone(s.start.phi)})
		if err := s.tryScans(ctx, rng, m.SweepCost(), draws); err != nil || s.scanner != nil {
			return s, err
		}
		s.proposals = nil
	}
	time := math.Inf(1)
	chain := &Chain{state: s.start, sampler: s, before: make([]float64, len(m.guess))}
	for length := shortest; ; length *= 2 {
		sweep := chain.sweep
		if length <= 2*shortest || time > 2*aim && length <= 8*shortest {
			sweep = chain.sliceSweep
		}
		var err error
		s.start.spent()
		if time, err = s.window(ctx, rng, length, sweep); err != nil {
			return nil, err
		}
		s.learn(s.visited)
		// Slices of a very narrow posterior take many more tries than the estimate allows.
		if s.strain *= s.start.spent() / float64(length) / s.sweepCost(); s.strain < usualStrain {
			s.strain = 1
		}
		cost := s.sweepCost()
		next := float64(2*length) * cost
		settled := float64(length) >= trusted*time && (next > cheap || length > 150+draws/50) || time == 1 && next > cheap
		if length > shortest && (settled || next > mostPilotCost || length > longest) {
			s.sweeps = sweepsFor(time, cost, draws)
			return s, s.tryScans(ctx, rng, time*cost, draws)
		}
	}
}

// paceView moves in the view at every sweep if it suited any of the pilot's draws better than φ did, and else seldom.
func (s *Sampler) paceView() {
	const seldom, better = 16, -1
	v := s.newScales().newView()
	s.weaveEvery = seldom
	for i := 0; i < s.visited.Rows && v.mixed != nil; i++ {
		copy(v.of.phi, s.visited.Row(i))
		if v.take(); v.logJacobian() < better {
			s.weaveEvery = 1
		}
	}
}

// tryScans adopts them if they beat the given cost of an effective draw. Only full sweeps jump between peaks.
func (s *Sampler) tryScans(ctx context.Context, rng *random.Stream, toBeat float64, draws int) (err error) {
	trial := *s
	switch {
	case s.peaks.apart():
	case s.hasOnlySets():
		trial.scanner, err = s.typical().newSetScanner(ctx, s.SweepCost(), nil, kernel.Matrix{})
	case s.size > s.k && s.k >= fewestWide:
		trial.scanner, err = s.typical().newWideScanner(ctx, s.sweepCost())
	}
	if trial.scanner == nil {
		return err
	}
	chain, cost := trial.NewChain(), trial.scanner.cost
	trial.start = chain.state
	for length := 256; ; length *= 2 {
		time, err := trial.window(ctx, rng, length, chain.sweep)
		if err != nil || time*cost > toBeat/1.5 {
			return err
		}
		if float64(length) >= 2*trusted*time || length > longest || float64(2*length)*cost > mostPilotCost {
			// Scans are so cheap that draws may as well be closer to independent.
			s.scanner, s.sweeps = trial.scanner, sweepsFor(2*time, cost, draws)
			s.learn(trial.visited)
			return nil
		}
	}
}

// learn suits the moves to some draws of φ.
func (s *Sampler) learn(visited kernel.Matrix) {
	s.visited, s.proposals = visited, nil
	for _, f := range s.families {
		s.proposals = append(s.proposals, newProposal(f.collapsed(), visited))
	}
	s.paceView()
}

// search puts the start on the dominant mode, and finds any peaks, at a small share of the cost of the draws to come.
func (s *Sampler) search(ctx context.Context, rng *random.Stream, draws int) error {
	const leastCost, mostCost, share = 2e7, 1e8, 0.1
	const firstPeak = 200 // the densities that it takes, for each scale
	if !s.Nested() {
		return s.start.searchCrossed(ctx, rng)
	}
	e := s.start.newClimber(rng, 0).explore(ctx)
	e.tellFirstStories(ctx)
	cost, budget := s.families[0].cost(), max(leastCost, min(share*float64(draws)*s.SweepCost(), mostCost))
	e.tellMoreStories(ctx, budget/cost)
	if firstPeak*float64(len(e.singly))*cost < budget {
		e.findShoulders()
	}
	s.peaks = e.findPeaks(ctx)
	s.start.drawEffects(rng, 0)
	return ctx.Err()
}

// window runs the pilot, keeps its φ's in visited, and returns the slowest
// autocorrelation time among those and a few of the effects of each factor, and of γ if it is scanned.
func (s *Sampler) window(ctx context.Context, rng *random.Stream, length int, sweep func(*random.Stream) error) (time float64, err error) {
	const watchedEach = 4
	var watched []int
	watch := func(first, count int) {
		for i := range min(watchedEach, count) {
			watched = append(watched, first+i*(count/min(watchedEach, count)))
		}
	}
	for _, f := range s.factors {
		watch(f.first, f.Levels*f.width)
	}
	if s.scanner != nil {
		watch(0, s.k)
	}
	state, visited := s.start, kernel.NewMatrix(length, len(s.guess)+len(watched))
	for i := range length {
		if err := cmp.Or(sweep(rng), ctx.Err()); err != nil {
			return 0, err
		}
		copy(visited.Row(i), state.phi)
		for j, place := range watched {
			visited.Set(i, len(state.phi)+j, state.x[place])
		}
	}
	s.visited, visited, time = visited, visited.Transpose(), 1
	for i := range visited.Rows {
		// The lag's correlation is taken less its noise, since this is the worst of many.
		draws := visited.Row(i)
		floats.Scale(1/floats.Norm(draws, math.Inf(1)), draws) // A correlation takes fourth powers.
		for _, lag := range []int{1, 4, length / 24} {
			rho := stat.Correlation(draws[lag:], draws[:length-lag], nil)
			if rho -= 1.5 * (1 - rho*rho) / math.Sqrt(float64(length)); rho > 0.2 && lag > 0 {
				rho = math.Pow(rho, 1/float64(lag))
				time = max(time, (1+rho)/max(1-rho, 1e-4))
			}
		}
	}
	return time, ctx.Err()
}

// sliceSweep is sweep by slices: along the proposals' axes, or along each scale before there are any.
func (c *Chain) sliceSweep(rng *random.Stream) error {
	const logWidth, axisWidth = 4, 8
	c.full++
	c.trade(rng)
	c.swapMeans(rng)
	for family, f := range c.families {
		current := c.interweave(rng, family, c.jump(rng, c.enter(family)))
		for axis, i := range f.collapsed() {
			if c.sampler.proposals == nil {
				current = slice(rng, &c.phi[i], current, logWidth, func() float64 { return c.factorise(family) })
				continue
			}
			by := 0.0
			copy(c.before, c.phi)
			current = slice(rng, &by, current, axisWidth, func() float64 {
				c.sampler.proposals[family].shift(c.phi, c.before, axis, by)
				return c.factorise(family)
			})
		}
		c.drawEffects(rng, family)
	}
	return c.drawScales(rng)
}
