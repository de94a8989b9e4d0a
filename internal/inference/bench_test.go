package inference

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// regression returns a model of n random rows in each group, under N(0, 0.5²) priors.
func regression(n, k, groups int) *Model {
	rng := rand.New(rand.NewPCG(1, 2))
	var all []Group
	for g := range groups {
		rows := make([][]float64, n)
		for i := range rows {
			for range k + 1 {
				rows[i] = append(rows[i], rng.NormFloat64())
			}
		}
		all = append(all, group(string(rune('a'+g)), InvChi2{Nu: 4, Squares: 4}, rows...))
	}
	m := newModel(all...)
	for j := range k {
		m.withPrior(0, 0.5, append(make([]float64, j), 1)...)
	}
	return m
}

// benchmarkDraws reports draws a second over all cores, in blocks as a stream makes them.
func benchmarkDraws(b *testing.B, m *Model, options Options) {
	b.Helper()
	const block = 2000
	p := fit(b, m, options)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		sampler, dst := p.NewSampler(0), kernel.NewMatrix(len(m.Names)+len(p.sys.blocks), block)
		for seed := uint64(0); pb.Next(); seed++ {
			_, err := sampler.Fill(b.Context(), random.New(seed), dst)
			require.NoError(b, err)
		}
	})
	b.ReportMetric(block*float64(b.N)/b.Elapsed().Seconds(), "draws/s")
}

func BenchmarkConjugateDraws(b *testing.B) {
	m := regression(1000, 20, 1)
	m.Relative = true
	benchmarkDraws(b, m, Options{})
}

func BenchmarkSemiconjugateDraws(b *testing.B) { benchmarkDraws(b, regression(1000, 20, 1), Options{}) }

func BenchmarkManyNoiseGroupDraws(b *testing.B) { benchmarkDraws(b, stores(500), Options{}) }

func BenchmarkNoiseGroupDraws(b *testing.B) { benchmarkDraws(b, regression(1250, 10, 8), Options{}) }
