package inference

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"credence/internal/expression"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/multilevel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// wallsOverX restates inequalities.
func (h *levels) wallsOverX(constraints []Constraint) []expression.Linear {
	walls := make([]expression.Linear, len(constraints))
	for i, c := range constraints {
		walls[i] = h.overX(c.Linear)
	}
	return walls
}

// drawCost is that of a draw without the walls.
func (h *levels) drawCost() float64 {
	if h.chains != nil {
		return h.chains.Cost()
	}
	return h.sparse.SweepCost()
}

// amongLevels picks between discarding whole draws and a chain that stays in the region.
func (c *chooser) amongLevels(ctx context.Context, h *levels) (err error) {
	const ample, leastTrial, mostKept = 0.3, 40, 400
	walls, source := h.wallsOverX(c.walls.standing), h.newSource()
	cost, margins := h.drawCost()+10*float64(len(walls)), make([][]float64, len(walls))
	rate, err := c.tryRejection(cost, func(proposals int) (accepted, proposed int, err error) {
		for ; proposed < max(proposals/4, leastTrial); proposed++ {
			x, _, err := source.Step(ctx, c.rng)
			if err != nil {
				return 0, 0, h.translate(err)
			}
			if within(walls, x) {
				accepted++
			}
			for i := 0; i < len(walls) && len(margins[i]) < mostKept; i++ {
				margins[i] = append(margins[i], walls[i].At(x))
			}
		}
		return accepted, proposed, nil
	})
	if err != nil {
		return err
	}
	if rate < conflictLevel {
		c.conflictsAmong(margins)
	}
	if rate > 0 {
		discarding := candidate{name: "rejection", cost: cost / rate, newSampler: func(int) Sampler {
			return &levelSampler{levels: h, source: h.newSource(), walls: walls, rate: rate}
		}}
		if h.chains != nil {
			discarding.warmUp = 10
		}
		c.consider(discarding)
	}
	if c.options.Rejection || rate >= ample {
		return nil
	}

	walker, err := c.newLevelWalker(ctx, h, walls, rate < conflictLevel)
	if err != nil {
		return h.translate(err)
	}
	piloting := true
	_, err = c.tryChain(ctx, walker.Cost(), func(_, steps int) Sampler {
		if piloting {
			return &denseSampler{h, walker.NewChain(steps)}
		}
		return &levelSampler{levels: h, source: walker.NewChain(steps)}
	})
	piloting = false
	return err
}

// conflictsAmong judges each inequality by draws of its margin, taken to be normal.
func (c *chooser) conflictsAmong(margins [][]float64) {
	for i, draws := range margins {
		mean, sd := stat.MeanStdDev(draws, nil)
		if (dist.Normal{}).Survival(-mean/sd) < conflictLevel {
			c.Region.Conflicts = append(c.Region.Conflicts, Conflict{c.walls.standing[i].Text, -mean, -mean / sd})
		}
	}
	slices.SortStableFunc(c.Region.Conflicts, func(a, b Conflict) int { return cmp.Compare(b.SDs, a.SDs) })
}

func (c *chooser) newLevelWalker(ctx context.Context, h *levels, walls []expression.Linear, rare bool) (_ *multilevel.Walker, err error) {
	chains := h.chains
	if chains == nil {
		if chains, err = h.sparse.NewSampler(ctx, c.rng, 0); err != nil {
			return nil, err
		}
	}
	x, _, root := chains.Typical()
	const searchCost, leastCalls = 3e8, 1000
	if calls := searchCost / (h.sparse.SweepCost() + c.walls.centreCost()); rare && h.sparse.Nested() && calls > leastCalls {
		var named []expression.Linear
		for _, j := range c.walls.pins.Free() {
			named = append(named, h.overX(expression.Linear{Terms: []expression.Term{{Index: c.walls.named[j], Weight: 1}}}))
		}
		chains, x, root = chains.Within(ctx, c.rng, named, c.walls.region(ctx), calls)
	}
	beta := h.coefficients(x)
	c.walls.enter(beta)
	for j, v := range beta {
		if place := h.place(j); place >= 0 {
			x[place] = v
		}
	}

	// Walls on γ alone may make a narrow or oblique region, which the axes of its own spread suit.
	// Even one does where the data press against it.
	return chains.NewWalker(ctx, c.rng, walls, x, root, func(root kernel.Matrix, kind truncated.Axes) (axes kernel.Matrix, err error) {
		if c.inequalities == nil {
			return axes, nil
		}
		region, f, err := c.inequalities.place(ctx, newFrame(nil, root), 1)
		if err != nil {
			return axes, err
		}
		centre, err := region.NewCentre(ctx, 1)
		if err != nil {
			return axes, err
		}
		return f.moved(centre.NewWalk(kind).Coordinates()).root.Transpose(), nil
	})
}

// denseSampler draws just the system's coefficients and scales, by which a pilot judges a chain.
type denseSampler struct {
	*levels
	source source
}

func (s *denseSampler) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (int, error) {
	for i := range dst.Cols {
		x, scales, err := s.source.Step(ctx, rng)
		if err != nil {
			return 0, s.translate(err)
		}
		for j, v := range append(s.sys.pins.Solution(x), scales[:len(s.sys.blocks)]...) {
			dst.Set(j, i, v)
		}
	}
	return dst.Cols, nil
}

// probability estimates that of some inequalities from separate runs of draws:
// of one, as the mean of its normal probability given the scales, and of several by counting.
func (h *levels) probability(ctx context.Context, constraints []Constraint, effort truncated.Effort) (Estimate, error) {
	const runs, shortest, longest = 8, 25, 800
	walls, cost := h.wallsOverX(constraints), h.drawCost()
	if len(walls) == 1 {
		cost = max(cost, h.sparse.SweepCost()) // Its normal takes a factorisation.
	}
	if h.given != nil && h.given.scale != nil && len(walls) == 1 {
		if e, err := h.given.probability(ctx, walls[0]); err != nil || e != outOfReach {
			return e, err
		}
	}
	effort.Cost /= 8
	length := int(max(shortest, min(effort.Cost/runs/cost/2, longest)))
	e, err := truncated.Average(ctx, effort, runs, float64(length+multilevel.WarmUp)*cost, func(rng *random.Stream) (float64, error) {
		source, logs := h.newSource(), make([]float64, length)
		for i := range logs {
			x, _, err := source.Step(ctx, rng)
			switch {
			case err != nil:
				return 0, h.translate(err)
			case len(walls) == 1:
				mean, sd := source.(conditioner).Conditional(walls[0].Terms)
				logs[i] = (dist.Normal{}).LogCDF((mean + walls[0].Constant) / sd)
			case !within(walls, x):
				logs[i] = math.Inf(-1)
			}
		}
		return floats.LogSumExp(logs) - math.Log(float64(length)), nil
	})
	if err == nil && !(e.RelError < 0.5) {
		return outOfReach, nil
	}
	return e, err
}

// conditioner is a source that knows a function's normal distribution, given its last draw's scales.
type conditioner interface {
	Conditional(terms []expression.Term) (mean, sd float64)
}

// priorProbability fits the model to no data, and weighs the walls there.
func (h *levels) priorProbability(ctx context.Context, p *Posterior) (Estimate, error) {
	prior := *h.model
	prior.Groups, prior.Rows = noData(p.model, h.ordinary), Rows{Columns: kernel.NewMatrix(h.ordinary+1, 0), Ends: []int{0}}
	prior.Constraints, prior.Groupings = p.equalities, slices.Clone(prior.Groupings)
	for f := range prior.Groupings {
		g := &prior.Groupings[f]
		g.Codes, g.Z = nil, kernel.NewMatrix(len(g.Columns), 0)
	}
	fitted, err := Fit(ctx, &prior, Options{Seed: p.options.Seed, Gibbs: true, MostDense: p.options.MostDense})
	if err != nil {
		return outOfReach, err
	}
	return fitted.weigh(ctx, p.walls.standing, p.effort(1))
}
