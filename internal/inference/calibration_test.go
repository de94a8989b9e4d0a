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
)

// scenario is a proper model of three coefficients, to simulate from and to fit.
type scenario struct {
	priors      []ScalePrior // one for each noise group; nil for σ = 1
	relative    bool
	constraints []string
	options     Options
	method      Method
	sampler     string // that must meet the constraints
	collapsed   bool   // whether to integrate the σ's out wherever that applies, however poor the proposals
}

// simulate draws the parameters from their prior, restricted to the constraints, and then data.
func (s scenario) simulate(t *testing.T, rng *rand.Rand) (m *Model, truth []float64) {
	t.Helper()
	const rowsInGroup = 4 // So few that the prior matters, and a wrong one shows.
	m = &Model{Names: []string{"b0", "b1", "b2"}, Relative: s.relative}
	m.withPrior(1, 2, 1).withPrior(0, 0.5, 0, 1).withPrior(0.2, 0.7, 0, -1, 1).withConstraints(t, s.constraints...)
	var beta []float64
	sigmas := make([]float64, len(s.priors))
	for beta == nil || slices.ContainsFunc(m.Constraints, func(c Constraint) bool { return margin(c, beta) < 0 }) {
		unit := 1.0
		for g, prior := range s.priors {
			sigmas[g] = drawFromPrior(rng, prior)
		}
		if s.relative {
			unit = sigmas[0]
		}
		beta = []float64{1 + 2*unit*rng.NormFloat64(), 0.5 * unit * rng.NormFloat64(), 0}
		beta[2] = beta[1] + 0.2 + 0.7*unit*rng.NormFloat64()
	}

	truth = slices.Clone(beta)
	for g, prior := range s.priors {
		rows := make([][]float64, rowsInGroup)
		for i := range rows {
			x := []float64{1, rng.NormFloat64(), rng.NormFloat64()}
			rows[i] = append(x, floats.Dot(x, beta)+sigmas[g]*rng.NormFloat64())
		}
		if m.Groups = append(m.Groups, group(string(rune('a'+g)), prior, rows...)); prior != nil {
			truth = append(truth, sigmas[g])
		}
	}
	return m, truth
}

// margin is by how much β meets a constraint.
func margin(c Constraint, beta []float64) float64 {
	sum := c.Constant
	for _, term := range c.Terms {
		sum += term.Weight * beta[term.Index]
	}
	return sum
}

// statistics are what is ranked: each parameter, and the fit of the last group,
// which depends on all of them and the data at once (Modrák and others 2023).
func statistics(m *Model, parameters []float64) []float64 {
	last, squares := m.Groups[len(m.Groups)-1], 0.0
	for i := range last.Data.Rows {
		residual := floats.Dot(last.Data.Row(i), append(parameters[:3:3], -1))
		squares += residual * residual
	}
	if last.Prior != nil {
		squares /= math.Pow(parameters[len(parameters)-1], 2)
	}
	return append(slices.Clone(parameters), squares)
}

// Simulation-based calibration (Talts and others 2018): where parameters come
// from the prior and data from them, their rank among posterior draws is uniform.
func TestSamplersAreCalibrated(t *testing.T) {
	long(t)
	invChi2, halfT, halfNormal := InvChi2{Nu: 5, Squares: 4}, HalfT{Nu: 3, Scale: 1}, HalfNormal{Scale: 2}
	ordered := []string{"0 <= b1 <= b2"}
	// These are too thin for rejection. Which sampler is then cheapest depends on the draws asked for.
	sliver := []string{"0 <= b2 - b1 <= 0.001", "b1 >= 0.2"}
	simplex := []string{"b0 >= 1", "b1 >= 0", "b2 >= b1", "b0 + 4 * b2 <= 1.4"}
	few, many := Options{Draws: 70}, Options{Draws: 30_000}
	for name, s := range map[string]scenario{
		"known sigma":                  {priors: []ScalePrior{nil}, method: Exact},
		"conjugate":                    {priors: []ScalePrior{invChi2}, relative: true, method: Exact},
		"relative, half-t":             {priors: []ScalePrior{halfT}, relative: true, method: Quadrature},
		"absolute, Inv-chi2":           {priors: []ScalePrior{invChi2}, method: Quadrature},
		"absolute, half-normal":        {priors: []ScalePrior{halfNormal}, method: Quadrature},
		"a known group and an unknown": {priors: []ScalePrior{nil, halfT}, method: Quadrature},
		"forced Gibbs, relative":       {priors: []ScalePrior{invChi2}, relative: true, options: Options{Gibbs: true}, method: Gibbs},
		"noise groups":                 {priors: []ScalePrior{invChi2, halfNormal, halfT}, method: Gibbs},
		"noise groups, collapsed":      {priors: []ScalePrior{invChi2, nil, invChi2}, collapsed: true, method: Gibbs},
		"rejection":                    {priors: []ScalePrior{invChi2}, constraints: ordered, options: Options{Rejection: true}, method: Independent, sampler: "rejection"},
		"rejection from chains":        {priors: []ScalePrior{invChi2, invChi2}, constraints: ordered, options: Options{Rejection: true}, method: Gibbs, sampler: "rejection"},
		"tilting, known sigma":         {priors: []ScalePrior{nil}, constraints: sliver, options: few, method: Independent, sampler: "tilting"},
		"tilting, t":                   {priors: []ScalePrior{invChi2}, relative: true, constraints: sliver, options: few, method: Independent, sampler: "tilting"},
		"walk, t":                      {priors: []ScalePrior{invChi2}, relative: true, constraints: simplex, options: many, method: Gibbs, sampler: "gibbs"},
		"walker, absolute":             {priors: []ScalePrior{invChi2}, constraints: sliver, options: many, method: Gibbs, sampler: "gibbs"},
		"walker, noise groups":         {priors: []ScalePrior{invChi2, nil, invChi2}, constraints: sliver, options: few, method: Gibbs, sampler: "gibbs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.requireCalibrated(t)
		})
	}
}

func (s scenario) requireCalibrated(t *testing.T) {
	t.Helper()
	const replicates, bins, thinning = 600, 8, 10
	rng := rand.New(rand.NewPCG(7, 11))
	var counts [][bins]float64
	collapsed := 0
	for replicate := range uint64(replicates) {
		m, truth := s.simulate(t, rng)
		p := fit(t, m, s.options)
		require.Equal(t, s.method, p.Method)
		if s.constraints != nil {
			require.Equal(t, s.sampler, p.Region.Sampler)
		}
		if s.collapsed && collapse(p) {
			collapsed++
		}
		draws := drawsOf(t, p, replicate, (bins-1)*thinning).Transpose()
		actual := statistics(m, truth)
		ranks := make([]int, len(actual))
		for d := thinning - 1; d < draws.Rows; d += thinning {
			for i, v := range statistics(m, draws.Row(d)) {
				if v < actual[i] {
					ranks[i]++
				}
			}
		}
		if counts == nil {
			counts = make([][bins]float64, len(ranks))
		}
		for i, rank := range ranks {
			counts[i][rank]++
		}
	}
	require.Equal(t, s.collapsed, collapsed > replicates/2)
	// About a hundred statistics are tested in all, so a correct sampler fails for one seed in a thousand.
	critical := distuv.ChiSquared{K: bins - 1}.Quantile(1 - 1e-5)
	for i, histogram := range counts {
		chi2 := 0.0
		for _, count := range histogram {
			excess := count - replicates/bins
			chi2 += excess * excess / (replicates / bins)
		}
		assert.Less(t, chi2, critical, "statistic %d has the ranks %v", i, histogram)
	}
}
