package random

import "math"

// Gamma draws from the gamma distribution with the given shape and scale 1. A
// draw too small for a float64 is 0, as one in 40 is at shape 0.005.
func (s *Stream) Gamma(shape float64) float64 {
	if shape < 1 {
		return s.gamma(newCubedNormal(shape+1)) * s.shrinkage(shape)
	}
	return s.gamma(newCubedNormal(shape))
}

// Gammas fills dst with draws distributed as those of Gamma.
func (s *Stream) Gammas(dst []float64, shape float64) {
	if shape >= 1 {
		s.gammas(dst, newCubedNormal(shape))
		return
	}
	s.gammas(dst, newCubedNormal(shape+1))
	for i := range dst {
		dst[i] *= s.shrinkage(shape)
	}
}

// shrinkage draws U^(1/shape), which turns Gamma(shape + 1) into Gamma(shape).
func (s *Stream) shrinkage(shape float64) float64 { return math.Exp(-s.Exponential() / shape) }

func (s *Stream) gamma(g cubedNormal) float64 {
	for {
		t, u := g.c*s.Normal(), s.Uniform()
		if !g.mayReject(t, u) || !g.rejects(t, u) {
			return g.value(t)
		}
	}
}

func (s *Stream) gammas(dst []float64, g cubedNormal) {
	s.Normals(dst)
	for i, z := range dst {
		t, u := g.c*z, openUnit(s.state.next())
		if g.mayReject(t, u) && g.rejects(t, u) {
			dst[i] = s.gamma(g)
		} else {
			dst[i] = g.value(t)
		}
	}
}

// cubedNormal is the proposal d·(1 + t)³, t ~ N(0, c²), for a shape of at least
// 1: Marsaglia and Tsang (2000), ACM TOMS 26(3), 363–372. It is accepted with
// probability exp(−3d·R(t)), where
//
//	R(t) = t − t²/2 + t³/3 − log(1 + t) = ∫₀ᵗ s³/(1 + s) ds.
type cubedNormal struct{ d, c float64 }

func newCubedNormal(shape float64) cubedNormal {
	d := shape - 1.0/3
	return cubedNormal{d: d, c: 1 / math.Sqrt(9*d)}
}

func (g cubedNormal) value(t float64) float64 { return g.d * (1 + t) * (1 + t) * (1 + t) }

// mayReject is a squeeze, from R(t) ≤ t⁴ / (4·min(1, 1 + t)). Unlike the paper's
// it tightens as the shape grows, and leaves about one proposal in 36d to
// rejects, so that cancellation in R cannot matter at huge shapes.
func (g cubedNormal) mayReject(t, u float64) bool {
	return u*(2+t-math.Abs(t)) <= 1.5*g.d*(t*t)*(t*t)
}

// rejects is the exact test of a proposal against the uniform variate u.
func (g cubedNormal) rejects(t, u float64) bool {
	return t <= -1 || math.Log1p(-u) > 3*g.d*(math.Log1p(t)-t+t*t*(0.5-t/3))
}
