package test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// binary is the path of a built server.
type binary string

// start runs the server on a free port, until the test ends.
func (b binary) start(t *testing.T, env []string, flags ...string) (*client, *exec.Cmd) {
	t.Helper()
	c := &client{t: t, logs: &lockedBuffer{}}
	process := exec.CommandContext(t.Context(), string(b), flags...)
	process.Env, process.Stderr = append([]string{"CREDENCE_ADDR=127.0.0.1:0", "CREDENCE_STORE=" + filepath.Join(t.TempDir(), "models.db")}, env...), c.logs
	require.NoError(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	c.url = "http://" + c.awaitLog(`"addr":"([^"]+)"`)[1]
	return c, process
}

func buildServer(t *testing.T) binary {
	t.Helper()
	if testing.Short() {
		t.Skip("the server is built apart, so the race detector would not see it")
	}
	path := filepath.Join(t.TempDir(), "server")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, "credence/cmd/server").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary(path)
}

func TestBinary(t *testing.T) {
	b := buildServer(t)
	t.Run("help", b.testHelp)
	t.Run("settings", b.testSettings)
	t.Run("bad settings", b.testBadSettings)
	t.Run("shutdown delay", b.testShutdownDelay)
	t.Run("drain", b.testDrain)
	t.Run("abort", b.testAbort)
	t.Run("kill", b.testKill)
	t.Run("database crash", b.testDatabaseCrash)
	t.Run("newer store", b.testNewerStore)
	t.Run("bad access settings", b.testBadAccessSettings)
	t.Run("tokens from a variable", b.testTokensFromAVariable)
	t.Run("metrics address", b.testMetricsAddress)
}

func (b binary) testHelp(t *testing.T) {
	help, err := exec.CommandContext(t.Context(), string(b), "--help").Output()
	require.NoError(t, err)
	assert.Contains(t, string(help), `--addr="127.0.0.1:8080"`)
	assert.Contains(t, string(help), "--compute-deadline=120s")
	for _, flag := range regexp.MustCompile(`--([a-z-]+)=`).FindAllStringSubmatch(string(help), -1) {
		assert.Contains(t, string(help), "$CREDENCE_"+strings.ToUpper(strings.ReplaceAll(flag[1], "-", "_")))
	}
}

func (b binary) testSettings(t *testing.T) {
	c, _ := b.start(t, []string{"CREDENCE_MAX_DRAWS=8", "CREDENCE_MAX_CHAINS=1"}, "--max-chains=4")
	c.post("/v1/regression/draws", lineWith(`"sampling": {"draws": 8, "chains": 4}`)).ok()
	r := c.post("/v1/regression/draws", lineWith(`"sampling": {"draws": 12}`)).refused(http.StatusRequestEntityTooLarge, "too_large")
	assert.Contains(t, r.at("detail"), "CREDENCE_MAX_DRAWS")
	c.awaitLog(r.header.Get("X-Request-Id"))
}

func (b binary) testBadSettings(t *testing.T) {
	taken := strings.TrimPrefix(newClient(t).url, "http://")
	for flag, value := range map[string]string{"--max-draws": "0", "--compute-deadline": "-1s", "--log-level": "loud", "--addr": taken} {
		output, err := exec.CommandContext(t.Context(), string(b), "--addr="+taken, flag+"="+value).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), flag)
	}
}

func (b binary) testShutdownDelay(t *testing.T) {
	c, process := b.start(t, nil, "--shutdown-delay=1h")
	c.get("/readyz").ok()
	require.NoError(t, process.Process.Signal(os.Interrupt))
	c.awaitLog("draining")
	c.get("/readyz").refused(http.StatusServiceUnavailable, "service_unavailable")
	c.get("/healthz").ok()
	response := c.open(http.MethodPost, "/v1/regression", strings.NewReader("{"+line+"}"))
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusOK, response.StatusCode)
	assert.True(t, response.Close, "callers are told to leave")
	require.NoError(t, process.Process.Signal(syscall.SIGTERM))
	assert.Error(t, process.Wait(), "a second signal kills")
}

func (b binary) testDrain(t *testing.T) {
	c, process := b.start(t, nil, "--shutdown-grace=1h")
	const count, bytesPerDraw = 2_000_000, 40 // more than sockets can buffer
	response := c.open(http.MethodPost, "/v1/regression/draws?format=arrow", strings.NewReader(lineWith(`"sampling": {"draws": 2e6}`)))
	defer func() { _ = response.Body.Close() }()
	require.NoError(t, process.Process.Signal(syscall.SIGTERM))
	c.awaitLog("draining")
	size, err := io.Copy(io.Discard, response.Body)
	require.NoError(t, err)
	assert.Greater(t, size, int64(count*bytesPerDraw))
	require.NoError(t, process.Wait())
	c.awaitLog(`"status":200(?s:.*)stopped`)
}

func (b binary) testAbort(t *testing.T) {
	c, process := b.start(t, nil, "--shutdown-grace=10ms")
	response := c.open(http.MethodPost, "/v1/regression/draws", strings.NewReader(longStream))
	defer func() { _ = response.Body.Close() }()
	require.NoError(t, process.Process.Signal(syscall.SIGTERM))
	require.NoError(t, process.Wait())
	c.awaitLog("aborting")
	_, err := io.Copy(io.Discard, response.Body)
	assert.Error(t, err, "a cut stream must not look whole")
}
