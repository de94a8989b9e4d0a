package dist

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

const logSqrt2Pi = 0.918938533204672741780329736406

// Normal is the standard normal distribution.
type Normal struct{}

// Mean returns 0.
func (Normal) Mean() float64 { return 0 }

// SD returns 1.
func (Normal) SD() float64 { return 1 }

// LogPDF returns the log of the density at x.
func (Normal) LogPDF(x float64) float64 { return -x*x/2 - logSqrt2Pi }

// CDF returns P(X ≤ x).
func (n Normal) CDF(x float64) float64 { return n.Survival(-x) }

// Survival returns P(X > x).
func (Normal) Survival(x float64) float64 { return math.Erfc(x/math.Sqrt2) / 2 }

// LogCDF returns log P(X ≤ x), also where the probability underflows.
func (n Normal) LogCDF(x float64) float64 { return n.LogSurvival(-x) }

// LogSurvival returns log P(X > x), also where the probability underflows.
func (n Normal) LogSurvival(x float64) float64 {
	switch {
	case x < 0:
		return math.Log1p(-n.CDF(x))
	case x < 37: // The probability is above 1e-300.
		return math.Log(n.Survival(x))
	}
	return math.Log(Erfcx(x/math.Sqrt2)/2) - x*x/2
}

// Quantile returns the x with P(X ≤ x) = p, by Wichura (1988), algorithm AS 241.
func (n Normal) Quantile(p float64) float64 {
	if !(0 <= p && p <= 1) {
		return math.NaN()
	}
	x := mathext.NormalQuantile(p)
	if 0 < p && p < minNormal { // gonum's logarithm fails here, so go on by Newton's method.
		for range 4 {
			logP := n.LogCDF(x)
			x += (log(p) - logP) * math.Exp(logP-n.LogPDF(x))
		}
	}
	return x
}
