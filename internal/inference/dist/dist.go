// Package dist holds the distributions of closed-form posteriors. Their
// functions keep a relative error of about 1e-12 for probabilities down to
// 1e-300 and for 0.01 to 1e15 degrees of freedom, at a bounded cost.
package dist

import (
	"math"

	"credence/internal/memo"
)

// Continuous is a distribution on the line. A moment that does not exist is NaN.
// A quantile beyond the range of float64 is ±Inf or 0.
type Continuous interface {
	Mean() float64
	SD() float64
	CDF(x float64) float64
	Survival(x float64) float64
	Quantile(p float64) float64
}

// remembered keeps a family's recent standard quantiles. Each takes several steps of a search, and few differ from one summary to the next.
func remembered(quantile func(nu, p float64) float64) func(nu, p float64) float64 {
	var recent memo.Table[[2]uint64, float64]
	return func(nu, p float64) float64 {
		key := [2]uint64{math.Float64bits(nu), math.Float64bits(p)}
		x, found := recent.Get(key)
		if !found {
			x = quantile(nu, p)
			recent.Put(key, x)
		}
		return x
	}
}
