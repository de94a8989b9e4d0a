package handlers

import (
	"net/http"
	"net/http/pprof"

	"github.com/rs/zerolog"
)

// Monitoring says where the server shows its workings.
type Monitoring struct {
	MetricsAddr string `placeholder:"ADDR" help:"Serve /metrics on this address, and not beside the API."`
	Pprof       bool   `help:"Serve /debug/pprof/ on --metrics-addr."`
}

// Monitor answers the routes of the metrics address.
func (s *Service) Monitor() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.wrap("/metrics", zerolog.DebugLevel, s.metrics.serve))
	if s.settings.Monitoring.Pprof {
		// Not pprof.Cmdline, since a flag may hold a token.
		for name, profile := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "trace": pprof.Trace} {
			mux.Handle("GET /debug/pprof/"+name, s.wrap("/debug/pprof/", zerolog.InfoLevel, func(x *exchange) error {
				x.status = http.StatusOK
				profile(x.w, x.r)
				return nil
			}))
		}
	}
	return mux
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
