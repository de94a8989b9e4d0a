package handlers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
	"credence/internal/report"
	"credence/internal/store"
)

// statusCallerGone is nginx's status for a request that its caller gave up. Only logs and metrics see it.
const statusCallerGone = 499

// problem is an error as a caller sees it (RFC 9457).
type problem struct {
	Title   string `json:"title"`
	Status  int    `json:"status"`
	Code    string `json:"code"`
	Detail  string `json:"detail"`
	Pointer string `json:"pointer"`
}

func (p problem) Error() string { return p.Detail }

func (p problem) json() []byte {
	encoded, _ := json.Marshal(p, jsontext.AllowInvalidUTF8(true)) // Strings and an int cannot fail.
	return encoded
}

// line ends NDJSON that fails midway.
func (p problem) line() []byte { return slices.Concat([]byte(`{"error":`), p.json(), []byte("}\n")) }

func (p problem) text() []byte {
	return fmt.Appendf(nil, "error (%s): %s\n", p.Code, report.Printable(p.Detail))
}

// refusal is a problem with the HTTP around a request. Its code is the name of its status.
func refusal(status int, format string, args ...any) problem {
	title := http.StatusText(status)
	code := strings.ReplaceAll(strings.ToLower(title), " ", "_")
	return problem{Title: title, Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

func problemFor(err error) problem {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	if f, ok := errors.AsType[*fault.Error](err); ok {
		status := statusOf(f.Kind)
		return problem{Title: http.StatusText(status), Status: status, Code: string(f.Kind), Detail: f.Detail, Pointer: f.Pointer}
	}
	if newer, ok := errors.AsType[*store.NewerError](err); ok {
		return refusal(http.StatusServiceUnavailable, "%v", newer)
	}
	if errors.As(err, new(*store.UnavailableError)) {
		return refusal(http.StatusServiceUnavailable,
			"the store of models is unavailable: try again shortly. A write may have been made all the same, so send a batch again under its Idempotency-Key")
	}
	if errors.Is(err, errCallerGone) || errors.Is(err, context.Canceled) {
		return problem{Status: statusCallerGone, Code: "caller_gone"}
	}
	return refusal(http.StatusInternalServerError, "the server failed, through no fault of the request: its log has the cause, under this reply's %s", requestIDHeader)
}

func statusOf(kind fault.Kind) int {
	switch kind {
	case fault.MalformedJSON, fault.InvalidRequest:
		return http.StatusBadRequest
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.Busy:
		return http.StatusServiceUnavailable
	case fault.NotFound:
		return http.StatusNotFound
	case fault.Conflict:
		return http.StatusConflict
	case fault.PreconditionFailed:
		return http.StatusPreconditionFailed
	default:
		return http.StatusUnprocessableEntity
	}
}
