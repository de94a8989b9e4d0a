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
}

// simulate draws the parameters from their prior, restricted to the constraints, and then data.
func (s scenario) simulate(t *testing.T, rng *rand.Rand) (m *Model, truth []float64) {
	t.Helper()
	const rowsInGroup = 4 // So few that the prior matters, and a wrong one shows.
	for {
		sigmas, unit := make([]float64, len(s.priors)), 1.0
		for g, prior := range s.priors {
			sigmas[g] = drawFromPrior(rng, prior)
		}
		if s.relative {
			unit = sigmas[0]
		}
		beta := []float64{1 + 2*unit*rng.NormFloat64(), 0.5 * unit * rng.NormFloat64(), 0}
		beta[2] = beta[1] + 0.2 + 0.7*unit*rng.NormFloat64()
		truth = slices.Clone(beta)

		var groups []Group
		for g, prior := range s.priors {
			rows := make([][]float64, rowsInGroup)
			for i := range rows {
				x := []float64{1, rng.NormFloat64(), rng.NormFloat64()}
				rows[i] = append(x, floats.Dot(x, beta)+sigmas[g]*rng.NormFloat64())
			}
			if groups = append(groups, group(string(rune('a'+g)), prior, rows...)); prior != nil {
				truth = append(truth, sigmas[g])
			}
		}
		m = newModel(groups...).withPrior(1, 2, 1).withPrior(0, 0.5, 0, 1).withPrior(0.2, 0.7, 0, -1, 1).withConstraints(t, s.constraints...)
		m.Relative = s.relative
		if !slices.ContainsFunc(m.Constraints, func(c Constraint) bool {
			return floats.Dot(dense(c.Linear, 3), append(beta, -1)) < 0
		}) {
			return m, truth
		}
	}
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
	invChi2, halfT, halfNormal := InvChi2{Nu: 5, Squares: 4}, HalfT{Nu: 3, Scale: 1}, HalfNormal{Scale: 2}
	ordered := []string{"0 <= b1 <= b2"}
	for name, s := range map[string]scenario{
		"known sigma":                  {priors: []ScalePrior{nil}, method: Exact},
		"conjugate":                    {priors: []ScalePrior{invChi2}, relative: true, method: Exact},
		"relative, half-t":             {priors: []ScalePrior{halfT}, relative: true, method: Quadrature},
		"absolute, Inv-chi2":           {priors: []ScalePrior{invChi2}, method: Quadrature},
		"absolute, half-normal":        {priors: []ScalePrior{halfNormal}, method: Quadrature},
		"a known group and an unknown": {priors: []ScalePrior{nil, halfT}, method: Quadrature},
		"forced Gibbs, relative":       {priors: []ScalePrior{invChi2}, relative: true, options: Options{Gibbs: true}, method: Gibbs},
		"noise groups":                 {priors: []ScalePrior{invChi2, halfNormal, halfT}, method: Gibbs},
		"rejection":                    {priors: []ScalePrior{invChi2}, constraints: ordered, options: Options{Rejection: true}, method: Independent},
		"rejection from chains":        {priors: []ScalePrior{invChi2, invChi2}, constraints: ordered, options: Options{Rejection: true}, method: Gibbs},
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
	for replicate := range uint64(replicates) {
		m, truth := s.simulate(t, rng)
		p := fit(t, m, s.options)
		require.Equal(t, s.method, p.Method)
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
