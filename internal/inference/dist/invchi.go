package dist

import "math"

// InvChi2 is the scaled inverse chi-square distribution: that of Nu·Sigma2/χ²,
// with Nu degrees of freedom. Both parameters are positive and finite.
type InvChi2 struct{ Nu, Sigma2 float64 }

// Mean exists for Nu > 2.
func (d InvChi2) Mean() float64 {
	if d.Nu <= 2 {
		return math.NaN()
	}
	return d.Sigma2 * (d.Nu / (d.Nu - 2))
}

// SD exists for Nu > 4.
func (d InvChi2) SD() float64 {
	if d.Nu <= 4 {
		return math.NaN()
	}
	return d.Mean() * math.Sqrt(2/(d.Nu-4))
}

// CDF returns P(X ≤ x).
func (d InvChi2) CDF(x float64) float64 { return d.probability(below, x, 1) }

// Survival returns P(X > x).
func (d InvChi2) Survival(x float64) float64 { return d.probability(above, x, 1) }

// Quantile returns the x with P(X ≤ x) = p.
func (d InvChi2) Quantile(p float64) float64 {
	root := InvChi(d).Quantile(p)
	return root * root
}

// probability returns that of side s of the product x·y, which it never forms:
// a square may overflow, and at large Nu even its rounding would show.
func (d InvChi2) probability(s side, x, y float64) float64 {
	x, y = max(x, 0), max(y, 0)
	ratio := point{x: d.Sigma2 / x / y}
	switch {
	case 0.5 < ratio.x && ratio.x < 2:
		ratio.log = math.Log1p(math.FMA(-x, y, d.Sigma2) / x / y)
	case 1e-300 < ratio.x && ratio.x < 1e300:
		ratio.log = math.Log(ratio.x)
	default:
		ratio.log = log(d.Sigma2) - log(x) - log(y)
	}
	return newUnitGamma(d.Nu).tailAt(ratio).probability(-s)
}

// InvChi is the distribution of the square root of an InvChi2 variable.
type InvChi struct{ Nu, Sigma2 float64 }

// Mean is √(Sigma2·a)·Γ(a−½)/Γ(a), where a = Nu/2. It exists for Nu > 1.
func (d InvChi) Mean() float64 {
	if d.Nu <= 1 {
		return math.NaN()
	}
	return math.Sqrt(d.Sigma2) * math.Exp(logGammaExcess(d.Nu/2, -0.5))
}

// SD exists for Nu > 2.
func (d InvChi) SD() float64 {
	if d.Nu <= 2 {
		return math.NaN()
	}
	// E[X]²/E[X²] = Γ(b+½)²/(Γ(b)²·b), which tends to 1.
	b := d.Nu/2 - 1
	return math.Sqrt(d.Sigma2) * math.Sqrt(-math.Expm1(2*logGammaExcess(b, 0.5))*(b+1)/b)
}

// CDF returns P(X ≤ x).
func (d InvChi) CDF(x float64) float64 { return InvChi2(d).probability(below, x, x) }

// Survival returns P(X > x).
func (d InvChi) Survival(x float64) float64 { return InvChi2(d).probability(above, x, x) }

// Quantile returns the x with P(X ≤ x) = p.
func (d InvChi) Quantile(p float64) float64 {
	// In two factors, which overflow only if the answer does.
	factor := invChiFactors(d.Nu, p)
	return math.Sqrt(d.Sigma2) * factor * factor
}

var invChiFactors = remembered(func(nu, p float64) float64 { return math.Exp(-newUnitGamma(nu).logUpperQuantile(p) / 4) })
