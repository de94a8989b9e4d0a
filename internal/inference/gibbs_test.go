package inference

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// unit returns the row over k coefficients that picks out one.
func unit(k, j int) []float64 {
	row := make([]float64, k)
	row[j] = 1
	return row
}

// summarised makes a group of n rows, shared equally among some of k means, with the given sd about them.
func summarised(prior ScalePrior, k int, n, sd float64, first int, means ...float64) Group {
	var rows [][]float64
	for j, mean := range means {
		row := append(unit(k, first+j), mean)
		floats.Scale(math.Sqrt(n/float64(len(means))), row)
		rows = append(rows, row)
	}
	g := group(fmt.Sprint(first), prior, append(rows, append(make([]float64, k), sd*math.Sqrt(n-1)))...)
	g.N = n
	return g
}

func (m *Model) withPriorsAtZero(sd float64) *Model {
	for j := range m.Names {
		m.withPrior(0, sd, unit(len(m.Names), j)...)
	}
	return m
}

// requireLikeQuadrature holds forced Gibbs to quadrature, in the mean of σ and of each coefficient.
func requireLikeQuadrature(t *testing.T, m *Model, label string) {
	t.Helper()
	exact, draws := fit(t, m, Options{}), drawsOf(t, fit(t, m, Options{Gibbs: true}), 1, 2000)
	sigma, _ := exact.ScaleMarginals()
	for j := range draws.Rows {
		marginal := sigma
		if j < len(m.Names) {
			marginal = exact.Marginal(quantity(unit(len(m.Names), j)...))
		}
		requireMean(t, 0.5, below(marginal.Quantile(0.5), draws.Row(j)), label)
	}
}

func TestGibbsFindsTheModesOfAnyConflict(t *testing.T) {
	requireLikeQuadrature(t, newModel(summarised(InvChi2{}, 1, 1e4, 1e-2, 0, 500)).withPriorsAtZero(1), "far off")
	rng, trials := rand.New(rand.NewPCG(1, 2)), 300
	if testing.Short() {
		trials = 30
	}
	between := func(lo, hi float64) float64 { return lo * math.Pow(hi/lo, rng.Float64()) }
	for trial := range trials {
		// Conflicts of about √n prior sds leave both modes in play.
		k, n, units := 1+rng.IntN(3), math.Round(between(10, 1e6)), between(1e-30, 1e30)
		means, sds := make([]float64, k), make([]float64, k)
		for j := range k {
			sds[j] = units * between(1e-3, 1e3)
			means[j] = sds[j] * math.Sqrt(n) * between(0.5, 30)
		}
		prior := []ScalePrior{InvChi2{}, HalfT{Nu: 3, Scale: units}, InvChi2{Nu: 2, Squares: 1e-12 * units * units}}[trial%3]
		m := newModel(summarised(prior, k, n, slices.Max(means)*between(1e-9, 1), 0, means...))
		for j, sd := range sds {
			m.withPrior(0, sd, unit(k, j)...)
		}
		requireLikeQuadrature(t, m, fmt.Sprint("trial ", trial))
	}
}

// Under N(0, 1) priors, each of these groups is about as likely to be precise as to be noisy.
var bimodalPrior = InvChi2{Nu: 0.01, Squares: 1e-4}

// bimodal returns independent groups with the given number of means each, and each group as a model of its own.
func bimodal(groups, each int) (whole *Model, alone []*Model) {
	var all []Group
	for g := range groups {
		means := []float64{18 + 0.1*float64(g%4), 0.5, -1}[:each]
		sd := 0.265 / math.Pow(1.49, float64(each-1))
		all = append(all, summarised(bimodalPrior, groups*each, 40, sd, g*each, means...))
		alone = append(alone, newModel(summarised(bimodalPrior, each, 40, sd, 0, means...)).withPriorsAtZero(1))
	}
	return newModel(all...).withPriorsAtZero(1), alone
}

func TestIndependentModesMix(t *testing.T) {
	long(t)
	for _, size := range [][2]int{{2, 1}, {6, 1}, {50, 1}, {2, 3}, {20, 3}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			m, alone := bimodal(size[0], size[1])
			p, logEvidence := fit(t, m, Options{Draws: 4000}), 0.0
			draws, both := drawsOf(t, p, 1, 5000), make([]float64, 5000)
			var noisy []float64
			for g := range alone {
				exact := fit(t, alone[g], Options{})
				noisy, logEvidence = append(noisy, 1-exact.Marginal(quantity(1)).Survival(10)), logEvidence+exact.LogEvidence
				requireMean(t, noisy[g], below(10, draws.Row(g*size[1])), "noisy")
			}
			t.Log(noisy[:2], len(p.law.(*gibbs).whitened.parts))
			requireMean(t, noisy[0]*noisy[1], floats.MulTo(both, below(10, draws.Row(0)), below(10, draws.Row(size[1]))), "both")
			requireEvidence(t, logEvidence, p)
		})
	}
}

// requireEvidence holds the estimate to its own error, which must be small.
func requireEvidence(t *testing.T, want float64, p *Posterior) {
	t.Helper()
	e, err := p.free.(*gibbs).mass(t.Context(), p.effort(3))
	require.NoError(t, err)
	got, err := p.Evidence(t.Context())
	require.NoError(t, err)
	t.Log(got-want, e.RelError)
	assert.Less(t, e.RelError, 0.1)
	assert.InDelta(t, want, got, maxZ*e.RelError+1e-6)
}

func TestIndependentModesMixWithinInequalities(t *testing.T) {
	long(t)
	const groups, bound = 12, 4
	for _, axes := range []truncated.Axes{truncated.AlongWalls, truncated.Rounded} {
		m, alone := bimodal(groups, 1)
		for g := 1; g < groups; g++ {
			m.withConstraints(t, fmt.Sprintf("b%d > %d", g, bound))
		}
		p := fit(t, m, Options{Draws: 1000})
		found, err := findConfinedModes(t.Context(), p.sys, p.inequalities)
		require.NoError(t, err)
		draws := kernel.NewMatrix(2*groups, 10_000)
		_, err = newWalker(p.sys, found, axes).newChain(0, 1).Fill(t.Context(), random.New(1), draws)
		require.NoError(t, err)
		for g := range groups {
			marginal := fit(t, alone[g], Options{}).Marginal(quantity(1))
			precise := marginal.Survival(10)
			if g > 0 {
				precise /= marginal.Survival(bound)
			}
			t.Log(precise)
			requireMean(t, 1-precise, below(10, draws.Row(g)), "noisy")
		}
	}
}

// Among equal groups that are put in order, the j-th is noisy when over j of them are.
func TestModesMixWithinAnOrdering(t *testing.T) {
	long(t)
	const groups = 5
	var all []Group
	for g := range groups {
		all = append(all, summarised(bimodalPrior, groups, 40, 0.265, g, 18.05))
	}
	m := newModel(all...).withPriorsAtZero(1).withConstraints(t, "b0 < b1 < b2 < b3 < b4")
	alone := fit(t, newModel(summarised(bimodalPrior, 1, 40, 0.265, 0, 18.05)).withPriorsAtZero(1), Options{})
	noisy := distuv.Binomial{N: groups, P: 1 - alone.Marginal(quantity(1)).Survival(10)}
	draws := drawsOf(t, fit(t, m, Options{Draws: 4000}), 1, 20_000)
	for j := range groups {
		requireMean(t, noisy.Survival(float64(j)), below(10, draws.Row(j)), m.Names[j])
	}
}

// A flip is valid along any axes, even oblique ones whose order matters.
func TestAFlipAlongObliqueAxesKeepsThePosterior(t *testing.T) {
	m := oneScaleModels()["absolute"]
	p := fit(t, m, Options{Gibbs: true})
	g, axes := p.law.(*gibbs), kernel.Matrix{Rows: 2, Cols: 2, Stride: 2, Data: []float64{1, 0, 1, 1}}
	sigma := g.typicalScales()[0]
	g.flips = g.whitened.withAxes([]flip{{alternative: alternative{[]int{0}, []float64{sigma / 1.5}}, other: []float64{1.5 * sigma}}}, []kernel.Matrix{axes})
	g.flips = slices.Repeat(g.flips, 10)
	newOracle(m, -4, 10, 0.05).requireDraws(t, m, p)
}

// Beside many parts, a group whose mean is in the core flips by way of the whole factor.
func TestAGroupInTheCoreFlips(t *testing.T) {
	long(t)
	const groups = 40
	m, alone := bimodal(groups, 1)
	for g := 2; g < groups; g++ { // A trace of the first two means puts them in the core.
		m.Groups[g].Data.Set(0, g%2, 1e-9)
	}
	p := fit(t, m, Options{})
	require.NotEmpty(t, p.law.(*gibbs).wideFlips)
	draws := drawsOf(t, p, 1, 5000)
	for g := range 4 {
		requireMean(t, 1-fit(t, alone[g], Options{}).Marginal(quantity(1)).Survival(10), below(10, draws.Row(g)), "noisy")
	}
}

// Two groups that share a mean disagree, in each of several pairs. By symmetry each is right half the time.
func TestPairsOfGroupsChangeSidesApart(t *testing.T) {
	long(t)
	const pairs = 6
	var all []Group
	for j := range pairs {
		all = append(all, summarised(InvChi2{}, pairs, 30, 0.2, j, -10), summarised(InvChi2{}, pairs, 30, 0.2, j, 10))
	}
	draws := drawsOf(t, fit(t, newModel(all...), Options{}), 1, 5000)
	for j := 1; j < pairs; j++ {
		both := below(0, draws.Row(j))
		floats.Mul(both, below(0, draws.Row(j-1)))
		requireMean(t, 0.25, both, "both")
	}
}

// The scales are as far from the frame as a scan allows.
func TestScanKeepsTheConditional(t *testing.T) {
	m := newModel(group("a", InvChi2{}, line[:4]...), group("b", InvChi2{}, line[4:]...)).withPrior(0, 1, 0, 1)
	s := fit(t, m, Options{}).sys
	own := s.ownScales()
	c, sigmas := s.whitenAt(own).newConditional(), []float64{own[0] * 1.17, own[1] / 1.17}
	want, rng := solveAt(m, sigmas, 1), random.New(1)
	c.measure()
	z, products := make([]float64, 2), make([]float64, 200_000)
	for i := range products {
		rng.Normals(z)
		require.Equal(t, 1, c.scans(sigmas))
		c.scan(func(j int, precision, slope float64) float64 { return normalStep(precision, slope, z[j]) })
		products[i] = 1
		for j := range z {
			products[i] *= c.centre[j] + kernel.Dot(c.root.Row(j), c.theta) - want.mean.AtVec(j)
		}
	}
	requireMean(t, want.covariance.At(0, 1), products, "covariance")
	assert.NotEqual(t, 1, c.scans([]float64{own[0] / 2, own[1]}))
}

// Each way to factor is held to the oracle: Gram matrices stored or made afresh, with a heavy block rotated in, and rotations alone.
func TestEveryFactorisationAgrees(t *testing.T) {
	m := regression(70, 50, 5)
	s := fit(t, m, Options{}).sys
	own := s.ownScales()
	for _, afresh := range []bool{false, true} {
		w := s.whitenAt(own)
		require.NotZero(t, w.grams.Rows)
		if afresh {
			w.grams = kernel.Matrix{}
		}
		c := w.newConditional()
		for _, factor := range []float64{2, 1e-3, 1e3} {
			sigmas := slices.Clone(own)
			sigmas[1] *= factor
			c.logMarginal(sigmas)
			want := solveAt(m, sigmas, 1)
			for j := range s.k {
				assert.InDelta(t, want.mean.AtVec(j), c.centre[j]+kernel.Dot(c.root.Row(j), c.theta), 1e-6*math.Sqrt(want.covariance.At(j, j)))
			}
			assert.InEpsilon(t, s.logMarginal(s.frameAt(sigmas)), c.logMarginal(sigmas), 1e-10)
		}
	}
}

// Groups of three rows have weights far from the frame's, but too small a share for that to matter.
func TestScansOfSmallGroupsMatchWholeDraws(t *testing.T) {
	long(t)
	m := regression(3, 2, 200)
	p := fit(t, m, Options{Gibbs: true})
	chain, rng, scans := p.law.(*gibbs).newChain(0), random.New(1), 0
	for range 100 {
		require.NoError(t, chain.advance(t.Context(), rng))
		if chain.state.scans(chain.scales) > 0 {
			scans++
		}
	}
	require.Greater(t, scans, 90)
	// The σ's integrate out in closed form, which leaves a grid over the two coefficients.
	beta, _ := p.Estimate()
	var logs, above []float64
	for u := -0.395; u < 0.4; u += 0.01 {
		for v := -0.395; v < 0.4; v += 0.01 {
			at := []float64{beta[0] + u, beta[1] + v, -1}
			log := -2 * floats.Dot(at[:2], at[:2])
			for _, g := range m.Groups {
				squares := 4.0
				for i := range g.Data.Rows {
					squares += math.Pow(floats.Dot(at, g.Data.Row(i)), 2)
				}
				log -= 3.5 * math.Log(squares)
			}
			if logs = append(logs, log); u > 0.04 {
				above = append(above, log)
			}
		}
	}
	requireMean(t, -math.Expm1(floats.LogSumExp(above)-floats.LogSumExp(logs)), below(beta[0]+0.04, drawsOf(t, p, 1, 10_000).Row(0)), "share")
}

// stores returns y ~ g + x + g:z, with a noise group for each level of g, in which the priors link two levels.
func stores(groups int) *Model {
	rng, k := rand.New(rand.NewPCG(3, 4)), 2*groups+1
	var all []Group
	for g := range groups {
		rows := make([][]float64, 4+g%5)
		for i := range rows {
			row := unit(k+1, 0)
			row[g], row[groups], row[groups+1+g] = 1, rng.NormFloat64(), rng.NormFloat64()
			row[k] = 3 + row[groups] + float64(1+g%3)*rng.NormFloat64()
			rows[i] = row
		}
		all = append(all, group(fmt.Sprint(g), InvChi2{Nu: 4, Squares: 8}, rows...))
	}
	all[3].Prior = nil
	return newModel(all...).withPriorsAtZero(2).withPrior(1, 0.5, 0, 1, -1).withPrior(0.5, 0, 0, 0, 0, 0, 0, 1)
}

func TestAnArrowMatchesTheDenseFactor(t *testing.T) {
	s := fit(t, stores(40), Options{}).sys
	own, rng := s.ownScales(), rand.New(rand.NewPCG(5, 6))
	sparse, dense := s.whitenAt(own).newConditional(), newWhitened(s, s.frameAt(own)).newConditional()
	require.Len(t, sparse.core, 2)
	for _, spread := range []float64{1, 4} { // The wider is past the Gram matrices' reach.
		sigmas, want, got := slices.Clone(own), slices.Clone(own), slices.Clone(own)
		for g := range sigmas {
			sigmas[g] *= math.Exp(spread * rng.NormFloat64())
		}
		wantDensity, _ := dense.expect(sigmas, want)
		gotDensity, _ := sparse.expect(sigmas, got)
		assert.InEpsilon(t, wantDensity, gotDensity, 1e-9)
		assert.InEpsilonSlice(t, want, got, 1e-7)
	}
}

// Priors that all but fix the scales leave a normal posterior, which the oracle solves.
func TestAnArrowDrawsTheCoefficients(t *testing.T) {
	m := stores(30)
	m.Priors = m.Priors[:len(m.Priors)-1]
	sigmas := slices.Repeat([]float64{1}, len(m.Groups))
	for g := range m.Groups {
		if m.Groups[g].Prior != nil {
			sigmas[g] = float64(1 + g%3)
			m.Groups[g].Prior = InvChi2{Nu: 1e9, Squares: 1e9 * sigmas[g] * sigmas[g]}
		}
	}
	p, want := fit(t, m, Options{}), solveAt(m, sigmas, 1)
	require.NotEmpty(t, p.law.(*gibbs).whitened.parts)
	draws := drawsOf(t, p, 1, 20_000)
	for j, name := range m.Names {
		requireMean(t, distuv.UnitNormal.CDF(1), below(want.mean.AtVec(j)+math.Sqrt(want.covariance.At(j, j)), draws.Row(j)), name)
	}
}

func TestEvidenceMatchesBruteForce(t *testing.T) {
	long(t)
	prior := InvChi2{Nu: 1, Squares: 0.1}
	for name, m := range map[string]*Model{
		"known":     newModel(group("", nil, line...)).withPriorsAtZero(2),
		"one scale": oneScaleModels()["relative half-t"],
		"mixed priors": newModel(group("a", HalfNormal{Scale: 1}, line[:3]...), group("b", HalfT{Nu: 1, Scale: 0.1}, line[3:]...)).
			withPriorsAtZero(2),
		"groups that disagree": newModel(
			sample("a", prior, 0.1, -0.2, 0.3, 0, -0.1, 0.2, -0.3, 0.1), sample("b", prior, 20.1, 19.8, 20.3, 20, 19.9, 20.2, 19.7, 20.3)).
			withPriorsAtZero(20),
	} {
		t.Run(name, func(t *testing.T) {
			p, want := fit(t, m, Options{Gibbs: true, Draws: 40_000}), newOracle(m, -8, 7, 0.1).logEvidence
			requireEvidence(t, want, p)
			rough, err := p.free.(*gibbs).bridgeMass(t.Context(), truncated.Effort{Seed: 1, RelError: 0.02, Cost: 1}) // as if densities were dear
			require.NoError(t, err)
			assert.InDelta(t, want, p.sys.logConstant+rough.Log, maxZ*rough.RelError+1e-6)
		})
	}
	improper, err := fit(t, newModel(group("", InvChi2{}, line...)).withPriorsAtZero(2), Options{Gibbs: true}).Evidence(t.Context())
	require.NoError(t, err)
	assert.True(t, math.IsNaN(improper))
}

func TestEvidenceOfManySmallGroups(t *testing.T) {
	long(t)
	const groups = 200
	prior, want := HalfT{Nu: 3, Scale: 1}, 0.0
	var all []Group
	for g := range groups {
		n, sd, mean := float64(2+g%4), 0.5+float64(g%7)/4, float64(g%9)
		all = append(all, summarised(prior, groups, n, sd, g, mean))
		want += fit(t, newModel(summarised(prior, 1, n, sd, 0, mean)).withPriorsAtZero(10), Options{}).LogEvidence
	}
	requireEvidence(t, want, fit(t, newModel(all...).withPriorsAtZero(10), Options{Draws: 4000}))
}

// Groups with fewer rows than there are coefficients can each be fitted exactly, so under a half-t EM crawls up from a small σ.
func TestGroupsOfMuchLeverageHaveOneModeAndMix(t *testing.T) {
	long(t)
	m := regression(25, 60, 5)
	for g := range m.Groups {
		m.Groups[g].Prior = HalfT{Nu: 3, Scale: 1}
	}
	p := fit(t, m, Options{Draws: 4000})
	g := p.law.(*gibbs)
	assert.Len(t, g.modes, 1)
	assert.Positive(t, g.skipped)
	assert.Greater(t, leastESS(feasibleDraws(t, p, "gibbs", p.NewSampler)), 400.0)
	assert.Zero(t, fit(t, regression(300, 5, 4), Options{Gibbs: true}).law.(*gibbs).skipped)
}
