package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMetrics(t *testing.T) {
	c := newClient(t)
	c.post("/v1/regression", "{"+line+"}").ok()
	c.post("/v1/regression/draws?format=csv", lineWith(`"sampling": {"draws": 40}`)).ok()
	c.post("/v1/regression", lineWith(`"constraints": ["x >= 2"], "sampling": {"draws": 1000, "seed": 1, "method": "rejection"}`)).ok()
	c.post("/v1/normal", `{"secret": 1}`)
	c.get("/secret")
	c.awaitLog(`(?s)("message":"request".*){5}`) // A request is counted after its reply, and then logged.

	for series, want := range map[string]float64{
		`credence_request_duration_seconds_count{code="200",route="/v1/regression"}`: 2,
		`credence_request_duration_seconds_count{code="400",route="/v1/normal"}`:     1,
		`credence_request_duration_seconds_count{code="404",route="unmatched"}`:      1,
		`credence_inference_duration_seconds_count{method="exact"}`:                  2,
		`credence_acceptance_ratio_count{sampler="rejection"}`:                       1,
		`credence_refused_total{code="invalid_request"}`:                             1,
		`credence_draws_total{format="csv"}`:                                         40,
	} {
		assert.Equal(t, want, c.metric(series), series)
	}
	accepted := c.metric(`credence_proposals_total{outcome="accepted",sampler="rejection"}`)
	rejected := c.metric(`credence_proposals_total{outcome="rejected",sampler="rejection"}`)
	assert.GreaterOrEqual(t, accepted, 1000.0)
	assert.InEpsilon(t, accepted/(accepted+rejected), c.metric(`credence_acceptance_ratio_sum{sampler="rejection"}`), 1e-12)
	assert.Equal(t, 1.0, c.metric("credence_requests_in_flight"))
	assert.Positive(t, c.metric("go_goroutines"))
	assert.NotContains(t, string(c.get("/metrics").body), "secret")
}

func TestRequestIDs(t *testing.T) {
	c := newClient(t)
	idFor := func(given string) string { return c.get("/healthz", "X-Request-Id", given).header.Get("X-Request-Id") }
	assert.Equal(t, "Trace-7_a.b", idFor("Trace-7_a.b"))
	fresh := idFor("")
	assert.NotEqual(t, fresh, idFor(""))
	for _, odd := range []string{`a "b"`, "é", strings.Repeat("a", 129)} {
		assert.Regexp(t, `^[0-9a-f]{32}$`, idFor(odd))
	}
}

func TestLogsHoldNoData(t *testing.T) {
	c := newClient(t)
	r := c.post("/v1/regression?secret", `{"formula": "secret ~ 1", "data": {"columns": {"secret": [1, "secret"]}}}`)
	c.awaitLog(`"code":"invalid_data","request_id":"` + r.header.Get("X-Request-Id") + `","route":"/v1/regression","status":422`)
	c.get("/secret")
	c.awaitLog(`"status":404`)
	assert.NotContains(t, c.logs.String(), "secret")
}
