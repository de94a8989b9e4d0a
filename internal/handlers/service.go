// Package handlers translates between HTTP and the models. It is the only
// package that knows of routes, statuses and media types.
package handlers

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/rs/zerolog"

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
	s.addRoutes(d)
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
