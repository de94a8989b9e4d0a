package test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const threeValues = `{"data": {"y": [5.1, 4.9, 5.6]}}`

func temporaryFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTokensGuardEveryRouteUnderV1(t *testing.T) {
	c := newClient(t, "--tokens=first,second", "--token-file="+temporaryFile(t, "third\r\n\n fourth\n"))
	for path := range document().at("paths") {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			r := c.call(method, path, nil)
			if !strings.HasPrefix(path, "/v1/") {
				assert.NotEqual(t, http.StatusUnauthorized, r.status, path)
				continue
			}
			assert.Equal(t, `Bearer realm="credence"`, r.refused(http.StatusUnauthorized, "unauthorized").header.Get("WWW-Authenticate"))
		}
	}
	for _, good := range []string{"Bearer first", "bearer second", "Bearer  third", "Bearer fourth"} {
		c.post("/v1/normal", threeValues, "Authorization", good).ok()
	}
	for _, bad := range []string{"Bearer", "Bearer firs", "Bearer firstt", "Bearer FIRST", "Bearer first,second"} {
		r := c.post("/v1/normal", threeValues, "Authorization", bad).refused(http.StatusUnauthorized, "unauthorized")
		assert.Contains(t, r.header.Get("WWW-Authenticate"), "invalid_token")
	}
	c.post("/v1/normal", threeValues, "Authorization", "Basic first").refused(http.StatusUnauthorized, "unauthorized")
}

func TestAPageOnAnotherOriginCannotWrite(t *testing.T) {
	c := newClient(t, "--trusted-origins=https://app.example")
	for _, foreign := range [][]string{
		{"Sec-Fetch-Site", "cross-site", "Origin", "https://other.example"},
		{"Sec-Fetch-Site", "same-site", "Origin", "http://127.0.0.1:1"},
		{"Origin", "https://other.example"},
		{"Origin", "null"},
	} {
		r := c.post("/v1/normal", threeValues, foreign...).refused(http.StatusForbidden, "forbidden")
		assert.Contains(t, r.at("detail"), "CREDENCE_TRUSTED_ORIGINS")
		c.get("/openapi.yaml", foreign...).ok()
	}
	c.post("/v1/normal", threeValues, "Sec-Fetch-Site", "same-origin").ok()
	c.post("/v1/normal", threeValues, "Origin", c.url).ok()
	c.post("/v1/normal", threeValues, "Sec-Fetch-Site", "cross-site", "Origin", "https://app.example").ok()
}

func TestAReboundNameIsRefused(t *testing.T) {
	c := newClient(t, "--allowed-hosts=Stats.example")
	for _, host := range []string{"other.example:8080", "localhost.example", "127.0.0.1.example"} {
		r := c.post("/v1/normal", threeValues, "Host", host, "Sec-Fetch-Site", "same-origin").refused(http.StatusForbidden, "forbidden")
		assert.Contains(t, r.at("detail"), "CREDENCE_ALLOWED_HOSTS")
		c.get("/metrics", "Host", host).refused(http.StatusForbidden, "forbidden")
	}
	for _, host := range []string{"localhost", "LOCALHOST:8080", "[::1]:8080", "upstream", "stats.example:443"} {
		c.post("/v1/normal", threeValues, "Host", host).ok()
	}
	newClient(t, "--tokens=t").post("/v1/normal", threeValues, "Host", "other.example", "Authorization", "Bearer t").ok()
}

func TestLogsHoldTracesButNoDataOrTokens(t *testing.T) {
	const trace, parent = "0123456789abcdef0123456789abcdef", "fedcba9876543210"
	c := newClient(t, "--tokens=private-token")
	const authorization = "Bearer private-token"
	c.post("/v1/normal?private", threeValues, "Authorization", "Bearer private-guess").refused(http.StatusUnauthorized, "unauthorized")
	c.post("/v1/private", threeValues, "Authorization", authorization).refused(http.StatusNotFound, "not_found")
	c.post("/v1/normal", `{"private": 1}`, "Authorization", authorization, "Traceparent", "private").refused(http.StatusBadRequest, "invalid_request")
	c.post("/v1/regression", `{"formula": "private ~ 1", "data": {"columns": {"private": [1, 2, 4, 8]}}}`,
		"Authorization", authorization, "Traceparent", "00-"+trace+"-"+parent+"-01").ok()
	c.awaitLog(`"trace_id":"` + trace + `","parent_id":"` + parent + `"`)
	c.awaitLog(`(?s)(.*"request_id"){4}`)
	assert.NotContains(t, c.logs.String(), "private")
}

func (b binary) testBadAccessSettings(t *testing.T) {
	taken := strings.TrimPrefix(newClient(t).url, "http://")
	for _, setting := range []string{
		"--token-file=" + temporaryFile(t, " \n"), "--token-file=" + filepath.Join(t.TempDir(), "missing"), "--tokens= ",
		"--trusted-origins=app.example", "--pprof", "--metrics-addr=" + taken,
	} {
		output, err := exec.CommandContext(t.Context(), string(b), "--addr=127.0.0.1:0", setting).CombinedOutput()
		require.Error(t, err)
		flag, _, _ := strings.Cut(setting, "=")
		assert.Contains(t, string(output), flag)
	}
}

func (b binary) testTokensFromAVariable(t *testing.T) {
	c, _ := b.start(t, []string{"CREDENCE_TOKENS=old,new"})
	c.post("/v1/normal", threeValues).refused(http.StatusUnauthorized, "unauthorized")
	c.post("/v1/normal", threeValues, "Authorization", "Bearer new").ok()
}

func (b binary) testMetricsAddress(t *testing.T) {
	for pprof, want := range map[string]int{"false": http.StatusNotFound, "true": http.StatusOK} {
		c, _ := b.start(t, []string{"CREDENCE_METRICS_ADDR=127.0.0.1:0", "CREDENCE_PPROF=" + pprof})
		c.post("/v1/normal", threeValues).ok()
		c.get("/metrics").refused(http.StatusNotFound, "not_found")
		c.get("/debug/pprof/heap").refused(http.StatusNotFound, "not_found")

		monitor := &client{t: t, url: "http://" + c.awaitLog(`"metrics_addr":"([^"]+)"`)[1]}
		assert.Equal(t, 1.0, monitor.metric(`credence_inference_duration_seconds_count{method="exact"}`))
		for path, want := range map[string]int{"/debug/pprof/heap": want, "/debug/pprof/cmdline": http.StatusNotFound, "/v1/normal": http.StatusNotFound} {
			response := monitor.open(http.MethodGet, path, nil)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, want, response.StatusCode, path)
		}
	}
}
