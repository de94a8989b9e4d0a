package dist

import "math"

// StudentT is the standard t distribution. Nu, its degrees of freedom, is positive and finite.
type StudentT struct{ Nu float64 }

// Mean exists for Nu > 1.
func (d StudentT) Mean() float64 {
	if d.Nu <= 1 {
		return math.NaN()
	}
	return 0
}

// SD exists for Nu > 2.
func (d StudentT) SD() float64 {
	if d.Nu <= 2 {
		return math.NaN()
	}
	return math.Sqrt(d.Nu / (d.Nu - 2))
}

// CDF returns P(X ≤ x).
func (d StudentT) CDF(x float64) float64 { return d.Survival(-x) }

// Survival returns P(X > x).
func (d StudentT) Survival(x float64) float64 {
	beyond := math.Exp(d.logTwoSided(x)) / 2
	if x < 0 {
		return 1 - beyond
	}
	return beyond
}

// LogCDF returns log P(X ≤ x), also where the probability underflows.
func (d StudentT) LogCDF(x float64) float64 { return d.LogSurvival(-x) }

// LogSurvival returns log P(X > x), also where the probability underflows.
func (d StudentT) LogSurvival(x float64) float64 {
	logBeyond := d.logTwoSided(x) - math.Ln2
	if x < 0 {
		return log1mExp(logBeyond)
	}
	return logBeyond
}

// Quantile returns the x with P(X ≤ x) = p.
func (d StudentT) Quantile(p float64) float64 { return studentQuantiles(d.Nu, p) }

var studentQuantiles = remembered(studentQuantile)

func studentQuantile(nu, p float64) float64 {
	z := Normal{}.Quantile(p)
	if z == 0 || math.IsInf(z, 0) || math.IsNaN(z) {
		return z
	}
	f, twoSided := newFoldedT(nu), 2*min(p, 1-p)
	return math.Copysign(math.Exp(invert(f.tailAt, above, twoSided, f.guess(twoSided, z))), z)
}

// logTwoSided returns log P(|X| > |x|).
func (d StudentT) logTwoSided(x float64) float64 {
	x = math.Abs(x)
	return newFoldedT(d.Nu).tailAt(point{x: x, log: log(x)}).logProbability(above)
}

// studentExpansion is f(ζ) = ζ/√(1 − exp(−ζ²)), where ζ² = log(1 + t²/ν).
var studentExpansion = nearNormal{
	1, 0, 0.25, 0, 0.010416666666666666, 0, -0.0026041666666666665, 0,
	-9.765625e-05, 0, 5.154079861111111e-05, 0, 1.2756024718915344e-06, 0, -1.110097087880291e-06, 0,
	-1.9670584004181822e-08, 0, 2.4836319884715677e-08, 0, 3.3966619960386745e-10, 0, -5.690071833942187e-10, 0,
	-6.3372301556671304e-12, 0, 1.3251315155878903e-11, 0, 1.2468358960996804e-13, 0, -3.1229993780631886e-13, 0,
	-2.546988626356897e-15,
}

// foldedT is the distribution of |T|.
type foldedT struct {
	nu, logNu float64
	logNorm   float64 // log(2/B(ν/2, ½))
}

func newFoldedT(nu float64) foldedT {
	logNu := math.Log(nu)
	return foldedT{nu: nu, logNu: logNu, logNorm: logGammaExcess(nu/2, 0.5) + logNu/2 + math.Ln2 - logSqrt2Pi}
}

// tailAt uses P(|T| > t) = Iₓ(ν/2, ½), where x = ν/(ν + t²) and y = 1 − x.
func (f foldedT) tailAt(p point) tail {
	var x, y, logX, logY float64
	odds, logOdds := p.x/f.nu*p.x, 2*p.log-f.logNu // y/x
	if odds < 1 {
		x, logX = 1/(1+odds), -math.Log1p(odds)
		y, logY = odds*x, logOdds+logX
	} else {
		y, logY = 1/(1+1/odds), -math.Log1p(1/odds)
		x, logX = y/odds, logY-logOdds
		if odds < 1e300 {
			logX = logY - math.Log(odds) // Large ν multiplies the rounding of logOdds.
		}
	}
	a := f.nu / 2
	t := tail{side: above, logDensity: f.logNorm + a*logX + logY/2, slope: x - f.nu*y}
	switch z := math.Sqrt(-f.nu * logX); {
	case y < 1.5/(a+2.5): // Where the complement's fraction is the quicker.
		t.side, t.logMass = below, t.logDensity+math.Log(betaFraction(0.5, a, y))
	case studentExpansion.covers(f.nu, z):
		t.logMass = math.Ln2 + studentExpansion.logTail(f.nu, z)
	default:
		t.logMass = t.logDensity - f.logNu + math.Log(betaFraction(a, 0.5, x))
	}
	return t
}

// guess approximates the log of the t with P(|T| > t) = p, given the normal quantile z of p/2.
func (f foldedT) guess(p, z float64) float64 {
	// Far out the tail is a power of 1 + t²/ν. Nearer in, ζ is close to normal.
	zeta2 := 2 * (f.logNorm - f.logNu - log(p)) / f.nu
	if zeta2 < 1 {
		zeta2 = z * z / f.nu * (1 + 0.5/f.nu)
	}
	return (f.logNu + zeta2 + log1mExp(-zeta2)) / 2
}

// betaFraction returns Iₓ(a, b)·a·B(a, b)/(xᵃ(1−x)ᵇ) by DLMF 8.17.22, which
// converges quickly for x < (a+1)/(a+b+2).
func betaFraction(a, b, x float64) float64 {
	return continuedFraction(func(n float64) float64 {
		m := float64(int(n) / 2)
		if n == 2*m {
			return m / (n - 1 + a) * ((b - m) * x / (a + n))
		}
		return -(a + m) / (n - 1 + a) * ((a + b + m) * x / (a + n))
	})
}
