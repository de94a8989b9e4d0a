package dist

import "math"

const (
	// epsilon is the relative size of the term at which a sum stops.
	epsilon = 0x1p-53
	// minNormal is the least float64 that has full precision.
	minNormal = 0x1p-1022
	// maxTerms caps series and continued fractions. The slowest needs about 100.
	maxTerms = 300
	// minStirling is the argument from which stirlingError is good to 1e-16.
	minStirling = 10
)

// Erfcx returns exp(x²)·erfc(x).
func Erfcx(x float64) float64 {
	if x < 26 { // erfc(x) is above 1e-300.
		return math.Exp(x*x) * math.Erfc(x)
	}
	// The asymptotic series, DLMF 7.12.1.
	sum, r := 1.0, 0.5/(x*x)
	for k := 13.0; k > 0; k -= 2 {
		sum = 1 - k*r*sum
	}
	return sum / math.SqrtPi / x
}

// LogGammaRatio returns log Γ(a+h) − log Γ(a) for positive a and a+h, without
// the cancellation that the difference suffers when a is large.
func LogGammaRatio(a, h float64) float64 {
	if min(a, a+h) < minStirling {
		return logGamma(a+h) - logGamma(a)
	}
	return h*math.Log(a) + logGammaExcess(a, h)
}

// logGammaExcess returns log(Γ(a+h) / (Γ(a)·aʰ)), which vanishes as a grows and
// keeps its relative accuracy as it does.
func logGammaExcess(a, h float64) float64 {
	if min(a, a+h) < minStirling {
		return logGamma(a+h) - logGamma(a) - h*math.Log(a)
	}
	growth := point{x: 1 + h/a, log: math.Log1p(h / a)}
	return (h-0.5)*growth.log - growth.deviance(a) + (stirlingError(a+h) - stirlingError(a))
}

func logGamma(a float64) float64 {
	v, _ := math.Lgamma(a)
	return v
}

// stirlingError returns log Γ(a) − (a−½)·log a + a − log √(2π), by DLMF 5.11.1.
func stirlingError(a float64) float64 {
	r := 1 / (a * a)
	return (1.0/12 - r*(1.0/360-r*(1.0/1260-r*(1.0/1680-r*(1.0/1188-r*(691.0/360360-r/156)))))) / a
}

// continuedFraction returns 1/(1 + d(1)/(1 + d(2)/(1 + …))), by the forward
// recurrence. The terms must be of order 1 at most, since nothing is rescaled.
func continuedFraction(d func(n float64) float64) float64 {
	num, prevNum, den, prevDen := 1.0, 0.0, 1.0, 1.0
	gap := 1.0 // between the last two convergents, times den·prevDen
	for n := 1.0; n < maxTerms && math.Abs(gap) > epsilon*math.Abs(num*prevDen); n++ {
		term := d(n)
		num, prevNum = num+term*prevNum, num
		den, prevDen = den+term*prevDen, den
		gap *= term
	}
	return num / den
}

// log is math.Log, made right for subnormal x, where on amd64 it is not.
func log(x float64) float64 {
	if x < minNormal {
		return math.Log(x*0x1p52) - 52*math.Ln2
	}
	return math.Log(x)
}

// log1mExp returns log(1 − eˣ) for x ≤ 0, as in Mächler (2012).
func log1mExp(x float64) float64 {
	if x > -math.Ln2 {
		return log(-math.Expm1(x))
	}
	return math.Log1p(-math.Exp(x))
}
