package test

import (
	"fmt"
	"math"
	"slices"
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

// The same with three labs on each side, whose sigmas must all change at once.
func TestAHierarchysChainsJumpAmongManyNoiseGroups(t *testing.T) {
	c := newClient(t)
	var rows []object
	for lab, level := range []float64{10, 10, 10, 90, 90, 90} {
		for g, gap := range []float64{-0.1, 0, 0.1} {
			rows = append(rows, object{"y": level + gap, "g": g, "lab": fmt.Sprint("lab", lab)})
		}
	}
	for seed := range 3 {
		r := c.post("/v1/regression", object{"formula": "y ~ 1 + (1 | g)", "noise": object{"groups": "lab"}, "data": object{"rows": rows}, "sampling": object{"seed": seed},
			"prior":      object{"sigma": object{"family": "inv_chi2", "nu": 4, "sigma2": 0.01}, "tau": object{"g": object{"family": "half_normal", "scale": 0.1}}},
			"hypotheses": []string{"Intercept > 50"}}).ok()
		assert.InDelta(t, 0.5, r.number("hypotheses", 0, "probability"), 5*0.5/math.Sqrt(r.number("parameters", "Intercept", "ess_bulk")), "seed %d", seed)
		assert.NotContains(t, string(r.body), "poor_convergence")
	}
}

// The priors hold the intercept at the level and the slope at 0, so tightly that the posterior is at the region's nearest corner.
func TestAHierarchysChainReachesAFarRegion(t *testing.T) {
	c := newClient(t)
	for seed, level := range []float64{1e4, 1e7, 1e7} {
		stream := c.post("/v1/regression/draws", object{"formula": "y ~ x + arm + (1 | store)", "data": object{"rows": wavyRows(60, level, 1)},
			"prior":       object{"default": object{"mean": 0, "sd": 0.05}, "coefficients": object{"Intercept": object{"mean": level, "sd": 1}}},
			"constraints": []string{"Intercept <= x <= arm[a1]", fmt.Sprint("Intercept + x >= ", level)}, "sampling": object{"seed": seed, "draws": 100}}).draws()
		for _, name := range []string{"Intercept", "x", "arm[a1]"} {
			assert.InDeltaSlice(t, slices.Repeat([]float64{level / 2}, 100), stream.columns[name], 0.01, name)
		}
	}
}

// With no data to go by, the prior's own chain must start in the prior's units.
func TestARegionsPriorProbabilityIsFreeOfUnits(t *testing.T) {
	c := newClient(t)
	for _, unit := range []float64{1e-30, 1, 1e30} {
		r := c.post("/v1/regression", object{"data": object{"x": [][]float64{{1, 0}, {0, 1}}, "y": []float64{unit, 2 * unit}}, "noise": object{"sd": unit},
			"prior":       object{"hierarchical": object{"s": object{"coefficients": []string{"x1", "x2"}, "mu": object{"mean": 0, "sd": 1e3 * unit}}}},
			"constraints": []string{"x1 <= x2"}, "sampling": object{"seed": 1}}).ok()
		assert.InDelta(t, 0.5, r.number("constraints", "prior_probability"), 5*0.02*0.5, "in units of %g", unit)
	}
}
