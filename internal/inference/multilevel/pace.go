package multilevel

import (
	"math"
	"slices"

	"credence/internal/inference/random"
)

// The ways in which a Walker moves a scale: by what they hold.
const (
	holdingZ = iota
	holdingReached
	holdingX
	ways
)

// pace is how far each way moves a log scale, on average. A warm-up learns it, and then it is fixed.
// Walls can make one way's steps a thousandth of another's, and each try costs a factorisation.
type pace [ways]float64

const (
	firstPace = 0.5
	// The pace may be far quicker elsewhere, as where τ is near 0. So now and then each way has a few tries at a leap.
	leapEvery, leapWidth, leapTries = 8, 12, 3
)

func (p *pace) learn(way int, step float64) { p[way] += (math.Abs(step) - p[way]) / 12 }

func (p *pace) outrun(way int) bool { return 3*p[way] < slices.Max(p[:]) }

// tries is roughly the densities that a way takes in a sweep.
func (p *pace) tries(way int) float64 {
	if p.outrun(way) {
		return (leapTries + 1.0) / leapEvery
	}
	return 3
}

// moveScale is slice, at the walker's pace.
func (c *WalkerChain) moveScale(rng *random.Stream, way, scale int, current float64, density func() float64) float64 {
	if c.full%leapEvery == 0 {
		current = sliceWithin(leapTries, rng, &c.phi[scale], current, leapWidth, density)
	}
	if p, from := &c.walker.paces[scale], c.phi[scale]; c.learning || !p.outrun(way) {
		current = slice(rng, &c.phi[scale], current, min(8*p[way], leapWidth), density)
		c.learn(way, scale, from)
	}
	return current
}

func (c *WalkerChain) learn(way, scale int, from float64) {
	if c.learning {
		c.walker.paces[scale].learn(way, c.phi[scale]-from)
	}
}
