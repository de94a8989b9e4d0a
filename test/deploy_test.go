package test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// program skips the test if the program is missing, unless CREDENCE_TEST_REQUIRE forbids that.
func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		require.Empty(t, os.Getenv("CREDENCE_TEST_REQUIRE"), "CREDENCE_TEST_REQUIRE is set, so %s must be on PATH", name)
		t.Skip(err)
	}
	return path
}

func TestPromtoolAcceptsTheMetricsRulesAndDashboard(t *testing.T) {
	path := program(t, "promtool")
	promtool := func(input string, arguments ...string) {
		command := exec.CommandContext(t.Context(), path, arguments...)
		command.Dir, command.Stdin = "../deploy/monitoring", strings.NewReader(input)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	c := newClient(t)
	c.post("/v1/regression/draws", lineWith(`"constraints": ["x > 2"], "sampling": {"method": "rejection", "seed": 1}`)).ok()
	c.post("/v1/regression", "{").refused(http.StatusBadRequest, "malformed_json")
	metrics := string(c.get("/metrics").ok().body)
	promtool(metrics, "check", "metrics")
	promtool("", "check", "rules", "alerts.yaml")
	promtool("", "test", "rules", "alerts_test.yaml")

	dashboard := readDocument(t, "deploy/monitoring/dashboard.json")
	require.True(t, json.Valid([]byte(dashboard)))
	asRules := []byte("groups:\n- name: panels\n  rules:\n")
	for i, query := range regexp.MustCompile(`"expr": (".*")`).FindAllStringSubmatch(dashboard, -1) {
		asRules = fmt.Appendf(asRules, "  - {record: query%d, expr: %s}\n", i, strings.ReplaceAll(query[1], "$__rate_interval", "1m"))
	}
	promtool("", "check", "rules", temporaryFile(t, string(asRules)))
	for _, name := range regexp.MustCompile(`credence_\w+`).FindAllString(dashboard+readDocument(t, "deploy/monitoring/alerts.yaml"), -1) {
		assert.Regexp(t, `(?m)^`+name+`\b`, metrics)
	}
}

// startGateway runs nginx with the example's configuration, changed only in its addresses.
func startGateway(t *testing.T, nginx string, first, second *client) *client {
	t.Helper()
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	gateway := &client{t: t, url: "http://" + free.Addr().String(), logs: &lockedBuffer{}}
	example := strings.NewReplacer("127.0.0.1:8000", gateway.addr(), "127.0.0.1:8081", first.addr(), "127.0.0.1:8082", second.addr()).
		Replace(readDocument(t, "deploy/nginx.conf"))
	folder := t.TempDir()
	configuration := filepath.Join(folder, "nginx.conf")
	require.NoError(t, os.WriteFile(configuration, []byte(`daemon off; master_process off; pid pid; error_log stderr; events {}
		http { access_log off; client_body_temp_path a; proxy_temp_path b; fastcgi_temp_path c; uwsgi_temp_path d; scgi_temp_path e;
		`+example+"}"), 0o600))
	process := exec.CommandContext(t.Context(), nginx, "-p", folder, "-c", configuration, "-e", "stderr")
	process.Stderr = gateway.logs
	require.NoError(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	require.Eventually(t, func() bool { // nginx writes the file once it listens
		_, err := os.Stat(filepath.Join(folder, "pid"))
		return err == nil
	}, time.Minute, 2*time.Millisecond, "nginx did not start: %s", gateway.logs)
	return gateway
}

func (c *client) addr() string { return strings.TrimPrefix(c.url, "http://") }

func TestBehindNginx(t *testing.T) {
	nginx, b := program(t, "nginx"), buildServer(t)

	t.Run("streams are not held back", func(t *testing.T) {
		replica, process := b.start(t, nil, "--shutdown-grace=0s")
		gateway := startGateway(t, nginx, replica, replica)
		// The first answer is too short to fill a buffer, and the second takes seconds.
		lines := `{"path": "/v1/normal", "request": ` + threeValues + "}\n" +
			`{"path": "/v1/regression", "request": ` + lineWith(`"sampling": {"method": "gibbs", "draws": 4e6}`) + "}\n"
		response := gateway.open(http.MethodPost, "/v1/batch", strings.NewReader(lines), "Content-Type", "application/x-ndjson")
		defer func() { _ = response.Body.Close() }()
		answers := bufio.NewReader(response.Body)
		answer, err := answers.ReadString('\n')
		require.NoError(t, err)
		assert.Contains(t, answer, `"status":200`)

		require.NoError(t, process.Process.Signal(syscall.SIGTERM))
		rest, err := io.ReadAll(answers)
		assert.NotContains(t, string(rest), `"status":200`, "the first answer waited for the second")
		assert.Error(t, err, "a cut stream must not look whole")
	})

	t.Run("a rolling restart loses no request", func(t *testing.T) {
		onEachStore(t, func(t *testing.T, store location) { b.testRollingRestart(t, nginx, store) })
	})

	t.Run("a batch whose reply is lost counts once", func(t *testing.T) {
		replica := newClient(t)
		replica.put(theModel, oneSample).created()
		mute := httptest.NewServer(&httputil.ReverseProxy{ // like a replica that dies just after its commit
			Rewrite:        func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", replica.addr() },
			ModifyResponse: func(*http.Response) error { panic(http.ErrAbortHandler) },
		})
		defer mute.Close()
		gateway := startGateway(t, nginx, &client{url: mute.URL}, replica)

		assert.Equal(t, true, gateway.post(adding, oneRow).ok().at("replayed"), "nginx starts with the first replica")
		for range 3 {
			gateway.post(adding, oneRow).ok()
			gateway.post(adding, oneRow, "Idempotency-Key", "the caller's own").ok()
		}
		assert.InDelta(t, 1+3+1, replica.get(theModel).ok().number("n"), 0)
	})
}

const oneRow = `{"data": {"rows": [{"y": 1}]}}`

func (b binary) testRollingRestart(t *testing.T, nginx string, store location) {
	var replicas [2]*client
	var processes [2]*exec.Cmd
	start := func(i int, addr string) {
		replicas[i], processes[i] = b.start(t, []string{"CREDENCE_TOKENS=token"}, "--addr="+addr, "--store="+string(store))
	}
	start(0, "127.0.0.1:0")
	start(1, "127.0.0.1:0")
	gateway := startGateway(t, nginx, replicas[0], replicas[1])
	token := []string{"Authorization", "Bearer token"}
	gateway.put(theModel, `{"formula": "y ~ 1", "noise": {"sd": 1}, "data": {"rows": [{"y": 1}]}}`, token...).created()
	fit := lineWith(`"sampling": {"seed": 1}`)
	bodies := map[string]string{
		"/v1/regression":       fit,
		"/v1/regression/draws": fit,
		adding:                 oneRow,
		asking:                 "{}",
		theModel + "/choose":   `{"candidates": {"rows": [{}, {}]}}`,
	}

	const callersEach, restarts = 3, 6
	var acknowledged atomic.Int64
	loading, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	for range callersEach {
		for path, body := range bodies {
			load.Go(func() {
				for loading.Err() == nil && assert.NoError(t, fetch(t.Context(), gateway.url+path, body), path) {
					if path == adding {
						acknowledged.Add(1)
					}
				}
			})
		}
	}
	const busy = `(?s)("status":200.*){20}`
	for turn := range restarts {
		i := turn % 2
		replicas[i].awaitLog(busy)
		require.NoError(t, processes[i].Process.Signal(syscall.SIGTERM))
		require.NoError(t, processes[i].Wait())
		start(i, replicas[i].addr())
		replicas[i].awaitLog(busy)
	}
	stop()
	load.Wait()
	assert.InDelta(t, 1+acknowledged.Load(), gateway.get(theModel, token...).ok().number("n"), 0)
}

// fetch posts once, with a token, and wants a whole 200. Unlike a client, it can be used off the test's goroutine.
func fetch(ctx context.Context, url, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer token")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %.200s", response.Status, content)
	}
	return err
}
