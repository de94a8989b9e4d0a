package model

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
	"credence/internal/table"
)

func defaultLimits(tb testing.TB) *limit.Limits {
	tb.Helper()
	var limits limit.Limits
	_, err := kong.Must(&limits).Parse(nil)
	require.NoError(tb, err)
	return &limits
}

func tableOf(tb testing.TB, columns map[string]any) *table.Table {
	tb.Helper()
	text, err := json.Marshal(columns)
	require.NoError(tb, err)
	t, err := table.FromColumns(text, "/data/columns", math.MaxInt64)
	require.NoError(tb, err)
	return t
}

func compile(tb testing.TB, spec Spec, t *table.Table) *Model {
	tb.Helper()
	m, err := tryCompile(tb, spec, Source{Table: t}, defaultLimits(tb))
	require.NoError(tb, err)
	return m
}

func tryCompile(tb testing.TB, spec Spec, source Source, limits *limit.Limits) (*Model, error) {
	tb.Helper()
	data, err := Fold(tb.Context(), &spec, source, limits)
	if err != nil {
		return nil, err
	}
	return Compile(tb.Context(), &spec, data, limits)
}

// Predict codes rows one by one, with no cells, centres or factors, so it is a second route to X.
func TestFoldingKeepsEachGroupsGramMatrix(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	formulas := []string{"y ~ x + z", "y ~ 0 + x:z + offset(z)", "y ~ a * x + b", "y ~ 0 + a:b + a:log(w)", "y ~ a * b * x * z"}
	for _, n := range []int{1, 3, 40, 1500} {
		x, z, y, w := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
		a, b := make([]string, n), make([]string, n)
		for i := range n {
			x[i], z[i], y[i], w[i] = 5+rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64(), 0.1+rng.Float64()
			a[i], b[i] = fmt.Sprint(rng.IntN(3)), fmt.Sprint(rng.IntN(4))
		}
		rows := tableOf(t, map[string]any{"x": x, "z": z, "y": y, "w": w, "a": a, "b": b})
		for _, text := range formulas {
			m := compile(t, Spec{Formula: text, Noise: Noise{Groups: "b", Weights: "w"}}, rows)
			predictions, err := m.Predict(rows, false, defaultLimits(t))
			require.NoError(t, err)
			k := len(m.Core.Names)
			for _, group := range m.Core.Groups {
				want, count, logWeight := kernel.NewMatrix(n, k+1), 0.0, 0.0
				for i, p := range predictions {
					if b[i] == group.Name {
						for _, term := range p.Expected.Terms {
							want.Set(i, term.Index, math.Sqrt(w[i])*term.Weight)
						}
						want.Set(i, k, math.Sqrt(w[i])*(y[i]-p.Expected.Constant))
						count, logWeight = count+1, logWeight+math.Log(w[i])
					}
				}
				gram := func(m kernel.Matrix) []float64 { return kernel.Product(m.Transpose(), m).Data }
				assert.InDeltaSlice(t, gram(want), gram(group.Data.Matrix), 1e-13*slices.Max(gram(want)), "%s, n = %d", text, n)
				assert.Equal(t, count, group.N)
				assert.InDelta(t, logWeight, group.LogWeight, 1e-10)
			}
		}
	}
}

func TestALargeOffsetCostsNoDigits(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	const n, offset = 3000, 1.7e12
	small, large, y := make([]float64, n), make([]float64, n), make([]float64, n)
	for i := range n {
		small[i] = float64(rng.IntN(20))
		large[i], y[i] = offset+small[i], 0.5*small[i]+rng.NormFloat64()
	}
	slope := func(x []float64) inference.Marginal {
		p, err := compile(t, Spec{Formula: "y ~ x"}, tableOf(t, map[string]any{"x": x, "y": y})).Fit(t.Context(), inference.Options{})
		require.NoError(t, err)
		return p.Marginal(inference.Quantity{Linear: coefficient(1)})
	}
	assert.InEpsilon(t, slope(small).Mean(), slope(large).Mean(), 1e-12)
	assert.InEpsilon(t, slope(small).SD(), slope(large).SD(), 1e-12)
}

// The residuals ±(1, −12, 66, …) are a twelfth difference, so they are orthogonal to every
// polynomial of lower degree, and the exact fit is all ones. The normal equations get no digit of it.
func TestAnIllConditionedPolynomial(t *testing.T) {
	x, y, binomial := make([]float64, 13), make([]float64, 13), 1.0
	for i := range x {
		x[i], y[i] = float64(10+i), binomial
		for power := range 7 {
			y[i] += math.Pow(x[i], float64(power))
		}
		binomial *= -float64(12-i) / float64(i+1)
	}
	m := compile(t, Spec{Formula: "y ~ x + I(x^2) + I(x^3) + I(x^4) + I(x^5) + I(x^6)"}, tableOf(t, map[string]any{"x": x, "y": y}))
	p, err := m.Fit(t.Context(), inference.Options{})
	require.NoError(t, err)
	for j := range 7 {
		marginal := p.Marginal(inference.Quantity{Linear: coefficient(j)})
		assert.InDelta(t, 1, marginal.Mean(), 1e-9*marginal.SD())
	}
}
