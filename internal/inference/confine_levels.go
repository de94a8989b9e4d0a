package inference

import (
	"cmp"
	"context"
	"slices"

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
