package test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type badRequest struct{ request, pointer, detail string }

func requireRefusals(t *testing.T, path string, status int, code string, cases []badRequest) {
	t.Helper()
	c := newClient(t)
	for _, tc := range cases {
		for _, route := range []string{path, path + "/draws"} {
			r := c.post(route, tc.request).refused(status, code)
			assert.Equal(t, tc.pointer, r.at("pointer"), "%.200s", tc.request)
			assert.Contains(t, r.at("detail"), tc.detail, "%.200s", tc.request)
		}
	}
}

// lineWith is a sound request with more fields.
func lineWith(fields string) string { return "{" + line + ", " + fields + "}" }

func TestMalformedJSON(t *testing.T) {
	requireRefusals(t, "/v1/regression", http.StatusBadRequest, "malformed_json", []badRequest{
		{``, "", "empty"},
		{" \n", "", "empty"},
		{`{"data": {"rows": [`, "/data/rows", "ends in the middle"},
		{"{}\n x", "", "line 2, column 2"},
		{`{} {}`, "", "goes on after"},
		{`{"formula": "a", "formula": "b"}`, "/formula", "'formula' appears twice"},
		{`{"data": {"rows": [{"y": 1}, {"y": 1, "y": 2}]}}`, "/data/rows/1/y", "'y' appears twice"},
		{`{"data": {"columns": {"y": [1, NaN]}}}`, "/data/columns/y/1", "write null"},
		{`{'data': 1}`, "", "double quotes"},
		{`{formula: "y ~ x"}`, "", "keys in double quotes"},
		{`{"data": {"rows": [{"y": 1, time : 2}]}}`, "/data/rows/0", "keys in double quotes"},
		{"{\"formula\": \"y ~ x\",\n}", "", "no comma after the last item"},
		{`{"quantiles": [0.5,]}`, "/quantiles", "no comma after the last item"},
		{"// a note\n{}", "", "no comments"},
		{"{\"formula\": \"\xff\"}", "/formula", "UTF-8"},
	})
}

func TestRegressionAgainstTheSchema(t *testing.T) {
	requireRefusals(t, "/v1/regression", http.StatusBadRequest, "invalid_request", []badRequest{
		{`[]`, "", "the request must be an object, not an array"},
		{`{}`, "/data", "lacks the field 'data'"},
		{`{"dato": {}}`, "/dato", "did you mean 'data'?"},
		{`{"data": 3}`, "/data", "must be an object, not 3"},
		{`{"data": {}}`, "/data", "{columns}, {rows}, {x, y}, {stats} or {moments}"},
		{`{"data": {"colums": {}}}`, "/data/colums", "did you mean 'columns'?"},
		{`{"data": {"price": [1], "y": [1]}}`, "/data/price", "{columns}"},
		{`{"data": {"columns": {}, "rows": []}}`, "/data", "both 'columns' and 'rows'"},
		{`{"data": {"x": []}}`, "/data/y", "lacks the field 'y'"},
		{`{"data": {"columns": []}}`, "/data/columns", "must be an object, not an array"},
		{`{"data": {"columns": {"y": 1}}}`, "/data/columns/y", "must be an array"},
		{`{"data": {"columns": {"a/b": [1, 1e999]}}}`, "/data/columns/a~1b/1", "range"},
		{`{"data": {"x": [[1], ["2"]], "y": []}}`, "/data/x/1/0", "must be a number"},
		{`{"data": {"stats": {"n": 2, "xtx": [[null]], "xty": [1], "yty": 1}}}`, "/data/stats/xtx/0/0", "not null"},
		{lineWith(`"noise": {"covariance": [[1, null]]}`), "/noise/covariance/0/1", "not null"},
		{lineWith(`"noise": {"sd": true}`), "/noise/sd", "a string or a number, not true"},
		{lineWith(`"noise": {"sd": 0}`), "/noise/sd", "must be above 0"},
		{lineWith(`"noise": null`), "/noise", "leave it out"},
		{lineWith(`"prior": {"default": {"mean": 1e999, "sd": 1}}`), "/prior/default/mean", "range"},
		{lineWith(`"prior": {"coefficients": {"x": {"mean": 0, "variance": 1}}}`), "/prior/coefficients/x/variance", "'mean', 'sd'"},
		{lineWith(`"prior": {"sigma": {"scale": 1}}`), "/prior/sigma/family", "'half_t'"},
		{lineWith(`"prior": {"sigma": {"family": "cauchy"}}`), "/prior/sigma/family", "or 'fixed', not 'cauchy'"},
		{lineWith(`"prior": {"sigma": {"family": ["flat"]}}`), "/prior/sigma/family", "not an array"},
		{lineWith(`"prior": {"sigma": {"family": "half_t", "scale": 1}}`), "/prior/sigma/nu", "lacks"},
		{lineWith(`"prior": {"group_sigma": {"a": {"family": "flat", "sd": 1}}}`), "/prior/group_sigma/a/sd", "takes no field 'sd'"},
		{lineWith(`"prior": {"joint": {"names": ["x"], "mean": [0]}}`), "/prior/joint", "{names, mean, precision}"},
		{lineWith(`"prior": {"joint": {"names": ["x"], "covariance": [[1]]}}`), "/prior/joint/mean", "lacks"},
		{lineWith(`"quantiles": [0.5, 1]`), "/quantiles/1", "must be below 1"},
		{lineWith(`"quantiles": [0.5, 0.1, 5e-1]`), "/quantiles/2", "repeats 0.5"},
		{lineWith(`"select": []`), "/select", "must not be empty"},
		{lineWith(`"predict": {"x": [1]}`), "/predict/x", "{columns} or {rows}"},
		{lineWith(`"sampling": {"draws": 10.5}`), "/sampling/draws", "a whole number"},
		{lineWith(`"sampling": {"method": "nuts"}`), "/sampling/method", "'auto', 'gibbs' or 'rejection'"},
		{lineWith(`"sampling": {"seed": -1}`), "/sampling/seed", "at least 0"},
		{lineWith(`"sampling": {"seed": 1e16}`), "/sampling/seed", "2^53"},
		{lineWith(`"sampling": {"seed": 18446744073709551616}`), "/sampling/seed", "2^64"},
	})
}

func TestNormalAgainstTheSchema(t *testing.T) {
	requireRefusals(t, "/v1/normal", http.StatusBadRequest, "invalid_request", []badRequest{
		{`{"data": {"y": [1, null]}}`, "/data/y/1", "must be a number, not null"},
		{`{"data": {"y": [1], "n": 1}}`, "/data", "both 'n' and 'y'"},
		{`{"data": {"n": 2, "mean": 1}}`, "/data/variance", "lacks"},
		{`{"data": {"n": 0, "mean": 1}}`, "/data/n", "at least 1"},
		{`{"prior": {"mu": 0, "kappa": 1, "nu": 1}}`, "/prior/sigma2", "lacks"},
		{`{"prior": {"mu": 0, "kappa": 1, "nu": -3, "sigma2": 0}}`, "/prior/nu", "at least -2"},
		{`{"constraints": ["mu > 0"]}`, "/constraints", "takes no field"},
	})
}

func TestUnusableData(t *testing.T) {
	requireRefusals(t, "/v1/regression", http.StatusUnprocessableEntity, "invalid_data", []badRequest{
		{`{"formula": "y ~ x", "data": {"columns": {"x": [1, 2], "y": [1, 2, 3], "z": [1, 2, 3]}}}`, "/data/columns/x", "'x' has length 2"},
		{`{"formula": "y ~ x", "data": {"columns": {"x": [1, "n/a", 3], "y": [1, 2, 4]}}}`, "/data/columns/x/1", "row 2"},
		{`{"formula": "y ~ x", "data": {"rows": [{"x": 1, "y": 1}, {"y": 2}, {"x": 3, "y": 4}]}}`, "/data/rows/1/x", "row 2"},
		{`{"data": {"x": [[1, 2], [1], [1, 3]], "y": [1, 2, 4]}}`, "/data/x/1", "row 2"},
		{lineWith(`"predict": {"rows": [{"x": "high"}]}`), "/predict/rows/0/x", "'high'"},
	})
}

func TestDeepNesting(t *testing.T) {
	nest := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	requireRefusals(t, "/v1/regression", http.StatusRequestEntityTooLarge, "too_large", []badRequest{
		{nest(65), strings.Repeat("/0", 64), "64"},
		{`{"data": {"rows": [{"a": ` + nest(61) + `}]}}`, "/data/rows/0/a", "64"},
		{`{"data": {"x": ` + nest(20_000) + `}}`, "/data/x" + strings.Repeat("/0", 62), "64"},
	})
	newClient(t).post("/v1/regression", nest(64)).refused(http.StatusBadRequest, "invalid_request")
}

func TestOnlyDataMayBeLong(t *testing.T) {
	c := newClient(t, "--max-predictions=1", "--max-coefficients=2", "--max-noise-groups=1", "--max-inequalities=1", "--max-quantiles=3")
	long := "[" + strings.Repeat("1, 2, ", 500) + "4]"
	c.post("/v1/normal", `{"data": {"y": `+long+`}}`).ok()
	c.post("/v1/normal", `{"quantiles": `+long+`}`).refused(http.StatusRequestEntityTooLarge, "too_large")
	misplaced := c.post("/v1/regression", `{"data": {"price": `+long+`}}`).refused(http.StatusBadRequest, "invalid_request")
	assert.Equal(t, "/data/price", misplaced.at("pointer"))
}

// sendRaw writes the start of a request, and returns the reply's status.
func sendRaw(t *testing.T, c *client, contentLength int, start string) int {
	t.Helper()
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(c.url, "http://"))
	require.NoError(t, err)
	defer func() { _ = connection.Close() }()
	_, err = fmt.Fprintf(connection, "POST /v1/normal HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s", contentLength, start)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode
}

func TestBodyLimit(t *testing.T) {
	c := newClient(t, "--max-json-bytes=100")
	request := fmt.Sprintf("%100s", `{"data": {"y": [1, 2, 4]}}`)
	c.post("/v1/normal", request).ok()
	unknownLength := io.MultiReader(strings.NewReader(request + " "))
	for _, r := range []*reply{c.post("/v1/normal", request+" "), c.call(http.MethodPost, "/v1/normal", unknownLength)} {
		assert.Contains(t, r.refused(http.StatusRequestEntityTooLarge, "too_large").at("detail"), "CREDENCE_MAX_JSON_BYTES")
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, sendRaw(t, c, 1<<30, ""), "refused before any of the body has come")
}

func TestStalledBody(t *testing.T) {
	assert.Equal(t, http.StatusRequestTimeout, sendRaw(t, newClient(t, "--stall-timeout=20ms"), 100, `{"data"`))
}

func TestComputeDeadline(t *testing.T) {
	r := newClient(t, "--compute-deadline=1ns").post("/v1/regression", lineWith(`"sampling": {"method": "gibbs", "draws": 1e6}`))
	assert.Contains(t, r.refused(http.StatusRequestEntityTooLarge, "too_large").at("detail"), "CREDENCE_COMPUTE_DEADLINE")
}

func TestContentTypes(t *testing.T) {
	c := newClient(t)
	const request = "\uFEFF" + `{"data": {"y": [1, 2, 4]}}`
	c.call(http.MethodPost, "/v1/normal", strings.NewReader(request)).ok()
	for _, mediaType := range []string{"Application/JSON; charset=utf-8", "application/vnd.api+json", "application/x-www-form-urlencoded"} {
		c.post("/v1/normal", request, "Content-Type", mediaType).ok()
	}
	c.post("/v1/normal", request, "Content-Type", "text/plain").refused(http.StatusUnsupportedMediaType, "unsupported_media_type")
	c.post("/v1/normal", request, "Content-Encoding", "br").refused(http.StatusUnsupportedMediaType, "unsupported_media_type")
	c.post("/v1/normal", request, "Accept", "text/csv").refused(http.StatusNotAcceptable, "not_acceptable")
}

func TestUnknownRoutesAndMethods(t *testing.T) {
	c := newClient(t)
	assert.Contains(t, c.get("/v1/regresion").refused(http.StatusNotFound, "not_found").at("detail"), "/v1/regression")
	c.call("BREW", "/pot%ff", nil).refused(http.StatusNotFound, "not_found")
	assert.Equal(t, "POST", c.get("/v1/normal").refused(http.StatusMethodNotAllowed, "method_not_allowed").header.Get("Allow"))
	assert.Equal(t, "GET, HEAD", c.post("/healthz", "{}").refused(http.StatusMethodNotAllowed, "method_not_allowed").header.Get("Allow"))
}

func TestSlipsAtTheCommandLine(t *testing.T) {
	c := newClient(t)
	for path, want := range map[string]string{
		"/v1/regresion":                "did you mean '/v1/regression'?",
		"/v1/regression?fromat=text":   "did you mean 'format'?",
		"/v1/regression/plot?knid=fit": "did you mean 'kind'?",
	} {
		assert.Contains(t, c.post(path, lineWith(`"explain": false`)).at("detail"), want)
	}
	c.post("/v1/regression?key=1&from=gateway", lineWith(`"explain": false`)).ok()
	assert.Contains(t, c.post("/v1/regression", "request.json").at("detail"), "put @ before")
	assert.Contains(t, c.upload("/v1/regression", "formula", "y ~ x", "data", "sales.csv").at("detail"), "put @ before")
}
