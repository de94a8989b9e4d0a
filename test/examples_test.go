package test

import (
	"math"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/examples"
)

// quotedPlaces says where in its reply each bold figure of an example is, in the README's order.
var quotedPlaces = map[string][][]any{
	"coefficient-prior": {
		{"parameters", "speed", "mean"}, {"parameters", "speed", "quantiles", "0.025"},
		{"parameters", "speed", "quantiles", "0.975"}, {"parameters", "sigma", "mean"},
	},
	"conjugate":   {{"parameters", "mu", "mean"}, {"hypotheses", 0, "probability"}},
	"joint-prior": {{"parameters", "log(girth)", "mean"}, {"parameters", "log(height)", "mean"}, {"parameters", "log(height)", "sd"}},
	"pinned": {
		{"parameters", "log(girth)", "mean"}, {"parameters", "log(girth)", "sd"}, {"parameters", "log(height)", "mean"},
		{"parameters", "log(height)", "quantiles", "0.025"}, {"parameters", "log(height)", "quantiles", "0.975"},
	},
	"variance-prior": {{"parameters", "sigma", "mean"}, {"explain", "degrees_of_freedom", "posterior"}},
	"unequal-variances": {
		{"parameters", "sigma[trt1]", "mean"}, {"parameters", "sigma[trt2]", "mean"},
		{"parameters", "group[trt2]", "mean"}, {"hypotheses", 0, "probability"},
	},
	"ordering": {{"derived", "last_step", "mean"}, {"constraints", "probability"}},
	"ab-test": {
		{"derived", "lift", "mean"}, {"comparison", 1, "probability_best"}, {"comparison", 0, "expected_loss"},
		{"comparison", 1, "expected_loss"}, {"parameters", "sigma[B]", "mean"}, {"parameters", "sigma[A]", "mean"},
	},
	"elasticities": {{"parameters", "log(price)", "mean"}, {"derived", "honey", "mean"}, {"derived", "rice", "mean"}, {"derived", "tea", "mean"}},
	"marketing-mix": {
		{"parameters", "tv", "mean"}, {"parameters", "search", "mean"}, {"hypotheses", 0, "probability"}, {"parameters", "radio", "mean"},
	},
	"meta-analysis": {
		{"parameters", "Intercept", "mean"}, {"parameters", "Intercept", "quantiles", "0.025"}, {"parameters", "Intercept", "quantiles", "0.975"},
		{"parameters", "tau[study]", "mean"}, {"derived", "study_D", "mean"},
	},
}

// boldFigures returns those of the README's section whose heading links to target.
func boldFigures(t *testing.T, target string) (figures []string) {
	t.Helper()
	_, section, _ := strings.Cut(readDocument(t, "examples/README.md"), "]("+target+")\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, found := range regexp.MustCompile(`\*\*(.+?)\*\*`).FindAllStringSubmatch(section, -1) {
		figures = append(figures, found[1])
	}
	return figures
}

// assertQuoted allows for rounding, and for four Monte Carlo errors, since draws differ between processors.
func assertQuoted(t *testing.T, figure string, got, mcse float64) {
	t.Helper()
	want, err := strconv.ParseFloat(figure, 64)
	require.NoError(t, err)
	_, decimals, _ := strings.Cut(figure, ".")
	assert.InDelta(t, want, got, math.Pow10(-len(decimals))/2+4*mcse)
}

func TestExamplesGiveTheFiguresQuoted(t *testing.T) {
	all, err := examples.All()
	require.NoError(t, err)
	files, err := filepath.Glob("../examples/*.json")
	require.NoError(t, err)
	require.Len(t, all, len(files), "each request needs a section in the README")
	for _, example := range all {
		t.Run(example.Name, func(t *testing.T) {
			c, route := newClient(t), routeOf(string(example.Request))
			if route == "/v1/regression" {
				c.post(route+"/plot?kind=fit", string(example.Request)).picture()
			}
			r := c.post(route, string(example.Request)).ok()
			assert.Empty(t, r.at("warnings"))
			figures := boldFigures(t, example.Name+".json")
			require.Len(t, figures, len(quotedPlaces[example.Name]))
			for i, place := range quotedPlaces[example.Name] {
				last := len(place) - 1
				beside := r.at(place[:last]...).(map[string]any)
				mcse, ok := beside[place[last].(string)+"_mcse"].(float64)
				if !ok {
					mcse, _ = beside["mcse"].(float64)
				}
				assertQuoted(t, figures[i], r.number(place...), mcse)
			}
		})
	}
}

func TestTheBanditExampleLearnsAndExplores(t *testing.T) {
	const model, green = "/v1/models/banner", 1
	c, figures := newClient(t), boldFigures(t, "bandit")
	require.Len(t, figures, 2)
	request := func(name string) string { return readDocument(t, "examples/bandit/"+name+".json") }
	// The example has no seed, and the test adds one.
	require.NotContains(t, request("choose"), "seed")
	choose := strings.Replace(request("choose"), "{", `{"sampling": {"seed": 1, "draws": 40000},`, 1)
	const mcse = 0.5 / 200 // the most for a share of 40,000 independent draws

	put := c.call(http.MethodPut, model, strings.NewReader(request("model")), "Content-Type", "application/json")
	require.Equal(t, http.StatusCreated, put.status)
	assertQuoted(t, figures[0], c.post(model+"/choose", choose).ok().number("probabilities", green), mcse)
	c.post(model+"/observations", request("observations")).ok()
	assertQuoted(t, figures[1], c.post(model+"/choose", choose).ok().number("probabilities", green), mcse)
	c.post(model+"/choose", request("choose")).ok()
}
