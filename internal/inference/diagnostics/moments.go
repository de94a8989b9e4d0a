package diagnostics

import (
	"math"

	"credence/internal/inference/kernel"
)

// standardise returns the mean and standard deviation of x, or NaN if x is not
// finite. It writes x to dst, centred and scaled so that products of the values
// neither overflow nor vanish.
func standardise(dst, x []float64) (mean, sd float64) {
	n := float64(len(x))
	first, sum, spread := x[0], 0.0, 0.0
	for _, v := range x {
		sum += v - first
		spread += math.Abs(v - first)
	}
	if !kernel.Finite(spread) {
		return math.NaN(), math.NaN()
	}
	_, exponent := math.Frexp(spread)
	scale := math.Ldexp(1, -max(exponent, -1022)) // A power of two scales without rounding.

	// The second pass corrects the centre's rounding: Chan, Golub and LeVeque (1983).
	centre, residual := first+sum/n, 0.0
	dst = dst[:len(x)]
	for i, v := range x {
		d := (v - centre) * scale
		dst[i] = d
		residual += d
	}
	squares := kernel.Dot(dst, dst) - residual*residual/n
	return centre + residual/n/scale, math.Sqrt(squares/(n-1)) / scale
}

// isConstant reports whether all of x, which is not empty, is one number.
func isConstant(x []float64) bool {
	for _, v := range x {
		if v != x[0] {
			return false
		}
	}
	return true
}
