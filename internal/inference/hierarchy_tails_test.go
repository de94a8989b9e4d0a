package inference

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/fault"
)

// The orders are a + d, as far as a summary needs them: 3 stands for any that leaves a mean and an sd.
func TestTheTailRuleInHierarchies(t *testing.T) {
	const improper, ample = 0, 3
	flat, known, unknown := []float64{flatSD}, scalesOf(knownScale), scalesOf(invChi2Scale)
	cauchy, flatVariance := Spread{Prior: HalfT{Nu: 1, Scale: 1}}, Spread{Prior: InvChi2{Nu: -2}}
	oneWay := func(rows, levels int, fixed []float64, noise []Spread, tau Spread) study {
		return study{rows: rows, fixed: fixed, noise: noise, terms: termsOf(inTurn("a", levels, tau))}
	}
	set := func(mu float64, tau Spread) study {
		return study{rows: 9, fixed: []float64{flatSD, inSet, inSet, inSet, mu}, noise: unknown, set: &tau}
	}
	pinned := oneWay(12, 4, flat, unknown, flatScale)
	pinned.further = []belief{{"a[0] = 0", 0}}
	for name, tc := range map[string]struct {
		study
		byLevel        bool    // whether b1 is constant within each level
		tau, intercept float64 // the orders; τ is the last of them
	}{
		"flat, 2 levels":                {study: oneWay(8, 2, flat, unknown, flatScale), tau: improper},
		"flat, 3 levels":                {study: oneWay(9, 3, flat, unknown, flatScale), tau: 1, intercept: 1},
		"flat, 4 levels":                {study: oneWay(4, 4, flat, known, flatScale), tau: 2, intercept: 2},
		"flat, 5 levels":                {study: oneWay(15, 5, flat, unknown, flatScale), tau: ample, intercept: ample},
		"flat, 200 levels":              {study: oneWay(400, 200, flat, unknown, flatScale), tau: ample, intercept: ample},
		"flat, a proper intercept":      {study: oneWay(8, 2, []float64{2}, unknown, flatScale), tau: 1, intercept: ample},
		"flat, a pinned level":          {study: pinned, tau: 2, intercept: ample},
		"flat on the variance":          {study: oneWay(9, 3, flat, unknown, flatVariance), tau: improper},
		"half-Cauchy, 1 level":          {study: oneWay(5, 1, flat, unknown, cauchy), tau: 1, intercept: 1},
		"half-Cauchy, 2 levels":         {study: oneWay(8, 2, flat, unknown, cauchy), tau: 2, intercept: 2},
		"half-Cauchy, 3 levels":         {study: oneWay(9, 3, flat, unknown, cauchy), tau: ample, intercept: ample},
		"half-normal, 1 level":          {study: oneWay(5, 1, flat, unknown, normalScale), tau: ample, intercept: ample},
		"a covariate of rows":           {study: oneWay(12, 3, []float64{flatSD, flatSD}, unknown, flatScale), tau: 1, intercept: 1},
		"a covariate of 3 levels":       {study: oneWay(12, 3, []float64{flatSD, flatSD}, unknown, flatScale), byLevel: true, tau: improper},
		"a covariate of 5 levels":       {study: oneWay(15, 5, []float64{flatSD, flatSD}, unknown, flatScale), byLevel: true, tau: 2, intercept: 2},
		"a set of flat mu":              {study: set(flatSD, flatScale), tau: 1, intercept: ample},
		"a set of proper mu":            {study: set(2, flatScale), tau: 2, intercept: ample},
		"with a flat sigma, 3 rows":     {study: oneWay(3, 3, flat, scalesOf(flatScale), flatScale), tau: improper},
		"with a flat sigma, 4 rows":     {study: oneWay(4, 4, flat, scalesOf(flatScale), flatScale), tau: 1, intercept: 1},
		"half-Cauchy with a flat sigma": {study: oneWay(4, 3, flat, scalesOf(flatVariance), cauchy), tau: 2, intercept: 1},
		"two flat taus together":        {study: study{rows: 12, fixed: flat, noise: unknown, terms: termsOf(inTurn("a", 4, flatScale), inTurn("b", 4, flatScale))}, tau: 1, intercept: 1},
		"a flat slope, correlated":      {study: study{rows: 16, fixed: []float64{flatSD, flatSD}, noise: unknown, terms: termsOf(inTurn("a", 4, tScale, flatScale).jointly())}, tau: 2, intercept: ample},
		"1/tau², few levels":            {study: oneWay(12, 4, flat, known, logFlatScale), tau: improper},
		"1/tau², many levels":           {study: oneWay(400, 200, flat, unknown, logFlatScale), tau: improper},
	} {
		t.Run(name, func(t *testing.T) {
			tr := tc.simulate(t, rand.New(rand.NewPCG(3, 4)))
			for i := 0; tc.byLevel && i < tr.rows; i++ {
				tr.design.Set(i, 1, float64(tr.model.Groupings[0].Codes[i]))
			}
			p, err := Fit(t.Context(), tr.observe().model, Options{})
			if tc.tau == improper {
				requireFault(t, err, fault.ImproperPosterior, "tau[a]")
				return
			}
			require.NoError(t, err)
			last := 0
			for i, scale := range tr.model.Scales() {
				if scale.Kind == Tau {
					last = i
				}
			}
			assert.Equal(t, tc.tau, min(p.ScaleOrder(last), ample), "tau")
			assert.Equal(t, tc.intercept, min(p.Order(quantity(1)), ample), "the intercept")
			if tr.set == nil {
				assert.Equal(t, min(tc.tau, tc.intercept), min(p.Order(probe{[]float64{1}, true}.quantity(tr.model)), ample), "a new level")
			}
		})
	}
}

func TestExactFitsInHierarchies(t *testing.T) {
	for name, tc := range map[string]struct {
		rows      int
		terms     []varying
		noiseless bool
		path      string
	}{
		"a row a level":      {rows: 8, terms: termsOf(inTurn("a", 8, tScale)), path: "nested"},
		"a row a cell":       {rows: 12, terms: termsOf(inTurn("a", 4, tScale), inTurn("ab", 12, tScale)), path: "nested"},
		"crossed, a chain":   {rows: 45, terms: termsOf(varying{"a", 23, func(i int) int { return i / 2 }, scalesOf(tScale), false}, varying{"b", 23, func(i int) int { return (i + 1) / 2 }, scalesOf(tScale), false}), path: "crossed"},
		"noiseless":          {rows: 18, terms: termsOf(inTurn("a", 6, tScale, tScale)), noiseless: true, path: "nested"},
		"noiseless, small":   {rows: 20, terms: termsOf(inTurn("a", 5, tScale), across(5, tScale)), noiseless: true, path: "promoted"},
		"noiseless, crossed": {rows: 90, terms: termsOf(inTurn("a", 30, tScale), across(30, tScale)), noiseless: true, path: "crossed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := study{rows: tc.rows, fixed: []float64{flatSD, flatSD}, noise: scalesOf(knownScale), terms: tc.terms}
			if tc.noiseless {
				s.noise = scalesOf(Spread{})
			}
			tr := s.simulate(t, rand.New(rand.NewPCG(3, 4)))
			under := func(sigma Spread, refused bool) {
				t.Helper()
				tr.noise = scalesOf(sigma)
				p, err := Fit(t.Context(), tr.observe().model, Options{})
				if refused {
					requireFault(t, err, fault.ImproperPosterior, "exactly")
					return
				}
				require.NoError(t, err)
				assert.Equal(t, tc.path, pathOf(p))
				for _, v := range tr.fill(t, p.NewSampler(0), 1, 50).Data {
					require.False(t, math.IsNaN(v) || math.IsInf(v, 0))
				}
			}
			under(logFlatScale, true)
			under(normalScale, tc.noiseless) // Its mass at 0 matters only where the rows outnumber their rank.
			under(invChi2Scale, false)
			if tc.noiseless {
				for i := range tr.y {
					tr.y[i] += 1e-5 * math.Sin(float64(i*i))
				}
				under(logFlatScale, false)
			}
		})
	}
}
