package inference

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"credence/internal/expression"
	"credence/internal/inference/diagnostics"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// walkerOf returns the chain that stays within the walls, whatever Fit has chosen.
func walkerOf(t *testing.T, p *Posterior) Sampler {
	t.Helper()
	h, c := p.free.(*levels), &chooser{Posterior: p, rng: random.New(2)}
	walker, err := c.newLevelWalker(t.Context(), h, h.wallsOverX(p.walls.standing), true)
	require.NoError(t, err)
	return &levelSampler{levels: h, source: walker.NewChain(1)}
}

// meets reports whether coefficients are within all the walls, to rounding.
func meets(m *Model, beta []float64) bool {
	return !slices.ContainsFunc(m.Constraints, func(c Constraint) bool { return c.At(beta) < -1e-12 })
}

// shiftWalls moves each wall alike, so that about the given share of the posterior without them is inside.
func (tr *trial) shiftWalls(t *testing.T, share float64) {
	t.Helper()
	free := *tr.model
	free.Constraints = nil
	draws := tr.fill(t, fit(t, &free, Options{}).NewSampler(0), 3, 2000).Transpose()
	margins := slices.Repeat([]float64{math.Inf(1)}, draws.Rows)
	for d := range margins {
		for _, c := range tr.model.Constraints {
			margins[d] = min(margins[d], c.At(draws.Row(d)))
		}
	}
	slices.Sort(margins)
	for i := range tr.model.Constraints {
		tr.model.Constraints[i].Constant -= margins[int((1-share)*float64(len(margins)))]
	}
}

// requireAlike holds two chains to one mean and one spread, in each coefficient that is probed and each scale.
func (tr *trial) requireAlike(t *testing.T, a, b kernel.Matrix) {
	t.Helper()
	series := func(draws kernel.Matrix) (all [][]float64) {
		for _, p := range tr.probes() {
			all = append(all, valuesOf(quantity(p.weights...), tr.model, draws))
		}
		return append(all, tr.phisOf(draws)...)
	}
	others := series(b)
	for i, one := range series(a) {
		centre := (floats.Sum(one) + floats.Sum(others[i])) / float64(2*len(one))
		spreads := remotenessFrom(centre, one)
		floats.Sub(spreads, remotenessFrom(centre, others[i]))
		requireMean(t, 0, spreads, "a spread")
		floats.Sub(one, others[i])
		requireMean(t, 0, one, "a mean")
	}
}

func TestTheWalkerAgreesWithRejection(t *testing.T) {
	long(t)
	two, unknown := []float64{2, 1}, scalesOf(invChi2Scale)
	slopes, everyLevel := inTurn("a", 5, tScale, normalScale), eachLevel("b1 + b1:a[%d] <= 0", 5)
	crossed := termsOf(inTurn("a", 22, tScale), across(22, normalScale))
	for name, tc := range map[string]struct {
		study
		share float64
	}{
		"fixed coefficients":       {study{rows: 15, fixed: two, noise: unknown, terms: termsOf(slopes), walls: []string{"b0 <= b1 <= 0"}}, 0.2},
		"every level, mild":        {study{rows: 15, fixed: two, noise: unknown, terms: termsOf(slopes), walls: everyLevel}, 0.6},
		"every level, correlated":  {study{rows: 15, fixed: two, noise: scalesOf(knownScale), terms: termsOf(slopes.jointly()), walls: everyLevel}, 0.15},
		"a few levels, correlated": {study{rows: 15, fixed: two, noise: unknown, terms: termsOf(slopes.jointly()), walls: []string{"a[1] >= 0", "b1 + b1:a[2] <= 0"}}, 0.2},
		"across levels":            {study{rows: 15, fixed: two, noise: unknown, terms: termsOf(inTurn("a", 5, tScale)), walls: []string{"a[0] <= a[1] <= a[2]", "b0 + a[3] >= 0"}}, 0.2},
		"one scale, a pin": {study{
			rows: 15, fixed: two, noise: scalesOf(knownScale), terms: termsOf(inTurn("a", 5, tScale)), further: []belief{{"a[4] = 0", 0}}, walls: eachLevel("b0 + a[%d] >= 0", 4),
		}, 0.2},
		"nested":   {study{rows: 18, fixed: two, noise: unknown, terms: termsOf(inTurn("a", 3, tScale), inTurn("ab", 9, normalScale)), walls: eachLevel("b0 + a[0] + ab[%d] >= 0", 4)}, 0.2},
		"a set":    {study{rows: 10, fixed: []float64{2, inSet, inSet, inSet, 1.5}, noise: unknown, set: &tScale, walls: []string{"0 <= b1 <= b2 <= b3"}}, 0.2},
		"two sets": {study{rows: 30, fixed: twoSets(), noise: unknown, relative: true, set: &tScale, other: &normalScale, walls: eachLevel("b1%d >= 0", 10)}, 0.2},
		"crossed":  {study{rows: 44, fixed: two, noise: unknown, terms: crossed, walls: []string{"b0 + a[0] + b[0] >= 0", "b0 + b[21] >= 0", "b0 + a[21] >= 0"}}, 0.35},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr, count := tc.simulate(t, rand.New(rand.NewPCG(3, 4))), lessIfShort(6000)
			tr.shiftWalls(t, tc.share)
			p := fit(t, tr.model, Options{Rejection: true})
			require.Equal(t, "rejection", p.Region.Sampler)
			require.Equal(t, name == "crossed", pathOf(p) == "crossed")
			walked := tr.fill(t, walkerOf(t, p), 1, count)
			for d, beta := 0, walked.Transpose(); d < count; d++ {
				require.True(t, meets(tr.model, beta.Row(d)))
			}
			tr.requireAlike(t, tr.fill(t, p.NewSampler(0), 2, count), walked)
		})
	}
}

// Given the mean and τ the levels are independent, so a grid over those two is exact however far beyond rejection's reach the walls are.
func TestEveryLevelHeldAgainstTheData(t *testing.T) {
	const count = 12
	s := study{rows: count, fixed: []float64{2}, noise: scalesOf(knownScale), terms: termsOf(inTurn("a", count, tScale)), walls: eachLevel("b0 + a[%d] <= 0", count)}
	tr := s.lay(t, rand.New(rand.NewPCG(3, 4)))
	floats.Span(tr.y, -4, 3)
	var logs, mus, logTaus, lasts []float64
	for u := -7.0; u < 3; u += 0.1 {
		for mu := -5.0; mu < 3; mu += 0.04 {
			tau, noise := math.Exp(u), knownScale.SD
			log, last := u+math.Log(priorDensity(tScale.Prior, tau))+distuv.Normal{Mu: fixedMean, Sigma: 2}.LogProb(mu), 0.0
			for _, y := range tr.y {
				total := math.Hypot(tau, noise)
				mean, sd := mu+(y-mu)*tau*tau/total/total, tau*noise/total
				inside := distuv.UnitNormal.CDF(-mean / sd)
				log += distuv.Normal{Mu: mu, Sigma: total}.LogProb(y) + math.Log(inside)
				last = mean - sd*distuv.UnitNormal.Prob(mean/sd)/inside
			}
			if log > -500 {
				logs, mus, logTaus, lasts = append(logs, log), append(mus, mu), append(logTaus, u), append(lasts, last)
			}
		}
	}
	normalise(logs)

	p := fit(t, tr.observe().model, Options{Draws: 4000})
	require.Equal(t, "gibbs", p.Region.Sampler)
	require.NotEmpty(t, p.Region.Conflicts)
	assert.Equal(t, s.walls[count-1], p.Region.Conflicts[0].Text)
	draws := tr.fill(t, p.NewSampler(0), 1, lessIfShort(10_000))
	requireMean(t, floats.Dot(logs, mus), draws.Row(0), "the mean")
	requireMean(t, floats.Dot(logs, logTaus), tr.phisOf(draws)[0], "log tau")
	floats.Add(draws.Row(count), draws.Row(0))
	requireMean(t, floats.Dot(logs, lasts), draws.Row(count), "the level that is most against its wall")
}

// Walls that face each other closely must not hold still what is only correlated with their effect.
func TestTheWalkerMovesBetweenCloseWalls(t *testing.T) {
	const count, slowest = 20_000, 40 // Steps no longer than the gap would take about a million to cross the posterior.
	slopes := inTurn("a", 12, tScale, normalScale)
	for name, s := range map[string]study{
		"an intercept":      {terms: termsOf(inTurn("a", 12, tScale)), walls: []string{"1 <= a[3] <= 1.001"}},
		"correlated":        {terms: termsOf(slopes.jointly()), walls: []string{"1 <= a[3] <= 1.001"}},
		"nested":            {terms: termsOf(inTurn("a", 4, tScale), inTurn("ab", 12, normalScale)), walls: []string{"1 <= a[3] + ab[3] <= 1.001", "1 <= a[3] <= 1.001"}},
		"a coefficient":     {terms: termsOf(slopes), walls: []string{"1 <= b0 <= 1.001"}},
		"against the data":  {terms: termsOf(slopes), walls: []string{"b0 >= 300"}},
		"all of the levels": {terms: termsOf(slopes.jointly()), walls: eachLevel("0 <= a[%d] <= 0.001", 12)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.rows, s.fixed, s.noise = 48, []float64{2, 1}, scalesOf(invChi2Scale)
			tr := s.simulate(t, rand.New(rand.NewPCG(3, 4)))
			draws := tr.fill(t, walkerOf(t, fit(t, tr.model, Options{})), 1, count)
			var workspace diagnostics.Workspace
			for i := range draws.Rows {
				assert.Greater(t, workspace.Chains(draws.Row(i), []int{count}, nil).ESSBulk, float64(count/slowest), "row %d", i)
			}
		})
	}
}

func TestAHierarchyInExtremeUnitsIsFittedOrRefused(t *testing.T) {
	for _, unit := range []float64{1e-85, 1e85, 1e-110, 1e110} {
		s := study{rows: 20, fixed: []float64{2}, noise: scalesOf(invChi2Scale), terms: termsOf(inTurn("a", 5, tScale))}
		tr := s.simulate(t, rand.New(rand.NewPCG(3, 4)))
		floats.Scale(unit, tr.y)
		m := tr.observe().model
		m.Priors, m.Groups[0].Prior, m.Groupings[0].Columns[0].Prior = nil, InvChi2{}, HalfT{3, unit}
		p, err := Fit(t.Context(), m, Options{Draws: 4000})
		if math.Abs(math.Log10(unit)) > 100 {
			require.ErrorContains(t, err, "rescale")
			continue
		}
		require.NoError(t, err)
		h := p.law.(*levels)
		assert.Less(t, h.chains.Cost()/h.sparse.SweepCost(), 5.0, "sweeps for each draw")
	}
}

func TestAFixedTauBeyondRoundingIsRefused(t *testing.T) {
	s := study{rows: 90, fixed: []float64{2}, noise: scalesOf(invChi2Scale), terms: termsOf(inTurn("a", 22, tScale), across(22, normalScale))}
	m := s.simulate(t, rand.New(rand.NewPCG(3, 4))).model
	m.Groupings[0].Columns[0].Prior, m.Groupings[0].Columns[0].SD = nil, 1e30
	_, err := Fit(t.Context(), m, Options{})
	require.ErrorContains(t, err, "rounding would swamp")
}

func TestACorrelatedTermMixesWhenItsPriorHoldsTheInterceptsNearZero(t *testing.T) {
	s := study{rows: 48, fixed: []float64{2, 1}, noise: scalesOf(invChi2Scale), terms: termsOf(inTurn("a", 12, tScale, normalScale).jointly())}
	m := s.simulate(t, rand.New(rand.NewPCG(3, 4))).model
	m.Groupings[0].Columns[0].Prior = HalfNormal{1e-8}
	h := fit(t, m, Options{Draws: 4000}).law.(*levels)
	assert.Less(t, h.chains.Cost()/h.sparse.SweepCost(), 5.0, "sweeps for each draw")
}

func TestAHierarchyWeighsOneWallExactly(t *testing.T) {
	const count, far = 30, 300.0
	s := study{rows: count, fixed: []float64{2}, noise: scalesOf(knownScale), terms: termsOf(inTurn("a", count, tScale)), walls: []string{"b0 <= 0"}}
	tr := s.simulate(t, rand.New(rand.NewPCG(3, 4)))
	p := fit(t, tr.model, Options{Draws: 100})
	beyond := func(weight, constant float64) Estimate {
		c := tr.model.Constraints[0].Comparison
		c.Linear = Sparse([]float64{weight}, constant)
		e, err := p.JointProbability(t.Context(), []expression.Comparison{c})
		require.NoError(t, err)
		return e
	}
	assert.Equal(t, Estimate{Log: math.Inf(-1)}, beyond(1, -1), "a clash")
	assert.Equal(t, Estimate{Log: math.Inf(-1)}, beyond(1, 0), "no room")

	// Given τ the mean is normal. The trapezoid rule in log τ is exact to rounding at this step.
	var all, inside []float64
	for u := -30.0; u < 15; u += 0.02 {
		variance := math.Exp(2*u) + knownScale.SD*knownScale.SD
		precision := count/variance + 1.0/4
		mean := (floats.Sum(tr.y)/variance + fixedMean/4.0) / precision
		log := u + math.Log(priorDensity(tScale.Prior, math.Exp(u))) -
			(count*math.Log(variance)+math.Log(precision)+floats.Dot(tr.y, tr.y)/variance-mean*mean*precision)/2
		all, inside = append(all, log), append(inside, log+(dist.Normal{}).LogCDF((-far-mean)*math.Sqrt(precision)))
	}
	assert.InDelta(t, floats.LogSumExp(inside)-floats.LogSumExp(all), beyond(-1, -far).Log, 1e-6)

	// A chain never visits the τ's that reach so far.
	p, exact := fit(t, tr.model, Options{Draws: 100, Gibbs: true}), p
	chained := beyond(-1, -far)
	assert.InDelta(t, floats.LogSumExp(inside)-floats.LogSumExp(all), chained.Log, maxZ*chained.RelError)
	assert.Less(t, chained.RelError, 0.1)
	p = exact

	// No τ loosens a level's own mean beyond its noise.
	level := Sparse([]float64{1, 1}, -far)
	e, err := p.weigh(t.Context(), []Constraint{{Comparison: expression.Comparison{Linear: level}}}, p.effort(0))
	require.NoError(t, err)
	assert.Less(t, e.Log, (dist.Normal{}).LogCDF((tr.y[0]-far)/knownScale.SD)/2)
}
