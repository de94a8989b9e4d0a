package test

import (
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"
)

// arms has the means 2 and 7, and the sums of squares 10 and 40, over six rows each.
const arms = `"data": {"columns": {"y": [0, 1, 2, 2, 3, 4, 3, 5, 7, 7, 9, 11],
	"arm": ["a", "a", "a", "a", "a", "a", "b", "b", "b", "b", "b", "b"]}}`

func (c *client) regression(fields string) *reply {
	c.t.Helper()
	return c.post("/v1/regression", "{"+fields+"}")
}

func TestARegressionPosteriorIsTheNextPrior(t *testing.T) {
	c := newClient(t)
	update := func(prior map[string]any, x, y []float64) *reply {
		return c.post("/v1/regression", map[string]any{
			"data": map[string]any{"columns": map[string]any{"x": x, "y": y}}, "formula": "y ~ x + I(x^2)", "prior": prior,
		}).ok()
	}
	prior := map[string]any{
		"relative_to_sigma": true, "sigma": map[string]any{"family": "inv_chi2", "nu": 3, "sigma2": 2},
		"default": map[string]any{"mean": 0, "sd": 2},
		"coefficients": map[string]any{"Intercept": map[string]any{"mean": 1, "sd": 3}, "x": map[string]any{"mean": 0, "sd": 1},
			"x + 2 * I(x^2)": map[string]any{"mean": 1, "sd": 0}},
	}
	x, y := []float64{1, 2, 3, 4, 5, 6}, []float64{2, 4, 7, 7, 10, 12}
	whole, first := update(prior, x, y), update(prior, x[:2], y[:2])
	p := first.at("posterior").(map[string]any)
	second := update(map[string]any{
		"relative_to_sigma": true, "sigma": map[string]any{"family": "inv_chi2", "nu": p["nu"], "sigma2": p["sigma2"]},
		"joint": map[string]any{"names": p["names"], "mean": p["mean"], "covariance": p["covariance"]},
	}, x[2:], y[2:])
	for _, name := range []string{"Intercept", "x", "I(x^2)", "sigma"} {
		assert.InEpsilon(t, whole.number("parameters", name, "mean"), second.number("parameters", name, "mean"), 1e-10)
		assert.InEpsilon(t, whole.number("parameters", name, "sd"), second.number("parameters", name, "sd"), 1e-10)
	}
	const evidence = "log_marginal_likelihood"
	assert.InDelta(t, whole.number(evidence), first.number(evidence)+second.number(evidence), 1e-10)
}

func TestPriorsAreShownAsRows(t *testing.T) {
	r := newClient(t).regression(arms + `, "formula": "y ~ 0 + arm", "explain": true,
		"prior": {"relative_to_sigma": true, "coefficients": {"arm[b] - arm[a]": {"mean": 1, "sd": 2}}}`).ok()
	assert.Equal(t, []any{[]any{-1.0, 1.0}}, r.at("explain", "x"))
	assert.Equal(t, []any{1.0}, r.at("explain", "y"))
	assert.Equal(t, []any{4.0}, r.at("explain", "variance"))
	assert.Equal(t, map[string]any{"prior": 0.0, "rows": 12.0, "prior_rank": 1.0, "coefficients": 2.0, "posterior": 11.0},
		r.at("explain", "degrees_of_freedom"))
	// The gap is (3·5 + 1/4)/(3 + 1/4), about the mean 4.5.
	assert.InDelta(t, 4.5+15.25/3.25/2, r.number("explain", "beta_hat", 1), 1e-12)
	assert.Equal(t, []any{"arm[a] + arm[b]"}, r.at("prior_used", "flat"))
}

func TestHypotheses(t *testing.T) {
	r := newClient(t).regression(arms + `, "formula": "y ~ 0 + arm", "noise": {"sd": 2.449489742783178}, "sampling": {"seed": 1, "draws": 40000},
		"hypotheses": ["arm[a] > 12", "1 < arm[a] & 2 * arm[a] < 6", "arm[a] > 2 & arm[b] > 7", "3 < arm[a] < 1", "1 >= 1", "1 > 1"]`).ok()
	assert.InEpsilon(t, math.Erfc(10/math.Sqrt2)/2, r.number("hypotheses", 0, "probability"), 1e-10)
	assert.InEpsilon(t, math.Erf(1/math.Sqrt2), r.number("hypotheses", 1, "probability"), 1e-10)
	assert.InDelta(t, 0.25, r.number("hypotheses", 2, "probability"), 5*math.Sqrt(0.25*0.75/40000))
	for i, want := range []float64{0, 1, 0} {
		assert.Equal(t, want, r.number("hypotheses", 3+i, "probability"))
	}
}

func TestPredictionsCarryTheirRowsNoise(t *testing.T) {
	c := newClient(t)
	const model = `"data": {"columns": {"y": [1, 6], "se": [1, 2], "w": [1, 1]}}, "formula": "y ~ 1", "noise": {"sd": "se", "weights": "w"}`
	r := c.regression(model + `, "predict": {"rows": [{"se": 3}, {"se": 3, "w": 9}, {}]}`).ok()
	assert.InEpsilon(t, math.Sqrt(0.8), r.number("predictions", 0, "expected", "sd"), 1e-12)
	assert.InEpsilon(t, math.Sqrt(9.8), r.number("predictions", 0, "observed", "sd"), 1e-12)
	assert.InEpsilon(t, math.Sqrt(1.8), r.number("predictions", 1, "observed", "sd"), 1e-12)
	assert.Nil(t, r.at("predictions", 2, "observed"))
	c.post("/v1/regression/draws", "{"+model+`, "predict": {"rows": [{}]}}`).refused(http.StatusUnprocessableEntity, "invalid_data")
}

func TestANewLevelComesFromThePriorAndIsShared(t *testing.T) {
	c := newClient(t)
	const model = arms + `, "formula": "y ~ 0 + arm", "noise": {"sd": 1}, "prior": {"default": {"mean": 5, "sd": 3}},
		"predict": {"columns": {"arm": ["new", "new", "other"]}}, "sampling": {"seed": 2, "draws": 20000}`
	assert.Contains(t, c.regression(model).refused(http.StatusUnprocessableEntity, "invalid_data").at("detail"), "new_levels")

	r := c.regression(model + `, "new_levels": "prior"`).ok()
	assert.Equal(t, []float64{5, 3}, []float64{r.number("predictions", 0, "expected", "mean"), r.number("predictions", 0, "expected", "sd")})
	y := c.post("/v1/regression/draws", "{"+model+`, "new_levels": "prior"}`).draws().columns
	assert.InDelta(t, 0.9, stat.Correlation(y["y_new[1]"], y["y_new[2]"], nil), 5*(1-0.81)/math.Sqrt(20000))
	assert.InDelta(t, 0, stat.Correlation(y["y_new[1]"], y["y_new[3]"], nil), 5/math.Sqrt(20000))
}

// With a mean and a variance for each arm, the arms are independent: each mean is t with 5 degrees of freedom.
func TestNoiseGroups(t *testing.T) {
	c := newClient(t)
	const model = arms + `, "formula": "y ~ 0 + arm", "noise": {"groups": "arm"}`
	r := c.regression(model + `, "sampling": {"seed": 3, "draws": 40000}, "select": ["sigma2[*]", "arm[b]"], "predict": {"columns": {"arm": ["b"]}}`).ok()
	assert.Equal(t, "gibbs", r.at("method"))
	assert.Len(t, r.at("parameters"), 3)
	assert.Empty(t, r.at("warnings"))
	for name, want := range map[string]float64{"arm[b]": 7, "sigma2[a]": 10.0 / 3, "sigma2[b]": 40.0 / 3} {
		assert.InDelta(t, want, r.number("parameters", name, "mean"), 5*r.number("parameters", name, "mcse"), name)
		assert.Less(t, r.number("parameters", name, "rhat"), 1.01)
	}
	// The 97.5% point of t₅ is 2.5706, where its density is 0.0303.
	scale, ess := math.Sqrt(8*(1+1.0/6)), r.number("predictions", 0, "observed", "ess_tail")
	assert.InDelta(t, 7+2.5706*scale, r.number("predictions", 0, "observed", "quantiles", "0.975"), 5*scale*math.Sqrt(0.025*0.975/ess)/0.0303)

	short := c.regression(model + `, "sampling": {"seed": 3, "draws": 41}`).ok()
	assert.Equal(t, "poor_convergence", short.at("warnings", 0, "code"))
	assert.Len(t, c.post("/v1/regression/draws", "{"+model+`, "sampling": {"draws": 41}}`).draws().columns["sigma[a]"], 41)
}

func TestDrawnMomentsThatDoNotExistAreNull(t *testing.T) {
	r := newClient(t).regression(`"data": {"columns": {"y": [1, 2, 4, 3, 5, 7, 7, 9, 11], "arm": ["a", "a", "a", "b", "b", "b", "b", "b", "b"]}},
		"formula": "y ~ 0 + arm", "noise": {"groups": "arm"}, "sampling": {"seed": 4}`).ok()
	assert.NotNil(t, r.at("parameters", "arm[a]", "mean"))
	assert.Nil(t, r.at("parameters", "arm[a]", "sd"))
	assert.Nil(t, r.at("parameters", "arm[a]", "mcse"))
	assert.Nil(t, r.at("parameters", "sigma2[a]", "mean"))
	assert.NotNil(t, r.at("parameters", "arm[b]", "sd"))
}

func TestModelsThatContradictThemselves(t *testing.T) {
	c := newClient(t)
	for fields, want := range map[string][2]string{
		`"noise": {"sd": 1}, "prior": {"sigma": {"family": "flat"}}`:                                 {"invalid_prior", "/prior/sigma"},
		`"noise": {"groups": "arm"}, "prior": {"relative_to_sigma": true}`:                           {"invalid_prior", "/prior/relative_to_sigma"},
		`"noise": {"groups": "arm"}, "prior": {"group_sigma": {"c": {"family": "flat"}}}`:            {"invalid_prior", "/prior/group_sigma/c"},
		`"prior": {"joint": {"names": ["arm[b]"], "mean": [0, 1], "covariance": [[1]]}}`:             {"invalid_prior", "/prior/joint"},
		`"prior": {"coefficients": {"arm[b] - arm[b]": {"mean": 0, "sd": 1}}}`:                       {"invalid_prior", "/prior/coefficients/arm[b] - arm[b]"},
		`"prior": {"coefficients": {"arm[b] / 2": {"mean": 0, "sd": 1e300}}}`:                        {"invalid_prior", "/prior/coefficients/arm[b] ~1 2"},
		`"noise": {"weights": "weight"}`:                                                             {"invalid_data", "/noise/weights"},
		`"noise": {"sd": "y"}`:                                                                       {"invalid_data", "/data/columns/y/0"},
		`"noise": {"covariance": [[1]]}`:                                                             {"invalid_data", "/noise/covariance"},
		`"derived": {"sigma": "arm[b]"}`:                                                             {"invalid_expression", "/derived/sigma"},
		`"hypotheses": ["arm[b] = 0"]`:                                                               {"invalid_expression", "/hypotheses/0"},
		`"select": ["tau"]`:                                                                          {"invalid_expression", "/select/0"},
		`"predict": {"columns": {"arms": ["a"]}}`:                                                    {"invalid_data", "/predict"},
		`"constraints": ["arm[b] >= 1"], "prior": {"default": {"mean": 0, "sd": 0}}`:                 {"infeasible_constraints", "/constraints/0"},
		`"constraints": ["arm[b] >= 1000"], "noise": {"sd": 1}, "sampling": {"method": "rejection"}`: {"rejection_exhausted", "/sampling/method"},
	} {
		r := c.regression(arms+`, "formula": "y ~ arm", `+fields).refused(http.StatusUnprocessableEntity, want[0])
		assert.Equal(t, want[1], r.at("pointer"), fields)
	}
}
