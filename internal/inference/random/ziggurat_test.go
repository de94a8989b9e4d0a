package random

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLayersHaveEqualAreas(t *testing.T) {
	// Each layer adds a rounding error to the heights, of which the top layer spans about 1/layers.
	const tolerance = layers * layers * 0x1p-52
	for _, z := range []*ziggurat{&normal, &exponential} {
		for i := 1; i < layers; i++ {
			area := z.edge[i] * (z.density(z.edge[i+1]) - z.density(z.edge[i]))
			require.InEpsilon(t, z.edge[0]*z.height[1], area, tolerance, "layer %d", i)
		}
	}
}

func TestNormalDistribution(t *testing.T) {
	for name, fill := range map[string]func(*Stream, []float64){"Normal": oneByOne((*Stream).Normal), "Normals": (*Stream).Normals} {
		t.Run(name, func(t *testing.T) {
			s := New(2)
			x := sample(s, 2_000_000, fill)
			assertFollows(t, x, normalCDF)
			assertMean(t, x, identity, 0, 1, "mean")
			assertMean(t, x, func(v float64) float64 { return v * v }, 1, 2, "variance")
			assertMean(t, x, func(v float64) float64 { return v * v * v * v }, 3, 96, "kurtosis")

			const rounds = 5
			var above, below, far int
			for range rounds {
				fill(s, x)
				for _, v := range x {
					if v > 3.5 {
						above++
					} else if v < -3.5 {
						below++
					}
					if math.Abs(v) > 4.5 {
						far++
					}
				}
			}
			assertCount(t, above, rounds*len(x), normalCDF(-3.5), "above 3.5")
			assertCount(t, below, rounds*len(x), normalCDF(-3.5), "below −3.5")
			assertCount(t, far, rounds*len(x), 2*normalCDF(-4.5), "beyond 4.5")
		})
	}
}

func TestNormalTail(t *testing.T) {
	x := sample(New(3), 200_000, oneByOne((*Stream).normalTail))
	assertFollows(t, x, func(v float64) float64 { return 1 - normalCDF(-v)/normalCDF(-normalTailStart) })
}

// Wedges hold too little mass for a test of the whole distribution to see.
func TestNormalWedgesAcceptInProportionToTheDensity(t *testing.T) {
	const trials = 20_000
	s := New(4)
	for _, layer := range []uint64{1, 2, layers / 2, layers - 1} {
		outer, inner, accepted := normal.edge[layer], normal.edge[layer+1], 0
		x := inner + (outer-inner)/4
		for range trials {
			if s.normalOutside(x, layer) == x {
				accepted++
			}
		}
		f := normal.density
		assertCount(t, accepted, trials, (f(x)-f(outer))/(f(inner)-f(outer)), "accepted")
	}
}

func TestLanesAreIndependent(t *testing.T) {
	x := sample(New(5), 200_000, (*Stream).Normals)
	for lag := 1; lag <= 2*laneCount; lag++ {
		assertIndependent(t, x[lag:], x)
	}
}

func TestVectorisedNormalsEqualPortableOnes(t *testing.T) {
	if !vectorised {
		t.Skip("this processor runs only the portable code")
	}
	defer func() { vectorised = true }()
	fast, portable := New(6), New(6)
	for n := range 1500 {
		got, want := make([]float64, n+2*laneCount), make([]float64, n+2*laneCount)
		vectorised = true
		fast.Normals(got[n%laneCount:][:n])
		vectorised = false
		portable.Normals(want[n%laneCount:][:n])
		require.Equal(t, want, got)
	}
	assert.Equal(t, portable, fast)
}

func TestExponentialDistribution(t *testing.T) {
	x := sample(New(7), 4_000_000, oneByOne((*Stream).Exponential))
	assertFollows(t, x, func(v float64) float64 { return -math.Expm1(-v) })
	assertMean(t, x, identity, 1, 1, "mean")
	for _, from := range []float64{7, exponentialTailStart} {
		var excess []float64
		for _, v := range x {
			if v > from {
				excess = append(excess, v-from)
			}
		}
		assertCount(t, len(excess), len(x), math.Exp(-from), "tail")
		assertMean(t, excess, identity, 1, 1, "mean excess")
	}
}
