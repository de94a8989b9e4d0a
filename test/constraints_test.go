package test

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

// separate has the independent posteriors xⱼ ~ N(yⱼ, 1), under flat priors.
func separate(y ...float64) string {
	rows := make([]string, len(y))
	for i := range rows {
		rows[i] = "[" + strings.Repeat("0, ", i) + "1" + strings.Repeat(", 0", len(y)-1-i) + "]"
	}
	return fmt.Sprintf(`"data": {"x": [%s], "y": %s}, "noise": {"sd": 1}, "sampling": {"seed": 1}`,
		strings.Join(rows, ", "), strings.ReplaceAll(fmt.Sprint(y), " ", ", "))
}

// chain joins x1 … xn by a comparison.
func chain(n int, comparison string) string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("x", i+1)
	}
	return strings.Join(names, comparison)
}

func logAbove(z float64) float64 { return math.Log(math.Erfc(z/math.Sqrt2) / 2) }

// requireLogProbability holds the constraints' probability to five of its stated errors.
func requireLogProbability(t *testing.T, want float64, r *reply) {
	t.Helper()
	relError := r.number("constraints", "probability_rel_error")
	require.Less(t, relError, 0.05)
	require.InDelta(t, want, r.number("constraints", "log_probability"), 5*relError+1e-6)
}

func requireOnlyWarning(t *testing.T, code string, r *reply) (message string) {
	t.Helper()
	require.Len(t, r.at("warnings"), 1)
	require.Equal(t, code, r.at("warnings", 0, "code"))
	return r.at("warnings", 0, "message").(string)
}

func TestAConflictNamesTheInequalitiesAtFault(t *testing.T) {
	c := newClient(t)
	r := c.regression(separate(-30, 1, -30) + `, "constraints": ["x1 >= 0", "x2 >= 0", "x3 >= 0"]`).ok()
	requireLogProbability(t, 2*logAbove(30)+logAbove(-1), r)
	assert.Zero(t, r.number("constraints", "probability"), "it underflows")
	message := requireOnlyWarning(t, "constraints_conflict", r)
	assert.Regexp(t, `x1 >= 0.* \(missed by 30, or 30.0 standard errors\).*x3 >= 0.*hierarchical`, message)
	assert.NotContains(t, message, "x2")

	r = c.regression(separate(-2.2, -2.2, -2.2) + `, "constraints": ["x1 >= 0", "x2 >= 0", "x3 >= 0"]`).ok()
	assert.Contains(t, requireOnlyWarning(t, "constraints_conflict", r), "taken together")
	assert.Empty(t, c.regression(separate(-2.2)+`, "constraints": ["x1 >= 0"]`).ok().at("warnings"))
}

func TestALongOrderingIsNarrowButNoConflict(t *testing.T) {
	r := newClient(t).regression(separate(make([]float64, 12)...) + `, "constraints": ["` + chain(12, " <= ") + `"]`).ok()
	requireLogProbability(t, -math.Log(479_001_600), r)
	requireOnlyWarning(t, "constraints_narrow", r)
}

func TestTheBayesFactorIsARatioOfProbabilities(t *testing.T) {
	c := newClient(t)
	model := separate(2, 0) + `, "prior": {"default": {"mean": 0, "sd": 1}}`
	r := c.regression(model + `, "constraints": ["x1 >= x2"]`).ok()
	// The difference is N(0, 2) before the data, and N(1, 1) after.
	want := logAbove(-1) - math.Log(0.5)
	assert.InDelta(t, 0.5, r.number("constraints", "prior_probability"), 1e-6)
	assert.InDelta(t, want, r.number("constraints", "log_bayes_factor"), 1e-6)
	assert.InDelta(t, c.regression(model).ok().number("log_marginal_likelihood")+want, r.number("log_marginal_likelihood"), 1e-6)

	assert.NotContains(t, c.regression(separate(2, 0)+`, "constraints": ["x1 >= x2"]`).ok().at("constraints"), "log_bayes_factor")
}

func TestJointHypothesesReachTinyProbabilities(t *testing.T) {
	c := newClient(t)
	hypotheses := `, "hypotheses": ["x1 > 9 & x2 > 8", "x1 > x2 & x2 > 0 & x1 < -1", "x1 > 1 & x2 > 0"]`
	r := c.regression(separate(0, 0) + hypotheses).ok()
	assert.InDelta(t, logAbove(9)+logAbove(8), r.number("hypotheses", 0, "log_probability"), 1e-6)
	assert.Zero(t, r.number("hypotheses", 1, "probability"))

	r = c.regression(separate(0, 0) + hypotheses + `, "constraints": ["x1 >= 0"]`).ok()
	assert.InDelta(t, logAbove(9)+logAbove(8)+math.Ln2, r.number("hypotheses", 0, "log_probability"), 1e-6)
	assert.InDelta(t, math.Exp(logAbove(1)), r.number("hypotheses", 2, "probability"), 5*r.number("hypotheses", 2, "mcse"))
}

func TestPredictionsAndDerivedValuesObeyTheConstraints(t *testing.T) {
	r := newClient(t).regression(arms + `, "formula": "y ~ arm", "constraints": ["arm[b] <= 0"], "derived": {"loss": "-arm[b]"},
		"predict": {"columns": {"arm": ["b"]}}, "sampling": {"seed": 1, "draws": 20000}`).ok()
	// The effect is 5 + t₁₀·√(5/3), and the arms' midpoint stays at 4.5.
	const nu = 10
	student, se := distuv.StudentsT{Sigma: 1, Nu: nu}, math.Sqrt(5.0/3)
	cut := 5 / se
	effect := 5 - se*(nu+cut*cut)/(nu-1)*student.Prob(cut)/student.Survival(cut)
	requireLogProbability(t, math.Log(student.Survival(cut)), r)
	assert.InDelta(t, -effect, r.number("derived", "loss", "mean"), 5*r.number("derived", "loss", "mcse"))
	for _, part := range []string{"expected", "observed"} {
		assert.InDelta(t, 4.5+effect/2, r.number("predictions", 0, part, "mean"), 5*r.number("predictions", 0, part, "mcse"))
	}
}

func TestConstrainedStreamsAreFeasibleAndCounted(t *testing.T) {
	for sampler, model := range map[string]string{
		"rejection": `"noise": {"sd": 20}`, "tilting": `"noise": {"sd": 1}`, "gibbs": `"noise": {"groups": "arm"}`,
	} {
		c := newClient(t)
		request := `{` + arms + `, "formula": "y ~ arm", "constraints": ["arm[b] <= -3", "Intercept >= 3"], "sampling": {"seed": 1, "draws": 1000}, ` + model + `}`
		r := c.post("/v1/regression/draws", request)
		columns := r.draws().columns
		assert.LessOrEqual(t, slices.Max(columns["arm[b]"]), -3.0, sampler)
		assert.GreaterOrEqual(t, slices.Min(columns["Intercept"]), 3.0, sampler)
		assert.Equal(t, sampler != "rejection", r.header.Get("Credence-Warnings") == "constraints_conflict", sampler)
		assert.Equal(t, columns, c.post("/v1/regression/draws?format=arrow", request).draws().columns, sampler)

		summary := c.post("/v1/regression", request).ok()
		require.Equal(t, sampler, summary.at("constraints", "sampler"))
		accepted := c.metric(`credence_proposals_total{outcome="accepted",sampler="` + sampler + `"}`)
		rejected := c.metric(`credence_proposals_total{outcome="rejected",sampler="` + sampler + `"}`)
		assert.InDelta(t, 3000, accepted, 0, sampler)
		assert.InDelta(t, summary.number("constraints", "acceptance_rate"), accepted/(accepted+rejected), 1e-12, sampler)
		assert.InDelta(t, 3, c.metric(`credence_acceptance_ratio_count{sampler="`+sampler+`"}`), 0, sampler)
	}
}

func TestInequalitiesThatLeaveNoRoom(t *testing.T) {
	c := newClient(t)
	r := c.regression(separate(0, 3, 6) + `, "constraints": ["x1 <= x2 <= x3 <= x1"]`).ok()
	assert.Equal(t, "exact", r.at("method"))
	assert.InDelta(t, 3, r.number("parameters", "x1", "mean"), 1e-12)

	r = c.regression(separate(0, 0, 0)+`, "constraints": ["x1 >= 1", "x3 >= 0", "x2 >= 1", "x1 + x2 <= 1"]`).
		refused(http.StatusUnprocessableEntity, "infeasible_constraints")
	assert.Equal(t, "/constraints/3", r.at("pointer"))
	assert.Regexp(t, `x1 >= 1.*x2 >= 1.*x1 \+ x2 <= 1`, r.at("detail"))
	assert.NotContains(t, r.at("detail"), "x3")
}

func TestTheConstraintsPagesRequestWorks(t *testing.T) {
	request := regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(readDocument(t, "docs/constraints.md"))[1]
	r := newClient(t).post("/v1/regression", request).ok()
	assert.Empty(t, r.at("warnings"))
	assert.Positive(t, r.number("constraints", "log_bayes_factor"))
}

func TestABayesFactorLostInRoundingIsNull(t *testing.T) {
	c := newClient(t)
	fit := func(sd float64) *reply {
		return c.post("/v1/regression", fmt.Sprintf(`{"data": {"x": [[1]], "y": [0]}, "noise": {"sd": 1}, "prior": {"default": {"mean": 0, "sd": %g}}, "constraints": ["x1 >= 3"]}`, sd)).ok()
	}
	// The prior puts x1 at 3, where the datum's log density is 4.5 lower than at 0.
	assert.InDelta(t, -4.5, fit(1e-3).number("constraints", "log_bayes_factor"), 1e-3)
	assert.Nil(t, fit(1e-8).at("constraints", "log_bayes_factor"))
	assert.Nil(t, fit(1e-8).at("log_marginal_likelihood"))
}
