package inference

import (
	"cmp"
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

// mode is a local maximum of the scales' marginal posterior.
type mode struct {
	sigmas     []float64
	logDensity float64
}

// modes are those that carry any mass, the highest first.
type modes []mode

// negligible is the fall in log density beyond which a mode carries no mass.
const negligible = 25

// expectation is EM's first step. Given the scales, it writes each block's expected
// sum of squared residuals, unless squares is nil, and returns the scales' log density.
type expectation func(sigmas, squares []float64) (logDensity float64, err error)

// findModes climbs by EM (Dempster, Laird and Rubin 1977), with β as the missing data.
// Since modes can be too many to list, it also returns the flips that lead to the others.
// A step's cost limits the search.
func findModes(ctx context.Context, s *system, stepCost float64, expect expectation) (modes, []flip, error) {
	found, err := climbStories(ctx, s, int(min(1+1e8/stepCost, 12)), expect)
	if err != nil {
		return nil, nil, err
	}
	options := alternatives(s, found)
	found.sort()
	best, open, err := improve(ctx, s, expect, found[0], options)
	if err == nil && best.logDensity > found[0].logDensity {
		found, err = found.climb(ctx, s, expect, slices.Clone(best.sigmas))
	}
	if err != nil {
		return nil, nil, err
	}
	found.sort()
	top := found[0].logDensity
	found = slices.DeleteFunc(found, func(m mode) bool { return m.logDensity < top-negligible })
	if !open && len(found) == 1 {
		return found, nil, nil
	}
	// All are kept, since one flip may open the way to another, as where the groups' means are in order.
	return found, flipsFrom(s, found[0], options), nil
}

func (ms modes) sort() {
	slices.SortStableFunc(ms, func(a, b mode) int { return cmp.Compare(b.logDensity, a.logDensity) })
}

// climbStories starts from each way to explain rows that disagree. The data may be right and the
// prior far off, or the data noisy, or each in part; this group may be precise and that one noisy,
// or the reverse. The first mode returned is the one that trusts all the data.
func climbStories(ctx context.Context, s *system, mostFruitless int, expect expectation) (modes, error) {
	const mostStories = 64
	own := s.ownScales()
	for g, b := range s.blocks {
		if b.Residual == 0 && isProper(b.prior) { // To trust rows that fit exactly is to take σ as small as its prior will.
			own[g] = min(own[g], cmp.Or(b.prior.mode(max(b.count-float64(b.Rank), 0), 0), own[g]))
		}
	}
	found, err := modes(nil).climb(ctx, s, expect, slices.Clone(own))
	if err != nil || len(own) == 0 {
		return found, err
	}
	first := found[0].sigmas
	if s.tails.anchors.Rank() > 0 {
		noisy := 10 * max(s.misfitAtPrior(), slices.Max(first))
		if found, err = found.climb(ctx, s, expect, slices.Repeat([]float64{noisy}, len(own))); err != nil {
			return nil, err
		}
	}
	// Blocks that conflict with the prior in several directions may yield in only some.
	if len(found) > 1 && slices.ContainsFunc(s.blocks, func(b block) bool { return b.Rank > 1 }) {
		for _, start := range ladder(first, found[1].sigmas) {
			if found, err = found.climb(ctx, s, expect, start); err != nil {
				return nil, err
			}
		}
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
	before := len(found)
	for told, g := range doubted[:min(len(doubted), mostStories)] {
		if told-(len(found)-before) == mostFruitless {
			break
		}
		start := slices.Clone(first)
		start[g] = 1e-3 * slices.Min(own)
		if found, err = found.climb(ctx, s, expect, start); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// misfitAtPrior returns the largest norm of a block's residuals at a point that best fits the rows of known variance.
// To side with those rows, no σ need be larger.
func (s *system) misfitAtPrior() float64 {
	// Only independent columns take part, since the pivots of the others are rounding.
	columns := append(slices.Sorted(slices.Values(s.tails.anchors.Pivots())), s.k)
	r := kernel.NewMatrix(len(columns), len(columns))
	for i := range s.fixed.Rows {
		kernel.AddRow(r, pick(s.fixed.Row(i), columns))
	}
	point, most := make([]float64, s.k+1), 0.0
	for at, v := range append(linear.LeastSquares(r), -1) {
		point[columns[at]] = v
	}
	for _, b := range s.blocks {
		norm := 0.0
		for i := range b.Rows.Rows {
			norm = math.Hypot(norm, kernel.Dot(b.Rows.Row(i), point))
		}
		most = max(most, norm)
	}
	return most
}

// ladder returns scales between two sets, about a factor of e apart.
func ladder(from, to []float64) [][]float64 {
	const mostRungs = 32
	height := 0.0
	for g := range from {
		if gap := math.Abs(math.Log(to[g] / from[g])); gap > height {
			height = gap
		}
	}
	rungs := make([][]float64, int(min(height, mostRungs)))
	for i := range rungs {
		for g := range from {
			rungs[i] = append(rungs[i], from[g]*math.Pow(to[g]/from[g], float64(i+1)/float64(len(rungs)+1)))
		}
	}
	return rungs
}

// climb adds the mode above sigmas, unless it comes near one already known.
func (ms modes) climb(ctx context.Context, s *system, expect expectation, sigmas []float64) (modes, error) {
	const mostSteps, settled, same = 200, 1e-3, 1
	squares, next := make([]float64, len(sigmas)), make([]float64, len(sigmas))
	paces := make([]pace, len(sigmas))
	for step := 0; ; step++ {
		logDensity, err := expect(sigmas, squares)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for g, b := range s.blocks {
			next[g] = b.prior.mode(b.count, squares[g])
		}
		lost := len(ms) > 0 && !(logDensity > math.Inf(-1)) // From absurd scales, rounding can drive a climb out of range.
		if lost || slices.ContainsFunc(ms, func(m mode) bool { return s.distance(m.sigmas, next) < same }) {
			return ms, nil
		}
		for g, sigma := range sigmas {
			next[g] = sigma * math.Exp(paces[g].hasten(math.Log(next[g]/sigma)))
		}
		if !(s.distance(sigmas, next) >= settled) || step == mostSteps {
			return append(ms, mode{sigmas, logDensity}), nil
		}
		sigmas, next = next, sigmas
	}
}

// pace lengthens EM's steps in one log scale, which crawl where the block's rows have much leverage.
type pace struct{ proposed, factor float64 } // at the last step

// hasten aims by the secant method at where the steps would vanish, but never so far as to pass over a mode.
func (p *pace) hasten(proposed float64) float64 {
	const longest = 0.5
	p.factor /= max(1-proposed/p.proposed, 1.0/3)
	if p.factor = min(p.factor, longest/math.Abs(proposed)); !(p.factor > 1) {
		p.factor = 1
	}
	p.proposed = proposed
	return p.factor * proposed
}

// distance is the squared distance between two sets of log scales, roughly in posterior sds.
func (s *system) distance(a, b []float64) float64 {
	sum := 0.0
	for g := range a {
		sum += s.blocks[g].distance(a[g], b[g])
	}
	return sum
}

func (b *block) distance(sigma, other float64) float64 {
	gap := math.Log(sigma / other)
	return 2 * max(b.count, 1) * gap * gap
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
