package inference

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func scalesOf(scales ...Spread) []Spread { return scales }

func termsOf(terms ...varying) []varying { return terms }

// cellsOf is the interaction of two factors, which must meet anew in each of its first rows and then repeat.
func cellsOf(count int, a, b varying, tau Spread) []varying {
	repeating := func(v varying) varying {
		level := v.level
		v.level = func(row int) int { return level(row % count) }
		return v
	}
	return termsOf(repeating(a), repeating(b), inTurn("ab", count, tau))
}

// oracleStudies are keyed by the path that they must take.
func oracleStudies() map[string]map[string]study {
	one, two, set := []float64{2}, []float64{2, 1}, []float64{2, inSet, inSet, inSet, inSet, 1.5}
	known, unknown := scalesOf(knownScale), scalesOf(invChi2Scale)
	oneWay, many := termsOf(inTurn("a", 6, tScale)), termsOf(inTurn("a", 62, knownScale, knownScale))
	crossed := termsOf(inTurn("a", 22, tScale), across(22, normalScale))
	wide := append([]float64{2, 1}, slices.Repeat([]float64{0.1}, 62)...)
	pinned := []belief{{"a[0] = 1", 0}, {"a[1] + a[2] = -1", 0.3}}
	return map[string]map[string]study{
		"dense exact": {
			"nothing unknown": {rows: 12, fixed: two, noise: known, terms: termsOf(inTurn("a", 4, knownScale)), further: pinned},
		},
		"dense quadrature": {
			"a set":            {rows: 10, fixed: set, noise: known, set: &tScale, weighted: true},
			"a set of flat mu": {rows: 10, fixed: []float64{2, inSet, inSet, inSet, inSet, flatSD}, noise: known, set: &normalScale},
			"a meta-analysis":  {rows: 8, fixed: []float64{flatSD}, noise: known, terms: termsOf(inTurn("a", 8, flatScale)), weighted: true},
			"only sigma":       {rows: 12, fixed: two, noise: unknown, terms: termsOf(inTurn("a", 4, knownScale))},
			"a pinned slope":   {rows: 12, fixed: []float64{2, 0}, noise: known, terms: oneWay},
			"two known groups": {rows: 12, fixed: two, noise: scalesOf(knownScale, Spread{SD: 2}), terms: oneWay},
		},
		"sparse exact": {
			"nothing unknown":    {rows: 80, fixed: two, noise: known, terms: many, weighted: true},
			"many uneven levels": {rows: 300, fixed: two, noise: scalesOf(knownScale, Spread{SD: 2}), terms: termsOf(inTurn("a", 270, knownScale, knownScale))},
			"three tiers": {rows: 200, fixed: two, noise: scalesOf(knownScale, Spread{SD: 2}), terms: termsOf(
				inTurn("a", 3, knownScale), inTurn("ab", 21, knownScale, knownScale), inTurn("abc", 84, knownScale))},
			"many nested levels": {rows: 280, fixed: two, noise: known, terms: termsOf(inTurn("a", 10, knownScale), inTurn("ab", 270, knownScale, knownScale))},
		},
		"sparse quadrature": {
			"tau":                 {rows: 125, fixed: two, noise: known, terms: termsOf(inTurn("a", 121, tScale)), weighted: true},
			"levels of two sizes": {rows: 127, fixed: two, noise: known, terms: termsOf(inTurn("a", 121, tScale))},
			"a slope's tau":       {rows: 80, fixed: []float64{flatSD, 0}, noise: known, terms: termsOf(inTurn("a", 62, knownScale, normalScale))},
			"sigma":               {rows: 80, fixed: two, noise: unknown, terms: many},
			"relative sigma":      {rows: 80, fixed: two, noise: unknown, terms: many, relative: true, further: pinned},
			"nested":              {rows: 110, fixed: one, noise: known, terms: termsOf(inTurn("a", 20, tScale), inTurn("ab", 100, knownScale))},
			"pinned effects":      {rows: 12, fixed: two, noise: known, terms: oneWay, further: pinned},
			"a pinned member":     {rows: 10, fixed: set, noise: known, set: &tScale, further: []belief{{"b1 = 2", 0}, {"b2 - b3 = 0", 0.2}}},
			"a set and effects":   {rows: 12, fixed: set, noise: known, set: &tScale, terms: termsOf(inTurn("a", 4, knownScale))},
		},
		"nested": {
			"forced Gibbs":           {rows: 10, fixed: set, noise: known, set: &tScale, options: Options{Gibbs: true}},
			"one factor":             {rows: 20, fixed: two, noise: unknown, terms: oneWay, weighted: true},
			"default priors":         {rows: 20, fixed: []float64{flatSD, flatSD}, noise: scalesOf(logFlatScale), terms: oneWay},
			"two factors":            {rows: 20, fixed: one, noise: unknown, terms: termsOf(inTurn("a", 4, normalScale), inTurn("ab", 12, tScale))},
			"slopes":                 {rows: 20, fixed: two, noise: unknown, terms: termsOf(inTurn("a", 6, tScale, normalScale))},
			"correlated":             {rows: 20, fixed: two, noise: known, terms: termsOf(inTurn("a", 7, tScale, normalScale).jointly()), weighted: true},
			"uncentred":              {rows: 20, fixed: two, noise: known, terms: termsOf(inTurn("a", 7, tScale, normalScale).jointly()), xMean: 4},
			"uncentred, a known tau": {rows: 20, fixed: two, noise: known, terms: termsOf(inTurn("a", 7, knownScale, normalScale).jointly()), xMean: 4},
			"only correlation":       {rows: 20, fixed: two, noise: known, terms: termsOf(inTurn("a", 7, knownScale, Spread{SD: 2}).jointly())},
			"noise groups":           {rows: 21, fixed: two, noise: scalesOf(normalScale, knownScale, invChi2Scale), terms: oneWay, weighted: true},
			"three sigmas":           {rows: 21, fixed: two, noise: scalesOf(normalScale, tScale, invChi2Scale), terms: termsOf(inTurn("a", 5, knownScale))},
			"relative":               {rows: 14, fixed: two, noise: unknown, terms: oneWay, relative: true},
			"relative, overlap":      {rows: 14, fixed: two, noise: unknown, terms: oneWay, relative: true, further: []belief{{"b0 + b1 = 3", 0.5}}},
			"a pinned contrast":      {rows: 14, fixed: two, noise: unknown, terms: oneWay, further: []belief{{"b0 + 2 * b1 = 1", 0}}},
			"a set":                  {rows: 12, fixed: set, noise: unknown, set: &tScale},
			"a set of pinned mu":     {rows: 12, fixed: []float64{2, inSet, inSet, inSet, 0}, noise: unknown, set: &tScale, xMean: 3},
			"a set, relative":        {rows: 12, fixed: set, noise: unknown, set: &tScale, relative: true, weighted: true},
			"two sets":               {rows: 20, fixed: twoSets(), noise: unknown, set: &tScale, other: &normalScale, xMean: 2},
			"more members than rows": {rows: 3, fixed: set, noise: unknown, set: &tScale},
			"a set and effects":      {rows: 14, fixed: set, noise: known, set: &tScale, terms: oneWay},
			"a pinned member":        {rows: 10, fixed: set, noise: unknown, set: &tScale, further: []belief{{"b1 = 2", 0}, {"b2 - b3 = 0", 0.2}}},
		},
		"scanned": {
			"two sets, noise groups": {rows: 30, fixed: twoSets(), noise: scalesOf(Spread{SD: 9}, Spread{SD: 20}), set: &tScale, other: &normalScale},
			"wide":                   {rows: 90, fixed: wide, noise: unknown, terms: termsOf(inTurn("a", 20, tScale)), xMean: 1},
			"wide, relative":         {rows: 90, fixed: wide, noise: unknown, terms: termsOf(inTurn("a", 20, tScale)), relative: true},
			"wide, noise groups":     {rows: 90, fixed: wide, noise: scalesOf(knownScale, invChi2Scale), terms: termsOf(inTurn("a", 5, knownScale), inTurn("ab", 20, tScale))},
			"wide, correlated":       {rows: 90, fixed: wide, noise: known, terms: termsOf(inTurn("a", 12, knownScale, normalScale).jointly()), xMean: 1},
		},
		"crossed and scanned": {
			"wide": {rows: 90, fixed: wide, noise: known, terms: termsOf(inTurn("a", 40, tScale), across(40, normalScale))},
		},
		"promoted": {
			"sets and effects":    {rows: 30, fixed: twoSets(), noise: scalesOf(Spread{SD: 9}), set: &tScale, other: &knownScale, terms: termsOf(inTurn("a", 15, normalScale))},
			"small crossed":       {rows: 20, fixed: one, noise: unknown, terms: termsOf(inTurn("a", 5, tScale), across(5, normalScale))},
			"pinned effects":      {rows: 16, fixed: two, noise: unknown, terms: oneWay, further: pinned},
			"pinned and relative": {rows: 16, fixed: two, noise: unknown, terms: oneWay, further: pinned, relative: true},
			"a pinned sum":        {rows: 16, fixed: []float64{flatSD}, noise: unknown, terms: termsOf(inTurn("a", 3, tScale)), further: []belief{{"a[0] + a[1] + a[2] = 0", 0}}},
			"pinned, correlated":  {rows: 16, fixed: two, noise: known, terms: termsOf(inTurn("a", 6, tScale, normalScale).jointly()), further: pinned},
			"a pinned parent":     {rows: 20, fixed: one, noise: known, terms: termsOf(inTurn("a", 4, normalScale), inTurn("ab", 12, tScale)), further: pinned},
			"flat tau":            {rows: 18, fixed: []float64{flatSD}, noise: unknown, terms: termsOf(inTurn("a", 7, flatScale))},
		},
		"crossed": {
			"two factors":          {rows: 44, fixed: two, noise: unknown, terms: crossed, weighted: true},
			"noise groups":         {rows: 44, fixed: two, noise: scalesOf(knownScale, invChi2Scale), terms: termsOf(crossed[0], across(22, knownScale))},
			"pinned effects":       {rows: 44, fixed: two, noise: known, terms: crossed, further: []belief{{"b[0] = 1", 0}, {"a[1] - b[2] = 1", 0.3}}},
			"slopes":               {rows: 40, fixed: two, noise: known, terms: termsOf(inTurn("a", 20, knownScale, tScale), across(20, knownScale, knownScale).jointly())},
			"nearly nested":        {rows: 52, fixed: one, noise: scalesOf(knownScale, Spread{SD: 0.3}), terms: termsOf(inTurn("a", 27, tScale), nearly("b", 22, 27, normalScale)), weighted: true},
			"nearly nested slopes": {rows: 40, fixed: two, noise: known, terms: termsOf(inTurn("a", 19, knownScale, knownScale).jointly(), nearly("b", 14, 19, knownScale, normalScale))},
			"a gap to take up":     {rows: 44, fixed: []float64{0.2}, noise: known, terms: crossed, gap: 3},
			"two ways to take it":  {rows: 44, fixed: []float64{0.2}, noise: scalesOf(Spread{SD: 3}), terms: termsOf(inTurn("a", 22, invChi2Scale), across(22, invChi2Scale)), gap: 5},
			"an interaction":       {rows: 50, fixed: one, noise: known, terms: cellsOf(40, inTurn("a", 20, tScale), across(20, knownScale), normalScale)},
		},
	}
}

func TestHierarchiesMatchTheFullCovariance(t *testing.T) {
	for path, studies := range oracleStudies() {
		for name, s := range studies {
			t.Run(path+"/"+name, func(t *testing.T) {
				t.Parallel()
				tr := s.simulate(t, rand.New(rand.NewPCG(3, 4)))
				if testing.Short() && len(tr.model.Scales()) > 2 {
					t.Skip("the grid is large")
				}
				s.options.Draws = 10_000
				p := fit(t, tr.model, s.options)
				for ; pathOf(p) != path && s.options.Seed < 20; p = fit(t, tr.model, s.options) { // Between paths of like cost, the pilot's luck decides.
					s.options.Seed++
				}
				require.Equal(t, path, pathOf(p))
				probes := tr.probes()
				newCovarianceOracle(tr, probes).requireAgreement(t, p, probes)
			})
		}
	}
}
