package inference

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/truncated"
)

const (
	conflictLevel = 0.01
	narrowLevel   = 1e-6
)

// Conflict is an inequality that the data contradict.
type Conflict struct {
	Text      string
	Shortfall float64 // by how much the estimate without the inequalities misses it
	SDs       float64 // the same, in posterior standard errors
}

// findConflicts tests each inequality alone and, if all pass, the distance to
// the region as a whole. The centre is at the typical scales, as is the frame.
func (c *chooser) findConflicts(ctx context.Context, f frame, centre *truncated.Centre) error {
	beta, root := c.sys.pins.Solution(f.centre), c.sys.pins.Lift(f.root)
	describe := func(at int) Conflict {
		source := c.inequalities.sources[at]
		estimate, slopes := project(Quantity{Linear: source.Linear}, beta, root)
		return Conflict{source.Text, -estimate, -estimate / centre.Sigma / kernel.Norm(slopes)}
	}
	nu := c.sys.degreesOfFreedom()
	for _, at := range c.inequalities.ends() {
		conflict := describe(at)
		if conflict.SDs < 2 {
			continue
		}
		probability := dist.StudentT{Nu: nu}.Survival(conflict.SDs)
		if marginal := c.free.marginal(Quantity{Linear: c.inequalities.sources[at].Linear}); marginal != nil {
			probability = marginal.Survival(0)
		}
		if probability < conflictLevel {
			c.Region.Conflicts = append(c.Region.Conflicts, conflict)
		}
	}
	if c.Region.Conflicts != nil {
		slices.SortStableFunc(c.Region.Conflicts, func(a, b Conflict) int { return cmp.Compare(b.SDs, a.SDs) })
		return nil
	}

	// Were the inequalities true, the squared distance would be at worst χ², or F, on the number
	// of walls that bind (Susko 2013, Biometrika 100, 1019–1023).
	squares, walls, err := centre.Nearest(ctx)
	if err != nil || len(walls) < 2 {
		return err
	}
	binding := float64(min(len(walls), centre.Dims))
	if mathext.RegIncBeta(nu/2, binding/2, nu/(nu+squares)) < conflictLevel {
		slices.SortStableFunc(walls, func(a, b truncated.Pressure) int { return cmp.Compare(b.Size, a.Size) })
		for _, wall := range walls {
			slab := c.inequalities.Slabs[wall.Slab]
			if wall.Upper {
				slab.LoFrom = slab.HiFrom
			}
			c.Region.Conflicts = append(c.Region.Conflicts, describe(slab.LoFrom))
		}
		c.Region.Jointly = true
	}
	return nil
}

// degreesOfFreedom approximates the posterior by a t, erring on the wide side where there are several scales.
func (s *system) degreesOfFreedom() float64 {
	nu := 1e5 // as good as normal
	for _, b := range s.blocks {
		own := b.count - float64(s.k)/float64(len(s.blocks))
		if prior, ok := b.prior.(InvChi2); ok {
			own += prior.Nu
		}
		nu = min(nu, max(own, 1))
	}
	return nu
}

// noteIfNarrow takes a rough estimate of the region's probability.
func (c *chooser) noteIfNarrow(e Estimate) {
	c.Region.Narrow = c.Region.NarrowAt(e.Log)
}

// NarrowAt reports whether the region would be Narrow, had it the given log probability.
func (r *Region) NarrowAt(log float64) bool { return r.Conflicts == nil && log < math.Log(narrowLevel) }
