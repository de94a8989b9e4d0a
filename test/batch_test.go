package test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// answers returns the lines of a reply to a batch, each held to its schema.
func (r *reply) answers() (answers []*reply) {
	r.t.Helper()
	require.Equal(r.t, "application/x-ndjson", r.ok().mediaType)
	for line := range bytes.Lines(r.body) {
		requireFits(r.t, "BatchAnswer", line)
		answers = append(answers, &reply{t: r.t, body: line})
	}
	return answers
}

func TestBatchMembersFailAlone(t *testing.T) {
	c := newClient(t)
	regression := `{` + threeArms + `, "formula": "y ~ 1 + (1 | arm)", "hypotheses": ["arm[A] > arm[B] & arm[B] > arm[C]"], "sampling": {"seed": 3}}`
	answers := c.post("/v1/batch", "\uFEFF"+strings.Join([]string{
		`{"id": 12345678901234567891, "path": "/v1/regression", "request": ` + regression + `}`,
		`{"id": "few", "path": "/v1/normal", "request": {"data": {"y": [1]}}}`,
		``,
		`{"path": "/v1/normal/draws", "request": {}, "id": "route"}`,
		`{"id": "cut", "path": "/v1/normal", "request": {"data": `,
		`nonsense`,
		`{"id": "typo", "path": "/v1/normal", "request": {"dta": {}}}`,
		`{"path": "/v1/normal", "request": {"data": {"y": [1, 2, 6]}}}`,
	}, "\r\n"), "Content-Type", "application/x-ndjson").answers()

	require.Len(t, answers, 7)
	assert.Contains(t, string(answers[0].body), `"id":12345678901234567891,`)
	assert.Equal(t, c.post("/v1/regression", regression).ok().at(), answers[0].at("response"))
	for i, want := range [][]any{
		{"few", 422.0, "improper_posterior"}, {"route", 400.0, "invalid_request"}, {"cut", 400.0, "malformed_json"},
		{nil, 400.0, "malformed_json"}, {"typo", 400.0, "invalid_request"},
	} {
		assert.Equal(t, want, []any{answers[i+1].at("id"), answers[i+1].at("status"), answers[i+1].at("response", "code")})
	}
	assert.InDelta(t, 7, answers[6].number("id"), 0)
	assert.InDelta(t, 3, answers[6].number("response", "parameters", "mu", "mean"), 1e-12)
}

// The body and the reply each far exceed what the sockets buffer.
func TestAClientMaySendItsWholeBatchBeforeReading(t *testing.T) {
	const count = 12_000
	var body bytes.Buffer
	for i := range count {
		fmt.Fprintf(&body, `{"id": %d, "path": "/v1/normal", "request": {"data": {"n": 9, "mean": %d, "variance": 1}}}%900s`+"\n", i, i, "")
	}
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(newClient(t).url, "http://"))
	require.NoError(t, err)
	defer func() { _ = connection.Close() }()
	_, err = fmt.Fprintf(connection, "POST /v1/batch HTTP/1.1\r\nHost: credence\r\nContent-Length: %d\r\n\r\n%s", body.Len(), &body)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	i := 0
	for line := range bytes.Lines(content) {
		require.True(t, bytes.HasPrefix(line, fmt.Appendf(nil, `{"id":%d,"status":200,`, i)), "%.80s", line)
		require.Contains(t, string(line), fmt.Sprintf(`"posterior":{"mu":%d`, i))
		i++
	}
	assert.Equal(t, count, i)
}

func TestBatchLimits(t *testing.T) {
	line := `{"path": "/v1/normal", "request": {"data": {"y": [1, 2, 6]}}}` + "\n"
	newClient(t, "--max-predictions=2").post("/v1/batch", strings.Repeat(line, 3)).refused(http.StatusRequestEntityTooLarge, "too_large")
	late := newClient(t, "--compute-deadline=1ns").post("/v1/batch", line).answers()
	assert.Contains(t, late[0].at("response", "detail"), "--compute-deadline")
}
