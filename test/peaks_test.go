package test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Two pairs of rows disagree, and by symmetry each pair is the noisy one half the time.
func TestAHierarchysChainsVisitEveryMode(t *testing.T) {
	c := newClient(t)
	for seed := range 4 {
		for _, constraints := range [][]string{{}, {"Intercept >= 0", "-0.01 <= g[1] <= 0.01"}} {
			r := c.post("/v1/regression", object{"formula": "y ~ 1 + (1 | g)", "noise": object{"groups": "lab"}, "constraints": constraints, "sampling": object{"seed": seed},
				"data":       object{"columns": object{"y": []float64{10, 10.1, 10.2, 90, 90.1, 90.2}, "g": []int{1, 2, 3, 1, 2, 3}, "lab": []string{"a", "a", "a", "b", "b", "b"}}},
				"prior":      object{"sigma": object{"family": "inv_chi2", "nu": 4, "sigma2": 0.01}, "tau": object{"g": object{"family": "half_normal", "scale": 0.1}}},
				"hypotheses": []string{"Intercept > 50"}}).ok()
			assert.InDelta(t, 0.5, r.number("hypotheses", 0, "probability"), 5*0.5/math.Sqrt(r.number("parameters", "Intercept", "ess_bulk")), "seed %d, %v", seed, constraints)
			assert.NotContains(t, string(r.body), "poor_convergence")
		}
	}
}

// The constraints keep the intercept near 0, so either 5 effects or 60 residuals must be about the level. The effects cost far less.
func TestAHierarchyFindsTheCheapestWayIntoAFarRegion(t *testing.T) {
	c := newClient(t)
	for seed, level := range []float64{1e2, 1e4, 1e7} {
		fit := func(constraints ...string) *reply {
			return c.post("/v1/regression", object{"formula": "y ~ x + arm + (1 | store)", "data": object{"rows": wavyRows(60, level, 1)}, "sampling": object{"seed": seed, "draws": 1000},
				"prior": object{"default": object{"mean": 0, "sd": 1}}, "constraints": constraints}).ok()
		}
		near, far := fit("x >= -100"), fit("Intercept <= arm[a1] <= x", "Intercept + x >= 0")
		assert.InDelta(t, level, far.number("parameters", "store[0]", "mean"), 5, "at %g", level)
		assert.InDelta(t, near.number("parameters", "sigma", "mean"), far.number("parameters", "sigma", "mean"), near.number("parameters", "sigma", "sd"), "at %g", level)
	}
}
