package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"regexp"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

type checkedRow = map[string]any

// checkedRows has two arms, and six stores of which the last has one row.
func checkedRows(n int) (rows []checkedRow) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range n {
		x, o, w, store := rng.NormFloat64(), rng.Float64(), 0.5+rng.Float64(), i%5
		if i == n-1 {
			store = 5
		}
		rows = append(rows, checkedRow{
			"x": x, "o": o, "w": w, "se": 1 / math.Sqrt(w), "arm": "ab"[i%2:][:1], "store": fmt.Sprint("s", store),
			"y": 1 + x + o + math.Sin(float64(2*store)) + rng.NormFloat64()/math.Sqrt(w),
		})
	}
	return rows
}

func encoded(tb testing.TB, value any) string {
	tb.Helper()
	text, err := json.Marshal(value)
	require.NoError(tb, err)
	return string(text)
}

func rowsField(tb testing.TB, rows []checkedRow) string {
	tb.Helper()
	return `"data": {"rows": ` + encoded(tb, rows) + `}, `
}

func withoutRow[T any](rows []T, i int) []T { return slices.Delete(slices.Clone(rows), i, i+1) }

const everyRowChecked = `, "check": {"worst": 1000}, "sampling": {"seed": 1, "draws": 20000}`

type rowFit struct {
	Row        int
	LogDensity float64 `json:"log_density"`
	Observed   float64
	Mean       float64 `json:"expected"`
}

// rowFits returns the listed rows by their place in the data.
func (r *reply) rowFits() map[int]rowFit {
	r.t.Helper()
	var fits []rowFit
	require.NoError(r.t, json.Unmarshal([]byte(encoded(r.t, r.ok().at("check", "loo", "worst"))), &fits))
	byPlace := map[int]rowFit{}
	for i, fit := range fits {
		assert.GreaterOrEqual(r.t, fit.LogDensity, fits[max(i-1, 0)].LogDensity)
		byPlace[fit.Row-1] = fit
	}
	return byPlace
}

// predictedDensity is the log density at y of the first prediction, which must have a closed form.
func (r *reply) predictedDensity(y float64) float64 {
	of := func(field string) float64 { return r.number("predictions", 0, "observed", "distribution", field) }
	if r.ok().at("predictions", 0, "observed", "distribution", "family") == "normal" {
		return distuv.Normal{Mu: of("mean"), Sigma: of("sd")}.LogProb(y)
	}
	return distuv.StudentsT{Mu: of("location"), Sigma: of("scale"), Nu: of("nu")}.LogProb(y)
}

func TestExactLeaveOneOutEqualsRefits(t *testing.T) {
	c, rows := newClient(t), checkedRows(14)
	for _, fields := range []string{
		`"formula": "y ~ x * arm + offset(o)", "noise": {"weights": "w"}`,
		`"formula": "y ~ x + store", "prior": {"default": {"mean": 0.5, "sd": 2}, "relative_to_sigma": true, "sigma": {"family": "inv_chi2", "nu": 3, "sigma2": 2}}`,
		`"formula": "y ~ x + o", "noise": {"sd": "se"}, "prior": {"default": {"mean": 0, "sd": 1}}, "constraints": ["x + o = 2"]`,
		`"formula": "y ~ x", "noise": {"groups": "arm"}, "prior": {"group_sigma": {"a": {"family": "fixed", "sd": 2}, "b": {"family": "fixed", "sd": 0.7}}}`,
		`"formula": "y ~ x + (1 | store)", "noise": {"sd": 1.5}, "prior": {"tau": {"store": {"family": "fixed", "sd": 0.8}}}`,
	} {
		r := c.regression(rowsField(t, rows) + fields + everyRowChecked)
		require.Equal(t, "exact", r.ok().at("check", "loo", "method"), fields)
		fits, densities, fitted := r.rowFits(), make([]float64, len(rows)), 0.0
		for i, row := range rows {
			y, predict := row["y"].(float64), `, "new_levels": "prior", "predict": {"rows": [`+encoded(t, row)+`]}`
			refit := c.regression(rowsField(t, withoutRow(rows, i)) + fields + predict)
			densities[i] = refit.predictedDensity(y)
			fitted += c.regression(rowsField(t, rows) + fields + predict).predictedDensity(y)
			assert.InDelta(t, densities[i], fits[i].LogDensity, 1e-9, fields)
			assert.InDelta(t, refit.number("predictions", 0, "expected", "mean"), fits[i].Mean, 1e-9, fields)
			assert.Equal(t, y, fits[i].Observed)
		}
		assert.InDelta(t, floats.Sum(densities), r.number("check", "loo", "elpd"), 1e-8)
		assert.InDelta(t, fitted-floats.Sum(densities), r.number("check", "loo", "p_loo"), 1e-8)
		assert.InDelta(t, math.Sqrt(14)*stat.StdDev(densities, nil), r.number("check", "loo", "se"), 1e-8)
		assert.Empty(t, r.at("warnings"))
	}
}

// Such a row holds all of the sum of squares but its rounding.
func TestExactLeaveOneOutOfAWildValue(t *testing.T) {
	c, rows := newClient(t), checkedRows(30)
	rows[0]["y"] = 999999999.0
	for _, prior := range []string{`{}`, `{"default": {"mean": 3, "sd": 0.5}, "relative_to_sigma": true, "sigma": {"family": "inv_chi2", "nu": 3, "sigma2": 2}}`} {
		fields := `"formula": "y ~ x", "noise": {"weights": "w"}, "prior": ` + prior
		refit := c.regression(rowsField(t, rows[1:]) + fields + `, "predict": {"rows": ` + encoded(t, rows[:1]) + `}`)
		assert.InDelta(t, refit.predictedDensity(999999999), c.regression(rowsField(t, rows) + fields + `, "check": {}`).rowFits()[0].LogDensity, 1e-8)
	}
	r := c.regression(`"data": {"columns": {"x": [1, 2, 3, 4, 5, 6], "y": [0.1, 0.2, 0.3, 0.4, 0.5, 9]}}, "formula": "y ~ x", "check": {}`).ok()
	assert.Contains(t, requireOnlyWarning(t, "unreliable_loo", r), "improper without row 6,")
}

// Under a proper prior, p(yᵢ | y₋ᵢ) is a ratio of marginal likelihoods.
func TestLeaveOneOutUnderANoiseMatrix(t *testing.T) {
	c, rows := newClient(t), checkedRows(12)
	rows[2]["x"] = nil
	for _, kind := range []string{"covariance", "relative_covariance"} {
		fit := func(rows []checkedRow, more string) *reply {
			matrix := make([][]float64, len(rows))
			for i, a := range rows {
				for _, b := range rows {
					matrix[i] = append(matrix[i], a["se"].(float64)*b["se"].(float64)*math.Exp(-20*math.Abs(a["o"].(float64)-b["o"].(float64))))
				}
			}
			sigma := map[string]string{"relative_covariance": `, "relative_to_sigma": true, "sigma": {"family": "inv_chi2", "nu": 3, "sigma2": 2}`}[kind]
			return c.regression(rowsField(t, rows) + `"formula": "y ~ 0 + arm + x", "missing": "drop", "noise": {"` + kind + `": ` + encoded(t, matrix) +
				`}, "prior": {"default": {"mean": 0, "sd": 2}` + sigma + `}` + more).ok()
		}
		r := fit(rows, everyRowChecked)
		fits := r.rowFits()
		require.Len(t, fits, len(rows)-1)
		for i, got := range fits {
			assert.InDelta(t, r.number("log_marginal_likelihood")-fit(withoutRow(rows, i), "").number("log_marginal_likelihood"), got.LogDensity, 1e-8)
		}
	}
}

// An importance estimate of a row's log density has variance (E(ratio²)/E(ratio)² − 1)/ESS. For a normal row of
// leverage h and standardised residual z that is about (h·z² + h²)/ESS: under 1/ESS here, and the ESS is over 5,000.
const smoothedError = 5 * 0.014

func TestSmoothedLeaveOneOutMatchesTheClosedForm(t *testing.T) {
	c := newClient(t)
	request := rowsField(t, checkedRows(70)) + `"formula": "y ~ x + arm + offset(o)", "noise": {"weights": "w"}`
	exact := c.regression(request + everyRowChecked)
	r := c.regression(request + `, "check": {"worst": 70}, "sampling": {"seed": 1, "draws": 20000, "method": "gibbs"}`)
	require.Equal(t, "psis", r.ok().at("check", "loo", "method"))
	fits := r.rowFits()
	for i, want := range exact.rowFits() {
		assert.InDelta(t, want.LogDensity, fits[i].LogDensity, smoothedError)
		assert.InDelta(t, want.Mean, fits[i].Mean, smoothedError)
	}
	// The rows' variances add up to about p_loo/ESS.
	for _, total := range []string{"elpd", "p_loo"} {
		assert.InDelta(t, exact.number("check", "loo", total), r.number("check", "loo", total), 2*smoothedError)
	}
	assert.Less(t, r.number("check", "loo", "max_pareto_k"), 0.7)
	assert.Empty(t, r.at("warnings"))
}

// Each refit draws the left-out row's mean response and σ, and the row's density is averaged over them.
func TestSmoothedLeaveOneOutMatchesRefits(t *testing.T) {
	long(t)
	const tau = `{"family": "half_normal", "scale": 1}`
	rows := checkedRows(41)
	for name, tc := range map[string]struct{ fields, mean, sigma string }{
		"constrained":  {`"formula": "y ~ x + o", "constraints": ["x <= 0.8", "o >= x"]`, "Intercept + {x}*x + {o}*o", "sigma"},
		"noise groups": {`"formula": "y ~ x", "noise": {"groups": "arm"}`, "Intercept + {x}*x", "sigma[{arm}]"},
		"group effects": {
			`"formula": "y ~ x + (1 + x | store)", "prior": {"tau": {"store": ` + tau + `, "x:store": ` + tau + `}}`,
			"Intercept + {x}*x + store[{store}] + {x}*x:store[{store}]", "sigma",
		},
		"a set": {
			`"formula": "y ~ 0 + store + x", "prior": {"hierarchical": {"s": {"coefficients": ["store[*]"]}}, "tau": {"s": ` + tau + `}}`,
			"store[{store}] + {x}*x", "sigma",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			r := c.regression(rowsField(t, rows) + tc.fields + `, "select": ["x"]` + everyRowChecked)
			require.Equal(t, "psis", r.ok().at("check", "loo", "method"))
			fits := r.rowFits()
			for _, i := range []int{0, 17, int(r.number("check", "loo", "worst", 0, "row")) - 1} {
				fill := func(text string) string {
					return regexp.MustCompile(`(\+ )?\{\w+\}`).ReplaceAllStringFunc(text, func(field string) string {
						if field[0] == '+' {
							return fmt.Sprintf("%+.15f", rows[i][field[3:len(field)-1]])
						}
						return rows[i][field[1:len(field)-1]].(string)
					})
				}
				d := c.post("/v1/regression/draws?format=arrow", "{"+rowsField(t, withoutRow(rows, i))+tc.fields+
					`, "derived": {"mean": "`+fill(tc.mean)+`"}, "sampling": {"seed": 2, "draws": 20000}}`).draws()
				density, sigmas := 0.0, d.columns[fill(tc.sigma)]
				for at, mean := range d.columns["mean"] {
					density += distuv.Normal{Mu: mean, Sigma: sigmas[at]}.Prob(fits[i].Observed) / float64(len(sigmas))
				}
				assert.InDelta(t, math.Log(density), fits[i].LogDensity, math.Sqrt2*smoothedError, "row %d", i+1)
				assert.InDelta(t, stat.Mean(d.columns["mean"], nil), fits[i].Mean, math.Sqrt2*smoothedError, "row %d", i+1)
			}
		})
	}
}

// Vehtari, Gelman and Gabry (2017) found plain importance sampling unreliable here. With the mean flat
// and the effects integrated out, a school's density given τ has a closed form, and τ is summed over a grid.
func TestLeaveOneOutOfEightSchools(t *testing.T) {
	y, se := []float64{28, 8, -3, 7, -1, 1, 18, 12}, []float64{15, 10, 16, 11, 9, 11, 10, 18}
	evidence := func(y, se []float64) (sum float64) {
		for tau := 0.025; tau < 100; tau += 0.05 {
			w, logDensity := make([]float64, len(y)), -tau*tau/200
			for i := range w {
				w[i] = 1 / (se[i]*se[i] + tau*tau)
			}
			for i := range w {
				logDensity += distuv.Normal{Mu: stat.Mean(y, w), Sigma: 1 / math.Sqrt(w[i])}.LogProb(y[i])
			}
			sum += math.Exp(logDensity) / math.Sqrt(floats.Sum(w))
		}
		return sum
	}
	r := newClient(t).regression(`"data": {"columns": {"y": ` + encoded(t, y) + `, "se": ` + encoded(t, se) + `, "school": [1, 2, 3, 4, 5, 6, 7, 8]}},
		"formula": "y ~ (1 | school)", "noise": {"sd": "se"}, "prior": {"tau": {"school": {"family": "half_normal", "scale": 10}}}` + everyRowChecked)
	fits := r.rowFits()
	for i := range y {
		assert.InDelta(t, math.Log(evidence(y, se)/evidence(withoutRow(y, i), withoutRow(se, i))), fits[i].LogDensity, smoothedError)
	}
	assert.Empty(t, r.at("warnings"))
}

func TestR2FollowsItsDefinitionDrawByDraw(t *testing.T) {
	c, rows := newClient(t), checkedRows(40)
	for _, effects := range []string{"", " + (1 | store)"} {
		request := rowsField(t, rows) + `"formula": "y ~ x + offset(o)` + effects + `", "noise": {"weights": "w", "groups": "arm"},
			"check": {}, "sampling": {"seed": 1, "draws": 500}`
		d := c.post("/v1/regression/draws?format=arrow", "{"+request+"}").draws().columns
		var r2 []float64
		for at, intercept := range d["Intercept"] {
			var means, weights []float64
			for _, row := range rows {
				mean := intercept + d["x"][at]*row["x"].(float64) + row["o"].(float64)
				if effects != "" {
					mean += d[fmt.Sprint("store[", row["store"], "]")][at]
				}
				means, weights = append(means, mean), append(weights, row["w"].(float64))
			}
			fit := stat.PopVariance(means, weights) * floats.Sum(weights) / 39
			r2 = append(r2, fit/(fit+(d["sigma2[a]"][at]+d["sigma2[b]"][at])/2))
		}
		r := c.regression(request).ok()
		assert.InDelta(t, stat.Mean(r2, nil), r.number("check", "r2", "mean"), 1e-12)
		assert.InDelta(t, stat.StdDev(r2, nil), r.number("check", "r2", "sd"), 1e-12)
		assert.Len(t, r.at("check", "loo", "worst"), 5)
	}
}

func TestCheckedRowsKeepTheirNumbersWhenOthersAreDropped(t *testing.T) {
	c, kept := newClient(t), checkedRows(30)
	dropped := []checkedRow{
		{"y": 1, "x": -1, "w": 0, "arm": "c", "store": "a"}, {"y": 1, "x": 1, "w": 1, "store": "s1"},
		{"y": 1, "x": 1, "w": 1, "arm": "a"}, {"x": 1, "w": 1, "arm": "0", "store": "0"},
	}
	fields := `"formula": "y ~ x + (1 | store/arm)", "noise": {"weights": "w", "groups": "arm"}, "missing": "drop",
		"check": {"worst": 30}, "sampling": {"seed": 1, "draws": 400}`
	got := c.regression(rowsField(t, slices.Concat(dropped, kept)) + fields).rowFits()
	for i, want := range c.regression(rowsField(t, kept) + fields).rowFits() {
		want.Row += len(dropped)
		assert.Equal(t, want, got[i+len(dropped)])
	}

	asTable := c.regression(`"data": {"columns": {"x": [1, 2, 3, 4, 5, 6], "y": [1, null, 2, 5, 4, 7]}}, "formula": "y ~ x", "missing": "drop", "check": {}`).rowFits()
	asMatrix := c.regression(`"data": {"x": [[1, 1], [1, null], [1, 3], [1, 4], [1, 5], [1, 6]], "y": [1, 0, 2, 5, 4, 7]}, "missing": "drop", "check": {}`).rowFits()
	require.Len(t, asMatrix, 5)
	for i, want := range asTable {
		assert.InDelta(t, want.LogDensity, asMatrix[i].LogDensity, 1e-12)
	}
}

func TestCheckedRowsOfAFileAreNumberedAsInASpreadsheet(t *testing.T) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	require.NoError(t, form.WriteField("request", `{"formula": "y ~ 1", "by": "g", "check": {"worst": 1}}`))
	require.NoError(t, form.WriteField("data", "g,y\na,1\nb,9\n\na,2\nb,2\na,9\nb,1\na,3\nb,3\n"))
	require.NoError(t, form.Close())
	answers := newClient(t).call(http.MethodPost, "/v1/regression", &body, "Content-Type", form.FormDataContentType()).answers()
	require.Len(t, answers, 2)
	for level, row := range []float64{7, 3} {
		assert.Equal(t, row, answers[level].at("response", "check", "loo", "worst", 0, "row"))
	}
}

func TestUnreliableLeaveOneOutIsFlagged(t *testing.T) {
	c, rows := newClient(t), checkedRows(21)
	for _, method := range []string{"auto", "gibbs"} {
		r := c.regression(rowsField(t, rows) + `"formula": "y ~ store", "check": {}, "sampling": {"seed": 1, "method": "` + method + `"}`).ok()
		assert.Contains(t, r.at("warnings", 0, "message"), "improper without row 21,")
		assert.Nil(t, r.at("check", "loo", "elpd"))
		assert.Nil(t, r.at("check", "loo", "worst", 0, "log_density"))
		assert.Negative(t, r.number("check", "loo", "worst", 1, "log_density"))
	}
	rows[6]["y"] = 40.0
	r := c.regression(rowsField(t, rows) + `"formula": "y ~ x", "prior": {"default": {"mean": 0, "sd": 5}}, "check": {}, "sampling": {"seed": 1}`).ok()
	assert.Contains(t, requireOnlyWarning(t, "unreliable_loo", r), "over 0.7 for row 7,")
	assert.Equal(t, 1.0, r.at("check", "loo", "high_pareto_k"))
	assert.Equal(t, r.number("check", "loo", "max_pareto_k"), r.number("check", "loo", "worst", 0, "pareto_k"))
}

func TestACheckIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	c, request := newClient(t), plainPanel.data(t)+", "+correlatedPanel+`, "check": {}, "sampling": {"seed": 1, "draws": 1000}`
	var checks []any
	for _, cores := range []int{1, 5} {
		runtime.GOMAXPROCS(cores)
		checks = append(checks, c.regression(request).ok().at("check"))
	}
	assert.Equal(t, checks[0], checks[1])
}

func TestChecksThatAreRefused(t *testing.T) {
	const stats = `{"data": {"stats": {"n": 5, "xtx": [[5]], "xty": [10], "yty": 30}}, "check": {}}`
	c := newClient(t, "--max-held-values=200000", "--max-streamed-values=300000")
	assert.Contains(t, c.post("/v1/regression", stats).refused(http.StatusUnprocessableEntity, "invalid_data").at("detail"), "send the rows")
	c.post("/v1/regression/draws", stats).ok()
	c.regression(`"data": {"x": [[1]], "y": [1]}, "noise": {"sd": 1}, "check": {}`).refused(http.StatusUnprocessableEntity, "invalid_data")

	request := rowsField(t, checkedRows(100)) + `"formula": "y ~ x", "check": {}, `
	c.regression(request + `"sampling": {"draws": 10000}`).ok()
	for draws, setting := range map[string]string{"4000": "max-streamed-values", "10000": "max-held-values"} {
		r := c.regression(request+`"sampling": {"method": "gibbs", "draws": `+draws+`}`).refused(http.StatusRequestEntityTooLarge, "too_large")
		assert.Contains(t, r.at("detail"), setting)
	}
}

func TestTheManualsCheckFindsItsOutlier(t *testing.T) {
	request := regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(readDocument(t, "docs/checks.md"))[1]
	assert.Equal(t, 5.0, newClient(t).post("/v1/regression", request).ok().at("check", "loo", "worst", 0, "row"))
}
