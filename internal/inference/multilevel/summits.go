package multilevel

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Where priors, groups or inequalities disagree with the data, one scale or another must grow to take up
// the gap. Each choice is a mode of the scales, too narrow and too far off for a chain to find.

// summit is a local maximum of the scales' density.
type summit struct {
	phi []float64
	log float64
}

// explorer finds summits, by climbing from each story that could explain the data.
type explorer struct {
	*climber
	summits   []summit // those that may matter, the highest first
	shoulders []summit // points that are not summits, but may need peaks of their own
	rivals    bool     // whether it has met a second, however low
	sigmas    []int    // the unknown σ's, in φ
	taus      []int    // and the τ's that the climber moves
}

// How far a story moves a log scale.
const huge, tiny, farthest = 20, -10, 26

// explore climbs from the state's φ.
func (c *climber) explore(ctx context.Context) *explorer {
	e := &explorer{climber: c, sigmas: c.unknownNoise()}
	e.taus = slices.DeleteFunc(slices.Clone(c.singly), func(i int) bool { return i < len(c.Noise) || c.priors[i] == nil })
	e.stand(c.phi)
	e.climb(ctx)
	return e
}

// tellFirstStories starts from the guess. The τ's, the σ's or both are huge together, since a gap may close only if several grow; or one τ is.
func (e *explorer) tellFirstStories(ctx context.Context) {
	e.tell(ctx, e.guess, huge, e.taus...)
	e.tell(ctx, e.guess, huge, e.sigmas...)
	if len(e.taus) > 0 && len(e.sigmas) > 0 {
		e.tell(ctx, e.guess, huge, slices.Concat(e.sigmas, e.taus)...)
	}
	for i := 0; len(e.taus) > 1 && i < len(e.taus); i++ {
		e.tell(ctx, e.guess, huge, e.taus[i])
	}
	if len(e.taus) > 1 && e.Overlap != nil {
		e.tell(ctx, e.guess, -huge, e.taus...)
	}
}

// tellMoreStories starts from the highest summit. One scale is huge, and takes up all the misfit; or it is tiny, and the others must.
// It stops at about the given number of calls of the density. Rivals show that there is a gap, and earn ten times that, and stories at random.
func (e *explorer) tellMoreStories(ctx context.Context, calls float64) {
	const gain, rivalry, stories = 5, 10, 50
	scales := slices.Concat(e.taus, e.sigmas)
	affordable := func() bool { return ctx.Err() == nil && (e.calls < calls || e.rivals && e.calls < rivalry*calls) }
	for told := math.Inf(-1); e.summits[0].log > told+gain; { // A much higher summit has stories of its own.
		from := e.summits[0]
		told = from.log
		for i := 0; i < len(scales) && affordable(); i++ {
			for _, by := range append(e.overrulings(from.phi, scales[i]), huge, tiny) {
				e.tell(ctx, from.phi, by, scales[i])
			}
		}
		for i := 0; i < stories && e.rivals && affordable(); i++ {
			e.tellAtRandom(ctx, scales)
		}
	}
}

// findShoulders looks below each scale. As that falls the likelihood may level off, and one proposal for both the summit and that tail would stick in the tail.
func (e *explorer) findShoulders() {
	const below, negligible = 2.5, 9
	top := e.summits[0]
	for _, i := range e.singly {
		if e.priors[i] == nil {
			continue
		}
		copy(e.phi, top.phi)
		e.phi[i] -= below
		e.log = e.height()
		if e.sweep([]int{i}); e.log > top.log-negligible {
			e.shoulders = append(e.shoulders, summit{slices.Clone(e.phi), e.log})
		}
	}
}

// tellAtRandom moves some scales, mostly not far, and holds half of those.
func (e *explorer) tellAtRandom(ctx context.Context, scales []int) {
	if copy(e.phi, e.guess); e.rng.Uniform() < 0.3 {
		copy(e.phi, e.summits[0].phi)
	}
	var held []int
	for _, i := range scales {
		chance := e.rng.Uniform()
		if chance < 0.6 {
			e.displace(i, farthest*(2*e.rng.Uniform()-1)*math.Sqrt(e.rng.Uniform()), e.summits[0].log)
		}
		if chance < 0.3 {
			held = append(held, i)
		}
	}
	e.settle(ctx, held)
}

// overrulings returns more distances to move a scale. Where prior rows overlap, a τ overrules each of the others in turn
// as it shrinks, so there may be a mode at each of their sds. These are the maxima on a grid, and one far down.
func (e *explorer) overrulings(from []float64, scale int) (distances []float64) {
	const step = 1.5
	if e.Overlap == nil || !slices.Contains(e.singly, scale) {
		return nil
	}
	copy(e.phi, from)
	behind, middle := math.Inf(1), math.Inf(1)
	for by := step * math.Floor((min(e.guess[scale]-from[scale], 0)-1.5*huge)/step); by <= huge; by += step {
		e.phi[scale] = from[scale] + by
		ahead := e.height()
		if middle > behind && middle >= ahead && by != step {
			distances = append(distances, by-step)
		}
		behind, middle = middle, ahead
	}
	return append(distances, -huge)
}

// tell moves some scales from a point, and settles.
func (e *explorer) tell(ctx context.Context, from []float64, distance float64, scales ...int) {
	if len(scales) == 0 || ctx.Err() != nil {
		return
	}
	copy(e.phi, from)
	for _, i := range scales {
		e.displace(i, distance, e.summits[0].log)
	}
	e.settle(ctx, scales)
}

// displace moves a log scale, but not so far that its prior dwarfs the given height, and leaves the others' densities no digits.
func (s *scales) displace(scale int, by, height float64) {
	prior := func(by float64) float64 { return s.priors[scale].LogDensity(math.Exp(s.phi[scale] + by)) }
	for deepest := 1e4 + math.Abs(height); prior(by) < prior(0)-deepest; {
		by *= 0.8
	}
	s.phi[scale] += by
}

// settle holds some scales while the others adjust to them, and then climbs.
func (e *explorer) settle(ctx context.Context, held []int) {
	e.log = e.height()
	e.sweep(held)
	e.climb(ctx)
}

// climb goes up from φ, unless it is too slow to matter or joins a known summit's hill, and keeps the summit that it comes to.
func (e *explorer) climb(ctx context.Context) {
	const mostSweeps, patience, settled = 40, 30, 0.2
	negligible := 20 + float64(len(e.jointly))
	for range mostSweeps {
		before := e.log
		e.sweep(nil)
		if slices.ContainsFunc(e.summits, func(s summit) bool { return s.log+e.slack() > e.log && e.sharesHill(s) }) {
			return
		}
		gain := e.log - before
		if !(gain > settled+rounding*math.Abs(e.log)) || ctx.Err() != nil ||
			e.summits != nil && e.log+patience*gain < e.summits[0].log-negligible {
			break
		}
	}
	e.summits = append(slices.DeleteFunc(e.summits, e.sharesHill), summit{slices.Clone(e.phi), e.log})
	slices.SortStableFunc(e.summits, func(a, b summit) int { return cmp.Compare(b.log, a.log) })
	e.rivals = e.rivals || len(e.summits) > 1
	top := e.summits[0].log
	e.summits = slices.DeleteFunc(e.summits, func(s summit) bool { return s.log < top-negligible })
}

// slack is how far short of its summit a climb may stop.
func (e *explorer) slack() float64 { return 1 + float64(len(e.jointly))/8 + rounding*math.Abs(e.log) }

// sharesHill reports whether φ is about as high as a summit, with no valley halfway to it.
func (e *explorer) sharesHill(s summit) bool {
	if math.Abs(s.log-e.log) > 4*e.slack() {
		return false
	}
	here := slices.Clone(e.phi)
	floats.Add(e.phi, s.phi)
	floats.Scale(0.5, e.phi)
	halfway := e.height()
	copy(e.phi, here)
	return halfway > min(s.log, e.log)-0.1
}
