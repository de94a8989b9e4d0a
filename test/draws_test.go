package test

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFormatsGiveTheSameDraws(t *testing.T) {
	c := newClient(t)
	// Each chain takes several blocks, and ends with one of an odd length.
	request := lineWith(`"derived": {"a,\"b\"": "2 * x"}, "predict": {"columns": {"x": [7]}}, "sampling": {"draws": 10002, "chains": 2, "seed": 5}`)
	r := c.post("/v1/regression/draws", request)
	want := r.draws()
	assert.Equal(t, []string{".chain", ".iteration", "Intercept", "x", "sigma", "sigma2", `a,"b"`, "y_new[1]"}, want.names)
	require.Len(t, want.columns["x"], 10002)
	for i := range 10002 {
		require.Equal(t, [2]float64{float64(i/5001 + 1), float64(i%5001 + 1)}, [2]float64{want.columns[".chain"][i], want.columns[".iteration"][i]})
	}
	for _, format := range []string{"csv", "arrow"} {
		assert.Equal(t, want, c.post("/v1/regression/draws?format="+format, request).draws(), format)
	}
	for name, value := range map[string]string{"Credence-Seed": "5", "Credence-Method": "exact", "Credence-Warnings": "", "X-Accel-Buffering": "no"} {
		assert.Equal(t, []string{value}, r.header.Values(name), name)
	}
}

func TestDrawsDoNotDependOnTheCores(t *testing.T) {
	c := newClient(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const sampling = `"sampling": {"draws": 20000, "seed": 9`
	for _, fields := range []string{
		sampling + `}`,
		sampling + `, "method": "gibbs"}`,
		sampling + `}, "prior": {"default": {"mean": 0, "sd": 1}}`,
		sampling + `}, "constraints": ["x >= 2"]`,
	} {
		for _, path := range []string{"/v1/regression", "/v1/regression/draws?format=arrow"} {
			runtime.GOMAXPROCS(1)
			want := string(c.post(path, lineWith(fields)).ok().body)
			runtime.GOMAXPROCS(5)
			same := want == string(c.post(path, lineWith(fields)).body)
			assert.True(t, same, "%s with %s", path, fields)
		}
	}
}

func TestSeeds(t *testing.T) {
	c := newClient(t)
	draw := func(sampling string) (seed, body string) {
		r := c.post("/v1/normal/draws", `{"data": {"y": [1, 2, 4, 8]}, "sampling": {"draws": 8.0`+sampling+`}}`).ok()
		return r.header.Get("Credence-Seed"), string(r.body)
	}
	fresh, first := draw("")
	_, err := strconv.ParseUint(fresh, 10, 53)
	require.NoError(t, err)
	_, second := draw("")
	assert.NotEqual(t, first, second)
	_, again := draw(`, "seed": ` + fresh)
	assert.Equal(t, first, again)
	for written, want := range map[string]string{"0": "0", "1e3": "1000", "7.0": "7", "18446744073709551615": "18446744073709551615"} {
		seed, _ := draw(`, "seed": ` + written)
		assert.Equal(t, want, seed)
	}
}

func TestChoiceOfFormat(t *testing.T) {
	c := newClient(t)
	request := lineWith(`"sampling": {"draws": 4}`)
	const ndjson, csv, arrow = "application/x-ndjson", "text/csv", "application/vnd.apache.arrow.stream"
	for accept, want := range map[string]string{
		"*/*": ndjson, "application/json": ndjson, "TEXT/*": csv, arrow: arrow,
		"*/*, text/csv":                       csv,
		"application/json, text/csv":          csv,
		"text/csv;q=0.5, " + arrow + ";q=0.9": arrow,
		"*/*;q=0.1, " + ndjson + "; q=0":      csv,
	} {
		assert.Equal(t, want, c.post("/v1/regression/draws", request, "Accept", accept).ok().mediaType, accept)
	}
	assert.Equal(t, csv, c.post("/v1/regression/draws?format=csv", request, "Accept", arrow).ok().mediaType)
	c.post("/v1/regression/draws", request, "Accept", "image/png, text/csv;q=0").refused(http.StatusNotAcceptable, "not_acceptable")
	r := c.post("/v1/regression/draws?format=xml", request).refused(http.StatusBadRequest, "invalid_request")
	assert.Contains(t, r.at("detail"), "ndjson, csv or arrow")
}

func TestCSVNamesAreNotFormulas(t *testing.T) {
	r := newClient(t).post("/v1/regression/draws?format=csv", lineWith(`"derived": {"=1+1": "x", "-x": "-x", "a-b": "x"}, "sampling": {"draws": 4}`))
	assert.Subset(t, r.draws().names, []string{"'=1+1", "'-x", "a-b"})
}

func TestWarningsAreInAHeader(t *testing.T) {
	r := newClient(t).post("/v1/regression/draws", lineWith(`"constraints": ["x <= 1.2"], "sampling": {"draws": 100, "seed": 1}`)).ok()
	assert.Contains(t, strings.Split(r.header.Get("Credence-Warnings"), ","), "constraints_conflict")
}

// longStream is about a gigabyte, which no socket's buffers can hold.
const longStream = `{` + line + `, "sampling": {"draws": 1e7}}`

func requireStreamGivenUp(t *testing.T, c *client) {
	t.Helper()
	c.awaitLog(`"code":"caller_gone"`)
	assert.Less(t, c.metric(`credence_draws_total{format="ndjson"}`), 1e6)
	assert.Equal(t, 1.0, c.metric(`credence_request_duration_seconds_count{code="499",route="/v1/regression/draws"}`))
}

func TestHangingUpStopsTheWork(t *testing.T) {
	c := newClient(t)
	response := c.open(http.MethodPost, "/v1/regression/draws", strings.NewReader(longStream))
	_, err := io.CopyN(io.Discard, response.Body, 1000)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	requireStreamGivenUp(t, c)
}

func TestStalledReaderIsDropped(t *testing.T) {
	c := newClient(t, "--stall-timeout=250ms")
	response := c.open(http.MethodPost, "/v1/regression/draws", strings.NewReader(longStream))
	defer func() { _ = response.Body.Close() }()
	requireStreamGivenUp(t, c)
	_, err := io.Copy(io.Discard, response.Body)
	assert.Error(t, err, "a cut stream must not look whole")
}

// BenchmarkDraws streams 22 parameters over loopback.
func BenchmarkDraws(b *testing.B) {
	const k, count = 20, 200_000
	x, y := make([][]float64, 2*k), make([]float64, 2*k)
	for i := range x {
		x[i], y[i] = make([]float64, k), float64(i)
		x[i][i%k] = 1
	}
	data := strings.NewReplacer(" ", ",").Replace(fmt.Sprintf(`{"x":%v,"y":%v}`, x, y))
	request := fmt.Sprintf(`{"data": %s, "sampling": {"draws": %d}}`, data, count)
	for _, format := range []string{"arrow", "csv", "ndjson"} {
		b.Run(format, func(b *testing.B) {
			c, buffer := newClient(b), make([]byte, 1<<20)
			for b.Loop() {
				response := c.open(http.MethodPost, "/v1/regression/draws?format="+format, strings.NewReader(request))
				require.Equal(b, http.StatusOK, response.StatusCode)
				size, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, buffer) // Discard's own buffer is small.
				require.NoError(b, err)
				require.NoError(b, response.Body.Close())
				b.SetBytes(size)
			}
			b.ReportMetric(count*float64(b.N)/b.Elapsed().Seconds(), "draws/s")
		})
	}
}
