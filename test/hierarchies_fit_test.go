package test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The subjects share their days, so each one's least-squares line is normal about the mean line,
// and the density of the four scales has a closed form. These moments are its sum over a grid in NumPy, under the default priors.
func TestCorrelatedSlopesOnSleepstudy(t *testing.T) {
	data, err := os.ReadFile("testdata/sleepstudy.json")
	require.NoError(t, err)
	r := newClient(t).regression(`"data": ` + string(data) + `, "formula": "Reaction ~ Days + (1 + Days | Subject)", "sampling": {"seed": 1, "draws": 20000}`).ok()
	assert.Empty(t, r.at("warnings"))
	for name, want := range map[string][2]float64{
		"Intercept": {251.405, 7.451}, "Days": {10.467, 1.716}, "sigma": {25.848, 1.552},
		"tau[Subject]": {26.852, 6.823}, "tau[Days:Subject]": {6.530, 1.499}, "cor[Intercept,Days|Subject]": {0.0885, 0.2985},
	} {
		const mostKurtosis = 6
		ess := r.number("parameters", name, "ess_tail")
		assert.Greater(t, ess, 4000.0, name)
		assert.InDelta(t, want[0], r.number("parameters", name, "mean"), 5*r.number("parameters", name, "mcse"), name)
		assert.InEpsilon(t, want[1], r.number("parameters", name, "sd"), 5*math.Sqrt((mostKurtosis-1)/ess)/2, name)
	}
}

// panel has factors a and b, which cross too widely to be held densely, and c, which is nested in a.
// Its y is shift + unit·(x + spread·a's effect + b's effect + noise).
type panel struct{ shift, unit, spread, xShift, xUnit float64 }

var plainPanel = panel{unit: 1, spread: 1, xUnit: 1}

func (p panel) data(tb testing.TB) string {
	tb.Helper()
	const rows, inA, inB = 360, 60, 36
	rng, columns := rand.New(rand.NewPCG(1, 2)), map[string][]float64{}
	effects := make([]float64, inA+inB)
	for i := range effects {
		effects[i] = rng.NormFloat64()
	}
	for i := range rows {
		a, b, x := i%inA, rng.IntN(inB), rng.NormFloat64()
		for name, v := range map[string]float64{
			"a": float64(a), "b": float64(b), "c": float64(i % (3 * inA)), "x": p.xShift + p.xUnit*x,
			"y": p.shift + p.unit*(x+p.spread*effects[a]+effects[inA+b]+rng.NormFloat64()),
		} {
			columns[name] = append(columns[name], v)
		}
	}
	encoded, err := json.Marshal(columns)
	require.NoError(tb, err)
	return `"data": {"columns": ` + string(encoded) + `}`
}

const (
	nestedPanel      = `"formula": "y ~ x + (1 | a/c)"`
	crossedPanel     = `"formula": "y ~ x + (1 | a) + (1 | b)"`
	correlatedPanel  = `"formula": "y ~ x + (1 + x | a)"`
	constrainedPanel = `"formula": "y ~ x + (1 + x || a)", "constraints": ["x + x:a[*] >= 0"]`
)

func (c *client) fitPanel(p panel, fields string) *reply {
	c.t.Helper()
	return c.regression(p.data(c.t) + ", " + fields + `, "select": ["x", "sigma", "tau[a]"], "sampling": {"seed": 1, "draws": 1000}`).ok()
}

// assertScaled holds a parameter's mean and sd to a multiple of those in another fit.
func assertScaled(t *testing.T, want, got *reply, name string, multiple float64) {
	t.Helper()
	of := func(r *reply, field string) float64 { return r.number("parameters", name, field) }
	assert.InDelta(t, of(want, "mean"), of(got, "mean")/multiple, 5*math.Hypot(of(want, "mcse"), of(got, "mcse")/multiple), name)
	assert.InEpsilon(t, of(want, "sd"), of(got, "sd")/multiple, 5*math.Sqrt(1/of(want, "ess_bulk")+1/of(got, "ess_bulk")), name)
	assert.Greater(t, of(got, "ess_bulk"), 100.0, name)
}

func TestUnitsChangeOnlyTheUnitsOfAHierarchy(t *testing.T) {
	long(t)
	for _, fields := range []string{nestedPanel, crossedPanel, correlatedPanel, constrainedPanel} {
		panels := []panel{{unit: 1e-9, spread: 1, xUnit: 1e9}, {unit: 1e9, spread: 1, xUnit: 1e-9}, {shift: 1e8, unit: 1, spread: 1, xUnit: 1}}
		if fields == nestedPanel || fields == crossedPanel { // A varying slope's prior depends on where x is 0.
			panels = append(panels, panel{unit: 1, spread: 1, xShift: 1.7e9, xUnit: 60})
		}
		if testing.Short() {
			panels = panels[:1]
		}
		t.Run(fields, func(t *testing.T) {
			c := newClient(t)
			want := c.fitPanel(plainPanel, fields)
			for _, p := range panels {
				got := c.fitPanel(p, fields)
				for name, multiple := range map[string]float64{"x": p.unit / p.xUnit, "sigma": p.unit, "tau[a]": p.unit} {
					assertScaled(t, want, got, name, multiple)
				}
			}
		})
	}
}

// Factor a is small enough to be held densely, beside so many coefficients that chains would scan them.
func TestEachColumnOfASmallFactorHasItsOwnTauInAWideModel(t *testing.T) {
	const rows, coefficients, inA, inG = 2000, 50, 6, 60
	c := newClient(t)
	fit := func(term string, xUnit float64) *reply {
		rng, columns := rand.New(rand.NewPCG(1, 2)), map[string][]float64{}
		for i := range rows {
			a, g, x := float64(rng.IntN(inA)), float64(i%inG), rng.NormFloat64()
			for name, v := range map[string]float64{"a": a, "g": g, "x": xUnit * x, "y": a + x*math.Cos(a) + math.Sin(g) + rng.NormFloat64()} {
				columns[name] = append(columns[name], v)
			}
			for j := range coefficients {
				columns[fmt.Sprint("z", j)] = append(columns[fmt.Sprint("z", j)], rng.NormFloat64())
			}
		}
		encoded, err := json.Marshal(columns)
		require.NoError(t, err)
		return c.regression(`"data": {"columns": ` + string(encoded) + `}, "formula": "y ~ . + (1 | g) + ` + term + `", "sampling": {"seed": 1, "draws": 1000}`).ok()
	}
	for _, term := range []string{"(1 + x || a)", "(1 + x | a)"} {
		assertScaled(t, fit(term, 1), fit(term, 1e-3), "tau[x:a]", 1e3)
	}
}

// Once the levels are far apart, moving them farther changes only their τ.
func TestLevelsFarApart(t *testing.T) {
	c := newClient(t)
	for _, fields := range []string{nestedPanel, crossedPanel, correlatedPanel} {
		want, got := c.fitPanel(panel{unit: 1, spread: 1e3, xUnit: 1}, fields), c.fitPanel(panel{unit: 1, spread: 1e6, xUnit: 1}, fields)
		for name, multiple := range map[string]float64{"x": 1, "sigma": 1, "tau[a]": 1e3} {
			assertScaled(t, want, got, name, multiple)
		}
	}
}

// If the intercept cannot be near y, some scale must be as large as y is. Each
// dimension that it governs costs a factor of 500, so it is the scale with the fewest that can grow.
func TestAPriorInConflictWidensTheCheapestScale(t *testing.T) {
	long(t)
	const firm = `{"family": "half_normal", "scale": 1}`
	c, data := newClient(t), panel{shift: 500, unit: 1, spread: 1, xUnit: 1}.data(t)
	for _, tc := range []struct{ fields, taus, wide string }{
		{`"formula": "y ~ x + (1 | a)"`, "", "tau[a]"},
		{`"formula": "y ~ x + (1 | a)"`, `"a": ` + firm, "sigma"},
		{nestedPanel, "", "tau[a]"},
		{nestedPanel, `"a": ` + firm, "tau[a:c]"},
		{correlatedPanel, "", "tau[a]"},
		{crossedPanel, "", "tau[b]"},
		{crossedPanel, `"b": ` + firm, "tau[a]"},
		{crossedPanel, `"a": ` + firm + `, "b": ` + firm, "sigma"},
	} {
		for seed := range 3 {
			r := c.regression(fmt.Sprintf(`%s, %s, "prior": {"coefficients": {"Intercept": {"mean": 0, "sd": 1}}, "tau": {%s}},
				"select": ["Intercept", "sigma", "tau[*]"], "sampling": {"seed": %d, "draws": 200}`, data, tc.fields, tc.taus, seed)).ok()
			assert.Greater(t, r.number("parameters", tc.wide, "quantiles", "0.025"), 300.0, "%+v, seed %d", tc, seed)
			assert.Less(t, r.number("parameters", "Intercept", "quantiles", "0.975"), 5.0, "%+v, seed %d", tc, seed)
		}
	}
}

// With many levels, believing such a prior is dear. It pays from a gap of about 95 on, and the two modes are far apart and narrow.
// The means are sums over a grid of σ and τ in NumPy.
func TestTheDominantModeDecidesAConflict(t *testing.T) {
	const levels = 1000
	c := newClient(t)
	for gap, want := range map[float64]float64{85: 84.91, 108: 10.26} {
		var y, g []float64
		for i := range 2 * levels {
			y, g = append(y, gap+float64(1-i/2%2*2)+float64(1-i%2*2)/2), append(g, float64(i/2))
		}
		for seed := range 4 {
			r := c.post("/v1/regression", map[string]any{
				"data": map[string]any{"columns": map[string]any{"y": y, "g": g}}, "formula": "y ~ (1 | g)", "select": []string{"Intercept"},
				"prior": json.RawMessage(`{"coefficients": {"Intercept": {"mean": 0, "sd": 1}}}`), "sampling": map[string]any{"seed": seed, "draws": 100},
			}).ok()
			assert.InDelta(t, want, r.number("parameters", "Intercept", "mean"), 1, "gap %v, seed %d", gap, seed) // The posterior's sd is at most 1.1.
		}
	}
}

func TestHierarchicalDrawsDoNotDependOnTheCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	c := newClient(t)
	for _, fields := range []string{`"formula": "y ~ x + (1 | c)", "noise": {"sd": 1}`, crossedPanel, correlatedPanel, constrainedPanel} {
		request := "{" + plainPanel.data(t) + ", " + fields + `, "select": ["x", "tau[*]"], "sampling": {"seed": 9, "draws": 400},
			"predict": {"columns": {"x": [1], "a": [-1], "b": [-1], "c": [-1]}}}`
		for _, path := range []string{"/v1/regression", "/v1/regression/draws?format=csv"} {
			runtime.GOMAXPROCS(1)
			want := string(c.post(path, request).ok().body)
			runtime.GOMAXPROCS(2)
			same := want == string(c.post(path, request).body)
			assert.True(t, same, "%s with %s", path, fields)
		}
	}
}

// A new level's intercept and slope are correlated as the known ones' are, and its rows share them.
func TestAnUnseenLevelHasOneLine(t *testing.T) {
	const count = 4000
	d := newClient(t).post("/v1/regression/draws", `{"data": {"columns": {"g": [1, 1, 2, 2, 3, 3, 4, 4], "x": [0, 1, 0, 1, 0, 1, 0, 1], "y": [-3, -6, -1, -1, 1, 3, 3, 5]}},
		"formula": "y ~ 0 + (1 + x | g)", "noise": {"sd": 1e-4}, "select": ["tau[*]", "cor[Intercept,x|g]"],
		"predict": {"columns": {"g": [9, 9, 9, 8], "x": [0, 1, 2, 0]}}, "sampling": {"seed": 1, "draws": 4000}}`).draws().columns
	var squares, products, between float64
	for i := range count {
		y0, y1, y2, r := d["y_new[1]"][i], d["y_new[2]"][i], d["y_new[3]"][i], d["cor[Intercept,x|g]"][i]
		require.InDelta(t, y1-y0, y2-y1, 6*math.Sqrt(6)*1e-4)
		intercept := y0 / d["tau[g]"][i]
		rest := ((y1-y0)/d["tau[x:g]"][i] - r*intercept) / math.Sqrt(1-r*r)
		squares, products, between = squares+intercept*intercept+rest*rest, products+intercept*rest, between+intercept*d["y_new[4]"][i]/d["tau[g]"][i]
	}
	assert.InDelta(t, 2, squares/count, 5*2/math.Sqrt(count))
	assert.InDelta(t, 0, products/count, 5/math.Sqrt(count))
	assert.InDelta(t, 0, between/count, 5/math.Sqrt(count))
}
