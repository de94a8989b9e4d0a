// Package test drives the service from outside, over HTTP on loopback.
package test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"credence/internal/handlers"
)

// client calls one server, and holds each whole reply to the OpenAPI document.
type client struct {
	t    testing.TB
	url  string
	logs *lockedBuffer
}

// long marks a slow test of one caller. The short run, which is for the race detector, leaves it to the full one.
func long(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("long")
	}
}

// newClient starts a server for the test, with settings given as flags: "--max-draws=10".
func newClient(tb testing.TB, flags ...string) *client {
	tb.Helper()
	var settings handlers.Settings
	_, err := kong.Must(&settings).Parse(append([]string{"--store", filepath.Join(tb.TempDir(), "models.db")}, flags...))
	require.NoError(tb, err)
	logs := &lockedBuffer{}
	service, err := handlers.New(settings, zerolog.New(logs))
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = service.Close() })
	server := httptest.NewServer(service)
	tb.Cleanup(server.Close)
	return &client{tb, server.URL, logs}
}

// open sends a request, with headers as names and values in turn, and leaves the reply's body unread.
func (c *client) open(method, path string, body io.Reader, headers ...string) *http.Response {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, body)
	require.NoError(c.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	return response
}

// call sends a request and reads all of the reply.
func (c *client) call(method, path string, body io.Reader, headers ...string) *reply {
	c.t.Helper()
	response := c.open(method, path, body, headers...)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // The document says whether there must be one.
	r := &reply{c.t, response.StatusCode, response.Header, mediaType, content}
	requireDocumented(c.t, method, response.Request.URL.Path, r)
	return r
}

func (c *client) get(path string, headers ...string) *reply {
	c.t.Helper()
	return c.call(http.MethodGet, path, nil, headers...)
}

func (c *client) post(path string, request any, headers ...string) *reply {
	c.t.Helper()
	return c.send(http.MethodPost, path, request, append([]string{"Content-Type", "application/json"}, headers...)...)
}

// send sends a string as it is, and anything else as JSON.
func (c *client) send(method, path string, request any, headers ...string) *reply {
	c.t.Helper()
	text, ok := request.(string)
	if !ok {
		encoded, err := json.Marshal(request)
		require.NoError(c.t, err)
		text = string(encoded)
	}
	return c.call(method, path, strings.NewReader(text), headers...)
}

// metric returns the value of a series such as `name{label="x"}`, or 0 if there is none.
func (c *client) metric(series string) float64 {
	c.t.Helper()
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindSubmatch(c.get("/metrics").body)
	if found == nil {
		return 0
	}
	value, err := strconv.ParseFloat(string(found[1]), 64)
	require.NoError(c.t, err)
	return value
}

// awaitLog waits for the server to log a line that matches, and returns the match and its groups.
func (c *client) awaitLog(pattern string) []string {
	c.t.Helper()
	line := regexp.MustCompile(pattern)
	require.Eventually(c.t, func() bool { return line.MatchString(c.logs.String()) }, time.Minute, 2*time.Millisecond, "no %s in the log: %s", pattern, c.logs)
	return line.FindStringSubmatch(c.logs.String())
}

type reply struct {
	t         testing.TB
	status    int
	header    http.Header
	mediaType string
	body      []byte
}

// ok requires a success.
func (r *reply) ok() *reply {
	r.t.Helper()
	require.Equal(r.t, http.StatusOK, r.status, "%.500s", r.body)
	return r
}

// refused requires a problem with that status and code.
func (r *reply) refused(status int, code string) *reply {
	r.t.Helper()
	require.Equal(r.t, status, r.status, "%.500s", r.body)
	require.Equal(r.t, code, r.at("code"), "%s", r.body)
	require.Equal(r.t, float64(status), r.at("status"))
	return r
}

// at returns the part of a JSON reply that keys and indices lead to, which must exist.
func (r *reply) at(path ...any) any {
	r.t.Helper()
	var value any
	require.NoError(r.t, json.Unmarshal(r.body, &value))
	for _, step := range path {
		if index, ok := step.(int); ok {
			require.Greater(r.t, len(value.([]any)), index, "%v in %.500s", path, r.body)
			value = value.([]any)[index]
		} else {
			require.Contains(r.t, value, step, "%v in %.500s", path, r.body)
			value = value.(map[string]any)[step.(string)]
		}
	}
	return value
}

func (r *reply) number(path ...any) float64 {
	r.t.Helper()
	value, ok := r.at(path...).(float64)
	require.True(r.t, ok, "%v is not a number in %.500s", path, r.body)
	return value
}

// draws are a stream's columns.
type draws struct {
	names   []string
	columns map[string][]float64
}

func (d *draws) add(name string, values ...float64) {
	if _, ok := d.columns[name]; !ok {
		d.names = append(d.names, name)
	}
	d.columns[name] = append(d.columns[name], values...)
}

// draws reads a successful stream in any format.
func (r *reply) draws() *draws {
	r.t.Helper()
	d := &draws{columns: map[string][]float64{}}
	read := map[string]func([]byte) error{
		"application/x-ndjson": d.readNDJSON, "text/csv": d.readCSV, "application/vnd.apache.arrow.stream": d.readArrow,
	}[r.ok().mediaType]
	require.NoError(r.t, read(r.body))
	return d
}

func (d *draws) readNDJSON(body []byte) error {
	for line := range bytes.Lines(body) {
		tokens := json.NewDecoder(bytes.NewReader(line))
		if _, err := tokens.Token(); err != nil {
			return err
		}
		for tokens.More() {
			var value float64
			name, err := tokens.Token()
			if err := cmp.Or(err, tokens.Decode(&value)); err != nil {
				return err
			}
			d.add(name.(string), value)
		}
		if _, err := tokens.Token(); err != nil {
			return err
		}
	}
	return nil
}

func (d *draws) readCSV(body []byte) error {
	records, err := csv.NewReader(bytes.NewReader(body)).ReadAll()
	if err != nil {
		return err
	}
	for _, record := range records[1:] {
		for j, field := range record {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil {
				return err
			}
			d.add(records[0][j], value)
		}
	}
	return nil
}

func (d *draws) readArrow(body []byte) error {
	batches, err := ipc.NewReader(bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer batches.Release()
	for batches.Next() {
		batch := batches.RecordBatch()
		for j, column := range batch.Columns() {
			if j >= 2 {
				d.add(batch.ColumnName(j), column.(*array.Float64).Float64Values()...)
				continue
			}
			for _, count := range column.(*array.Int32).Int32Values() {
				d.add(batch.ColumnName(j), float64(count))
			}
		}
	}
	return batches.Err()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
