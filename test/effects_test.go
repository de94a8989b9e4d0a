package test

import (
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func TestTheRequestsOnHierarchiesWork(t *testing.T) {
	c := newClient(t)
	requests := regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(readDocument(t, "docs/hierarchies.md"), -1)
	require.NotEmpty(t, requests)
	for _, request := range requests {
		assert.Empty(t, c.post("/v1/regression", request[1]).ok().at("warnings"))
		assert.NotEmpty(t, c.post("/v1/regression/draws", request[1]).draws().columns)
	}
}

const threeGroups = `"data": {"columns": {"y": [1, 2, 4, 3, 7, 9], "x": [0, 1, 0, 1, 0, 1], "g": [1, 1, 2, 2, 3, 3]}}`

// With σ = 1 and τ = 2 known, two new rows differ by their noise alone if they share a level, and otherwise by two effects as well.
func TestRowsOfAnUnseenLevelShareItsEffect(t *testing.T) {
	const draws, maxZ = 20_000, 5
	d := newClient(t).post("/v1/regression/draws", `{`+threeGroups+`, "formula": "y ~ (1 | g)", "noise": {"sd": 1},
		"prior": {"tau": {"g": {"family": "fixed", "sd": 2}}}, "predict": {"columns": {"g": [7, 7, 8]}},
		"select": ["Intercept"], "sampling": {"draws": 20000, "seed": 1}}`).draws()
	for name, want := range map[string]float64{"y_new[2]": 2, "y_new[3]": 10} {
		difference := floats.SubTo(make([]float64, draws), d.columns["y_new[1]"], d.columns[name])
		assert.InEpsilon(t, want, stat.Variance(difference, nil), maxZ*math.Sqrt(2.0/draws), name)
	}
}

func TestSelectKeepsEffectsFromBeingHeld(t *testing.T) {
	c := newClient(t, "--max-held-values=5000")
	request := `{` + threeGroups + `, "formula": "y ~ x + (x | g)", "noise": {"sd": 1}, "sampling": {"draws": 1000, "seed": 1}`
	assert.Contains(t, c.post("/v1/regression", request+`}`).refused(http.StatusRequestEntityTooLarge, "too_large").at("detail"), `"select"`)

	r := c.post("/v1/regression", request+`, "select": ["cor[*]", "x:g[2]"]}`).ok()
	assert.Equal(t, []string{"cor[Intercept,x|g]", "x:g[2]"}, slices.Sorted(maps.Keys(r.at("parameters").(map[string]any))))
	assert.Negative(t, r.number("parameters", "cor[Intercept,x|g]", "quantiles", "0.025"))
	assert.Equal(t, "half_t", r.at("prior_used", "tau", "x:g", "family"))
}

// A set over all of a factor's levels and a group term are one model, so they predict a new level alike.
func TestAnUnseenMemberOfASetIsDrawnFromTheSet(t *testing.T) {
	c := newClient(t)
	const rest = threeGroups + `, "noise": {"sd": 1}, "predict": {"columns": {"g": [7]}}, "new_levels": "prior"`
	const tau = `"tau": {"g": {"family": "half_normal", "scale": 3}}`
	want := c.post("/v1/regression", `{`+rest+`, "formula": "y ~ (1 | g)", "prior": {`+tau+`}}`).ok()
	got := c.post("/v1/regression", `{`+rest+`, "formula": "y ~ 0 + factor(g)",
		"prior": {"hierarchical": {"g": {"coefficients": ["g[*]"]}}, `+tau+`}}`).ok()
	for _, moment := range []string{"mean", "sd"} { // Both are by quadrature.
		assert.InEpsilon(t, want.number("predictions", 0, "expected", moment), got.number("predictions", 0, "expected", moment), 1e-6, moment)
	}
}

func TestAnUnseenLevelWithoutAPriorIsRefused(t *testing.T) {
	c := newClient(t)
	const rest = threeGroups + `, "noise": {"sd": 1}, "predict": {"columns": {"g": [7], "x": [2]}}, "new_levels": "prior"`
	for model, cause := range map[string]string{
		`"formula": "y ~ (0 + factor(x) || g)", "prior": {"default": {"mean": 0, "sd": 1}}`:                    "has no tau",
		`"formula": "y ~ 0 + factor(g)", "prior": {"hierarchical": {"s": {"coefficients": ["g[1]", "g[2]"]}}}`: "prior.default",
	} {
		assert.Contains(t, c.post("/v1/regression", `{`+rest+`, `+model+`}`).refused(http.StatusUnprocessableEntity, "invalid_data").at("detail"), cause)
	}
}
