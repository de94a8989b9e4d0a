package multilevel

import (
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/inference/random"
)

// pivot is the z of a wall's finest effect.
type pivot struct {
	place, slope int
	depth        int     // the z's from it to the root
	touches      []touch // nil if the wall has no effect in the family, or an earlier wall has taken it
}

// pivotOf finds it for a wall whose slopes begin at start. The slope there is its weight over a diagonal element, so never 0.
func pivotOf(p *projection, k, start int) pivot {
	at := slices.IndexFunc(p.weights[:len(p.weights)-k], func(weight float64) bool { return weight != 0 })
	if at < 0 {
		return pivot{place: -1}
	}
	return pivot{place: p.places[at], slope: start + at, depth: len(p.places) - at}
}

// settlePivots gives each pivot to one wall, and lists the places that another's pivot can make up for.
func (l *wallLayout) settlePivots() {
	taken := map[int]bool{}
	for i, p := range l.pivots {
		if !taken[p.place] {
			l.pivots[i].touches, taken[p.place] = l.touches[p.place], true
		}
	}
	l.sliding = slices.DeleteFunc(slices.Clone(l.order), func(place int) bool {
		return !slices.ContainsFunc(l.touches[place], func(t touch) bool { return l.pivots[t.wall].place != place })
	})
}

// slide is a sparse direction in z, and how fast the walls recede along it.
type slide struct {
	terms []expression.Term
	walls []int // those that it meets
	meets []bool
	rates []float64
}

func (s *slide) meet(wall int, rate float64) {
	if !s.meets[wall] {
		s.walls, s.meets[wall] = append(s.walls, wall), true
	}
	s.rates[wall] += rate
}

func (s *slide) add(place int, weight float64, touches []touch, slopes []float64) {
	s.terms = append(s.terms, expression.Term{Index: place, Weight: weight})
	for _, touch := range touches {
		s.meet(touch.wall, weight*slopes[touch.slope])
	}
}

func (s *slide) addDense(line, rates []float64) {
	for j, weight := range line {
		s.add(j, weight, nil, nil)
	}
	for wall, rate := range rates {
		s.meet(wall, rate)
	}
}

// slideAlong has the pivots make the slide parallel to their walls, draws z along it, and empties it.
func (c *WalkerChain) slideAlong(rng *random.Stream, layout *wallLayout) {
	s := &c.slide
	// A pivot moves the walls beneath it, so the coarse ones go first.
	slices.SortFunc(s.walls, func(a, b int) int { return layout.pivots[a].depth - layout.pivots[b].depth })
	for _, wall := range s.walls {
		if p := &layout.pivots[wall]; p.touches != nil && p.place != s.terms[0].Index {
			s.add(p.place, -s.rates[wall]/c.slopes[p.slope], p.touches, c.slopes)
		}
	}
	var reach reach
	for _, wall := range s.walls {
		reach.meet(s.rates[wall], c.room[wall])
	}
	squares := 0.0
	for _, term := range s.terms {
		squares += term.Weight * term.Weight
	}
	length := math.Sqrt(squares)
	step := reach.draw(rng, expression.Linear{Terms: s.terms}.At(c.z)/length, length)
	for _, term := range s.terms {
		c.z[term.Index] += step * term.Weight
	}
	for _, wall := range s.walls {
		c.room[wall] += step * s.rates[wall]
		s.rates[wall], s.meets[wall] = 0, false
	}
	s.terms, s.walls = s.terms[:0], s.walls[:0]
}
