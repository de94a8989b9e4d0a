package inference

import (
	"math"

	"credence/internal/inference/dist"
	"credence/internal/inference/random"
)

// ScalePrior is a prior on a standard deviation σ.
//
// Its conditional methods take the likelihood of count normal residuals with
// the given sum of squares: σ^(−count)·exp(−squares/2σ²).
type ScalePrior interface {
	// LogDensity is the density of log σ, normalised if the prior is proper.
	LogDensity(sigma float64) float64
	// tails says that the density of log σ goes as σ^low near 0 and as σ^(−high) near ∞.
	tails() (low, high float64)
	// mode is the σ at which the conditional density of log σ peaks.
	mode(count, squares float64) float64
	// Draw samples σ from its conditional.
	Draw(rng *random.Stream, count, squares float64) float64
	// Law is nil for a prior that is improper, or too nearly so to compute.
	Law() PriorLaw
}

// PriorLaw is the distribution of σ under its prior.
type PriorLaw interface {
	CDF(x float64) float64
	Quantile(p float64) float64
}

// leastDegrees are the degrees of freedom below which a prior has no Law.
const leastDegrees = 0.01

// folded is scale·|x|, for x from a symmetric law.
type folded struct {
	scale     float64
	symmetric PriorLaw
}

func (f folded) CDF(x float64) float64      { return 2*f.symmetric.CDF(x/f.scale) - 1 }
func (f folded) Quantile(p float64) float64 { return f.scale * f.symmetric.Quantile((1+p)/2) }

func isProper(p ScalePrior) bool {
	low, high := p.tails()
	return low > 0 && high > 0
}

// logIntegral integrates a prior times the likelihood of count residuals, over σ.
func logIntegral(p ScalePrior, count, squares float64) float64 {
	if prior, ok := p.(InvChi2); ok {
		return prior.logConstant() - InvChi2{prior.Nu + count, prior.Squares + squares}.logConstant()
	}
	// The integrand is smooth and log-concave in log σ, where the trapezoid rule converges very fast.
	mode := p.mode(count, squares)
	at := func(x float64) float64 {
		sigma := mode * math.Exp(x)
		return p.LogDensity(sigma) - count*x - squares/sigma/sigma/2
	}
	top, step := at(0), 0.3
	for range 40 {
		if 2*top-at(step)-at(-step) < 0.7 {
			break
		}
		step /= 2
	}
	sum := 1.0
	for _, stride := range []float64{-step, step} {
		for i, height := 1.0, 1.0; height > 1e-9 && i < 1000; i++ {
			height = math.Exp(at(i*stride) - top)
			sum += height
		}
	}
	return top + math.Log(sum*step) - count*math.Log(mode)
}

// InvChi2 is σ² ~ Inv-χ²(Nu, Squares/Nu), the conjugate prior. With no Squares it
// is improper: Nu = 0 is 1/σ², −1 is flat on σ, and −2 is flat on σ².
type InvChi2 struct{ Nu, Squares float64 }

// Law implements ScalePrior.
func (p InvChi2) Law() PriorLaw {
	if p.Nu < leastDegrees || p.Squares == 0 {
		return nil
	}
	return dist.InvChi{Nu: p.Nu, Sigma2: p.Squares / p.Nu}
}

// LogDensity implements ScalePrior.
func (p InvChi2) LogDensity(sigma float64) float64 {
	return p.logConstant() - p.Nu*math.Log(sigma) - p.Squares/sigma/sigma/2
}

func (p InvChi2) logConstant() float64 {
	if !isProper(p) {
		return 0
	}
	logGamma, _ := math.Lgamma(p.Nu / 2)
	return math.Ln2 + p.Nu/2*math.Log(p.Squares/2) - logGamma
}

func (p InvChi2) tails() (low, high float64) {
	if p.Squares > 0 {
		return math.Inf(1), p.Nu
	}
	return -p.Nu, p.Nu
}

func (p InvChi2) mode(count, squares float64) float64 {
	return math.Sqrt((p.Squares + squares) / (p.Nu + count))
}

// Draw implements ScalePrior.
func (p InvChi2) Draw(rng *random.Stream, count, squares float64) float64 {
	return math.Sqrt((p.Squares + squares) / (2 * rng.Gamma((p.Nu+count)/2)))
}

// HalfT is σ ~ Scale·|t_Nu| (Gelman 2006, Bayesian Analysis 1, 515–533).
type HalfT struct{ Nu, Scale float64 }

// Law implements ScalePrior.
func (p HalfT) Law() PriorLaw {
	if p.Nu < leastDegrees {
		return nil
	}
	return folded{p.Scale, dist.StudentT{Nu: p.Nu}}
}

// LogDensity implements ScalePrior.
func (p HalfT) LogDensity(sigma float64) float64 {
	x := sigma / p.Scale
	constant := math.Ln2 + dist.LogGammaRatio(p.Nu/2, 0.5) - math.Log(p.Nu*math.Pi)/2
	return constant + math.Log(x) - (p.Nu+1)/2*math.Log1p(x*x/p.Nu)
}

func (p HalfT) tails() (low, high float64) { return 1, p.Nu }

func (p HalfT) mode(count, squares float64) float64 {
	s := squares / p.Scale / p.Scale
	return p.Scale * math.Sqrt(positiveRoot(1+count/p.Nu, count-1-s/p.Nu, s))
}

// Draw implements ScalePrior.
func (p HalfT) Draw(rng *random.Stream, count, squares float64) float64 {
	mode := p.mode(count, squares)
	x := mode / p.Scale
	share := 1 / (1 + p.Nu/(x*x))
	return drawNearMode(rng, mode, count, squares, 2*(p.Nu+1)*share*(1-share), func(growth float64) float64 {
		return (p.Nu + 1) / 2 * math.Log1p(share*growth)
	})
}

// HalfNormal is σ ~ Scale·|z|.
type HalfNormal struct{ Scale float64 }

// Law implements ScalePrior.
func (p HalfNormal) Law() PriorLaw { return folded{p.Scale, dist.Normal{}} }

// LogDensity implements ScalePrior.
func (p HalfNormal) LogDensity(sigma float64) float64 {
	x := sigma / p.Scale
	return math.Log(x*math.Sqrt2/math.SqrtPi) - x*x/2
}

func (p HalfNormal) tails() (low, high float64) { return 1, math.Inf(1) }

func (p HalfNormal) mode(count, squares float64) float64 {
	return p.Scale * math.Sqrt(positiveRoot(1, count-1, squares/p.Scale/p.Scale))
}

// Draw implements ScalePrior.
func (p HalfNormal) Draw(rng *random.Stream, count, squares float64) float64 {
	mode := p.mode(count, squares)
	x := mode / p.Scale
	return drawNearMode(rng, mode, count, squares, 2*x*x, func(growth float64) float64 { return x * x * growth / 2 })
}

// positiveRoot solves a·x² + b·x = c without cancellation.
func positiveRoot(a, b, c float64) float64 {
	root := math.Hypot(b, 2*math.Sqrt(a*c))
	if b > 0 {
		return 2 * c / (b + root)
	}
	return (root - b) / (2 * a)
}

// drawNearMode draws σ under a prior whose log density, in σ, falls by
// penalty(g) when σ² grows from mode² by the fraction g, and has the given
// curvature in log σ there.
//
// The conditional density of x = log(σ/mode) is log-concave, so it lies under a
// flat top with the exponential tails that chords from the mode give (Devroye
// 1986, section VII.2). Rejection from that envelope is exact, and accepts about two in three.
func drawNearMode(rng *random.Stream, mode, count, squares, curvature float64, penalty func(growth float64) float64) float64 {
	fit := squares / mode / mode
	drop := func(x float64) float64 {
		growth := math.Expm1(2 * x)
		shrinkage := -growth / (1 + growth)
		if x < -1 {
			shrinkage = math.Expm1(-2 * x)
		}
		return (count-1)*x + fit*shrinkage/2 + penalty(growth)
	}
	var sides [2]struct{ edge, drop, mass float64 }
	for i := range sides {
		side := &sides[i]
		side.edge = float64(2*i-1) * min(1, 1.3/math.Sqrt(2*fit+curvature))
		for side.drop = drop(side.edge); side.drop < 0.3 && math.Abs(side.edge) < 100; side.drop = drop(side.edge) {
			side.edge *= 2
		}
		side.mass = math.Abs(side.edge) * (1 + math.Exp(-side.drop)/side.drop)
	}
	for range 1000 {
		side, at := &sides[0], rng.Uniform()*(sides[0].mass+sides[1].mass)
		if at > side.mass {
			side, at = &sides[1], at-side.mass
		}
		x, envelope := math.Copysign(at, side.edge), 0.0
		if at > math.Abs(side.edge) {
			envelope = side.drop + rng.Exponential()
			x = side.edge * envelope / side.drop
		}
		if rng.Exponential() >= drop(x)-envelope {
			return mode * math.Exp(x)
		}
	}
	return math.NaN() // Only arguments that are not finite get here; the caller reports them.
}
