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

// The Taylor series of the CDF, about points so close that eight terms reach rounding.
const taylorReach, taylorSteps = 8, 64

var taylor = func() (series [2*taylorReach*taylorSteps + 1][8]float64) {
	for i := range series {
		x, c := float64(i)/taylorSteps-taylorReach, &series[i]
		c[0], c[1] = Normal{}.CDF(x), math.Exp(Normal{}.LogPDF(x))
		for n := 2; n < len(c); n++ { // from Φ″ = −x·Φ′
			c[n] = -(x*float64(n-1)*c[n-1] + float64(n-2)*c[n-2]) / float64(n*(n-1))
		}
	}
	return series
}()

// CDFAndPDF returns both several times as fast as they come apart, the density to eleven digits.
func (n Normal) CDFAndPDF(x float64) (cdf, pdf float64) {
	if !(math.Abs(x) <= taylorReach) {
		return n.CDF(x), math.Exp(n.LogPDF(x))
	}
	i := int((x+taylorReach)*taylorSteps + 0.5)
	c, h := &taylor[i], x-(float64(i)/taylorSteps-taylorReach)
	h2 := h * h
	cdf = c[0] + h*(c[1]+h*(c[2]+h*c[3])+h*h2*(c[4]+h*c[5]+h2*(c[6]+h*c[7])))
	pdf = c[1] + h*(2*c[2]+h*3*c[3]) + h*h2*(4*c[4]+h*5*c[5]+h2*(6*c[6]+h*7*c[7]))
	return cdf, pdf
}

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
