package handlers

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"credence/internal/limit"
	"credence/internal/parallel"
	"credence/internal/store"
)

const requestIDHeader = "X-Request-Id"

// handler answers a request, or returns why it cannot.
type handler func(*exchange) error

// exchange is a request and its reply.
type exchange struct {
	w            http.ResponseWriter
	r            *http.Request
	stallTimeout time.Duration
	wantsRows    bool         // the reply shows an upload's rows, which folding would lose
	limits       limit.Limits // with the request's account
	deadline     deadline
	awaited      time.Time // when the wait for more of the body was last bounded
	received     time.Time // when a JSON body had all come

	status  int                  // 0 until the reply has begun
	written int64                // bytes of the reply's body
	lastly  func(problem) []byte // how to end a reply that fails after it has begun, if its format has a way
}

// wrap gives a handler what every route has: the guard, a request id, recovery from
// panics, errors as problems, metrics, and a log line (at level, if all is well).
func (s *Service) wrap(route string, level zerolog.Level, handle handler) http.HandlerFunc {
	handle = s.guard.before(handle)
	successes := s.metrics.requestDuration.WithLabelValues(route, "200")
	return func(w http.ResponseWriter, r *http.Request) {
		start, id := time.Now(), requestID(r.Header.Get(requestIDHeader))
		w.Header().Set(requestIDHeader, id)
		x := &exchange{w: w, r: r, stallTimeout: s.settings.StallTimeout, limits: s.settings.Limits, deadline: s.deadline}
		x.limits.Account = s.budget.Open(r.Context())
		if r.ContentLength != 0 {
			x.awaitBody(start)
		}
		s.metrics.inFlight.Inc()
		defer s.metrics.inFlight.Dec()

		var line *zerolog.Event
		durations, cut := successes, false
		if err := parallel.Recover(func() error { return x.run(handle) }); err == nil {
			line = s.log.WithLevel(level)
		} else {
			p := problemFor(err)
			cut = x.fail(p)
			line = s.failureLine(p, err)
			durations = s.metrics.requestDuration.WithLabelValues(route, strconv.Itoa(p.Status))
			s.metrics.countRefusal(p)
		}

		elapsed := time.Since(start)
		durations.Observe(elapsed.Seconds())
		traced(line, r).Str("request_id", id).Str("route", route).Int("status", x.status).
			Int64("bytes", x.written).Int64("duration_us", elapsed.Microseconds()).Msg("request")
		if cut {
			panic(http.ErrAbortHandler) // drops the connection, so that no client takes a part for the whole
		}
	}
}

// run answers within the caller's deadline, and then gives back what the request reserved.
func (x *exchange) run(handle handler) error {
	defer x.limits.Account.Close()
	if err := x.deadline.shorten(x.r.Header.Get(deadlineHeader)); err != nil {
		return err
	}
	return handle(x)
}

// failureLine logs a problem's code but never its detail, which may quote the caller's data.
func (s *Service) failureLine(p problem, cause error) *zerolog.Event {
	if p.Status == http.StatusInternalServerError {
		return s.log.Error().Err(cause).Str("code", p.Code)
	}
	if errors.As(cause, new(*store.UnavailableError)) {
		return s.log.Warn().Err(cause).Str("code", p.Code)
	}
	return s.log.Info().Str("code", p.Code)
}

// requestID keeps the caller's id if it is safe in a header and a log, and makes one otherwise.
func requestID(given string) string {
	odd := func(c rune) bool {
		return (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') && !strings.ContainsRune("-_.:=+/", c)
	}
	if given != "" && len(given) <= 128 && !strings.ContainsFunc(given, odd) {
		return given
	}
	var id [16]byte
	binary.BigEndian.PutUint64(id[:8], rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return hex.EncodeToString(id[:])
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
