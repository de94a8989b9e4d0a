package inference

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// ranked lists the fixed coefficients, the scales and each column's first effect; and then, since they
// depend on many parameters at once, each column's squares over τ² and the residuals' over σ². Every scale must be unknown.
func (tr *trial) ranked(parameters []float64) []float64 {
	beta, scales := parameters[:len(tr.model.Names)], parameters[len(tr.model.Names):len(tr.truth)]
	out, taus := slices.Concat(beta[:len(tr.fixed)], scales), scales[1:]
	for _, g := range tr.model.Groupings {
		for _, column := range g.Columns {
			out, taus = append(out, beta[column.First], floats.Norm(beta[column.First:][:g.Levels], 2)/taus[0]), taus[1:]
		}
	}
	squares := 0.0
	for i, y := range tr.y {
		squares += math.Pow((y-floats.Dot(tr.design.RawRowView(i), beta))/scales[0], 2)
	}
	return append(out, squares)
}

// Simulation-based calibration, as in TestSamplersAreCalibrated. A fit costs more here, so there are
// fewer, and the ranks are tested where they would go wrong: in their mean and in their spread.
func TestHierarchiesAreCalibrated(t *testing.T) {
	long(t)
	one, two, unknown := []float64{2}, []float64{2, 1}, scalesOf(invChi2Scale)
	slopes, set := inTurn("a", 4, tScale, normalScale), []float64{2, inSet, inSet, inSet, inSet, 1}
	for name, tc := range map[string]struct {
		study
		path string
	}{
		"one-way":       {study{rows: 10, fixed: one, noise: unknown, terms: termsOf(inTurn("a", 4, tScale))}, "nested"},
		"varying slope": {study{rows: 10, fixed: two, noise: unknown, terms: termsOf(slopes), weighted: true}, "nested"},
		"correlated":    {study{rows: 10, fixed: two, noise: unknown, terms: termsOf(slopes.jointly())}, "nested"},
		"uncentred":     {study{rows: 10, fixed: two, noise: unknown, terms: termsOf(slopes.jointly()), xMean: 100}, "nested"},
		"three columns": {study{rows: 12, fixed: []float64{2, 1, 1}, noise: unknown, terms: termsOf(inTurn("a", 3, tScale, normalScale, invChi2Scale).jointly())}, "nested"},
		"nested":        {study{rows: 12, fixed: one, noise: unknown, terms: termsOf(inTurn("a", 3, normalScale), inTurn("ab", 6, tScale))}, "nested"},
		"a set":         {study{rows: 8, fixed: set, noise: unknown, set: &tScale}, "nested"},
		"signs in sets": {study{rows: 20, fixed: twoSets(), noise: unknown, set: &tScale, other: &normalScale, walls: []string{"b1 >= -1"}}, ""},
		"wide":          {study{rows: 80, fixed: append(two, slices.Repeat([]float64{0.1}, 62)...), noise: unknown, terms: termsOf(inTurn("a", 20, tScale))}, ""},
		"crossed":       {study{rows: 44, fixed: one, noise: unknown, terms: termsOf(inTurn("a", 22, tScale), across(22, normalScale))}, "crossed"},
		"constrained":   {study{rows: 8, fixed: one, noise: unknown, terms: termsOf(inTurn("a", 4, tScale)), walls: eachLevel("b0 + a[%d] <= 0", 4)}, "nested"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const kept, thinning = 15, 3
			rng, replicates := rand.New(rand.NewPCG(7, 11)), lessIfShort(160)
			if tc.other != nil || tc.terms != nil && tc.terms[0].correlated {
				replicates /= 2 // Their pilots are long.
			}
			var ranks [][]float64 // by statistic, centred
			for replicate := range uint64(replicates) {
				tr := tc.simulate(t, rng)
				for !meets(tr.model, tr.truth) {
					tr = tc.simulate(t, rng)
				}
				p := fit(t, tr.model, Options{Seed: replicate})
				require.Equal(t, cmp.Or(tc.path, pathOf(p)), pathOf(p))
				sampler := p.NewSampler(0)
				if tc.walls != nil {
					sampler = walkerOf(t, p)
				}
				draws, actual := tr.fill(t, sampler, replicate, kept*thinning).Transpose(), tr.ranked(tr.truth)
				rank := slices.Repeat([]float64{-kept / 2.0}, len(actual))
				for d := thinning - 1; d < draws.Rows; d += thinning {
					for i, v := range tr.ranked(draws.Row(d)) {
						if v < actual[i] {
							rank[i]++
						}
					}
				}
				if ranks == nil {
					ranks = make([][]float64, len(rank))
				}
				for i, r := range rank {
					ranks[i] = append(ranks[i], r)
				}
			}
			// About 300 moments are tested in all, so a correct sampler fails for one seed in five hundred.
			const critical = 4.5
			uniform := floats.Span(make([]float64, kept+1), -kept/2.0, kept/2.0)
			for power := 1; power <= 2; power++ {
				want, sd := stat.PopMeanStdDev(uniform, nil)
				for i, r := range ranks {
					assert.InDelta(t, want, stat.Mean(r, nil), critical*sd/math.Sqrt(float64(replicates)), "moment %d of the rank of statistic %d", power, i)
					floats.Mul(r, r)
				}
				floats.Mul(uniform, uniform)
			}
		})
	}
}

// Under LKJ(1) each correlation of d columns is Beta(d/2, d/2) on (−1, 1). Data with enormous errors leave it so.
func TestCorrelationsAreUniformOverMatrices(t *testing.T) {
	for d := 3; d <= 4; d++ {
		taus := slices.Repeat(scalesOf(knownScale), d)
		s := study{rows: 4, fixed: slices.Repeat([]float64{1}, d), noise: scalesOf(Spread{SD: 1e6}), terms: termsOf(inTurn("a", 2, taus...).jointly())}
		tr := s.simulate(t, rand.New(rand.NewPCG(3, 4)))
		phis := tr.phisOf(tr.fill(t, fit(t, tr.model, Options{}).NewSampler(0), 1, lessIfShort(10_000)))
		require.Len(t, phis, d*(d-1)/2)
		for _, phi := range phis {
			for _, r := range []float64{-0.6, 0.5} {
				requireMean(t, distuv.Beta{Alpha: float64(d) / 2, Beta: float64(d) / 2}.CDF((1+r)/2), below(math.Atanh(r), phi), "a correlation")
			}
		}
	}
}

// Slopes on columns far from 0 are sampled in two bases, neither of which is the prior's. Noise 20 times the effects leaves it within ½%.
func TestATermInAnotherBasisKeepsItsPrior(t *testing.T) {
	scales := []float64{1, 0.01, 0.01}
	taus := scalesOf(Spread{Prior: HalfNormal{scales[0]}}, Spread{Prior: HalfNormal{scales[1]}}, Spread{Prior: HalfNormal{scales[2]}})
	s := study{rows: 4, fixed: []float64{1, 0.01, 0.01}, xMean: 100, noise: scalesOf(Spread{SD: 35}), terms: termsOf(inTurn("a", 2, taus...).jointly())}
	tr := s.simulate(t, rand.New(rand.NewPCG(3, 4)))
	p := fit(t, tr.model, Options{})
	require.Greater(t, p.law.(*levels).sparse.Factors[0].Basis.At(0, 1), 50.0)
	phis := tr.phisOf(tr.fill(t, p.NewSampler(0), 1, lessIfShort(20_000)))
	for j, scale := range scales {
		for _, z := range []float64{0.05, 1} {
			requireMean(t, 2*distuv.UnitNormal.CDF(z)-1, below(math.Log(z*scale), phis[j]), "a tau")
		}
		requireMean(t, distuv.Beta{Alpha: 1.5, Beta: 1.5}.CDF(0.75), below(math.Atanh(0.5), phis[3+j]), "a correlation")
	}
}
