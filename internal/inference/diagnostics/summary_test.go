package diagnostics

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

var probs = []float64{0.5, 0.025, 1, 0.975, 0}

// autoregressive returns n draws of an AR(1) process with unit variance.
func autoregressive(n int, phi float64) []float64 {
	rng := rand.New(rand.NewPCG(1, 2))
	draws, x := make([]float64, n), rng.NormFloat64()
	for i := range draws {
		x = phi*x + math.Sqrt(1-phi*phi)*rng.NormFloat64()
		draws[i] = x
	}
	return draws
}

func mapped(x []float64, f func(float64) float64) []float64 {
	y := make([]float64, len(x))
	for i, v := range x {
		y[i] = f(v)
	}
	return y
}

// assertSummary compares every figure to a relative tolerance. NaN matches only NaN.
func assertSummary(t *testing.T, want, got Summary, tolerance float64) {
	t.Helper()
	require.Len(t, got.Quantiles, len(want.Quantiles))
	check := func(name string, want, got float64) {
		ok := got == want || math.IsNaN(want) && math.IsNaN(got) || math.Abs(got/want-1) <= tolerance
		assert.True(t, ok, "%s = %v, want %v", name, got, want)
	}
	check("mean", want.Mean, got.Mean)
	check("sd", want.SD, got.SD)
	check("mcse", want.MCSE, got.MCSE)
	check("bulk ESS", want.ESSBulk, got.ESSBulk)
	check("tail ESS", want.ESSTail, got.ESSTail)
	check("R-hat", want.Rhat, got.Rhat)
	for i, q := range want.Quantiles {
		check(fmt.Sprint("quantile ", i), q, got.Quantiles[i])
	}
}

// The stored chains were simulated in R and rounded to four figures. The answers
// are from mean, sd, quantile and posterior 1.6.1's mcse_mean, ess_bulk, ess_tail
// and rhat, except that constant draws have an MCSE of 0 here and none there.
func TestStoredChains(t *testing.T) {
	text, err := os.ReadFile("testdata/chains.yaml")
	require.NoError(t, err)
	var cases map[string]struct {
		Want   Summary
		Chains [][]float64
	}
	require.NoError(t, yaml.Unmarshal(text, &cases))
	require.NotEmpty(t, cases)

	var w Workspace // Shared, so that stale buffers would show.
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			draws, lengths := slices.Concat(tc.Chains...), slices.Repeat([]int{len(tc.Chains[0])}, len(tc.Chains))
			assertSummary(t, tc.Want, w.Chains(draws, lengths, probs), 1e-11)

			want, n := tc.Want, float64(len(draws))
			if want.SD > 0 {
				want.MCSE, want.ESSBulk, want.ESSTail, want.Rhat = want.SD/math.Sqrt(n), n, n, math.NaN()
			}
			assertSummary(t, want, w.Independent(draws, probs), 1e-11)
			assert.Equal(t, slices.Concat(tc.Chains...), draws, "the draws were modified")
		})
	}
}

func TestOnlyDiagnosticsCutUnequalChains(t *testing.T) {
	var w Workspace
	for _, n := range []int{1, 4, 50, 51} {
		x := autoregressive(3*n, 0.5)
		want := w.Chains(x, []int{n, n, n}, nil)
		draws := slices.Concat(x[:n], []float64{40}, x[n:], []float64{90})
		all := w.Independent(draws, probs)
		want.Mean, want.SD, want.Quantiles = all.Mean, all.SD, all.Quantiles
		assertSummary(t, want, w.Chains(draws, []int{n + 1, n, n + 1}, probs), 1e-13)
	}
}

func TestDegenerateDraws(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for name, tc := range map[string]struct {
		draws                  []float64
		mean, sd, mcse, median float64
	}{
		"none":     {nil, nan, nan, nan, nan},
		"one":      {[]float64{0.1}, 0.1, 0, 0, 0.1},
		"constant": {slices.Repeat([]float64{0.1}, 99), 0.1, 0, 0, 0.1},
		"NaN":      {[]float64{1, 2, nan, 4, 5, 6, 7}, nan, nan, nan, nan},
		"infinite": {[]float64{1, 2, inf, 4, 5, -inf, 7}, nan, nan, nan, 4},
	} {
		t.Run(name, func(t *testing.T) {
			var w Workspace
			want := Summary{tc.mean, tc.sd, []float64{tc.median}, tc.mcse, nan, nan, nan}
			assertSummary(t, want, w.Chains(tc.draws, []int{len(tc.draws)}, []float64{0.5}), 0)
			if !slices.Contains(tc.draws, inf) {
				assertSummary(t, want, w.Independent(tc.draws, []float64{0.5}), 0)
			}
		})
	}
}

func TestChainsTooShortToSplitHaveNoDiagnostics(t *testing.T) {
	nan := math.NaN()
	got := new(Workspace).Chains([]float64{1, 2, 3, 4, 5, 6}, []int{3, 3}, nil)
	assertSummary(t, Summary{3.5, math.Sqrt(3.5), nil, nan, nan, nan, nan}, got, 1e-15)
}

func TestChainsStuckApartAreFlagged(t *testing.T) {
	draws := slices.Sorted(slices.Values(slices.Repeat([]float64{1, 2, 3}, 50)))
	got := new(Workspace).Chains(draws, []int{50, 50, 50}, nil)
	assert.Greater(t, got.Rhat, 1e6)
	assert.Less(t, got.ESSBulk, 6.0)
}

// Multiples of 2⁻¹⁰ shift by 1e12 and scale by a power of two without rounding.
func TestLocationAndScaleDoNotMatter(t *testing.T) {
	var w Workspace
	lengths := []int{500, 500}
	x := mapped(autoregressive(1000, 0.7), func(v float64) float64 { return math.Round(v*1024) / 1024 })
	base := w.Chains(x, lengths, probs)
	for _, tc := range []struct{ shift, scale float64 }{{1e12, 1}, {-1e12, 1}, {0, 0x1p700}, {0, 0x1p-700}} {
		move := func(v float64) float64 { return tc.shift + tc.scale*v }
		want := base
		want.Mean, want.Quantiles = move(base.Mean), mapped(base.Quantiles, move)
		want.SD, want.MCSE = tc.scale*base.SD, tc.scale*base.MCSE
		assertSummary(t, want, w.Chains(mapped(x, move), lengths, probs), 1e-12)
	}
}

func TestWarmWorkspaceAllocatesOnlyTheQuantiles(t *testing.T) {
	var w Workspace
	draws, lengths := autoregressive(8003, 0.9999), []int{2001, 2001, 2001, 2000}
	w.Chains(draws, lengths, probs)
	assert.Equal(t, 1.0, testing.AllocsPerRun(5, func() { w.Chains(draws, lengths, probs) }))
	assert.Equal(t, 1.0, testing.AllocsPerRun(5, func() { w.Independent(draws, probs) }))
}

// columns returns several sets of draws, so that a benchmark's branches cannot be learnt.
func columns(n int, phi float64) [][]float64 {
	return slices.Collect(slices.Chunk(autoregressive(16*n, phi), n))
}

func BenchmarkChains(b *testing.B) {
	for _, n := range []int{1000, 50_000} {
		for _, phi := range []float64{0, 0.95, 0.9999} {
			b.Run(fmt.Sprintf("4x%d/phi=%g", n, phi), func(b *testing.B) {
				var w Workspace
				draws := columns(4*n, phi)
				for i := 0; b.Loop(); i++ {
					w.Chains(draws[i%len(draws)], []int{n, n, n, n}, []float64{0.025, 0.5, 0.975})
				}
			})
		}
	}
}

func BenchmarkIndependent(b *testing.B) {
	for _, n := range []int{4000, 200_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var w Workspace
			draws := columns(n, 0)
			for i := 0; b.Loop(); i++ {
				w.Independent(draws[i%len(draws)], []float64{0.025, 0.5, 0.975})
			}
		})
	}
}
