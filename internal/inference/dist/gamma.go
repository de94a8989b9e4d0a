package dist

import "math"

// gammaExpansion is f(ζ) = ζ/(x − 1), where ζ²/2 = x − 1 − log x.
var gammaExpansion = nearNormal{
	1, -0.3333333333333333, 0.08333333333333333, -0.014814814814814815,
	0.0011574074074074073, 0.0003527336860670194, -0.0001787551440329218, 3.919263178522438e-05,
	-2.185448510679992e-06, -1.85406221071516e-06, 8.296711340953087e-07, -1.7665952736826078e-07,
	6.707853543401498e-09, 1.0261809784240309e-08, -4.382036018453353e-09, 9.14769958223679e-10,
	-2.5514193994946248e-11, -5.830772132550426e-11, 2.4361948020667415e-11, -5.0276692801141755e-12,
	1.1004392031956135e-13, 3.371763262400985e-13, -1.392388722418162e-13, 2.8534893807047445e-14,
}

// unitGamma is the gamma distribution with shape a and mean 1: χ²/ν, for ν = 2a.
type unitGamma struct {
	a       float64
	logNorm float64 // log(aᵃe⁻ᵃ/Γ(a+1))
}

func newUnitGamma(nu float64) unitGamma {
	a := nu / 2
	if a < minStirling {
		return unitGamma{a: a, logNorm: a*(math.Log(a)-1) - logGamma(a+1)}
	}
	return unitGamma{a: a, logNorm: -math.Log(a)/2 - logSqrt2Pi - stirlingError(a)}
}

func (g unitGamma) tailAt(p point) tail {
	a, y := g.a, g.a*p.x
	if math.IsInf(y, 1) {
		return tail{side: above, logMass: math.Inf(-1)}
	}
	deviance := p.deviance(a)
	logLead := g.logNorm - deviance // log(yᵃe⁻ʸ/Γ(a+1))
	t := tail{side: above, logDensity: logLead + math.Log(a), slope: a - y}
	switch z := math.Copysign(math.Sqrt(2*deviance), p.log); {
	case gammaExpansion.covers(a, z):
		if z < 0 {
			t.side = below
		}
		t.logMass = gammaExpansion.logTail(a, z)
	case y < a+1: // DLMF 8.7.1
		sum, term := 1.0, 1.0
		for n := 1.0; n < maxTerms && term > epsilon*sum; n++ {
			term *= y / (a + n)
			sum += term
		}
		t.side, t.logMass = below, logLead+math.Log(sum)
	default: // The even part of Legendre's fraction, DLMF 8.9.2.
		b := y - a + 1
		t.logMass = t.logDensity + math.Log(continuedFraction(func(n float64) float64 {
			return n * (a - n) / ((b + 2*n - 2) * (b + 2*n))
		})/b)
	}
	return t
}

// logUpperQuantile returns the log of the x with P(X > x) = p.
func (g unitGamma) logUpperQuantile(p float64) float64 {
	z := -Normal{}.Quantile(p)
	if math.IsInf(z, 0) || math.IsNaN(z) {
		return z
	}
	return invert(g.tailAt, above, p, g.guess(p, z))
}

// guess approximates logUpperQuantile(p), given the normal's upper quantile z.
func (g unitGamma) guess(p, z float64) float64 {
	if g.a < 1 { // Far out the tail is yᵃ⁻¹e⁻ʸ/Γ(a), where y = ax.
		if y := -log(p) - logGamma(g.a); y > 1 {
			return math.Log((y + (g.a-1)*math.Log(y)) / g.a)
		}
	}
	// The series' first term bounds the answer from below, and is close to it
	// where the cube root is far from normal (Wilson and Hilferty 1931).
	bound := (math.Log1p(-p)-g.logNorm)/g.a - 1
	if root := z/(3*math.Sqrt(g.a)) - 1/(9*g.a); root > -1 {
		return max(bound, 3*math.Log1p(root))
	}
	return bound
}
