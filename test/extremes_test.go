package test

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const threeColumns = `"data": {"columns": {"a": [1, 2, 3, 4, 5, 6, 7, 8], "b": [2, 1, 4, 3, 7, 5, 1, 2], "c": [0, 1, 1, 0, 3, 1, 2, 2],
	"y": [3.1, 2.7, 7.4, 6.6, 12.5, 10.7, 8.9, 9.1]}}, "formula": "y ~ a + b + c"`

func TestNoiseGroupsThatRepeatAreRefused(t *testing.T) {
	r := newClient(t).post("/v1/regression", `{"formula": "y ~ x", "noise": {"groups": "g"},
		"data": {"columns": {"x": [1, 2, 1, 2, 1, 3], "y": [1, 3, 1, 3, 2, 4], "g": ["a", "a", "b", "b", "c", "c"]}},
		"prior": {"sigma": {"family": "half_t", "nu": 3, "scale": 1}}}`).refused(http.StatusUnprocessableEntity, "improper_posterior")
	assert.Contains(t, r.at("detail"), "'a', 'b' exactly")
}

func TestAPosteriorIsGivenOnlyIfItReadsBack(t *testing.T) {
	c := newClient(t)
	fit := func(origin float64, from, to int, prior map[string]any) *reply {
		var x, y []float64
		for i := from; i < to; i++ {
			x, y = append(x, origin+float64(i)), append(y, 0.5*float64(i)+math.Sin(float64(i)))
		}
		prior["relative_to_sigma"] = true
		data := map[string]any{"columns": map[string]any{"x": x, "y": y}}
		return c.post("/v1/regression", map[string]any{"data": data, "formula": "y ~ x", "prior": prior}).ok()
	}
	for _, origin := range []float64{0, 2000, 5e5} {
		p := fit(origin, 0, 10, map[string]any{}).at("posterior").(map[string]any)
		updated := fit(origin, 10, 20, map[string]any{
			"joint": map[string]any{"names": p["names"], "mean": p["mean"], "covariance": p["covariance"]},
			"sigma": map[string]any{"family": "inv_chi2", "nu": p["nu"], "sigma2": p["sigma2"]},
		})
		whole := fit(origin, 0, 20, map[string]any{})
		for _, figure := range []string{"mean", "sd"} {
			assert.InEpsilon(t, whole.number("parameters", "x", figure), updated.number("parameters", "x", figure), 1e-5)
		}
	}
	for _, origin := range []float64{1e7, 1.7e9} {
		r := fit(origin, 0, 10, map[string]any{})
		assert.NotContains(t, r.at(), "posterior")
		assert.Equal(t, "posterior_omitted", r.at("warnings", 0, "code"))
	}
}

func TestWhatAFloatCannotHoldIsRefused(t *testing.T) {
	const (
		tinyX   = `"data": {"x": [[1e-160, 1], [2e-160, 1], [4e-160, 1]], "y": [1, 3, 2]}`
		plain   = `"data": {"x": [[1, 1], [2, 1], [3, 1], [5, 1]], "y": [1, 3, 2, 5]}`
		hugePin = `"1e-300*x1": {"mean": 1e50, "sd": 0}`
	)
	c := newClient(t)
	for name, request := range map[string]string{
		"a covariance":         tinyX + `, "prior": {"relative_to_sigma": true}`,
		"a tiny response":      `"data": {"x": [[1], [1], [1]], "y": [1e-200, 3e-200, 2e-200]}`,
		"a pin":                plain + `, "prior": {"coefficients": {` + hugePin + `}}`,
		"a pin, by quadrature": plain + `, "prior": {"coefficients": {` + hugePin + `, "x2": {"mean": 0, "sd": 1}}}`,
		"a derived point":      plain + `, "prior": {"coefficients": {"x1": {"mean": 1e50, "sd": 0}}}, "derived": {"d": "1e300*x1"}`,
		"an explanation":       `"data": {"x": [[1e-300], [2e-300], [4e-300]], "y": [1e20, 3e20, 2e20]}, "select": ["sigma"], "explain": true`,
	} {
		t.Log(name)
		r := c.post("/v1/regression", "{"+request+"}").refused(http.StatusUnprocessableEntity, "invalid_data")
		assert.Contains(t, r.at("detail"), "rescale", name)
	}
}

func TestATightContrastEqualsThePin(t *testing.T) {
	c := newClient(t)
	for _, others := range []string{`"c": {"mean": 0, "sd": 1}`, `"a": {"mean": 0, "sd": 1}, "b": {"mean": 0, "sd": 1}`} {
		fit := func(sd float64) *reply {
			return c.post("/v1/regression", fmt.Sprintf(
				`{%s, "prior": {"coefficients": {"a - 0.3*b": {"mean": 0.3, "sd": %g}, %s}}}`, threeColumns, sd, others)).ok()
		}
		pinned := fit(0)
		for _, sd := range []float64{1e-14, 1e-18, 1e-40, 1e-100} {
			tight := fit(sd)
			require.Equal(t, "quadrature", tight.at("method"))
			for _, name := range []string{"a", "c", "sigma"} {
				for _, figure := range []string{"mean", "sd"} {
					assert.InEpsilon(t, pinned.number("parameters", name, figure), tight.number("parameters", name, figure), 1e-8, "%s at %g", name, sd)
				}
			}
		}
	}
}

// Priors this wide leave the closed form of the flat ones, even far out.
func TestQuadratureReachesFarTails(t *testing.T) {
	c := newClient(t)
	fit := func(prior string) *reply {
		return c.post("/v1/regression", `{`+threeColumns+`, "quantiles": [1e-15, 1e-60], "hypotheses": ["a > 1e12"], "prior": {`+prior+`}}`).ok()
	}
	exact := fit(`"sigma": {"family": "flat"}`)
	for _, prior := range []string{
		`"sigma": {"family": "half_normal", "scale": 1e60}`,
		`"sigma": {"family": "flat"}, "default": {"mean": 0, "sd": 1e60}`,
	} {
		r := fit(prior)
		require.Equal(t, "quadrature", r.at("method"))
		for _, path := range [][]any{
			{"parameters", "sigma", "quantiles", "1e-15"}, {"parameters", "sigma", "quantiles", "1e-60"},
			{"parameters", "a", "quantiles", "1e-15"}, {"parameters", "a", "quantiles", "1e-60"},
			{"hypotheses", 0, "probability"},
		} {
			assert.InEpsilon(t, exact.number(path...), r.number(path...), 1e-6, "%v under %s", path, prior)
		}
	}
}

func TestAStatedVarianceOwesNothingToTheMean(t *testing.T) {
	r := newClient(t).post("/v1/normal", `{"data": {"n": 5, "mean": 1e15, "variance": 0.001}}`).ok()
	assert.InEpsilon(t, 0.001, r.number("posterior", "sigma2"), 1e-12)
}

// wavyRows have three arms and five stores, about the given level.
func wavyRows(count int, level, noise float64) (rows []object) {
	for i := range count {
		x, store := math.Sin(float64(3*i)), i%5
		rows = append(rows, object{"x": x, "arm": fmt.Sprint("a", i%3), "store": store, "day": i * i % 7, "y": level + x + float64(store) + noise*math.Sin(float64(i*i))})
	}
	return rows
}

func TestNoiseIsToldFromRoundingAtAnyLevel(t *testing.T) {
	c := newClient(t)
	for _, right := range []string{"0 + arm + x + store", "0 + factor(store) + x", "x + (1 | store)", "x + (1 + x | store)", "x + (1 | store) + (1 | day)"} {
		for _, count := range []int{30, 3000} {
			fit := func(level, noise float64) *reply {
				return c.post("/v1/regression", object{"formula": "y ~ " + right, "data": object{"rows": wavyRows(count, level, noise)},
					"select": []string{"sigma"}, "sampling": object{"seed": 1, "draws": 400}})
			}
			near, far := fit(0, 1).ok(), fit(1e13, 1).ok()
			// The level rounds each y by up to 0.001. Chains of these lengths have at least 100 effective draws.
			assert.InDelta(t, near.number("parameters", "sigma", "mean"), far.number("parameters", "sigma", "mean"), 0.002+0.5*near.number("parameters", "sigma", "sd"), right)
			for _, level := range []float64{0, 1e6, 1e13} {
				fit(level, 0).refused(http.StatusUnprocessableEntity, "improper_posterior")
			}
		}
	}
}

func TestASharpPriorInAHierarchyEqualsThePin(t *testing.T) {
	c := newClient(t)
	for _, target := range []string{"x", "x - arm[a1]", "store[2]"} {
		for _, relative := range []bool{false, true} {
			fit := func(sd float64) any {
				return c.post("/v1/regression", object{"formula": "y ~ x + arm + (1 | store)", "data": object{"rows": wavyRows(30, 0, 1)}, "sampling": object{"seed": 1, "draws": 400},
					"prior": object{"relative_to_sigma": relative, "coefficients": object{target: object{"mean": 0.7, "sd": sd}}}}).ok().at("parameters")
			}
			assert.Equal(t, fit(0), fit(1e-30), target)
		}
	}
}

func TestAPriorThatSetsSigmaDoesNotStopItsChain(t *testing.T) {
	c := newClient(t)
	fit := func(method string) *reply {
		return c.post("/v1/regression", object{"formula": "y ~ x + (1 | store)", "data": object{"rows": wavyRows(200, 0, 1e-3)}, "sampling": object{"seed": 1, "method": method},
			"prior": object{"relative_to_sigma": true, "tau": object{"store": object{"family": "fixed", "sd": 1}},
				"coefficients": object{"x": object{"mean": 0, "sd": 1}, "store[2]": object{"mean": 0, "sd": 1}}}}).ok()
	}
	chain := fit("gibbs")
	assert.Empty(t, chain.at("warnings"))
	assert.InDelta(t, fit("auto").number("parameters", "sigma", "mean"), chain.number("parameters", "sigma", "mean"), 5*chain.number("parameters", "sigma", "mcse"))
}

// The data hold every member, so only the mean spreads with τ, whose tail has the index 1 + 3 − 1.
func TestAColumnsUnitsCostNoMoments(t *testing.T) {
	c := newClient(t)
	for _, unit := range []string{"1e-09", "1", "1e+09"} {
		members := []string{"I(" + unit + " * x)", "store", "day"}
		r := c.post("/v1/regression", object{"formula": "y ~ 0 + " + strings.Join(members, " + "), "data": object{"rows": wavyRows(30, 0, 1)}, "sampling": object{"seed": 1, "draws": 400},
			"prior": object{"hierarchical": object{"s": object{"coefficients": members}}, "tau": object{"s": object{"family": "half_t", "nu": 1, "scale": 1}}}}).ok()
		assert.NotNil(t, r.at("parameters", "tau[s]", "sd"), unit)
	}
}

// Each arm has 6 rows and a line of its own, so its σ² has 4 degrees of freedom and just lacks an sd.
func TestAColumnsOriginGivesNoMoments(t *testing.T) {
	c := newClient(t)
	for _, origin := range []float64{0, 1e3, 1e5, 1e7, 1e9} {
		r := c.post("/v1/regression", object{"formula": fmt.Sprintf("y ~ I(x + %g) * arm", origin), "noise": object{"groups": "arm"},
			"data": object{"rows": wavyRows(18, 0, 1)}, "sampling": object{"seed": 1, "draws": 400}}).ok()
		for arm := range 3 {
			variance := fmt.Sprintf("sigma2[a%d]", arm)
			assert.NotNil(t, r.at("parameters", variance, "mean"), "%s from %g", variance, origin)
			assert.Nil(t, r.at("parameters", variance, "sd"), "%s from %g", variance, origin)
		}
	}
}

// The intercepts' τ has a firm prior, and so bounds the slopes that rows too few cannot tell from them.
func TestASlopesUnitsDoNotMakeItsTauImproper(t *testing.T) {
	c := newClient(t)
	for _, unit := range []float64{1e-20, 1, 1e20} {
		rows := wavyRows(5, 0, 1)
		for _, row := range rows {
			row["x"] = unit * (2 + row["x"].(float64))
		}
		r := c.post("/v1/regression", object{"formula": "y ~ 1 + (1 + x || store)", "noise": object{"sd": 1}, "data": object{"rows": rows}, "sampling": object{"seed": 1, "draws": 400},
			"prior": object{"tau": object{"store": object{"family": "half_t", "nu": 1, "scale": 1}, "x:store": object{"family": "flat"}}}}).ok()
		assert.NotNil(t, r.at("parameters", "tau[x:store]", "sd"), "in units of %g", unit)
	}
}

func TestAHypothesisOutOfReachIsCountedEvenWhereNothingElseIsDrawn(t *testing.T) {
	r := newClient(t).post("/v1/regression", object{"formula": "y ~ x + (1 | store)", "noise": object{"sd": 1}, "data": object{"rows": wavyRows(30, 0, 1)}, "sampling": object{"seed": 1},
		"prior": object{"coefficients": object{"store[2]": object{"mean": 0, "sd": 1}}}, "hypotheses": []string{"x > 100 & store[1] > 0"}}).ok()
	require.Equal(t, []any{"quadrature", "probability_out_of_reach"}, []any{r.at("method"), r.at("warnings", 0, "code")})
	assert.InDelta(t, 4000, r.number("draws"), 0)
	assert.Contains(t, r.at("hypotheses", 0), "mcse")
}

// No row tells arm b's level from its slope. However large τ is, they cannot take up the other arms' conflict with their priors.
func TestRoundingGivesTauNoModeOfItsOwn(t *testing.T) {
	c := newClient(t)
	for _, x := range []float64{-1, -0.7, 0.3, 3} {
		r := c.post("/v1/regression", object{"formula": "y ~ 0 + arm + arm:x", "noise": object{"sd": 1},
			"data": object{"columns": object{"y": []float64{0, 0.1, -2}, "x": []float64{0, x, 0}, "arm": []string{"a", "b", "c"}}},
			"prior": object{"default": object{"mean": 20, "sd": 1}, "tau": object{"s": object{"family": "half_t", "nu": 1, "scale": 0.05}},
				"hierarchical": object{"s": object{"coefficients": []string{"arm[b]", "arm[b]:x"}, "mu": object{"mean": 0.1, "sd": 0.01}}}}}).ok()
		assert.InDelta(t, 9, r.number("parameters", "arm[c]", "mean"), 1e-6, "at %g", x)
	}
}
