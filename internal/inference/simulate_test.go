package inference

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

// maxZ is the tolerance of Monte Carlo checks, in standard errors. A correct
// sampler exceeds it for under one seed in a million.
const maxZ = 5

// group makes a noise group from rows of [X y].
func group(name string, prior ScalePrior, rows ...[]float64) Group {
	width := len(rows[0])
	data := linear.Rows{Matrix: kernel.NewMatrix(len(rows), width), Rounding: make([]float64, width)}
	for i, row := range rows {
		copy(data.Row(i), row)
		for j, v := range row {
			data.Rounding[j] = math.Hypot(data.Rounding[j], 1e-13*v)
		}
	}
	return Group{Name: name, N: float64(len(rows)), Data: data, Prior: prior, SD: 1}
}

// sample makes a noise group in which y has one mean.
func sample(name string, prior ScalePrior, y ...float64) Group {
	var rows [][]float64
	for _, v := range y {
		rows = append(rows, []float64{1, v})
	}
	return group(name, prior, rows...)
}

func newModel(groups ...Group) *Model {
	m := &Model{Groups: groups}
	for j := range groups[0].Data.Cols - 1 {
		m.Names = append(m.Names, fmt.Sprint("b", j))
	}
	return m
}

func (m *Model) withPrior(mean, sd float64, a ...float64) *Model {
	m.Priors = append(m.Priors, PriorRow{Linear: Sparse(a, -mean), SD: sd})
	return m
}

func (m *Model) withConstraints(tb testing.TB, texts ...string) *Model {
	tb.Helper()
	for _, text := range texts {
		comparisons, err := expression.NewScope(m.Names).Comparisons(text)
		require.NoError(tb, err)
		for _, c := range comparisons {
			m.Constraints = append(m.Constraints, Constraint{Comparison: c})
		}
	}
	return m
}

func quantity(a ...float64) Quantity { return Quantity{Linear: Sparse(a, 0)} }

func fit(tb testing.TB, m *Model, options Options) *Posterior {
	tb.Helper()
	p, err := Fit(tb.Context(), m, options)
	require.NoError(tb, err)
	return p
}

// drawsOf returns one chain, with a row for each coefficient and then each unknown σ.
func drawsOf(tb testing.TB, p *Posterior, seed uint64, count int) kernel.Matrix {
	tb.Helper()
	draws := kernel.NewMatrix(len(p.sys.names)+len(p.sys.blocks), count)
	_, err := p.NewSampler(0).Fill(tb.Context(), random.New(seed), draws)
	require.NoError(tb, err)
	return draws
}

// requireMean holds the mean of a chain to a value, with the error estimated from 50 batches.
func requireMean(tb testing.TB, want float64, chain []float64, label string) {
	tb.Helper()
	const batches = 50
	size, mean, squares := len(chain)/batches, floats.Sum(chain)/float64(len(chain)), 0.0
	for b := range batches {
		gap := floats.Sum(chain[b*size:(b+1)*size])/float64(size) - mean
		squares += gap * gap
	}
	require.InDelta(tb, want, mean, maxZ*math.Sqrt(squares/batches/(batches-1)), label)
}

// below returns 1 for each value under x, and 0 for the others.
func below(x float64, values []float64) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		if v < x {
			out[i] = 1
		}
	}
	return out
}

// drawFromPrior samples a scale with gonum, so that it shares nothing with the code under test.
func drawFromPrior(rng *rand.Rand, prior ScalePrior) float64 {
	switch p := prior.(type) {
	case InvChi2:
		return math.Sqrt(p.Squares / distuv.ChiSquared{K: p.Nu, Src: rng}.Rand())
	case HalfT:
		return math.Abs(distuv.StudentsT{Sigma: p.Scale, Nu: p.Nu, Src: rng}.Rand())
	case HalfNormal:
		return p.Scale * math.Abs(rng.NormFloat64())
	}
	return 1 // known
}

// priorDensity is the density of σ, from gonum or by hand.
func priorDensity(prior ScalePrior, sigma float64) float64 {
	switch p := prior.(type) {
	case HalfT:
		return 2 * distuv.StudentsT{Sigma: p.Scale, Nu: p.Nu}.Prob(sigma)
	case HalfNormal:
		return 2 * distuv.Normal{Sigma: p.Scale}.Prob(sigma)
	case InvChi2:
		if p.Squares == 0 {
			return math.Pow(sigma, -p.Nu-1)
		}
		return 2 * sigma * distuv.InverseGamma{Alpha: p.Nu / 2, Beta: p.Squares / 2}.Prob(sigma*sigma)
	}
	return math.NaN()
}

// long marks a test that is all arithmetic. The short run, which is for the race detector, leaves it to the full one.
func long(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("long")
	}
}
