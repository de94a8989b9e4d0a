package test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awaitMetric waits until a series has the value.
func (c *client) awaitMetric(series string, want float64) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return c.metric(series) == want }, 30*time.Second, 5*time.Millisecond, "%s is not %v", series, want)
}

const (
	endlessStream  = `"sampling": {"draws": 1e7}`
	largeSummary   = `"sampling": {"method": "gibbs", "draws": 1e5}`
	reservedMemory = "credence_memory_reserved_bytes"
)

func TestRequestThatCouldNeverFit(t *testing.T) {
	c := newClient(t, "--memory-budget=1000000")
	for _, body := range []string{lineWith(largeSummary), `{"data": {"y": [` + strings.Repeat("1,", 1e5) + `2]}}`, lineWith(`"select": [` + strings.Repeat(`"x",`, 5000) + `"x"]`)} {
		c.post("/v1/regression", body).overBudget()
	}
	c.awaitMetric(reservedMemory, 0)
}

func TestStalledReaderHoldsMemoryButNoTurn(t *testing.T) {
	c := newClient(t, "--heavy-requests=1")
	stalled := c.open(http.MethodPost, "/v1/regression/draws", strings.NewReader(lineWith(endlessStream)))
	c.awaitMetric("credence_heavy_requests", 0)
	assert.Positive(t, c.metric(reservedMemory))
	c.post("/v1/regression", lineWith(largeSummary)).ok()
	require.NoError(t, stalled.Body.Close())
	c.awaitMetric(reservedMemory, 0)
}

// holdTurn starts a summary, which holds its turn throughout. It lasts for so many seconds, or until the test ends.
func (c *client) holdTurn(seconds string) {
	t := c.t
	slow := lineWith(`"sampling": {"method": "gibbs", "draws": 1e6}, "derived": {` + manyDerived(1000) + `}`)
	go func() {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, c.url+"/v1/regression", strings.NewReader(slow))
		request.Header.Set("Credence-Deadline", seconds)
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	c.awaitMetric("credence_heavy_requests", 1)
}

func TestAWaitForATurnIsNotTheCallersStall(t *testing.T) {
	long(t)
	c := newClient(t, "--heavy-requests=1", "--queue-timeout=30s", "--stall-timeout=700ms")
	c.holdTurn("1.2")
	c.upload("/v1/regression", "formula", "y ~ x", "data", "x,y\n"+strings.Repeat("1,2\n2,1\n3,5\n", 200_000)).ok()
}

func TestBusyServerAnswersLightRequests(t *testing.T) {
	c := newClient(t, "--heavy-requests=1", "--queue-timeout=1ms")
	c.holdTurn("100")
	busy := c.post("/v1/regression", lineWith(largeSummary)).refused(http.StatusServiceUnavailable, "service_unavailable")
	assert.NotEmpty(t, busy.header.Get("Retry-After"))
	c.post("/v1/regression", lineWith(`"sampling": {"method": "gibbs"}`)).ok()
	c.get("/readyz").ok()
}

func manyDerived(count int) string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf(`"d%d": "x + %d"`, i, i)
	}
	return strings.Join(texts, ",")
}

func TestCallersDeadline(t *testing.T) {
	c, request := newClient(t), lineWith(largeSummary)
	r := c.post("/v1/regression", request, "Credence-Deadline", "1e-9").refused(http.StatusRequestEntityTooLarge, "too_large")
	assert.Contains(t, r.at("detail"), "Credence-Deadline")
	c.post("/v1/regression", request, "Credence-Deadline", "1e300").ok()
	for _, bad := range []string{"0", "-1", "NaN", "2s"} {
		c.post("/v1/regression", request, "Credence-Deadline", bad).refused(http.StatusBadRequest, "invalid_request")
	}
	r = newClient(t, "--compute-deadline=1ns").post("/v1/regression", request, "Credence-Deadline", "60")
	assert.Contains(t, r.at("detail"), "CREDENCE_COMPUTE_DEADLINE")
}

func TestColumnsInJSON(t *testing.T) {
	c := newClient(t, "--max-columns=2")
	for _, data := range []string{`"columns": {"x": [1], "y": [1], "z": [1]}`, `"rows": [{"x": 1, "y": 1}, {"z": 1}]`} {
		r := c.post("/v1/regression", `{"formula": "y ~ x", "data": {`+data+`}}`).refused(http.StatusRequestEntityTooLarge, "too_large")
		assert.Contains(t, r.at("detail"), "CREDENCE_MAX_COLUMNS")
	}
}

// grouped is a model of two rows in each of so many levels of a column.
func grouped(formula, column string, levels int) map[string]any {
	x, y, g := make([]int, 2*levels), make([]int, 2*levels), make([]string, 2*levels)
	for i := range y {
		x[i], y[i], g[i] = i%2, i*i%7, fmt.Sprint("level", i/2)
	}
	return map[string]any{"formula": formula, "data": map[string]any{"columns": map[string]any{"x": x, "y": y, column: g}}}
}

func (r *reply) overBudget() {
	r.t.Helper()
	assert.Contains(r.t, r.refused(http.StatusRequestEntityTooLarge, "too_large").at("detail"), "CREDENCE_MEMORY_BUDGET")
}

func TestStoredModelsAreWithinTheBudget(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		roomy, tight := store.client(t), store.client(t, "--memory-budget=1000000")
		roomy.put(theModel, grouped("y ~ (1 | g)", "g", 5000)).created()
		tight.get(theModel).overBudget()
		tight.get(theModel + "/export").overBudget()
		tight.post(adding, grouped("", "g", 1)).overBudget()
		tight.put(theModel, `{"formula": "y ~ (1 | g)"}`).overBudget()
		tight.put(theModel+"?reset=true", grouped("y ~ g", "g", 200)).ok()
		tight.post(theModel+"/choose", `{"candidates": {"rows": [{"g": "level1"}]}}`).overBudget()
		tight.awaitMetric(reservedMemory, 0)
	})
}

func TestRepeatedNamesAreWithinTheBudget(t *testing.T) {
	c, name := newClient(t, "--memory-budget=20000000"), strings.Repeat("a", 100_000)
	request := lineWith(`"derived": {"` + name + `": "x"}`)
	c.post("/v1/regression/draws", request).overBudget()
	c.post("/v1/regression/draws?format=csv", request).ok()
	c.post("/v1/regression", grouped("y ~ "+name, name, 200)).overBudget()
}

// Together these replies are far over the budget, and a worker's run of them is too.
func TestManyLongRepliesAreSentAsTheyCome(t *testing.T) {
	long(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const levels = 512
	request := grouped("y ~ 1", "g", levels)
	request["by"], request["noise"], request["derived"] = "g", map[string]int{"sd": 1}, map[string]string{strings.Repeat("a", 500_000): "Intercept"}
	body, err := json.Marshal(request)
	require.NoError(t, err)
	response := newClient(t, "--memory-budget=12000000").open(http.MethodPost, "/v1/regression", bytes.NewReader(body))
	defer func() { _ = response.Body.Close() }()
	lines, last := bufio.NewReaderSize(response.Body, 1<<20), ""
	for range levels {
		line, err := lines.ReadSlice('\n')
		require.NoError(t, err)
		id, rest, _ := strings.Cut(string(line[:200]), `","`)
		require.True(t, strings.HasPrefix(rest, `status":200`), rest)
		require.Greater(t, id, last)
		last = id
	}
}

func TestLongLevelsInAFileAreWithinTheBudget(t *testing.T) {
	long(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	c := newClient(t, "--memory-budget=30000000")
	for _, request := range []string{`{"formula": "y ~ g"}`, `{"formula": "y ~ 1", "by": "g"}`} {
		var body bytes.Buffer
		zipped := gzip.NewWriter(&body)
		text := "--B\r\nContent-Disposition: form-data; name=request\r\n\r\n" + request + "\r\n--B\r\nContent-Disposition: form-data; name=data\r\n\r\ny,g"
		for i := range 400 { // The body has no end, so it must be refused as it comes.
			_, err := fmt.Fprintf(zipped, "%s\n1,%d%s", text, i, strings.Repeat("a", 100_000))
			require.NoError(t, err)
			text = ""
		}
		require.NoError(t, zipped.Close())
		c.call(http.MethodPost, "/v1/regression", &body, "Content-Type", "multipart/form-data; boundary=B", "Content-Encoding", "gzip").overBudget()
	}
}

func TestAConjugateCovarianceIsWithinTheBudget(t *testing.T) {
	c, request := newClient(t, "--memory-budget=8000000"), grouped("y ~ g", "g", 300)
	c.post("/v1/regression", request).ok()
	request["prior"] = map[string]bool{"relative_to_sigma": true}
	c.post("/v1/regression", request).overBudget()
}

func TestNoiseGroupsAreWithinTheBudget(t *testing.T) {
	const groups, levels = 40, 50
	var rows []map[string]any
	for i := range 2 * groups * levels {
		rows = append(rows, map[string]any{"y": i * i % 7, "a": fmt.Sprint("a", i%levels), "g": i / (2 * levels)})
	}
	c, request := newClient(t, "--memory-budget=6000000"), map[string]any{"formula": "y ~ a", "data": map[string]any{"rows": rows}}
	c.post("/v1/regression", request).ok()
	request["noise"], request["select"] = map[string]string{"groups": "g"}, []string{"Intercept"}
	request["sampling"] = map[string]int{"draws": 100, "chains": 1}
	c.post("/v1/regression", request).overBudget()
}
