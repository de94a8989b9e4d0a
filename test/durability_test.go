package test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// campaign sends batch i, the one row y = i, under the key i, and remembers which were acknowledged.
type campaign struct {
	sent, acknowledged atomic.Int64
	known              sync.Map
}

// send returns the status, or 0 if no answer came, and whether the batch was a replay.
func (*campaign) send(t *testing.T, url string, i int64) (status int, replayed bool) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+adding, strings.NewReader(fmt.Sprintf(`{"data": {"rows": [{"y": %d}]}}`, i)))
	request.Header.Set("Idempotency-Key", fmt.Sprint(i))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, false
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body) // The status is the acknowledgement.
	return response.StatusCode, strings.Contains(string(body), `"replayed":true`)
}

// run writes to the servers from many callers until each blow has been struck, with writes acknowledged before each.
func (c *campaign) run(t *testing.T, servers []*client, blows ...func()) {
	var callers sync.WaitGroup
	var done atomic.Bool
	defer callers.Wait()
	defer done.Store(true)
	for caller := range 16 {
		callers.Go(func() {
			for !done.Load() {
				i := c.sent.Add(1)
				if status, _ := c.send(t, servers[caller%len(servers)].url, i); status == http.StatusOK {
					c.known.Store(i, true)
					c.acknowledged.Add(1)
				} else {
					assert.Contains(t, []int{0, http.StatusServiceUnavailable}, status)
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	for _, blow := range blows {
		enough := c.acknowledged.Load() + 200
		require.Eventually(t, func() bool { return c.acknowledged.Load() > enough }, time.Minute, time.Millisecond)
		blow()
	}
}

// verify replays every key. The rows are then 1…n if nothing was lost or doubled.
func (c *campaign) verify(t *testing.T, server *client) {
	n := c.sent.Load()
	for i := int64(1); i <= n; i++ {
		status, replayed := c.send(t, server.url, i)
		require.Equal(t, http.StatusOK, status)
		_, acknowledged := c.known.Load(i)
		require.True(t, replayed || !acknowledged, "batch %d was acknowledged, and lost", i)
	}
	r := server.post(asking, "{}").ok()
	assert.InDelta(t, n, r.number("n"), 0)
	assert.InEpsilon(t, float64(n+1)/2, r.number("parameters", "Intercept", "mean"), 1e-12)
	assert.Less(t, c.acknowledged.Load(), n, "no write was cut off")
}

func kill(t *testing.T, process *exec.Cmd) func() {
	return func() {
		require.NoError(t, process.Process.Kill())
		require.Error(t, process.Wait())
	}
}

func (b binary) testKill(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		var c campaign
		for range 3 {
			server, process := b.start(t, nil, "--store="+string(store))
			server.put(theModel, oneSample)
			c.run(t, []*client{server}, kill(t, process))
		}
		server, _ := b.start(t, nil, "--store="+string(store))
		c.verify(t, server)
	})
}

// CREDENCE_TEST_POSTGRES_CRASH is a command that stops the database abruptly, and starts it again.
func (b binary) testDatabaseCrash(t *testing.T) {
	store, crash := newPostgres(t), strings.Fields(os.Getenv("CREDENCE_TEST_POSTGRES_CRASH"))
	if len(crash) == 0 {
		require.Empty(t, os.Getenv("CREDENCE_TEST_REQUIRE"), "CREDENCE_TEST_REQUIRE is set, so CREDENCE_TEST_POSTGRES_CRASH must hold a command")
		t.Skip("CREDENCE_TEST_POSTGRES_CRASH holds no command")
	}
	first, process := b.start(t, nil, "--store="+string(store))
	second, _ := b.start(t, nil, "--store="+string(store))
	first.put(theModel, oneSample).created()
	var c campaign
	c.run(t, []*client{first, second}, func() { require.NoError(t, exec.CommandContext(t.Context(), crash[0], crash[1:]...).Run()) }, kill(t, process), func() {})
	c.verify(t, second)
}

func (b binary) testNewerStore(t *testing.T) {
	store := newSQLite(t)
	store.exec(t, "CREATE TABLE credence_schema (version INTEGER); INSERT INTO credence_schema VALUES (99)")
	before, err := os.ReadFile(string(store))
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), string(b), "--addr=127.0.0.1:0", "--store="+string(store)).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "newer Credence")
	after, err := os.ReadFile(string(store))
	require.NoError(t, err)
	assert.Equal(t, before, after)
}
