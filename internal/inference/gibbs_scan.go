package inference

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// A scan draws each element of θ given the others, in one pass over the columns and with no
// factorisation. It mixes as well as a whole draw while those elements are all but independent.
type scanPlan struct {
	runs   [][][2]int // the spans of rows outside which each column is zero
	shares []float64  // each block's largestShare
	cost   float64
}

func (w *whitened) newScanPlan() *scanPlan {
	const gap = 64 // zeros that are quicker to read than to skip
	p, rng := &scanPlan{cost: overheadCost(len(w.sys.blocks)) + float64(w.rows.Rows)}, random.New(0, streamPilot)
	for j := range w.sys.k {
		runs := kernel.Runs(w.columns.Row(j), gap)
		for _, run := range runs {
			p.cost += 25 + 0.35*float64(run[1]-run[0])
		}
		p.runs = append(p.runs, runs)
	}
	for g := range w.sys.blocks {
		p.shares = append(p.shares, min(w.largestShare(g, rng), 1))
	}
	return p
}

// largestShare estimates, by power iteration, a block's greatest part of the precision in any direction, and so in the tails.
func (w *whitened) largestShare(block int, rng *random.Stream) (share float64) {
	const steps = 12
	k := w.sys.k
	from, to := w.span(block)
	direction, image := make([]float64, k), make([]float64, to-from)
	rng.Normals(direction)
	for range steps {
		kernel.Combine(image, w.columns.Slice(0, k, from, to), direction)
		kernel.Combine(direction, w.rows.Slice(from, to, 0, k), image)
		if share = kernel.Norm(direction); share == 0 {
			break
		}
		floats.Scale(1/share, direction)
	}
	return share
}

// scansFor returns how many scans are as good as a whole draw where a block changes some direction's precision by
// the given factor, or 0 if that draw is cheaper. Within 1.4, no element of θ has a correlation over 1/3 with the others.
func (w *whitened) scansFor(distortion float64) int {
	if distortion <= 1.4 {
		return 1
	}
	if scans := math.Ceil(1.3 * distortion); scans*w.scanPlan().cost < w.cost {
		return int(scans)
	}
	return 0
}

// scans sets the weights, and returns the scans that they call for.
// The choice rests on the scales alone, so whichever it is, the step is a valid one.
func (c *conditional) scans(sigmas []float64) int {
	const farthest = 100 // Blocks of small shares can still move together.
	if len(c.parts) > 0 || !(c.weigh(sigmas) <= farthest) {
		return 0
	}
	least, most := 1.0, 1.0
	for g, share := range c.scanPlan().shares {
		if change := 1 + share*(c.weights[g]-1); change > most {
			most = change
		} else if change < least {
			least = change
		}
	}
	return c.scansFor(max(most, 1/least))
}

// usualSweep returns the scans and the cost of a sweep whose weights are a few sds from the frame's.
func (w *whitened) usualSweep() (scans int, cost float64) {
	if len(w.parts) > 0 {
		return 0, w.cost
	}
	distortion := 1.0
	for g, share := range w.scanPlan().shares {
		distortion = max(distortion, 1+share*4/math.Sqrt(w.sys.blocks[g].count+1))
	}
	if scans = w.scansFor(distortion); scans == 0 {
		return 0, w.cost
	}
	return scans, float64(scans) * w.scanPlan().cost
}

// scan moves each element of theta by a step, which is given the curvature and the slope
// of its log density where it stands. The residuals must be those at theta, and it keeps them so.
func (c *conditional) scan(step func(j int, precision, slope float64) float64) {
	weights := c.byRow(c.repeated[0], c.weights)
	for j, runs := range c.scanPlan().runs {
		column, precision, slope := c.columns.Row(j), 0.0, 0.0
		for _, run := range runs {
			squares, products := kernel.WeightedDots(column[run[0]:run[1]], c.residuals[run[0]:], weights[run[0]:])
			precision, slope = precision+squares, slope-products
		}
		by := step(j, precision, slope)
		c.theta[j] += by
		for _, run := range runs {
			kernel.Axpy(by, column[run[0]:run[1]], c.residuals[run[0]:])
		}
	}
	c.sumSquares()
}

// normalStep is the step that no wall restricts, given a standard normal.
func normalStep(precision, slope, z float64) float64 {
	return (slope + z*math.Sqrt(precision)) / precision
}
