package test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextHasTheSummarysFiguresAligned(t *testing.T) {
	c := newClient(t)
	request := `{` + plottedData + `, "formula": "y ~ x + g", "constraints": ["x > 2"], "derived": {"a\u001b[2J\nb": "2*x"}, "hypotheses": ["x > 2.1"],
		"predict": {"rows": [{"x": 1, "g": "a"}]}, "compare": {"among": ["x", "Intercept"], "baseline": "x"}, "check": {}, "sampling": {"seed": 1, "draws": 200}}`
	summary, r := c.post("/v1/regression", request).ok(), c.post("/v1/regression?format=text", request).ok()
	text := string(r.body)
	assert.Equal(t, "text/plain", r.mediaType)
	assert.Equal(t, text, string(c.post("/v1/regression", request, "Accept", "text/plain").body))
	for _, start := range []string{`a\x1b[2J\nb `, "x > 2.1 ", "1 observed ", "comparison ", "constraints ", "r2 ", "leave-one-out ", "worst row ", "warning ("} {
		assert.Contains(t, text, "\n"+start)
	}
	lines := strings.Split(strings.Split(text, "\n\n")[1], "\n")
	require.Len(t, lines, 6)
	require.Equal(t, []string{"parameter", "mean", "sd", "2.5%", "50%", "97.5%"}, strings.Fields(lines[0])[:6])
	for _, line := range lines[1:] {
		cells := strings.Fields(line)
		assert.Equal(t, " "+cells[4], line[strings.Index(lines[0], "50%")+2-len(cells[4]):][:len(cells[4])+1])
		median, err := strconv.ParseFloat(cells[4], 64)
		require.NoError(t, err)
		assert.InEpsilon(t, summary.number("parameters", cells[0], "quantiles", "0.5"), median, 5e-4) // four digits
	}
}

func TestTextKeepsTheDigitsThatMatter(t *testing.T) {
	r := newClient(t).post("/v1/normal?format=text", `{"data": {"n": 100, "mean": 1000000.25, "variance": 1}}`).ok()
	assert.Regexp(t, `\nmu +1000000\.250? +0\.1010 `, string(r.body))
}

func TestTextUnderBy(t *testing.T) {
	r := newClient(t).post("/v1/regression?format=text", `{`+plottedData+`, "formula": "y ~ x", "by": "g"}`).ok()
	assert.Regexp(t, `(?s)^== "a" ==\nmethod: exact, n: 4\n.*\n== "b" ==\nerror \(improper_posterior\): `, string(r.body))
}

func TestAPlainCurlWorksAndMisspellingsAreMended(t *testing.T) {
	c := newClient(t)
	curl := func(fields string) *reply {
		return c.call(http.MethodPost, "/v1/regression", strings.NewReader(`{`+plottedData+`, `+fields+`}`),
			"Content-Type", "application/x-www-form-urlencoded", "Accept", "*/*")
	}
	assert.Equal(t, "application/json", curl(`"formula": "y ~ x"`).ok().mediaType)
	for fields, near := range map[string]string{
		`"formla": "y ~ x"`:                             "formula",
		`"formula": "y ~ X"`:                            "x",
		`"formula": "y ~ x", "sampling": {"darws": 10}`: "draws",
		`"formula": "y ~ x", "select": ["Intercpt"]`:    "Intercept",
		`"formula": "y ~ x", "prior": {"coefficients": {"intercept": {"mean": 0, "sd": 1}}}`: "Intercept",
	} {
		assert.Contains(t, curl(fields).at("detail"), "did you mean '"+near+"'")
	}
}

func TestTextStaysAlignedPastALongName(t *testing.T) {
	name := strings.Repeat("long", 20)
	r := newClient(t).post("/v1/normal?format=text", `{"data": {"y": [1, 2, 4, 3]}, "derived": {"`+name+`": "mu", "short": "mu"}}`).ok()
	_, rest, _ := strings.Cut(string(r.body), "\n"+name+"\n")
	figures, next, _ := strings.Cut(rest, "\n")
	assert.Equal(t, figures+"\n", strings.Replace(next, "short", "     ", 1))
}
