package test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

// In these combinations the priors are far from the data. Rival peaks differ in the named scale by orders of
// magnitude, so a factor of 2 tells them apart. The medians are along that scale, from the full covariance of y in 60 digits.
func TestAConflictEndsOnTheTruePeak(t *testing.T) {
	long(t)
	for name, tc := range map[string]struct {
		seed   uint64
		scale  string
		median float64
		fits   int
	}{
		"rounding in collinear members":           {5221, "tau[s]", 63, 1},
		"rounding beside a tiny sigma":            {6255, "tau[g]", 1.2e7, 4},
		"sigmas and a tau must grow at once":      {1399, "tau[g]", 1.3e5, 40},
		"a correlated term must yield to another": {36308, "tau[h]", 7.9e6, 8},
		"several taus must grow at once":          {7574, "tau[h]", 4.3e6, 1},
	} {
		t.Run(name, func(t *testing.T) {
			c, g := newClient(t), newCombination(tc.seed, plainUnits)
			for seed := 3; seed < 3+tc.fits; seed++ {
				r := c.post(regression, with(g.model(g.rows), object{
					"data": object{"rows": g.rows}, "quantiles": []float64{0.5}, "sampling": object{"seed": seed, "draws": 400},
				})).ok()
				median := r.number("parameters", tc.scale, "quantiles", "0.5")
				assert.True(t, tc.median/2 < median && median < 2*tc.median, "seed %d gives %g", seed, median)
			}
		})
	}
}

// Quadrature sees the whole line of a lone scale, and a chain must find the same mode.
func TestAChainFindsTheModeThatQuadratureDoes(t *testing.T) {
	for name, tc := range map[string]struct {
		seed  uint64
		scale string
	}{
		"tau is small enough to overrule a sharp prior": {32015, "tau[s]"},
		"rows that fit exactly overrule a prior":        {83688, "sigma"},
	} {
		c, g := newClient(t), newCombination(tc.seed, plainUnits)
		median := func(sampling object) float64 {
			r := c.post(regression, with(g.model(g.rows), object{"data": object{"rows": g.rows}, "sampling": sampling})).ok()
			return r.number("parameters", tc.scale, "quantiles", "0.5")
		}
		want := median(object{})
		for seed := range 4 {
			assert.InEpsilon(t, want, median(object{"method": "gibbs", "seed": seed}), 0.5, name)
		}
	}
}

// One row has a level and a sigma to itself, beside columns that are collinear to nine digits. Only that level spreads with the sigma.
func TestCollinearColumnsKeepTheirMoments(t *testing.T) {
	g := newCombination(50009, plainUnits)
	o := newClient(t).post(regression, with(g.model(g.rows), object{"data": object{"rows": g.rows}, "sampling": object{"seed": 1, "draws": 100}})).outcome(plainUnits)
	for name, f := range o.Parameters {
		assert.Equal(t, name == "f[c]" || name == "sigma[c]" || name == "sigma2[c]", f.Mean == nil, name)
	}
}

// Priors on a set's members overlap its own, and the data contradict them all. As tau falls the likelihood levels off, so
// its posterior is not far below the other priors' sds. Rounding must give it no mode there.
func TestATinyTauGainsNothingFromRounding(t *testing.T) {
	g := newCombination(61793, plainUnits)
	r := newClient(t).post(regression, with(g.model(g.rows), object{"data": object{"rows": g.rows}})).ok()
	assert.Greater(t, r.number("parameters", "tau[s]", "quantiles", "0.025"), 1e-9)
}

// A slope's column is far from 0, and the intercepts' tau is held small, which leaves the scales on a thin ridge.
func TestTheEvidenceOfATermOnARidgeIsRepeatable(t *testing.T) {
	long(t)
	c, g := newClient(t), newCombination(61234, plainUnits)
	evidence := func(seed int) float64 {
		return c.post(regression, with(g.model(g.rows), object{"data": object{"rows": g.rows}, "sampling": object{"seed": seed, "draws": 400}})).ok().number("log_marginal_likelihood")
	}
	assert.InDelta(t, evidence(1), evidence(2), 5*math.Sqrt2*(&outcome{Method: "gibbs"}).evidenceError())
}

// A pin keeps two members of a set apart, so their rows disagree at any tau. Its half-normal prior has a scale of 0.15.
func TestPinnedMembersGiveTauNoFalseMode(t *testing.T) {
	g := newCombination(62593, plainUnits)
	r := newClient(t).post(regression, with(g.model(g.rows), object{"data": object{"rows": g.rows}, "sampling": object{"seed": 1}})).ok()
	assert.Greater(t, r.number("parameters", "tau[s]", "quantiles", "0.5"), 0.01)
}

// The region is 10⁸ sds away, and no draw comes near the first hypothesis.
func TestAHypothesisInAFarRegionIsItsShareOfTheDraws(t *testing.T) {
	c, g := newClient(t), newCombination(211883, plainUnits)
	for seed := range 4 {
		r := c.post(regression, with(g.model(g.rows), g.query, object{"data": object{"rows": g.rows}, "sampling": object{"seed": seed}})).ok()
		assert.Zero(t, r.number("hypotheses", 0, "probability"))
	}
}
