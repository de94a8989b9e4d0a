package test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// line is six points with Sxx = 17.5, Sxy = 34 and Syy = 68, about the means 3.5 and 7.
const line = `"data": {"columns": {"y": [2, 4, 7, 7, 10, 12], "x": [1, 2, 3, 4, 5, 6]}}, "formula": "y ~ x"`

func TestNormalUpdateAndItsPosteriorAsTheNextPrior(t *testing.T) {
	c := newClient(t)
	prior := map[string]any{"mu": 0, "kappa": 1, "nu": 2, "sigma2": 3}
	update := func(prior any, y ...float64) *reply {
		return c.post("/v1/normal", map[string]any{"prior": prior, "data": map[string]any{"y": y}}).ok()
	}
	// ȳ = 4 and (n − 1)s² = 8, so νₙσₙ² = 2·3 + 8 + 1·3·4²/4 = 26.
	want := map[string]any{"mu": 3.0, "kappa": 4.0, "nu": 5.0, "sigma2": 26.0 / 5}
	for _, r := range []*reply{
		update(prior, 2, 4, 6),
		update(update(prior, 2).at("posterior"), 4, 6),
		c.post("/v1/normal", map[string]any{"prior": prior, "data": map[string]any{"n": 3, "mean": 4, "variance": 4}}).ok(),
		c.post("/v1/normal", map[string]any{"prior": want}).ok(),
	} {
		assert.InDeltaMapValues(t, want, r.at("posterior"), 1e-12)
		assert.InDelta(t, 3, r.number("parameters", "mu", "mean"), 1e-12)
	}
}

func TestEveryFormOfDataGivesOnePosterior(t *testing.T) {
	c := newClient(t)
	for form, request := range map[string]string{
		"columns": line,
		"columns with gaps": `"formula": "y ~ x", "missing": "drop", "data": {"columns": {
			"y": [2, 4, 7, 7, 10, 12, "NA", 1], "x": [1, 2, 3, 4, 5, 6, 7, ""], "unused": [1, "a", null, true, [], {}, 1, 1]}}`,
		"rows": `"formula": "y ~ x", "missing": "drop", "data": {"rows": [{"y": 2, "x": 1}, {"x": 2, "y": 4}, {"y": 9},
			{"y": 7, "x": 3, "note": "odd"}, {"y": 7, "x": 4}, {"y": 10, "x": 5}, {"y": 12, "x": 6}]}`,
		"matrix": `"missing": "drop", "data": {"names": ["Intercept", "x"], "y": [2, 4, 7, 7, 10, 12, null, 1],
			"x": [[1, 1], [1, 2], [1, 3], [1, 4], [1, 5], [1, 6], [1, 7], [1, null]]}`,
		"stats": `"data": {"stats": {"names": ["Intercept", "x"], "n": 6.0, "xtx": [[6, 21], [21, 91]], "xty": [42, 181], "yty": 362}}`,
	} {
		r := c.post("/v1/regression", "{"+request+"}").ok()
		assert.Equal(t, 6.0, r.number("n"), form)
		assert.InEpsilon(t, 34/17.5, r.number("parameters", "x", "mean"), 1e-11, form)
		// E σ² = RSS/(ν − 2), with ν = 4.
		assert.InEpsilon(t, (68-34*34/17.5)/2, r.number("parameters", "sigma2", "mean"), 1e-11, form)
	}
}

func TestMatricesReachTheModel(t *testing.T) {
	c := newClient(t)
	// Weights of 1 and 1/4 on y = (1, 6), and a prior N(−2, 2) where there is one.
	const data = `"data": {"columns": {"y": [1, 6]}}, "formula": "y ~ 1", `
	const known = `"noise": {"covariance": [[1, 0], [0, 4]]}`
	for request, want := range map[string]float64{
		known: 2.5 / 1.25,
		known + `, "prior": {"joint": {"names": ["Intercept"], "mean": [-2], "covariance": [[2]]}}`:                            1.5 / 1.75,
		known + `, "prior": {"joint": {"names": ["Intercept"], "mean": [-2], "precision": [[0.5]]}}`:                           1.5 / 1.75,
		`"noise": {"relative_covariance": [[1, 0], [0, 4]]}, "prior": {"sigma": {"family": "inv_chi2", "nu": 3, "sigma2": 1}}`: 2.5 / 1.25,
	} {
		assert.InEpsilon(t, want, c.post("/v1/regression", "{"+data+request+"}").ok().number("parameters", "Intercept", "mean"), 1e-12, request)
	}
}

func TestPredictTakesEitherForm(t *testing.T) {
	c := newClient(t)
	for _, predict := range []string{`{"columns": {"x": [0, 3.5]}}`, `{"rows": [{"x": 0}, {"x": 3.5}]}`} {
		r := c.post("/v1/regression", `{`+line+`, "predict": `+predict+`}`).ok()
		assert.InEpsilon(t, 7, r.number("predictions", 1, "expected", "mean"), 1e-12)
	}
}

func TestSummariesKeepTheirOrderAndRepeat(t *testing.T) {
	c := newClient(t)
	const request = `{` + line + `, "derived": {"z": "2 * x", "a": "-x"}, "quantiles": [0.9, 1e-7],
		"prior": {"coefficients": {"x": {"mean": 0, "sd": 9}, "Intercept": {"mean": 0, "sd": 9}}}, "sampling": {"method": "gibbs", "seed": 1}}`
	first := string(c.post("/v1/regression", request).ok().body)
	assert.Regexp(t, `"parameters":\{"Intercept".*"0.9".*"1e-7".*"x".*"sigma".*"derived":\{"z".*"a"`, first)
	for range 3 {
		assert.Equal(t, first, string(c.post("/v1/regression", request).body))
	}
}

func TestMomentsThatDoNotExistAreNull(t *testing.T) {
	r := newClient(t).post("/v1/normal", `{"data": {"y": [1, 2, 4]}}`).ok()
	assert.Nil(t, r.at("parameters", "mu", "sd"))
	assert.Nil(t, r.at("log_marginal_likelihood"))
}
