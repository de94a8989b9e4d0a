package inference

import (
	"cmp"
	"context"
	"math"
	"slices"

	"credence/internal/inference/random"
)

// mode is a local maximum of the scales' marginal posterior.
type mode struct {
	sigmas     []float64
	logDensity float64
}

// modes are those that carry any mass, the highest first.
type modes []mode

// expectation is EM's first step. Given the scales, it writes each block's
// expected sum of squared residuals, and returns the scales' log density.
type expectation func(sigmas, squares []float64) (logDensity float64, err error)

// findModes climbs by EM (Dempster, Laird and Rubin 1977), with β as the missing data.
//
// Rows that disagree give several modes: the data may be right and the prior
// far off, or the data noisy; this group may be precise and that one noisy, or
// the reverse. So the search starts from each of those stories.
func findModes(ctx context.Context, s *system, expect expectation) (modes, error) {
	const mostStories, negligible = 12, 25
	own := s.ownScales()
	found, err := modes(nil).climb(ctx, s, expect, slices.Clone(own))
	if err != nil || len(own) == 0 {
		return found, err
	}
	first := found[0].sigmas
	noisy := slices.Repeat([]float64{1e3 * slices.Max(first)}, len(own))
	var starts [][]float64
	if s.tails.anchors.Rank() > 0 {
		starts = append(starts, slices.Clone(noisy))
	}
	// A block that the first mode fits much worse than it fits itself may have a mode of its own.
	misfit := func(g int) float64 { return s.blocks[g].count * math.Log(first[g]/own[g]) }
	var doubted []int
	for g := range own {
		if len(own) > 1 && first[g] > 1.3*own[g] {
			doubted = append(doubted, g)
		}
	}
	slices.SortStableFunc(doubted, func(a, b int) int { return cmp.Compare(misfit(b), misfit(a)) })
	for _, g := range doubted[:min(len(doubted), mostStories)] {
		start := slices.Clone(noisy)
		start[g] = own[g]
		starts = append(starts, start)
	}
	for _, start := range starts {
		if found, err = found.climb(ctx, s, expect, start); err != nil {
			return nil, err
		}
	}

	slices.SortStableFunc(found, func(a, b mode) int { return cmp.Compare(b.logDensity, a.logDensity) })
	top := found[0].logDensity
	return slices.DeleteFunc(found, func(m mode) bool { return m.logDensity < top-negligible }), nil
}

// climb adds the mode above sigmas, unless it comes near one already known.
func (ms modes) climb(ctx context.Context, s *system, expect expectation, sigmas []float64) (modes, error) {
	const mostSteps, settled, same = 200, 1e-3, 1
	squares, next := make([]float64, len(sigmas)), make([]float64, len(sigmas))
	for step := 0; ; step++ {
		logDensity, err := expect(sigmas, squares)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for g, b := range s.blocks {
			next[g] = b.prior.mode(b.count, squares[g])
		}
		if slices.ContainsFunc(ms, func(m mode) bool { return s.distance(m.sigmas, next) < same }) {
			return ms, nil
		}
		if !(s.distance(sigmas, next) >= settled) || step == mostSteps {
			return append(ms, mode{sigmas, logDensity}), nil
		}
		sigmas, next = next, sigmas
	}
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

func (ms modes) nearest(s *system, sigmas []float64) int {
	nearest, least := 0, math.Inf(1)
	for i, m := range ms {
		if d := s.distance(m.sigmas, sigmas); d < least {
			nearest, least = i, d
		}
	}
	return nearest
}

// propose shifts the log scales by the gap from their nearest mode to another.
// That is symmetric so long as the other is then the nearest; if not, it returns nil.
func (ms modes) propose(rng *random.Stream, s *system, sigmas []float64) (to int, proposal []float64) {
	from := ms.nearest(s, sigmas)
	to = (from + 1 + int(rng.Uniform()*float64(len(ms)-1))) % len(ms)
	proposal = make([]float64, len(sigmas))
	for g, sigma := range sigmas {
		proposal[g] = sigma * ms[to].sigmas[g] / ms[from].sigmas[g]
	}
	if ms.nearest(s, proposal) != to {
		return 0, nil
	}
	return to, proposal
}
