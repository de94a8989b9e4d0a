package test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// caller sends one kind of request again and again.
type caller struct {
	name, path, body string
	hangUp           time.Duration // after so long, if it is not 0
	stalls           bool          // It reads none of the reply.
}

// call returns the status, or 0 if the caller hung up before there was one.
func (k caller) call(ctx context.Context, client *http.Client, url string) (int, error) {
	if k.hangUp > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, k.hangUp)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+k.path, strings.NewReader(k.body))
	if err != nil {
		return 0, err
	}
	if strings.HasPrefix(k.body, "--cut") {
		request.Header.Set("Content-Type", "multipart/form-data; boundary=cut")
	}
	status := 0
	response, err := client.Do(request)
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		if status = response.StatusCode; k.stalls && status == http.StatusOK {
			<-ctx.Done()
		}
		_, err = io.Copy(io.Discard, response.Body)
	}
	if ctx.Err() != nil {
		return status, nil // The caller hung up.
	}
	return status, err
}

func heavyCallers() []caller {
	source := rand.New(rand.NewPCG(1, 2))
	rows := func(count int, format, separator string) string {
		texts := make([]string, count)
		for i := range texts {
			texts[i] = fmt.Sprintf(format, source.NormFloat64(), source.NormFloat64(), source.IntN(2000))
		}
		return strings.Join(texts, separator)
	}
	table := func(count int, formula string) string {
		return `{"formula": "` + formula + `", "data": {"rows": [` + rows(count, `{"x":%.4f,"y":%.4f,"g":"g%d"}`, ",") + `]}}`
	}
	const part = "--cut\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n"
	file := fmt.Sprintf(part+part+"--cut--\r\n", "formula", "y ~ x", "data", "x,y,g\n"+rows(500_000, "%.4f,%.4f,g%d", "\n"))
	summary, body := lineWith(`"sampling": {"method": "gibbs", "draws": 1e6}`), table(400_000, "y ~ x")
	return []caller{
		{name: "summary", path: "/v1/regression", body: summary},
		{name: "body", path: "/v1/regression", body: body},
		{name: "file", path: "/v1/regression", body: file},
		{name: "hierarchy", path: "/v1/regression", body: table(10_000, "y ~ x + (1 | g)")},
		{name: "stream", path: "/v1/regression/draws", body: lineWith(`"sampling": {"draws": 1e6}`)},
		{name: "hang-up in a summary", path: "/v1/regression", body: summary, hangUp: 300 * time.Millisecond},
		{name: "hang-up in a body", path: "/v1/regression", body: body, hangUp: 100 * time.Millisecond},
		{name: "stalled reader", path: "/v1/regression/draws", body: lineWith(endlessStream), hangUp: 10 * time.Second, stalls: true},
	}
}

// TestMixedLoad overloads a server that has 1 GB, for as long as CREDENCE_TEST_LOAD says.
func TestMixedLoad(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("CREDENCE_TEST_LOAD"), "3s"))
	require.NoError(t, err)
	c, process := buildServer(t).start(t, []string{"GOMEMLIMIT=900MiB"}, "--stall-timeout=5s", "--log-level=warn", "--metrics-addr=127.0.0.1:0", "--pprof")
	monitor := &client{t: t, url: "http://" + c.awaitLog(`"metrics_addr":"([^"]+)"`)[1]}
	small := caller{name: "small", path: "/v1/regression", body: lineWith(`"sampling": {"seed": 1}`)}
	callers := append(slices.Repeat(heavyCallers(), max(runtime.GOMAXPROCS(0), 3)), small, small)
	goroutines := monitor.metric("go_goroutines")

	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	load := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: len(callers)}}
	var group sync.WaitGroup
	var mutex sync.Mutex
	var latencies []time.Duration
	counts := map[string]int{}
	for _, k := range callers {
		group.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				start := time.Now()
				status, err := k.call(ctx, load, c.url)
				allowed := []int{0, http.StatusOK, http.StatusTooManyRequests, http.StatusServiceUnavailable}
				mutex.Lock()
				if counts[fmt.Sprint(k.name, " ", status)]++; k == small {
					latencies, allowed = append(latencies, time.Since(start)), allowed[:2]
				}
				mutex.Unlock()
				if err != nil || !slices.Contains(allowed, status) {
					t.Errorf("%s: status %d, error %v", k.name, status, err)
					return
				}
			}
		})
	}
	group.Wait()
	load.CloseIdleConnections()
	slices.Sort(latencies)
	t.Logf("replies: %v", counts)
	t.Logf("small requests: median %v, p99 %v", latencies[len(latencies)/2], latencies[len(latencies)*99/100])
	assert.Positive(t, counts["small 200"])

	monitor.awaitMetric(reservedMemory, 0)
	monitor.awaitMetric("credence_heavy_requests", 0)
	const scrapers = 4 // A scrape has goroutines of its own, which may not all have ended.
	require.Eventually(t, func() bool { return monitor.metric("go_goroutines") <= goroutines+scrapers }, 30*time.Second, 20*time.Millisecond)
	require.Eventually(t, func() bool {
		_ = monitor.open(http.MethodGet, "/debug/pprof/heap?gc=1", nil).Body.Close()
		return monitor.metric("go_memstats_heap_alloc_bytes") < 32<<20
	}, 30*time.Second, 20*time.Millisecond)
	assert.NotContains(t, c.logs.String(), `"level":"error"`)
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid)); err == nil {
		var peak int
		_, err := fmt.Sscan(string(regexp.MustCompile(`VmHWM:(.*)`).FindSubmatch(status)[1]), &peak)
		require.NoError(t, err)
		t.Logf("peak memory: %d MiB", peak>>10)
		assert.Less(t, peak<<10, 1<<30)
	}
}
