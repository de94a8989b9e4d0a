// Package dist holds the distributions of closed-form posteriors. Their
// functions keep a relative error of about 1e-12 for probabilities down to
// 1e-300 and for 0.01 to 1e15 degrees of freedom, at a bounded cost.
package dist

// Continuous is a distribution on the line. A moment that does not exist is NaN.
// A quantile beyond the range of float64 is ±Inf or 0.
type Continuous interface {
	Mean() float64
	SD() float64
	CDF(x float64) float64
	Survival(x float64) float64
	Quantile(p float64) float64
}
