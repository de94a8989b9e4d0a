package multilevel

import (
	"math"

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
	widestSlice = 3
	firstPace   = widestSlice / 6.0
	// Each so many sweeps every way takes its widest slice, since the pace may differ elsewhere in the posterior.
	wideEvery = 16
)

func (p *pace) learn(way int, step float64) { p[way] += (math.Abs(step) - p[way]) / 8 }

// width is that of a way's slices, or 0 if another way outruns it.
func (p *pace) width(way int) float64 {
	if 3*p[way] < max(p[holdingZ], p[holdingReached], p[holdingX]) {
		return 0
	}
	return min(6*p[way], widestSlice)
}

// tries is roughly the densities that a way takes in a sweep.
func (p *pace) tries(way int) float64 {
	tries := (2 + math.Log2(1+widestSlice/(p[way]+1e-9))) / wideEvery
	if p.width(way) > 0 {
		tries += 2.3
	}
	return tries
}

// width is that of this sweep's slice along a scale, or 0 for none.
func (c *WalkerChain) width(way, scale int) float64 {
	if c.done%wideEvery == 0 {
		return widestSlice
	}
	return c.walker.paces[scale].width(way)
}

// moveScale is slice, at the walker's pace.
func (c *WalkerChain) moveScale(rng *random.Stream, way, scale int, current float64, density func() float64) float64 {
	from, width := c.phi[scale], c.width(way, scale)
	if width > 0 {
		current = slice(rng, &c.phi[scale], current, width, density)
		c.learn(way, scale, from)
	}
	return current
}

func (c *WalkerChain) learn(way, scale int, from float64) {
	if c.learning {
		c.walker.paces[scale].learn(way, c.phi[scale]-from)
	}
}
