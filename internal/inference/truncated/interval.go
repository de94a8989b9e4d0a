package truncated

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"credence/internal/inference/dist"
	"credence/internal/inference/random"
)

// interval carries the densities proportional to exp(tilt·t − t²/2) on [lo, hi]:
// N(tilt, 1), truncated. Measuring t from a point in the interval, rather than
// from the mean, keeps its digits however narrow or far out the interval is.
type interval struct{ lo, hi float64 }

func (v interval) scaled(by float64) interval { return interval{v.lo * by, v.hi * by} }

func (v interval) shifted(by float64) interval { return interval{v.lo - by, v.hi - by} }

func (v interval) holds(t float64) bool { return v.lo <= t && t <= v.hi }

// facing mirrors the interval, if need be, so that lo is the end nearer to the mean.
func (v interval) facing(tilt float64) (w interval, mirroredTilt, sign float64) {
	if v.lo-tilt < tilt-v.hi {
		return interval{-v.hi, -v.lo}, -tilt, -1
	}
	return v, tilt, 1
}

// Draw samples N(mean, 1) truncated to [lo, hi]. Either end may be infinite.
func Draw(rng *random.Stream, lo, hi, mean float64) float64 { return interval{lo, hi}.draw(rng, mean) }

// draw samples by rejection from a uniform, an exponential or the normal,
// whichever accepts most (Robert 1995, Statistics and Computing 5, 121–125).
// Each accepts over half, so only arguments that are not numbers reach the cap.
func (v interval) draw(rng *random.Stream, tilt float64) float64 {
	v, tilt, sign := v.facing(tilt)
	a, width := v.lo-tilt, v.hi-v.lo
	// Any rate above a is exact. This is near the best, (a + √(a² + 4))/2, and quicker.
	excess := 0.15
	if a < 2.4 {
		excess = 1 - 0.35*a
	}
	rate := a + excess
	if a <= -0.4 {
		rate = 0.75
	}
	for range 200 {
		switch {
		case width*rate < 1.5:
			s, peak := width*rng.Uniform(), min(a, 0)
			if rng.Exponential() >= s*(a+s/2)+peak*peak/2 {
				return sign * (v.lo + s)
			}
		case a > -0.4:
			if s := rng.Exponential() / rate; s <= width && 2*rng.Exponential() >= (s-excess)*(s-excess) {
				return sign * (v.lo + s)
			}
		default:
			if t := tilt + rng.Normal(); v.holds(t) {
				return sign * t
			}
		}
	}
	return math.NaN()
}

const (
	invSqrt2Pi = 1 / (math.Sqrt2 * math.SqrtPi)
	farOut     = 5   // from here, tail areas are taken relative to the density at the edge
	level      = 0.3 // over an interval whose log density changes by less, a difference of areas cancels
)

// logMass returns log ∫ exp(tilt·t − t²/2) dt/√2π.
func (v interval) logMass(tilt float64) float64 {
	v, tilt, _ = v.facing(tilt)
	a, width := v.lo-tilt, v.hi-v.lo
	atEdge := v.lo * (tilt - v.lo/2)
	switch {
	case a < -8.5:
		return tilt * tilt / 2
	case width*(math.Abs(a)+width) < level:
		at := func(x float64) float64 { return math.Exp(-x * width * (a + x*width/2)) }
		const offset = 0.3872983346207417 // three-point Gauss–Legendre
		return atEdge + math.Log(invSqrt2Pi*width*(5*at(0.5-offset)+8*at(0.5)+5*at(0.5+offset))/18)
	case a > farOut:
		area := dist.Erfcx(a / math.Sqrt2)
		if drop := width * (a + width/2); drop < 40 {
			area -= math.Exp(-drop) * dist.Erfcx((a+width)/math.Sqrt2)
		}
		return atEdge + math.Log(area/2)
	}
	return tilt*tilt/2 + math.Log((math.Erfc(a/math.Sqrt2)-math.Erfc((a+width)/math.Sqrt2))/2)
}

var nodes, weights = func() (x, w [32]float64) {
	quad.Legendre{}.FixedLocations(x[:], w[:], 0, 1)
	return x, w
}()

// moments returns the mean and the variance.
func (v interval) moments(tilt float64) (mean, variance float64) {
	v, tilt, sign := v.facing(tilt)
	a, width := v.lo-tilt, v.hi-v.lo
	if a <= farOut && width*(math.Abs(a)+width) >= level {
		a, b := max(a, -40), min(v.hi-tilt, 40)
		area := (math.Erfc(a/math.Sqrt2) - math.Erfc(b/math.Sqrt2)) / 2
		atA, atB := invSqrt2Pi*math.Exp(-a*a/2)/area, invSqrt2Pi*math.Exp(-b*b/2)/area
		return sign * (tilt + atA - atB), 1 + a*atA - b*atB - (atA-atB)*(atA-atB)
	}
	// The closed form would cancel, but the density is nearly an exponential, which the rule integrates well.
	if a > 0 {
		width = min(width, 40/a)
	}
	var mass, first, second float64
	for i, x := range nodes {
		w := weights[i] * math.Exp(-x*width*(a+x*width/2))
		mass, first, second = mass+w, first+w*x, second+w*x*x
	}
	first /= mass
	return sign * (v.lo + width*first), width * width * (second/mass - first*first)
}

// balance returns the tilt that makes the mean 0, which must be inside, and the variance then.
func (v interval) balance() (tilt, variance float64) {
	push := func(gap float64) float64 { return math.Exp(-gap*gap/2) / gap } // right as the gap goes to 0
	tilt = push(v.hi) - push(-v.lo)
	for range 40 {
		var mean float64
		mean, variance = v.moments(tilt)
		if tilt -= mean / variance; mean*mean < 1e-16*variance {
			break
		}
	}
	return tilt, variance
}
