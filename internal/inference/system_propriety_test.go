package inference

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

func requireFault(t *testing.T, err error, kind fault.Kind, detail string) {
	t.Helper()
	var f *fault.Error
	require.ErrorAs(t, err, &f)
	assert.Equal(t, kind, f.Kind)
	assert.Contains(t, f.Detail, detail)
}

func TestImproperPosteriorsAreRefused(t *testing.T) {
	reference, flat, halfNormal := InvChi2{}, InvChi2{Nu: -1}, HalfNormal{Scale: 1}
	noRows := linear.Rows{Matrix: kernel.NewMatrix(0, 2), Rounding: make([]float64, 2)}
	onALine := [][]float64{{1, 0.1, 0.3}, {1, 0.2, 0.5}, {1, 0.7, 1.5}}
	for name, tc := range map[string]struct {
		model  *Model
		detail string
	}{
		"collinear":                 {newModel(group("", reference, []float64{1, 3, 0.1, 1}, []float64{0, 6, 0.2, 0}, []float64{1, 9, 0.3, 4}, []float64{2, 3, 0.1, 4})), "'b1', 'b2' apart"},
		"an empty column":           {newModel(group("", reference, []float64{1, 0, 1}, []float64{1, 0, 2}, []float64{1, 0, 4})), "nothing about 'b1'"},
		"a contrast leaves a level": {newModel(group("", reference, []float64{1, -1, 1}, []float64{1, -1, 2})).withPrior(0, 1, 1, -1), "'b0', 'b1' apart"},
		"an exact fit":              {newModel(group("", reference, onALine...)), "piles up at 0"},
		"an exact fit, absolute":    {newModel(group("", halfNormal, onALine...)).withPrior(0, 1, 1).withPrior(0, 1, 0, 1), "piles up at 0"},
		"an exact fit after a pin":  {newModel(group("", reference, onALine...)).withPrior(2, 0, 0, 1), "piles up at 0"},
		"a flat sigma's tail":       {newModel(sample("", flat, 1, 2)), "too few rows"},
		"one group's tail":          {newModel(group("a", flat, []float64{1, 0, 1}, []float64{1, 0, 2}), group("b", reference, []float64{0, 1, 1}, []float64{0, 1, 3})), "sigma[a]"},
		"tails that grow together":  {newModel(sample("a", InvChi2{Nu: -1.6}, 1, 2), sample("b", InvChi2{Nu: -1.6}, 1, 3)), "too few rows"},
		"no rows for sigma":         {newModel(Group{Data: noRows, Prior: reference}).withPrior(0, 1, 1), "no rows to estimate sigma"},
		"no rows for a coefficient": {newModel(Group{Data: noRows, Prior: halfNormal}), "there are no rows"},
		"groups that repeat":        {newModel(group("a", halfNormal, onALine[:2]...), group("b", halfNormal, onALine[1:]...)), "all at once"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Fit(t.Context(), tc.model, Options{})
			requireFault(t, err, fault.ImproperPosterior, tc.detail)
		})
	}
}

// systemOf runs only the checks of propriety.
func systemOf(groups ...Group) (*system, error) {
	m := newModel(groups...)
	return newSystem(context.Background(), m, linear.NewEchelon(len(m.Names)))
}

// weighted gives each row of a group the same weight.
func weighted(name string, prior ScalePrior, weight float64, rows ...[]float64) Group {
	scaled := make([][]float64, len(rows))
	for i, row := range rows {
		scaled[i] = make([]float64, len(row))
		kernel.Axpy(math.Sqrt(weight), row, scaled[i])
	}
	return group(name, prior, scaled...)
}

func TestGroupsThatRepeatAreFoundAmongOthers(t *testing.T) {
	prior := HalfT{Nu: 3, Scale: 1}
	for name, tc := range map[string]struct{ k, groups, onAPlane, copies int }{
		"twins among three":           {k: 2, groups: 3, copies: 2},
		"twins among a thousand":      {k: 2, groups: 1000, copies: 2},
		"twins that fix no point":     {k: 6, groups: 1000, copies: 2},
		"three lines through a point": {k: 3, groups: 40, onAPlane: 3},
		"five groups on one plane":    {k: 5, groups: 12, onAPlane: 5},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			pair := func(noise float64) (rows [][]float64) {
				for range 2 {
					row, y := []float64{1}, noise*rng.NormFloat64()
					for j := 1; j < tc.k; j++ {
						row = append(row, rng.NormFloat64())
						y += row[j]
					}
					rows = append(rows, append(row, y))
				}
				return rows
			}
			groups, twin := make([]Group, tc.groups), pair(1)
			for g := range groups {
				groups[g] = group(fmt.Sprint(g), prior, pair(1)...)
			}
			// One group short of the fault, all is well.
			for planted := range tc.onAPlane + tc.copies {
				_, err := systemOf(groups...)
				require.NoError(t, err)
				rows := twin
				if tc.onAPlane > 0 {
					rows = pair(0)
				}
				groups[planted] = weighted(fmt.Sprint("x", planted), prior, math.Pow(1e15, float64(planted)), rows...)
			}
			for range 4 {
				rng.Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
				_, err := systemOf(groups...)
				requireFault(t, err, fault.ImproperPosterior, "'x0'")
			}
		})
	}
}

func TestTailsDoNotDependOnAGroupsWeight(t *testing.T) {
	for _, weight := range []float64{1e-40, 1e-12, 1, 1e12, 1e40} {
		s, err := systemOf(weighted("a", HalfT{Nu: 1, Scale: 1}, weight, line[:2]...), group("b", InvChi2{}, line[2:]...))
		require.NoError(t, err)
		assert.Equal(t, 3.0, s.tails.scale[0], "b holds both coefficients, at weight %g", weight)
		assert.Empty(t, s.tails.heavy)

		// Neither group alone identifies the line, so each absorbs a direction.
		s, err = systemOf(weighted("a", InvChi2{}, weight, []float64{1, 1, 1}, []float64{1, 1, 2}),
			group("b", InvChi2{}, []float64{1, 2, 1}, []float64{1, 2, 3}, []float64{1, 2, 4}))
		require.NoError(t, err)
		assert.Equal(t, []float64{1, 2}, s.tails.scale, "at weight %g", weight)
	}
}

func TestARelativePriorMendsAnExactFitUnlessItAgrees(t *testing.T) {
	build := func(mean float64) *Model {
		m := newModel(sample("", InvChi2{}, 0.3, 0.3, 0.3)).withPrior(mean, 1, 1)
		m.Relative = true
		return m
	}
	assert.InEpsilon(t, 0.75*0.7*0.7/3, fit(t, build(1), Options{}).Conjugate().Sigma2, 1e-12)
	_, err := Fit(t.Context(), build(0.3), Options{})
	requireFault(t, err, fault.ImproperPosterior, "piles up at 0")
}

func TestMomentsExistOnlyBelowTheTailIndex(t *testing.T) {
	reference := InvChi2{}
	// b0 is the mean of a, which has two rows. b1 is the mean of b, with eight.
	var long [][]float64
	for _, row := range line {
		long = append(long, []float64{0, 1, row[2]})
	}
	p := fit(t, newModel(group("a", reference, []float64{1, 0, 1}, []float64{1, 0, 2}), group("b", reference, long...)), Options{})
	assert.Equal(t, 1.0, p.ScaleOrder(0))
	assert.Greater(t, p.ScaleOrder(1), 4.0)
	assert.Equal(t, 1.0, p.Order(quantity(1)))
	assert.Equal(t, 1.0, p.Order(quantity(1, -1)))
	assert.Greater(t, p.Order(quantity(0, 1)), 2.0)
	assert.Equal(t, 1.0, p.Order(Quantity{Shocks: []Shock{{Weight: 1, Scale: 0}}}))

	// A shared mean spreads only when both scales grow: 2 + 2 − 1 − 1.5.
	p = fit(t, newModel(sample("a", InvChi2{Nu: -1}, 1, 2), sample("b", InvChi2{Nu: -0.5}, 1, 3)), Options{})
	assert.Equal(t, []float64{1, 1.5, 1.5}, []float64{p.ScaleOrder(0), p.ScaleOrder(1), p.Order(quantity(1))})

	// A proper prior holds b1 however σ grows.
	p = fit(t, newModel(group("", reference, line[:3]...)).withPrior(0, 1, 0, 1), Options{})
	assert.True(t, math.IsNaN(p.Marginal(quantity(1)).SD()))
	assert.False(t, math.IsNaN(p.Marginal(quantity(1)).Mean()))
	assert.Less(t, p.Marginal(quantity(0, 1)).SD(), 1.0)
}

func TestAllButImproperTailsAreNotDrawn(t *testing.T) {
	p := fit(t, newModel(sample("", InvChi2{Nu: 0.002, Squares: 0.002}, 1)), Options{})
	requireFault(t, p.CheckDrawable(), fault.ImproperPosterior, "orders of magnitude")
}

func TestPinsThatClashAreRefused(t *testing.T) {
	build := func() *Model { return newModel(group("", InvChi2{}, line...)) }
	_, err := Fit(t.Context(), build().withPrior(1, 0, 1).withPrior(3, 0, 2), Options{})
	requireFault(t, err, fault.InvalidPrior, "pin")
	_, err = Fit(t.Context(), build().withConstraints(t, "b0 + b1 = 1", "2 * b0 = 3 - 2 * b1"), Options{})
	requireFault(t, err, fault.InfeasibleConstraints, "2 * b0 = 3 - 2 * b1")

	p := fit(t, build().withConstraints(t, "b0 = 0.1", "b1 = 0.2", "b0 + b1 = 0.3", "b0 + b1 <= 0.3"), Options{})
	assert.Nil(t, p.Region)
	assert.InDelta(t, 0.3, p.Simplify(quantity(1, 1).Linear).Constant, 1e-15)
	assert.Equal(t, float64(len(line)), p.Conjugate().Nu)
}
