package handlers

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// lazyDeadline is context.WithDeadlineCause, put off until the deadline passes or something waits for it.
// A small request only asks for Err, and is spared joining its parent. Cancelling ends only a context that has started.
type lazyDeadline struct {
	parent context.Context //nolint:containedctx // It is itself a context.
	at     time.Time
	cause  error

	once    sync.Once
	started atomic.Bool
	timed   context.Context //nolint:containedctx // as above
	cancel  context.CancelFunc
}

func withLazyDeadline(parent context.Context, at time.Time, cause error) (context.Context, context.CancelFunc) {
	left := time.Until(at)
	if left <= 0 {
		return context.WithDeadlineCause(parent, at, cause)
	}
	d := &lazyDeadline{parent: parent, at: at, cause: cause}
	timer := time.AfterFunc(left, func() { d.start() })
	return d, func() {
		if timer.Stop(); d.started.Load() {
			d.cancel()
		}
	}
}

func (d *lazyDeadline) start() context.Context {
	d.once.Do(func() {
		d.timed, d.cancel = context.WithDeadlineCause(d.parent, d.at, d.cause)
		d.started.Store(true)
	})
	return d.timed
}

func (d *lazyDeadline) Err() error {
	if d.started.Load() {
		return d.timed.Err()
	}
	return d.parent.Err()
}

func (d *lazyDeadline) Deadline() (time.Time, bool) { return d.start().Deadline() }
func (d *lazyDeadline) Done() <-chan struct{}       { return d.start().Done() }
func (d *lazyDeadline) Value(key any) any           { return d.start().Value(key) }
