package multilevel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/random"
)

// rounding is the share of a log density that means nothing.
const rounding = 1e-12

// climber goes uphill in a density of the scales, which reads its state's φ and factorises one family.
type climber struct {
	*state
	rng     *random.Stream
	family  int
	density func() float64
	gauge   *view   // for height
	calls   float64 // of density
	log     float64 // the height at φ
	singly  []int   // the elements of φ that move one at a time
	jointly []int   // the σ's, where they are too many for that
}

// newClimber returns one for the density that factorise gives.
func (s *state) newClimber(rng *random.Stream, family int) *climber {
	const mostNoise = 4
	noise := s.unknownNoise()
	others := slices.DeleteFunc(s.families[family].collapsed(), func(i int) bool { return i < len(s.Noise) })
	c := s.newClimberOf(rng, func() float64 { return s.factorise(family) })
	if c.family, c.singly = family, slices.Concat(noise, others); len(noise) > mostNoise {
		c.singly, c.jointly = others, noise
	}
	return c
}

// newClimberOf returns one for any density, in a Nested model.
func (s *state) newClimberOf(rng *random.Stream, density func() float64) *climber {
	return &climber{state: s, rng: rng, density: density, singly: s.unknown, gauge: s.newView()}
}

// height is the log density in φ or in the view, whichever is lower. In coordinates that do not suit it,
// a part of the posterior is a thin, high ridge, which would outrank others of more mass.
func (c *climber) height() float64 {
	c.calls++
	log := c.density()
	if c.gauge.take(); c.gauge.logJacobian() < 0 {
		return log + c.gauge.logJacobian()
	}
	return log
}

// stand puts the state at a point, factorised.
func (c *climber) stand(phi []float64) {
	copy(c.phi, phi)
	c.log = c.height()
}

// sweep goes uphill in each element that is not held, and then on along the way that it came, which follows a ridge.
func (c *climber) sweep(held []int) {
	start := slices.Clone(c.phi)
	if noise := slices.DeleteFunc(slices.Clone(c.jointly), func(g int) bool { return slices.Contains(held, g) }); len(noise) > 0 {
		c.along(c.noiseStep(noise))
	}
	c.ascendEach(c.phi, c.singly, held, c.height)
	for _, f := range c.families[c.family].own {
		if f.mixed {
			c.view.take()
			c.ascendEach(c.view.phi, f.unknown, held, func() float64 { c.view.put(); return c.height() })
			c.view.put()
		}
	}
	c.along(floats.SubTo(start, c.phi, start))
}

func (c *climber) ascendEach(phi []float64, elements, held []int, height func() float64) {
	for _, i := range elements {
		if !slices.Contains(held, i) {
			c.log = ascend(&phi[i], c.log, height)
		}
	}
}

// along goes uphill on a line.
func (c *climber) along(direction []float64) {
	from, length, by := slices.Clone(c.phi), floats.Norm(direction, math.Inf(1)), 0.0
	if length > 0 {
		c.log = ascend(&by, c.log, func() float64 {
			floats.AddScaledTo(c.phi, from, by/length, direction)
			return c.height()
		})
		floats.AddScaledTo(c.phi, from, by/length, direction)
	}
}

// noiseStep returns EM's step for some σ's, with their expected squares from a few draws (Wei and Tanner 1990, JASA 85, 699–704).
func (c *climber) noiseStep(groups []int) []float64 {
	const draws = 8
	c.height()
	c.calls += draws
	squares, step := make([]float64, len(c.Noise)), make([]float64, len(c.phi))
	for range draws {
		c.drawEffects(c.rng, c.family)
		for _, g := range groups {
			squares[g] += c.trees[c.family].squares(g, &c.responses[c.family], c.x) / draws
		}
	}
	for _, g := range groups {
		conditional := func() float64 { return c.Noise[g].logConditional(c.phi[g]+step[g], squares[g]) }
		ascend(&step[g], conditional(), conditional)
	}
	return step
}

// point is a log density at a place on a line.
type point struct{ at, log float64 }

// ascend moves *x to the nearest maximum uphill of a density that reads it. It takes and returns the log density at *x.
func ascend(x *float64, current float64, density func() float64) float64 {
	const firstStep, longestStep, mostTries, level = 0.5, 2, 30, 1
	try := func(at float64) point {
		*x = at
		return point{at, density()}
	}
	best := point{*x, current}
	one, other := try(best.at+firstStep), point{}
	if one.log > best.log {
		one, best = best, one
	}
	for {
		step := best.at - one.at
		if other = try(best.at + step*min(1.5, longestStep/math.Abs(step))); !(other.log > best.log) {
			break
		}
		one, best = best, other
	}
	// The two ends close in until both are nearly level with the best.
	for range mostTries {
		if other.log < one.log {
			one, other = other, one
		}
		if !(best.log-one.log > level+rounding*math.Abs(best.log)) {
			break
		}
		next := try(best.at + toVertex(best, one, other))
		if (next.at < best.at) != (one.at < best.at) {
			one, other = other, one
		}
		if next.log > best.log {
			best, other = next, best
		} else {
			one = next
		}
	}
	*x = best.at
	return best.log
}

// toVertex returns the step from the highest of three points to the top of their parabola. If that is
// within its sd, as a normal's, the step is toward the lowest point instead.
func toVertex(best, lowest, other point) float64 {
	p, q := lowest.at-best.at, other.at-best.at
	slope := (best.log - lowest.log) / p
	curvature := 2 * (slope - (best.log-other.log)/q) / (p - q)
	vertex, sd := p/2-slope/curvature, 1/math.Sqrt(curvature)
	switch {
	case math.Abs(vertex) > sd:
		return vertex
	case 0 < sd && sd < math.Abs(p)/2:
		return math.Copysign(sd, p)
	}
	return p / 2
}
