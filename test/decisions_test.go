package test

import (
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"
)

const threeArms = `"data": {"columns": {"y": [-10, -10.3, -10.25], "se": [0.2, 0.15, 0.3], "arm": ["A", "B", "C"]}}, "noise": {"sd": "se"}`

func TestCompareMatchesIntegration(t *testing.T) {
	const draws = 100_000
	arms := []distuv.Normal{{Mu: -10, Sigma: 0.2}, {Mu: -10.3, Sigma: 0.15}, {Mu: -10.25, Sigma: 0.3}}
	// atLeast weighs f by the density that arm i is the least, at x.
	atLeast := func(i int, f func(x float64) float64) float64 {
		return quad.Fixed(func(x float64) float64 {
			return f(x) * arms[i].Prob(x) * arms[(i+1)%3].Survival(x) * arms[(i+2)%3].Survival(x)
		}, -13, -7, 200, nil, 0)
	}
	least := 0.0
	for i := range arms {
		least += atLeast(i, func(x float64) float64 { return x })
	}
	for formula, fields := range map[string]string{
		"y ~ 0 + arm": `"compare": {"among": ["arm[A]", "b", "arm[C]"], "baseline": "arm[A]", "goal": "min"}, "derived": {"b": "arm[B]"}`,
		"y ~ arm":     `"compare": {"among": ["Intercept + arm[*]"], "baseline": "Intercept", "goal": "min"}, "select": ["Intercept"]`,
	} {
		r := newClient(t).regression(threeArms + `, "formula": "` + formula + `", "sampling": {"draws": 100000, "seed": 1}, ` + fields).ok()
		for i, arm := range arms {
			best := atLeast(i, func(float64) float64 { return 1 })
			mcse := math.Sqrt(best * (1 - best) / draws)
			assert.InDelta(t, best, r.number("comparison", i, "probability_best"), 5*mcse)
			assert.InEpsilon(t, mcse, r.number("comparison", i, "probability_best_mcse"), 0.1)
			assert.InDelta(t, arm.Mu-least, r.number("comparison", i, "expected_loss"), 5*r.number("comparison", i, "expected_loss_mcse"))
		}
		// The median gap is −0.3, with an error of 1.25 × 0.25/√draws.
		assert.InDelta(t, -0.03, r.number("comparison", 1, "relative_lift", "quantiles", "0.5"), 5*0.125*0.25/math.Sqrt(draws))
		assert.Zero(t, r.number("comparison", 0, "relative_lift", "quantiles", "0.975"))
	}
}

func TestCompareOfTwoIsExact(t *testing.T) {
	r := newClient(t).regression(threeArms + `, "formula": "y ~ 0 + arm", "compare": {"among": ["arm[A]", "arm[B] - 2"]}`).ok()
	assert.InEpsilon(t, math.Erfc(2.3/0.25/math.Sqrt2)/2, r.number("comparison", 1, "probability_best"), 1e-9)
	assert.NotContains(t, r.at("comparison", 1), "relative_lift")
}

func TestCompareSharesTiesAndKnowsHeavyTails(t *testing.T) {
	c := newClient(t)
	tied := c.regression(threeArms + `, "formula": "y ~ 0 + arm", "constraints": ["arm[B] = arm[C]"], "compare": {"among": ["arm[*]"]}`).ok()
	assert.Equal(t, tied.at("comparison", 1, "probability_best"), tied.at("comparison", 2, "probability_best"))
	assert.InDelta(t, 1, tied.number("comparison", 0, "probability_best")+2*tied.number("comparison", 1, "probability_best"), 1e-12)

	cauchy := c.post("/v1/normal", `{"data": {"y": [1, 2]}, "compare": {"among": ["mu", "1.5"]}}`).ok()
	assert.InDelta(t, 0.5, cauchy.number("comparison", 0, "probability_best"), 1e-12)
	assert.Nil(t, cauchy.at("comparison", 0, "expected_loss"))
}

func TestCompareRefusals(t *testing.T) {
	for fields, pointer := range map[string]string{
		`"among": ["arm[B]"]`:                                   "/compare/among",
		`"among": ["arm[B]", "arm[D]"]`:                         "/compare/among/1",
		`"among": ["arm[*]"], "baseline": "arm[A]"`:             "/compare/baseline",
		`"among": ["arm[*]"], "baseline": "Intercept + arm[*]"`: "/compare/baseline",
	} {
		r := newClient(t).regression(threeArms+`, "formula": "y ~ arm", "compare": {`+fields+`}`).refused(http.StatusUnprocessableEntity, "invalid_expression")
		assert.Equal(t, pointer, r.at("pointer"), fields)
	}
}
