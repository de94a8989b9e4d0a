package diagnostics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// splitChains compares half-chains of equal length, each as a chain of its own.
type splitChains struct {
	means          []float64
	autocovariance autocovariance
	total, length  int
	within         float64 // W, the mean of the chains' variances; NaN if all draws are equal
	pooled         float64 // var⁺, which adds the variance between the chains
}

// load takes two or more chains of the given length, and centres each in place.
func (c *splitChains) load(series []float64, length int) {
	c.total, c.length = len(series), length
	if isConstant(series) {
		c.within = math.NaN()
		return
	}
	n := float64(length)
	c.means = c.means[:0]
	for chain := range slices.Chunk(series, length) {
		mean := floats.Sum(chain) / n
		floats.AddConst(-mean, chain)
		c.means = append(c.means, mean)
	}
	c.autocovariance.load(series, length)
	variance := c.autocovariance.at(0)
	c.within, c.pooled = variance*n/(n-1), variance+stat.Variance(c.means, nil)
}

// rhat returns the potential scale reduction.
func (c *splitChains) rhat() float64 { return math.Sqrt(c.pooled / c.within) }

// ess returns the effective sample size. It sums autocorrelations in pairs while
// these are positive, and makes them decrease: Geyer (1992), Statistical Science
// 7(4), 473–483. The end of the sum and the cap are those of R's posterior package.
func (c *splitChains) ess() float64 {
	if c.length < 3 || math.IsNaN(c.within) {
		return math.NaN()
	}
	total := float64(c.total)
	lag, even, odd := 0, 1.0, c.autocorrelation(1)
	tau, pair := -1.0, math.Inf(1)
	for lag < c.length-5 && even+odd > 0 {
		pair = min(pair, even+odd)
		tau += 2 * pair
		lag += 2
		even, odd = c.autocorrelation(lag), c.autocorrelation(lag+1)
	}
	if lag == 0 { // No pair could be summed, so claim little.
		return total / 2
	}
	if even > 0 || even+odd >= 0 {
		tau += even // This steadies the estimate for antithetic chains.
	}
	return total / max(tau, 1/math.Log10(total))
}

func (c *splitChains) autocorrelation(lag int) float64 {
	return 1 - (c.within-c.autocovariance.at(lag))/c.pooled
}
