package inference

import (
	"cmp"
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
)

// mode is a local maximum of the scales' marginal posterior.
type mode struct {
	sigmas     []float64
	logDensity float64
}

// findModes returns the modes that carry any mass, the highest first.
//
// Rows that disagree give several: the data may be right and the prior far off,
// or the data noisy; this group may be precise and that one noisy, or the reverse.
// So the search starts from each of those stories.
func findModes(ctx context.Context, w *whitened) ([]mode, error) {
	const mostStories, negligible = 12, 25
	c, own := w.newConditional(), w.sigmas
	var modes []mode
	climbFrom := func(start []float64) {
		if m, isNew := c.climb(ctx, start, modes); isNew {
			modes = append(modes, m)
		}
	}
	climbFrom(slices.Clone(own))

	first := modes[0].sigmas
	noisy := make([]float64, len(own))
	for g := range noisy {
		noisy[g] = 1e3 * slices.Max(first)
	}
	if w.sys.tails.anchors != nil && w.sys.tails.anchors.Rank() > 0 {
		climbFrom(slices.Clone(noisy))
	}
	// A block that the first mode fits much worse than it fits itself may have a mode of its own.
	misfit := func(g int) float64 { return w.sys.blocks[g].count * math.Log(first[g]/own[g]) }
	var doubted []int
	for g := range own {
		if first[g] > 1.3*own[g] {
			doubted = append(doubted, g)
		}
	}
	slices.SortStableFunc(doubted, func(a, b int) int { return cmp.Compare(misfit(b), misfit(a)) })
	for _, g := range doubted[:min(len(doubted), mostStories)] {
		start := slices.Clone(noisy)
		start[g] = own[g]
		climbFrom(start)
	}

	slices.SortStableFunc(modes, func(a, b mode) int { return cmp.Compare(b.logDensity, a.logDensity) })
	top := modes[0].logDensity
	return slices.DeleteFunc(modes, func(m mode) bool { return m.logDensity < top-negligible }), ctx.Err()
}

// climb runs EM from sigmas (Dempster, Laird and Rubin 1977), with θ as the
// missing data, until it settles or comes near a mode already known.
func (c *conditional) climb(ctx context.Context, sigmas []float64, known []mode) (m mode, isNew bool) {
	const mostSteps, settled, same = 200, 1e-4, 1
	k := c.sys.k
	previous := make([]float64, len(sigmas))
	for range mostSteps {
		c.given(sigmas)
		clear(c.theta)
		c.moveTo(c.theta)
		spread := kernel.Product(c.rows.Slice(0, c.rows.Rows, 0, k), kernel.InvertUpper(c.factor.Slice(0, k, 0, k)))
		copy(previous, sigmas)
		for g, b := range c.sys.blocks {
			expected := c.squares[g]
			for i, to := c.span(g); i < to; i++ {
				expected += kernel.Dot(spread.Row(i), spread.Row(i))
			}
			sigmas[g] = b.prior.mode(b.count, expected*c.sigmas[g]*c.sigmas[g])
		}
		if slices.ContainsFunc(known, func(m mode) bool { return c.sys.distance(m.sigmas, sigmas) < same }) {
			return mode{}, false
		}
		if c.sys.distance(previous, sigmas) < settled || ctx.Err() != nil {
			break
		}
	}
	return mode{sigmas, c.logMarginal(sigmas)}, true
}

// distance is the squared distance between two sets of log scales, roughly in posterior sds.
func (s *system) distance(a, b []float64) float64 {
	sum := 0.0
	for g := range a {
		gap := math.Log(a[g] / b[g])
		sum += 2 * max(s.blocks[g].count, 1) * gap * gap
	}
	return sum
}
