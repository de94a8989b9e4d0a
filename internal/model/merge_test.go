package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/inference/kernel"
	"credence/internal/limit"
)

// accumulate folds each set of columns, and joins them.
func accumulate(t *testing.T, spec *Spec, limits *limit.Limits, parts ...map[string]any) (*Data, error) {
	t.Helper()
	a := newAccumulator(limits)
	for _, columns := range parts {
		part, err := Fold(t.Context(), spec, Source{Table: tableOf(t, columns)}, limits)
		require.NoError(t, err)
		if err := a.Add(t.Context(), part); err != nil {
			return nil, err
		}
	}
	return a.Data(t.Context(), spec)
}

// assertSameData allows for rounding in sums of some thousand values of size 10.
func assertSameData(t *testing.T, want, got *Data) {
	t.Helper()
	const tolerance = 1e-9
	require.Equal(t, want.levels, got.levels)
	require.Equal(t, want.groups, got.groups)
	require.Equal(t, want.cells.levels, got.cells.levels)
	require.Equal(t, want.cells.groups, got.cells.groups)
	require.Equal(t, want.cells.n, got.cells.n)
	assert.Equal(t, want.dropped, got.dropped)
	assert.InDeltaSlice(t, want.cells.weight, got.cells.weight, tolerance)
	assert.InDeltaSlice(t, want.cells.logWeight, got.cells.logWeight, tolerance)
	assert.InDeltaSlice(t, want.cells.centres.Data, got.cells.centres.Data, tolerance)
	gram := func(m kernel.Matrix) []float64 { return kernel.Product(m.Transpose(), m).Data }
	for i, n := range want.cells.n {
		if n > 1 {
			assert.InDeltaSlice(t, gram(want.cells.spread(i)), gram(got.cells.spread(i)), tolerance)
		}
	}
	assert.Equal(t, want.units.precisions, got.units.precisions)
	require.Len(t, got.units.terms, len(want.units.terms))
	for j, s := range want.units.terms {
		g := got.units.terms[j]
		assert.InDeltaSlice(t, []float64{s.n, s.mean, s.squares}, []float64{g.n, g.mean, g.squares}, tolerance)
	}
}

func TestAnySplitOfATableEqualsTheWhole(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	const n = 900
	columns := map[string][]any{}
	for i := range n {
		row := map[string]any{"x": 5 + rng.NormFloat64(), "z": rng.NormFloat64(), "y": rng.NormFloat64(), "w": 0.1 + rng.Float64(),
			"a": fmt.Sprint(12 - rng.IntN(1+i/80)), "k": 12 - rng.IntN(1+i/80), "id": rng.IntN(n)}
		if i%50 == 25 {
			row["z"] = nil
		}
		for name, value := range row {
			columns[name] = append(columns[name], value)
		}
	}
	rows := func(from, to int) map[string]any {
		part := map[string]any{}
		for name, values := range columns {
			part[name] = values[from:to]
		}
		return part
	}
	for _, spec := range []Spec{
		{Formula: "y ~ x * z"},
		{Formula: "y ~ a * x + factor(k) + z", Noise: Noise{Groups: "k", Weights: "w"}},
		{Formula: "y ~ z + (1 + x | id) + (1 | a)", Noise: Noise{SD: "w"}},
	} {
		spec.Missing = "drop"
		whole, err := Fold(t.Context(), &spec, Source{Table: tableOf(t, rows(0, n))}, defaultLimits(t))
		require.NoError(t, err)
		for _, longest := range []int{2, 30, n} {
			parts := []map[string]any{rows(0, 0)}
			if spec.Noise.Groups != "" {
				parts = nil // Fold refuses noise groups of no rows.
			}
			for from := 0; from < n; {
				to := min(n, from+2+rng.IntN(longest))
				parts, from = append(parts, rows(from, to)), to
			}
			joined, err := accumulate(t, &spec, defaultLimits(t), parts...)
			require.NoError(t, err)
			assertSameData(t, whole, joined)
		}
	}
}

func TestPartsThatDisagree(t *testing.T) {
	numbers, words := map[string]any{"y": []int{1, 2}, "a": []int{9, 10}}, map[string]any{"y": []int{3}, "a": []string{"b"}}
	_, err := accumulate(t, &Spec{Formula: "y ~ a"}, defaultLimits(t), numbers, words)
	require.ErrorContains(t, err, "'a' holds numbers in one part")

	d, err := accumulate(t, &Spec{Formula: "y ~ factor(a)"}, defaultLimits(t), numbers, words)
	require.NoError(t, err)
	assert.True(t, slices.Equal([]string{"10", "9", "b"}, d.levels[0]), d.levels)

	_, err = accumulate(t, &Spec{Formula: "y ~ ."}, defaultLimits(t), numbers, map[string]any{"y": []int{3}, "b": []int{1}})
	require.ErrorContains(t, err, "other columns")

	limits := defaultLimits(t)
	limits.HeldValues = 2
	_, err = accumulate(t, &Spec{Formula: "y ~ factor(a)"}, limits, numbers, words)
	require.ErrorContains(t, err, "max-held-values")

	limits = defaultLimits(t)
	limits.Coefficients = 1
	_, err = accumulate(t, &Spec{Formula: "y ~ factor(a)"}, limits, numbers, words)
	require.ErrorContains(t, err, "2 or more coefficients for 'a'")
}
