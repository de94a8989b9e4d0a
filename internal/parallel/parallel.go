// Package parallel spreads one request's work over the cores.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Run runs work on several goroutines, and returns their first error.
// A panic in one fails the request, not the process.
func Run(ctx context.Context, workers int, work func(ctx context.Context) error) error {
	if workers <= 1 {
		return work(ctx)
	}
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() error { return Recover(func() error { return work(ctx) }) })
	}
	return group.Wait()
}

// Recover calls work, and returns a panic in it as an error that has the stack.
func Recover(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// ForEach calls a worker for each index below count, using a core for every grain of them.
func ForEach(ctx context.Context, count, grain int, newWorker func() func(i int) error) error {
	var next atomic.Int64
	return Run(ctx, min(runtime.GOMAXPROCS(0), count/grain), func(ctx context.Context) error {
		work := newWorker()
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			if err := work(i); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return nil
	})
}
