package handlers

import (
	"context"
	"errors"
	"strconv"
	"time"

	"credence/internal/fault"
)

const deadlineHeader = "Credence-Deadline"

// deadline is how long a request may compute, and the refusal of one that takes longer.
type deadline struct {
	allowed time.Duration
	refusal error
}

func serverDeadline(allowed time.Duration) deadline {
	return deadline{allowed, fault.New(fault.TooLarge, "", "the request needs more than %v of computing, which is the limit: "+
		"ask for less, or raise the server's --compute-deadline (CREDENCE_COMPUTE_DEADLINE)", allowed)}
}

// shorten takes the caller's deadline, if there is one and it is the earlier.
func (d *deadline) shorten(header string) error {
	if header == "" {
		return nil
	}
	seconds, err := strconv.ParseFloat(header, 64)
	if err != nil || !(seconds > 0) {
		return fault.New(fault.InvalidRequest, "", "the header %s is %s: give a number of seconds above 0, such as 2.5", deadlineHeader, fault.Quote(header))
	}
	if seconds < d.allowed.Seconds() {
		d.allowed = time.Duration(seconds * float64(time.Second))
		d.refusal = fault.New(fault.TooLarge, "", "the request needs more than the %v of computing that its header %s allows: ask for less, or allow more", d.allowed, deadlineHeader)
	}
	return nil
}

// withDeadline bounds a request's computing, counted from when its JSON came, if it has any. The context's cause is the refusal.
func (x *exchange) withDeadline() (context.Context, context.CancelFunc) {
	x.limits.Account.WaitAtMost(x.deadline.allowed)
	start := x.received
	if start.IsZero() {
		start = time.Now()
	}
	return withLazyDeadline(x.r.Context(), start.Add(x.deadline.allowed), x.deadline.refusal)
}

// causeOf says why a context ended, if that is what an error is.
func causeOf(ctx context.Context, err error) error {
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
