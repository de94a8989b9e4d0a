package handlers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/api"
	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/report"
)

// The routes are tested from outside, in /test. Here is what no request can bring about at will.

func newService(tb testing.TB, logs io.Writer) *Service {
	tb.Helper()
	var settings Settings
	require.NoError(tb, kong.ApplyDefaults(&settings))
	s, err := New(settings, zerolog.New(logs))
	require.NoError(tb, err)
	return s
}

// callOnce serves one request with the handler, and returns the reply as far as it came, and the log.
func callOnce(t *testing.T, handle handler) (status int, body, log string, cut error) {
	t.Helper()
	var logs bytes.Buffer
	server := httptest.NewServer(newService(t, &logs).wrap("/", zerolog.InfoLevel, handle))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	require.NoError(t, err)
	response, err := server.Client().Do(request)
	require.NoError(t, err)
	content, cut := io.ReadAll(response.Body)
	require.NoError(t, response.Body.Close())
	server.Close() // waits for the log line
	return response.StatusCode, string(content), logs.String(), cut
}

func TestInternalCausesStayInTheLog(t *testing.T) {
	for _, handle := range []handler{
		func(*exchange) error { return errors.New("the hidden cause") },
		func(*exchange) error { panic("the hidden cause") },
	} {
		status, body, log, cut := callOnce(t, handle)
		require.NoError(t, cut)
		assert.Equal(t, http.StatusInternalServerError, status)
		assert.Contains(t, body, `"code":"internal_server_error"`)
		assert.NotContains(t, body, "hidden")
		assert.Contains(t, log, "the hidden cause")
	}
}

// failingRun gives one block of a column x, and then fails.
func failingRun(_ context.Context, newEncoder func() blockEncoder, write func([]byte, int) error) error {
	encoded, err := newEncoder()(report.Block{Chain: 1, First: 1, Rows: 1, Columns: [][]float64{{0.5}}})
	return errors.Join(err, write(encoded, 1), fault.New(fault.RejectionExhausted, "/constraints", "out of luck"))
}

func TestStreamThatFailsMidwayIsCut(t *testing.T) {
	want := map[string]string{
		"csv": ".chain,.iteration,x\n1,1,0.5\n",
		"ndjson": `{".chain":1,".iteration":1,"x":0.5}` + "\n" +
			`{"error":{"title":"Unprocessable Entity","status":422,"code":"rejection_exhausted","detail":"out of luck","pointer":"/constraints"}}` + "\n",
	}
	for _, f := range formats {
		_, body, log, cut := callOnce(t, func(x *exchange) error {
			return x.stream(f, []string{"x"}, failingRun, newMetrics(limit.NewBudget(limit.Capacity{})).draws.WithLabelValues(f.name))
		})
		require.ErrorIs(t, cut, io.ErrUnexpectedEOF, f.name)
		assert.Contains(t, log, "rejection_exhausted")
		if text, ok := want[f.name]; ok {
			assert.Equal(t, text, body)
		}
	}
}

func TestALazyDeadlineEndsAsAnyOtherDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := errors.New("late")
		for _, await := range []func(context.Context){
			func(context.Context) { time.Sleep(time.Second); synctest.Wait() },
			func(ctx context.Context) { <-ctx.Done() },
		} {
			ctx, cancel := withLazyDeadline(t.Context(), time.Now().Add(time.Second), late)
			require.NoError(t, ctx.Err())
			await(ctx)
			require.ErrorIs(t, ctx.Err(), context.DeadlineExceeded)
			assert.Equal(t, late, context.Cause(ctx))
			cancel()
		}
		caller, hangUp := context.WithCancel(t.Context())
		ctx, cancel := withLazyDeadline(caller, time.Now().Add(time.Second), late)
		defer cancel()
		hangUp()
		require.ErrorIs(t, ctx.Err(), context.Canceled)
		assert.Equal(t, context.Canceled, context.Cause(ctx))
	})
}

func TestArrowBlocksOfOneShapeAllocateNothing(t *testing.T) {
	l, err := arrowLayout([]string{"x"})
	require.NoError(t, err)
	encode, block := l.newEncoder(), report.Block{Chain: 1, First: 1, Rows: 3, Columns: [][]float64{{1, 2, 3}}}
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, err = encode(block) }))
	require.NoError(t, err)
}

// FuzzDecode looks for a body that causes anything but a request or a fault.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"data": {"y": [1, 2.5]}, "prior": {"mu": 0, "kappa": 1, "nu": 1, "sigma2": 1}, "sampling": {"seed": 1e3, "draws": 4.0}}`,
		`{"data": {"n": 2, "mean": 0, "variance": 1}, "quantiles": [0.5], "derived": {"a": "mu"}, "select": ["a"], "explain": true}`,
		`{"data": {"columns": {"y": [1, null, "NA"]}}, "formula": "y ~ 1", "predict": {"rows": [{"x": true}]}, "noise": {"sd": "s"}}`,
		`{"data": {"x": [[1]], "y": [1], "names": ["a"]}, "prior": {"joint": {"names": ["a"], "mean": [0], "precision": [[1]]}}}`,
		`{"data": {"stats": {"n": 1, "xtx": [[1]], "xty": [1], "yty": 1}}, "prior": {"sigma": {"family": "half_t", "nu": 1, "scale": 1}}}`,
	} {
		f.Add([]byte(seed))
	}
	limits := &newService(f, io.Discard).settings.Limits
	schemas, err := api.NewSchemas()
	require.NoError(f, err)
	normal, err := newDecoder(schemas, "NormalRequest", normalFields, limits)
	require.NoError(f, err)
	regression, err := newDecoder(schemas, "RegressionRequest", regressionFields, limits)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, decode := range []decodeFunc{decoding(normal), decoding(regression)} {
			if _, err := decode(body, limits); err != nil {
				require.ErrorAs(t, err, new(*fault.Error))
			}
		}
	})
}

// BenchmarkSummary measures requests from the router to the reply's bytes.
func BenchmarkSummary(b *testing.B) {
	source := rand.New(rand.NewPCG(1, 2))
	column := func(n int) string {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(int(source.NormFloat64()*1e6)) / 1e6
		}
		text, err := json.Marshal(values)
		require.NoError(b, err)
		return string(text)
	}
	regression := func(n int) string {
		return fmt.Sprintf(`{"data":{"columns":{"y":%s,"a":%s,"b":%s,"c":%s,"d":%s}},"formula":"y ~ a + b + c + d",`+
			`"prior":{"default":{"mean":0,"sd":0.5},"relative_to_sigma":true,"sigma":{"family":"inv_chi2","nu":4,"sigma2":1}}}`,
			column(n), column(n), column(n), column(n), column(n))
	}
	for _, bc := range []struct{ name, path, body string }{
		{"normal", "/v1/normal", fmt.Sprintf(`{"data":{"y":%s},"prior":{"mu":5,"kappa":1,"nu":3,"sigma2":0.25}}`, column(30))},
		{"regression", "/v1/regression", regression(100)},
		{"large", "/v1/regression", regression(500_000)},
	} {
		b.Run(bc.name, func(b *testing.B) {
			s, request := newService(b, io.Discard), httptest.NewRequestWithContext(b.Context(), http.MethodPost, bc.path, nil)
			request.ContentLength = int64(len(bc.body))
			b.SetBytes(request.ContentLength)
			b.ReportAllocs()
			for b.Loop() {
				reply := httptest.NewRecorder()
				request.Body = io.NopCloser(strings.NewReader(bc.body))
				if s.ServeHTTP(reply, request); reply.Code != http.StatusOK {
					b.Fatal(reply.Body)
				}
			}
		})
	}
}

func BenchmarkNDJSON(b *testing.B) {
	const rows = 2000
	block, names := report.Block{Chain: 1, First: 1, Rows: rows}, []string(nil)
	for j := range 20 {
		column, mean := make([]float64, rows), rand.NormFloat64()
		for i := range column {
			column[i] = mean + rand.NormFloat64()/20
		}
		block.Columns, names = append(block.Columns, column), append(names, fmt.Sprint("x", j))
	}
	l, err := ndjsonLayout(names)
	require.NoError(b, err)
	for encode := l.newEncoder(); b.Loop(); {
		_, err = encode(block)
	}
	require.NoError(b, err)
}
