package handlers

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"credence/internal/limit"
	"credence/internal/report"
)

// metrics are the service's own. No label holds a caller's text.
type metrics struct {
	handler           http.Handler
	requestDuration   *prometheus.HistogramVec
	inferenceDuration *prometheus.HistogramVec
	byMethod          sync.Map // inferenceDuration's children, which every request needs
	proposals         *prometheus.CounterVec
	acceptance        *prometheus.HistogramVec
	refused           *prometheus.CounterVec
	draws             *prometheus.CounterVec
	inFlight          prometheus.Gauge
}

var durationBuckets = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120}

func newMetrics(budget *limit.Budget) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "credence_memory_budget_bytes", Help: "Memory that requests may reserve."}, budget.Memory)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "credence_memory_reserved_bytes", Help: "Memory that requests have reserved."}, budget.Reserved)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "credence_heavy_requests", Help: "Heavy requests that have a turn to compute."}, budget.Computing)
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requestDuration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "credence_request_duration_seconds", Buckets: durationBuckets,
			Help: "Time to answer a request. A stream that fails midway has the status of its failure; 499 is a caller who hung up or stalled.",
		}, []string{"route", "code"}),
		inferenceDuration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "credence_inference_duration_seconds", Buckets: durationBuckets,
			Help: "Time from a decoded request to its summary, or to the sending of its last draw.",
		}, []string{"method"}),
		proposals: with.NewCounterVec(prometheus.CounterOpts{
			Name: "credence_proposals_total",
			Help: "Proposals that samplers under inequalities accepted and rejected.",
		}, []string{"sampler", "outcome"}),
		acceptance: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "credence_acceptance_ratio", Buckets: []float64{1e-5, 1e-4, .001, .01, .05, .1, .25, .5, .75, .9, 1},
			Help: "Share of a request's proposals that were accepted.",
		}, []string{"sampler"}),
		refused: with.NewCounterVec(prometheus.CounterOpts{
			Name: "credence_refused_total",
			Help: "Requests refused, by the code of the problem.",
		}, []string{"code"}),
		draws: with.NewCounterVec(prometheus.CounterOpts{
			Name: "credence_draws_total",
			Help: "Draws streamed.",
		}, []string{"format"}),
		inFlight: with.NewGauge(prometheus.GaugeOpts{
			Name: "credence_requests_in_flight",
			Help: "Requests being answered, the scrape among them.",
		}),
	}
}

func (m *metrics) serve(x *exchange) error {
	x.status = http.StatusOK
	m.handler.ServeHTTP(x.w, x.r)
	return nil
}

func (m *metrics) countRefusal(p problem) {
	if p.Status < statusCallerGone {
		m.refused.WithLabelValues(p.Code).Inc()
	}
}

func (m *metrics) observeInference(method string, start time.Time, proposals report.Proposals) {
	durations, ok := m.byMethod.Load(method)
	if !ok {
		durations, _ = m.byMethod.LoadOrStore(method, m.inferenceDuration.WithLabelValues(method))
	}
	durations.(prometheus.Observer).Observe(time.Since(start).Seconds())

	if accepted, rejected := float64(proposals.Accepted), float64(proposals.Rejected); accepted+rejected > 0 {
		m.proposals.WithLabelValues(proposals.Sampler, "accepted").Add(accepted)
		m.proposals.WithLabelValues(proposals.Sampler, "rejected").Add(rejected)
		m.acceptance.WithLabelValues(proposals.Sampler).Observe(accepted / (accepted + rejected))
	}
}
