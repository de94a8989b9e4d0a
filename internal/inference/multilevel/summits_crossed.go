package multilevel

import (
	"cmp"
	"context"
	"math"
	"slices"

	"credence/internal/inference/random"
)

// searchCrossed puts the state on the dominant mode, where there are several families and so no density of the scales alone.
// If there may be a gap, it also starts from each τ as huge, from all of them, and from the σ's, and compares the ends.
func (s *state) searchCrossed(ctx context.Context, rng *random.Stream) error {
	hasPriors := s.Fixed.Rows+s.Noise[0].Dense.Rows > 0
	if err := s.climbFamilies(ctx, rng, nil, hasPriors); err != nil || !hasPriors && !s.offCentre() {
		return err
	}
	var stories [][]int
	for _, i := range s.unknown[len(s.unknownNoise()):] {
		if s.priors[i] != nil {
			stories = append(stories, []int{i})
		}
	}
	stories = append(stories, slices.Concat(stories...), s.unknownNoise())
	best, other := s.roughHeight(), s.newState()
	for _, story := range stories {
		other.set(make([]float64, s.size), s.guess)
		for _, i := range story {
			other.displace(i, huge, best)
		}
		if len(story) == 0 || ctx.Err() != nil || other.climbFamilies(ctx, rng, story, false) != nil {
			continue
		}
		if height := other.roughHeight(); height > best {
			best = height
			s.copyFrom(other)
		}
	}
	for family := range s.families {
		s.enter(family)
		s.drawEffects(rng, family)
	}
	return ctx.Err()
}

// climbFamilies takes each family in turn uphill, given the others' effects. At first some scales are held, and their family leads.
func (s *state) climbFamilies(ctx context.Context, rng *random.Stream, held []int, withStories bool) error {
	const sweeps = 3
	first := max(0, slices.IndexFunc(s.families, func(f *family) bool { return held != nil && slices.Contains(f.collapsed(), held[0]) }))
	for sweep := range sweeps {
		s.swapMeans(rng)
		for i := range s.families {
			family := (first + i) % len(s.families)
			s.enter(family)
			c := s.newClimber(rng, family)
			if sweep == 0 && held != nil {
				c.stand(s.phi)
				c.sweep(held)
				c.stand(s.phi)
			} else {
				e := c.explore(ctx)
				if withStories && sweep != 1 {
					e.tellFirstStories(ctx)
				}
				e.stand(e.summits[0].phi)
			}
			s.drawEffects(rng, family)
		}
		if err := cmp.Or(s.drawScales(rng), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// offCentre reports whether some column's effects have a mean that their own spread does not account for.
func (s *state) offCentre() bool {
	const sds = 4
	for _, f := range s.factors {
		for j := 0; f.Levels > 0 && j < f.width; j++ {
			if mean, variance := (column{f, j}).moments(s.x); mean*mean*float64(f.Levels) > sds*sds*variance {
				return true
			}
		}
	}
	return false
}

// centre takes x toward its mean given the scales.
func (s *state) centre() {
	for range 1 + 10*(len(s.families)-1) {
		for family, t := range s.trees {
			s.enter(family)
			clear(s.z)
			t.solve(s.x, s.z)
		}
	}
}

// roughHeight centres x, and returns the log density of the scales by Laplace's formula, as if the first family's effects and the others' were independent.
func (s *state) roughHeight() float64 {
	s.centre()
	sum, counted := s.enter(0), s.families[0].own
	for _, t := range s.trees[1:] {
		for d, tier := range t.tiers[:len(t.tiers)-1] {
			if slices.Contains(counted, tier.factor) {
				continue
			}
			sum, counted = sum+s.logPrior(tier.factor), append(slices.Clip(counted), tier.factor)
			for level := range tier.Levels {
				sum -= s.priorSquares(tier.factor, level) / 2
				for j := range tier.width {
					sum -= math.Log(t.node(d, int32(level)).at(j, j))
				}
			}
		}
	}
	return sum
}
