package handlers

import (
	"net/http"
	"net/http/pprof"
	"regexp"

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

// traceparent is the header of W3C Trace Context, section 3.2. Versions after 00 may add fields.
var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(?:-|$)`)

// traced adds the caller's trace to a log line. A malformed header could hold anything, so it is left out.
func traced(line *zerolog.Event, r *http.Request) *zerolog.Event {
	if ids := traceparent.FindStringSubmatch(r.Header.Get("Traceparent")); ids != nil {
		return line.Str("trace_id", ids[1]).Str("parent_id", ids[2])
	}
	return line
}
