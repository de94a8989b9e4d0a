package dist

import "math"

// point is a positive number with its logarithm, which stays accurate where the
// number overflows, underflows or rounds to 1.
type point struct{ x, log float64 }

// deviance returns weight·(x − 1 − log x).
func (p point) deviance(weight float64) float64 {
	u := p.log
	if math.Abs(u) > 0.5 {
		return weight * (p.x - 1 - u)
	}
	sum, term := 0.5, 0.5 // of (eᵘ − 1 − u)/u²
	for n := 3.0; math.Abs(term) > epsilon; n++ {
		term *= u / n
		sum += term
	}
	return weight * u * u * sum
}

// side is the part of a distribution below or above a point.
type side float64

// The values are the signs of the derivatives of the two probabilities.
const (
	below side = 1
	above side = -1
)

// tail describes a positive variable X at a point, by the side whose probability
// can be computed there without cancellation.
type tail struct {
	side       side
	logMass    float64 // of that side
	logDensity float64 // of log X
	slope      float64 // of logDensity, against log X
}

// logProbability returns the log of the probability of side s.
func (t tail) logProbability(s side) float64 {
	logMass := min(t.logMass, 0)
	if s == t.side {
		return logMass
	}
	return log1mExp(logMass)
}

// probability returns the probability of side s.
func (t tail) probability(s side) float64 { return math.Exp(t.logProbability(s)) }

// invert returns the log of the point that has probability p on side s, by
// Halley's method from the log of a guess. Both variables here have a logarithm
// with a log-concave density, so log probability is concave in the unknown.
func invert(tailAt func(point) tail, s side, p, guess float64) float64 {
	const (
		maxSteps  = 30
		tolerance = 2e-5 // A step leaves an error of the order of its cube.
	)
	if p > 0.5 {
		s, p = -s, 1-p
	}
	u, target := guess, log(p)
	for range maxSteps {
		t := tailAt(point{x: math.Exp(u), log: u})
		logP := t.logProbability(s)
		derivative := float64(s) * math.Exp(t.logDensity-logP)
		newton := (target - logP) / derivative
		step := newton / min(max(1+newton*(t.slope-derivative)/2, 0.5), 2)
		if math.IsNaN(step) || math.IsInf(step, 0) {
			break
		}
		u += step
		if math.Abs(step)*(1+math.Abs(derivative)+math.Abs(t.slope)) < tolerance {
			break
		}
	}
	return u
}

// nearNormal is a family of densities proportional to exp(−aζ²/2)·f(ζ), given by
// the Taylor coefficients of f. Its tails cost the same however large a is.
type nearNormal []float64

// covers reports whether the coefficients kept give the tail beyond z = ζ√a to 1e-15.
func (nearNormal) covers(a, z float64) bool { return a >= 20 && z*z <= 0.56*a }

// logTail returns the log of the probability beyond z = ζ√a, on the side away from 0.
// Writing f = c + ζB − B′/a makes the integral a normal tail plus a term in B(ζ):
// Gil, Segura and Temme (2012), SIAM J. Sci. Comput. 34(6), A2965–A2981.
func (f nearNormal) logTail(a, z float64) float64 {
	root := math.Sqrt(a)
	zeta, inverse := z/root, 1/a
	var sum, b, next float64 // B(ζ) by Horner's rule, and B's two latest coefficients
	for m := len(f) - 1; m > 0; m-- {
		b, next = f[m]+float64(m+1)*inverse*next, b
		sum = sum*zeta + b
	}
	correction := sum / ((f[0] + next*inverse) * root * math.Sqrt2 * math.SqrtPi)
	if z < 0 {
		correction = -correction
	}
	return math.Log(Erfcx(math.Abs(z)/math.Sqrt2)/2+correction) - z*z/2
}
