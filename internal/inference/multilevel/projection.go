package multilevel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
)

// projection is a linear function of x, laid out along the part of a tree that it reaches.
type projection struct {
	stops   []stop    // the finer tiers first, and the root last
	places  []int     // in x, of the stops' elements
	weights []float64 // at those places
}

// stop is a level that the function touches, or that is above one.
type stop struct {
	tier   int
	level  int32
	at     int // where its elements start among the places
	parent int // the next stop up; −1 from the root
}

// project lays out the terms that are of the family.
func (f *family) project(terms []expression.Term) projection {
	var p projection
	var levels []int32
	starts := make([]int, len(f.tiers)+1) // where each tier's stops start
	for d := range f.tiers {
		tier := &f.tiers[d]
		own := slices.DeleteFunc(slices.Clone(terms), func(t expression.Term) bool {
			return t.Index < tier.first || t.Index >= tier.first+tier.Levels*tier.width
		})
		for _, term := range own {
			levels = append(levels, int32((term.Index-tier.first)/tier.width))
		}
		if d == len(f.tiers)-1 {
			levels = append(levels, 0)
		}
		slices.Sort(levels)
		levels = slices.Compact(levels)
		find := func(level int32) int {
			i, _ := slices.BinarySearch(levels, level)
			return starts[d] + i
		}
		for i := starts[max(d-1, 0)]; i < starts[d]; i++ {
			p.stops[i].parent = find(f.tiers[d-1].parents[p.stops[i].level])
		}
		for _, level := range levels {
			p.stops = append(p.stops, stop{tier: d, level: level, at: len(p.places), parent: -1})
			for j := range tier.width {
				p.places, p.weights = append(p.places, tier.first+int(level)*tier.width+j), append(p.weights, 0)
			}
		}
		for _, term := range own {
			i := term.Index - tier.first
			p.weights[p.stops[find(int32(i/tier.width))].at+i%tier.width] += term.Weight
		}
		for i, level := range levels {
			levels[i] = tier.parents[level]
		}
		starts[d+1] = len(p.stops)
	}
	return p
}

// whiten sets slopes to the function's slopes in z at its places, R⁻ᵀ·weights.
func (t *tree) whiten(p *projection, slopes []float64) {
	copy(slopes, p.weights)
	for i, s := range p.stops {
		node := t.node(s.tier, s.level)
		for j := range t.tiers[s.tier].width {
			if slopes[s.at+j] == 0 {
				continue
			}
			slope, column := slopes[s.at+j]/node.at(j, j), j+1
			slopes[s.at+j] = slope
			for above, from := i, j+1; above >= 0; above, from = p.stops[above].parent, 0 {
				part := slopes[p.stops[above].at:][from:t.tiers[p.stops[above].tier].width]
				if node.across == 1 && len(part) > short {
					kernel.Axpy(-slope, node.data[j*node.down+column:][:len(part)], part)
				} else {
					for l := range part {
						part[l] -= slope * node.at(j, column+l)
					}
				}
				column += len(part)
			}
		}
	}
}

// Conditional returns the mean and sd of a function of x, given the scales and
// the effects outside the family that has most of its terms.
func (s *state) Conditional(terms []expression.Term) (mean, sd float64) {
	var p projection
	family, most := 0, -1
	for i, f := range s.families {
		own := f.project(terms)
		if count := floats.Count(func(w float64) bool { return w != 0 }, own.weights); count > most {
			p, family, most = own, i, count
		}
	}
	s.enter(family)
	slopes := make([]float64, len(p.places))
	s.trees[family].whiten(&p, slopes)
	s.trees[family].multiply(s.z, s.x)
	mean = expression.Linear{Terms: terms}.At(s.x)
	for i, place := range p.places {
		mean -= slopes[i] * s.z[place]
	}
	return mean, math.Sqrt(dot(slopes, slopes))
}
