// Package handlers translates between HTTP and the models. It is the only
// package that knows of routes, statuses and media types.
package handlers

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/rs/zerolog"

	"credence/api"
	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/store"
)

// Settings are the operator's. The tags make each a flag of the server.
type Settings struct {
	Limits          limit.Limits   `embed:"" group:"Limits"`
	Capacity        limit.Capacity `embed:"" group:"Limits"`
	Store           store.Settings `embed:"" group:"Store"`
	ComputeDeadline time.Duration  `default:"120s" group:"Limits" help:"Longest that a summary, or the set-up of a stream, may take."`
	StallTimeout    time.Duration  `default:"60s" group:"Limits" help:"Longest wait for a caller to send more of a request, or to take a block of a reply."`

	Access     Access     `embed:"" group:"Access"`
	Monitoring Monitoring `embed:"" group:"Monitoring"`
}

// Service answers the API's routes.
type Service struct {
	settings Settings
	log      zerolog.Logger
	metrics  *metrics
	store    *store.Store
	guard    *guard
	router   *chi.Mux
	draining atomic.Bool

	budget   *limit.Budget
	deadline deadline
}

// New returns a service that is ready for requests.
func New(settings Settings, log zerolog.Logger) (*Service, error) {
	d, err := newDecoders(&settings.Limits)
	if err != nil {
		return nil, err
	}
	budget := limit.NewBudget(settings.Capacity)
	s := &Service{settings: settings, log: log, metrics: newMetrics(budget), router: chi.NewRouter(), budget: budget, deadline: serverDeadline(settings.ComputeDeadline)}
	if s.guard, err = newGuard(settings.Access); err != nil {
		return nil, err
	}
	if s.store, err = store.Open(settings.Store, &s.settings.Limits); err != nil {
		return nil, err
	}
	for route, read := range map[string]readFunc{
		"/v1/normal":     fromJSON(decoding(d.normal)),
		"/v1/regression": fromUpload(d.regressionUpload, fromJSON(decoding(d.regression))),
	} {
		s.post(route, s.summary(read))
		s.post(route+"/draws", s.draws(read))
		s.post(route+"/plot", s.plot(read))
	}
	s.post("/v1/batch", s.batch(d.batchLine, map[string]decodeFunc{"/v1/normal": decoding(d.normal), "/v1/regression": decoding(d.regression)}))
	s.routeModels(d)
	s.routePages()
	s.get("/healthz", healthy)
	s.get("/readyz", s.ready)
	if settings.Monitoring.MetricsAddr == "" {
		s.get("/metrics", s.metrics.serve)
	}
	s.get("/openapi.yaml", func(x *exchange) error { return x.reply(http.StatusOK, "application/yaml", api.Document) })
	s.router.NotFound(s.wrap(unmatched, zerolog.InfoLevel, s.notFound))
	s.router.MethodNotAllowed(s.wrap(unmatched, zerolog.InfoLevel, s.methodNotAllowed))
	return s, nil
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() {
		// Callers then give up their connections, and none is closed just as it is reused.
		w.Header().Set("Connection", "close")
	}
	s.router.ServeHTTP(w, r)
}

// CheckStore refuses a store that a newer version wrote. One that is down is only logged, since the other routes work without it.
func (s *Service) CheckStore(ctx context.Context) error {
	err := s.store.Check(ctx)
	if newer, ok := errors.AsType[*store.NewerError](err); ok {
		return newer
	}
	if err != nil {
		s.log.Warn().Err(err).Msg("stored models will give 503 until the store is back")
	}
	return nil
}

// Close closes the store, once no more requests will come.
func (s *Service) Close() error { return s.store.Close() }

// Drain makes the readiness probe fail. Requests are still answered.
func (s *Service) Drain() { s.draining.Store(true) }

// unmatched is the route of a request that has none, in logs and metrics.
const unmatched = "unmatched"

func (s *Service) route(method, route string, handle handler) {
	s.router.Method(method, route, s.wrap(route, zerolog.InfoLevel, handle))
}

func (s *Service) post(route string, handle handler) { s.route(http.MethodPost, route, handle) }

// get adds a route for machines that poll, whose successes would drown the log.
func (s *Service) get(route string, handle handler) {
	wrapped := s.wrap(route, zerolog.DebugLevel, handle)
	s.router.Get(route, wrapped)
	s.router.Head(route, wrapped)
}

func healthy(x *exchange) error {
	return x.reply(http.StatusOK, mediaJSON, []byte(`{"status":"ok"}`+"\n"))
}

func (s *Service) ready(x *exchange) error {
	if s.draining.Load() {
		return refusal(http.StatusServiceUnavailable, "the server is shutting down: try again, or try another replica")
	}
	return healthy(x)
}

func (s *Service) notFound(x *exchange) error {
	var routes []string
	for _, route := range s.router.Routes() {
		routes = append(routes, route.Pattern)
	}
	mend := "the routes are " + strings.Join(routes, ", ")
	if _, isNear := fault.Nearest(x.r.URL.Path, routes); isNear {
		mend = fault.Suggest(x.r.URL.Path, routes)
	}
	return refusal(http.StatusNotFound, "there is no route %s: %s", fault.Quote(x.r.URL.Path), mend)
}

func (s *Service) methodNotAllowed(x *exchange) error {
	var methods []string
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if s.router.Match(chi.NewRouteContext(), method, x.r.URL.Path) {
			methods = append(methods, method)
		}
	}
	if methods == nil { // chi comes here for any path if it does not know the method
		return s.notFound(x)
	}
	x.w.Header().Set("Allow", strings.Join(methods, ", "))
	return refusal(http.StatusMethodNotAllowed, "%s does not take %s: use %s", fault.Quote(x.r.URL.Path), fault.Quote(x.r.Method), methods[0])
}
