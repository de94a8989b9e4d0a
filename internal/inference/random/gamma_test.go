package random

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mathext"
)

// gammaCDF turns to the Wilson–Hilferty approximation, whose error is below
// 0.01/shape, where gonum loses accuracy.
func gammaCDF(shape, x float64) float64 {
	if shape < 1e4 {
		return mathext.GammaIncReg(shape, x)
	}
	return normalCDF((math.Expm1(math.Log1p((x-shape)/shape)/3) + 1/(9*shape)) * math.Sqrt(9*shape))
}

func TestGammaDistribution(t *testing.T) {
	const draws = 200_000
	for i, shape := range []float64{0.005, 0.1, 0.5, 0.999, 1, 1.5, 4, 50, 1e4, 1e9, 1e15} {
		for name, fill := range map[string]func(*Stream, []float64){
			"Gamma":  oneByOne(func(s *Stream) float64 { return s.Gamma(shape) }),
			"Gammas": func(s *Stream, dst []float64) { s.Gammas(dst, shape) },
		} {
			t.Run(fmt.Sprint(name, "/", shape), func(t *testing.T) {
				s := New(8, uint64(i))
				x := sample(s, draws, fill)
				assertMean(t, x, func(v float64) float64 { return v - shape }, 0, shape, "mean")
				assertMean(t, x, func(v float64) float64 { return (v - shape) * (v - shape) / shape }, 1, 2+6/shape, "variance")

				// Draws that underflow share one value, so spread them over their probability.
				const tiny = 1e-300
				assertFollows(t, x, func(v float64) float64 {
					if 0 <= v && v < tiny {
						return s.Uniform() * gammaCDF(shape, tiny)
					}
					return gammaCDF(shape, v)
				})
			})
		}
	}
}

func TestSqueezeAcceptsOnlyWhatTheExactTestWould(t *testing.T) {
	s := New(9)
	for _, shape := range []float64{1, 2, 30} {
		g := newCubedNormal(shape)
		for range 100_000 {
			x, u := 6*s.Uniform()-3, s.Uniform()
			root := 1 + g.c*x
			v := root * root * root
			rejected := v <= 0 || math.Log(1-u) > x*x/2+g.d*(1-v+math.Log(v)) // The paper's form.
			if rejected != (g.mayReject(g.c*x, u) && g.rejects(g.c*x, u)) {
				require.Failf(t, "verdicts differ", "shape %v, x %v, u %v", shape, x, u)
			}
		}
	}
}

func TestGammaEndsOnAnyShape(t *testing.T) {
	s := New(10)
	assert.Zero(t, s.Gamma(0))
	assert.Equal(t, math.Inf(1), s.Gamma(math.Inf(1)))
	assert.True(t, math.IsNaN(s.Gamma(math.NaN())))
}
