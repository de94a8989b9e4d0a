package handlers

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// errCallerGone marks a reply that the caller hung up on, or stopped taking.
var errCallerGone = errors.New("the caller hung up or stalled")

// reply sends a whole reply.
func (x *exchange) reply(status int, mediaType string, body []byte) error {
	x.limits.Account.Yield()
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.begin(status, mediaType)
	return x.write(body)
}

func (x *exchange) replyJSON(status int, value any) error {
	body, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return fmt.Errorf("encoding a reply: %w", err)
	}
	return x.reply(status, mediaJSON, append(body, '\n'))
}

// beginStream starts a reply that is sent as it is made.
func (x *exchange) beginStream(mediaType string, lastly func(problem) []byte) {
	x.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the stream back
	x.begin(http.StatusOK, mediaType)
	x.lastly = lastly
}

func (x *exchange) begin(status int, mediaType string) {
	x.w.Header().Set("Content-Type", mediaType)
	x.w.WriteHeader(status)
	x.status = status
}

// write sends a part of the body, and gives up on a caller who does not take it in time.
func (x *exchange) write(part []byte) error {
	x.limits.Account.Pause()
	defer x.limits.Account.Resume()
	// A writer that has no deadlines has no connection to stall.
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(x.stallTimeout))
	n, err := x.w.Write(part)
	x.written += int64(n)
	if err != nil {
		return errCallerGone
	}
	return nil
}

// send is write for a stream, in which nothing may wait in a buffer for what comes next.
func (x *exchange) send(part []byte) error {
	const unbuffered = 32 << 10 // net/http passes this much straight on, so a flush would be one more system call for nothing
	if err := x.write(part); err != nil || len(part) >= unbuffered {
		return err
	}
	x.limits.Account.Pause()
	defer x.limits.Account.Resume()
	if http.NewResponseController(x.w).Flush() != nil {
		return errCallerGone
	}
	return nil
}

// fail tells the caller of a problem as far as it still can, and reports whether the connection must be cut.
func (x *exchange) fail(p problem) (cut bool) {
	switch {
	case p.Status == statusCallerGone:
		if x.status == 0 {
			x.status = p.Status
		}
		return true
	case x.status == 0:
		if p.Status == http.StatusServiceUnavailable {
			x.w.Header().Set("Retry-After", "1")
		}
		return x.reply(p.Status, "application/problem+json", append(p.json(), '\n')) != nil
	case x.lastly != nil:
		_ = x.send(x.lastly(p)) // The connection is cut either way.
	}
	return true
}
