package model

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/list"
	"credence/internal/table"
)

func scaleNames(m *Model) []string {
	names := list.Map(m.Core.Scales(), func(s inference.Scale) string { return ScaleName(s, "sigma") })
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func gram(m kernel.Matrix) []float64 { return kernel.Product(m.Transpose(), m).Data }

// denseRows spells out a range of a model's Rows as [X Z y].
func denseRows(core *inference.Model, from, to int) kernel.Matrix {
	k, ordinary := len(core.Names), core.Rows.Columns.Rows-1
	rows := kernel.NewMatrix(to-from, k+1)
	for i := from; i < to; i++ {
		row := rows.Row(i - from)
		for j := range ordinary {
			row[j] = core.Rows.Columns.At(j, i)
		}
		row[k] = core.Rows.Columns.At(ordinary, i)
		for _, g := range core.Groupings {
			for j, column := range g.Columns {
				row[column.First+int(g.Codes[i])] = g.Z.At(j, i)
			}
		}
	}
	return rows
}

// Predict codes rows one by one, with no cells, so it is a second route to [X Z].
func TestRowsKeepEachGroupsGramMatrix(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	formulas := []string{
		"y ~ 0 + (1 | a)", "y ~ x + (x | a) + (1 | id)", "y ~ x * b + id + (1 + log(w) || a/id) + offset(z)", "y ~ z + (0 + b + x:z | id:a)",
	}
	for _, n := range []int{1, 7, 60, 1500} {
		x, z, y, w, id := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n), make([]int, n)
		a, b := make([]string, n), make([]string, n)
		for i := range n {
			x[i], z[i], y[i], w[i] = 5+rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64(), 0.1+rng.Float64()
			a[i], b[i], id[i] = fmt.Sprint(rng.IntN(3)), fmt.Sprint(rng.IntN(2)), 8+rng.IntN(4)
		}
		rows := tableOf(t, map[string]any{"x": x, "z": z, "y": y, "w": w, "a": a, "b": b, "id": id})
		for f, text := range formulas {
			spec := Spec{Formula: text, Noise: Noise{Groups: "b", Weights: "w"}}
			if f > 0 {
				spec.Prior.Hierarchical = map[string]SetPrior{"s": {Coefficients: []string{"Intercept"}}}
			}
			m := compile(t, spec, rows)
			predictions, err := m.Predict(rows, false, defaultLimits(t))
			require.NoError(t, err)
			k, from := len(m.Core.Names), 0
			for g, group := range m.Core.Groups {
				want, pooled, count, logWeight := kernel.NewMatrix(n, k+1), kernel.NewMatrix(n, m.ordinary+1), 0.0, 0.0
				for i, p := range predictions {
					if b[i] != group.Name {
						continue
					}
					require.Empty(t, p.Expected.Shocks)
					for _, term := range p.Expected.Terms {
						want.Set(i, term.Index, math.Sqrt(w[i])*term.Weight)
					}
					want.Set(i, k, math.Sqrt(w[i])*(y[i]-p.Expected.Constant))
					copy(pooled.Row(i), want.Row(i))
					pooled.Set(i, m.ordinary, want.At(i, k))
					count, logWeight = count+1, logWeight+math.Log(w[i])
				}
				end, tolerance := m.Core.Rows.Ends[g], 1e-13*slices.Max(gram(want))
				assert.InDeltaSlice(t, gram(want), gram(denseRows(&m.Core, from, end)), tolerance, "%s, n = %d", text, n)
				assert.InDeltaSlice(t, gram(pooled), gram(group.Data.Matrix), tolerance, "%s, n = %d", text, n)
				assert.LessOrEqual(t, float64(end-from), count)
				assert.Equal(t, count, group.N)
				assert.InDelta(t, logWeight, group.LogWeight, 1e-10)
				from = end
			}
		}
	}
}

func shops(tb testing.TB) *table.Table {
	tb.Helper()
	return tableOf(tb, map[string]any{
		"y": []float64{1, 2, 3, 4, 10}, "x": []float64{0, 2, 4, 6, 8}, "se": []float64{1, 20, 7, 9, 30},
		"a": []string{"p", "p", "q", "q", "q"}, "b": []string{"r", "s", "r", "r", "r"},
		"id": []int64{10, 9, 9007199254740993, 9007199254740992, 9}, "same": []float64{4, 4, 4, 4, 4},
	})
}

func TestNamesOfEffectsAndScales(t *testing.T) {
	for text, want := range map[string]string{
		"y ~ id + (1 | id)":              "Intercept id id[9] id[10] id[9007199254740992] id[9007199254740993] sigma tau[id]",
		"y ~ (x | a)":                    "Intercept a[p] a[q] x:a[p] x:a[q] sigma tau[a] tau[x:a] cor[Intercept,x|a]",
		"y ~ (x || a)":                   "Intercept a[p] a[q] x:a[p] x:a[q] sigma tau[a] tau[x:a]",
		"y ~ (1 | a/b)":                  "Intercept a[p] a[q] a:b[p:r] a:b[p:s] a:b[q:r] sigma tau[a] tau[a:b]",
		"y ~ a + (0 + b | a)":            "Intercept a[q] b[r]:a[p] b[r]:a[q] b[s]:a[p] b[s]:a[q] sigma tau[b[r]:a] tau[b[s]:a] cor[b[r],b[s]|a]",
		"y ~ (1|a) + (1|b) + (0+x|a) -1": "a[p] a[q] x:a[p] x:a[q] b[r] b[s] sigma tau[a] tau[x:a] tau[b]",
	} {
		m := compile(t, Spec{Formula: text}, shops(t))
		assert.Equal(t, want, strings.Join(slices.Concat(m.Core.Names, scaleNames(m)), " "), text)
	}
}

func TestUnseenLevelsShareFreshEffects(t *testing.T) {
	m := compile(t, Spec{Formula: "y ~ 1 + (1 | a/b)"}, shops(t))
	predictions, err := m.Predict(tableOf(t, map[string]any{
		"a": []string{"p", "q", "q", "new", "new", "other"}, "b": []string{"s", "s", "s", "r", "s", "r"},
	}), false, defaultLimits(t))
	require.NoError(t, err)
	var got []string
	sources := map[int]int{}
	for _, p := range predictions {
		parts := []string{m.Scope.Format(p.Expected.Linear)}
		for _, shock := range p.Observed().Shocks {
			if _, seen := sources[shock.Source]; !seen {
				sources[shock.Source] = len(sources)
			}
			parts = append(parts, fmt.Sprintf("%s*z%d", scaleNames(m)[shock.Scale], sources[shock.Source]))
		}
		got = append(got, strings.Join(parts, " + "))
	}
	assert.Equal(t, []string{
		"Intercept + a[p] + a:b[p:s] + sigma*z0",
		"Intercept + a[q] + tau[a:b]*z1 + sigma*z2",
		"Intercept + a[q] + tau[a:b]*z1 + sigma*z3",
		"Intercept + tau[a]*z4 + tau[a:b]*z5 + sigma*z6",
		"Intercept + tau[a]*z4 + tau[a:b]*z7 + sigma*z8",
		"Intercept + tau[a]*z9 + tau[a:b]*z10 + sigma*z11",
	}, got)
}

func TestAFreshSlopeIsScaledByItsColumn(t *testing.T) {
	m := compile(t, Spec{Formula: "y ~ (x | a)"}, shops(t))
	predictions, err := m.Predict(tableOf(t, map[string]any{"a": []string{"u", "v"}, "x": []float64{3, 0}}), false, defaultLimits(t))
	require.NoError(t, err)
	// The loadings follow σ, two τ's and a correlation. The sources follow two rows and one fixed column.
	assert.Equal(t, []inference.Shock{{Source: 3, Weight: 1, Scale: 4}, {Source: 4, Weight: 1, Scale: 5}, {Source: 4, Weight: 3, Scale: 6}},
		predictions[0].Expected.Shocks)
	assert.Equal(t, []inference.Shock{{Source: 5, Weight: 1, Scale: 4}, {Source: 6, Weight: 1, Scale: 5}}, predictions[1].Expected.Shocks)
}

func BenchmarkCrossed(b *testing.B) {
	for _, times := range []int{1, 10} {
		rng, n := rand.New(rand.NewPCG(7, 8)), 73421*times
		x, y, s, d := make([]float64, n), make([]float64, n), make([]int, n), make([]string, n)
		for i := range n {
			x[i], y[i], s[i], d[i] = rng.Float64(), rng.Float64(), rng.IntN(2972*times), fmt.Sprint("d", rng.IntN(1128*times))
		}
		rows := tableOf(b, map[string]any{"x": x, "y": y, "s": s, "d": d})
		b.Run(fmt.Sprint(n, " rows"), func(b *testing.B) {
			b.ReportAllocs()
			spec, limits := Spec{Formula: "y ~ x + (1 | s) + (1 | d)"}, defaultLimits(b)
			for b.Loop() {
				_, err := tryCompile(b, spec, Source{Table: rows}, limits)
				require.NoError(b, err)
			}
		})
	}
}
