package inference

import (
	"cmp"
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// distinct is the distance beyond which two values of a scale count as alternatives.
const distinct = 9

// alternative is values that a few scales take together at some mode.
type alternative struct {
	blocks []int
	sigmas []float64
}

// flip moves a few scales between two alternatives, and leaves the others. G groups that each
// have two modes give the posterior 2^G, which no list could hold but G flips connect.
type flip struct {
	alternative           // one end
	other       []float64 // the other end

	part        int           // that holds the blocks, where there are parts. Otherwise:
	axes, rates kernel.Matrix // the directions of θ that the blocks govern, and the residuals' change along each
}

// alternatives lists each scale's distinct values at the modes, and those of the small sets
// in which a mode differs from the first. A jump already moves all the scales.
func alternatives(s *system, found modes) []alternative {
	const mostTogether = 4
	if len(found) < 2 || len(s.blocks) < 2 {
		return nil
	}
	var all []alternative
	add := func(blocks []int, m mode) {
		a := alternative{blocks, pick(m.sigmas, blocks)}
		if !slices.ContainsFunc(all, func(b alternative) bool { return slices.Equal(a.blocks, b.blocks) && a.near(s, b.sigmas) }) {
			all = append(all, a)
		}
	}
	for _, m := range found[1:] {
		var moved []int
		for g := range s.blocks {
			if s.blocks[g].distance(m.sigmas[g], found[0].sigmas[g]) > distinct {
				moved = append(moved, g)
				add([]int{g}, found[0])
				add([]int{g}, m)
			}
		}
		if len(moved) > 1 && len(moved) <= mostTogether && len(moved) < len(s.blocks) {
			add(moved, found[0])
			add(moved, m)
		}
	}
	return all
}

func pick(values []float64, at []int) []float64 {
	picked := make([]float64, len(at))
	for i, g := range at {
		picked[i] = values[g]
	}
	return picked
}

func (a *alternative) near(s *system, sigmas []float64) bool {
	for i, g := range a.blocks {
		if s.blocks[g].distance(a.sigmas[i], sigmas[i]) > distinct {
			return false
		}
	}
	return true
}

// improve takes each alternative that raises a mode's density, and reports whether any leads to mass.
func improve(ctx context.Context, s *system, expect expectation, best mode, options []alternative) (_ mode, open bool, _ error) {
	const mostPasses = 8
	for pass, start := 0, math.Inf(-1); pass < mostPasses && best.logDensity > start; pass++ {
		start, open = best.logDensity, false
		for _, a := range options {
			if a.near(s, pick(best.sigmas, a.blocks)) {
				continue
			}
			sigmas := slices.Clone(best.sigmas)
			for i, g := range a.blocks {
				sigmas[g] = a.sigmas[i]
			}
			logDensity, err := expect(sigmas, nil)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return mode{}, false, err
			}
			open = open || logDensity > best.logDensity-negligible
			if logDensity > best.logDensity {
				best = mode{sigmas, logDensity}
			}
		}
	}
	return best, open, nil
}

// flipsFrom joins a mode to each alternative.
func flipsFrom(s *system, m mode, options []alternative) []flip {
	var flips []flip
	for _, a := range options {
		if current := pick(m.sigmas, a.blocks); !a.near(s, current) {
			flips = append(flips, flip{alternative: a, other: current})
		}
	}
	return flips
}

// propose shifts the log scales by the gap from the end that they are near to the other, which is
// its own inverse. It writes only the flip's scales, and returns the way they went, ±1, or 0 if they stay.
func (f *flip) propose(rng *random.Stream, sigmas, proposal []float64) (way int) {
	const rest = 0.1 // Ends of equal mass would otherwise alternate, with all such flips in step.
	along, length := 0.0, 0.0
	for i, g := range f.blocks {
		gap := math.Log(f.other[i] / f.sigmas[i])
		along, length = along+gap*math.Log(sigmas[g]/f.sigmas[i]), length+gap*gap
	}
	beyondMiddle := along/length - 0.5
	if !(math.Abs(beyondMiddle) < 1) || rng.Uniform() < rest {
		return 0
	}
	way = -int(math.Copysign(1, beyondMiddle))
	for i, g := range f.blocks {
		proposal[g] = sigmas[g] * math.Pow(f.other[i]/f.sigmas[i], float64(way))
	}
	return way
}
