package parallel

import (
	"cmp"
	"context"
	"sync"
)

// Task is a piece of work. It returns what must then be done in the order of the tasks, if anything.
type Task func(ctx context.Context) (inOrder func() error, err error)

// Pipe runs tasks side by side, and finishes them in order. Each worker gets its tasks from a next of its own; those are called
// one at a time, and nil ends the work. A worker keeps its result until its turn comes, so memory is constant and a slow
// consumer slows the work. The error is that of the earliest task.
func Pipe(ctx context.Context, workers int, newWorker func() (next func() Task)) error {
	line := queue{last: make(chan struct{})}
	close(line.last)
	return Run(ctx, workers, func(ctx context.Context) error {
		for next := newWorker(); ctx.Err() == nil; {
			task, turn, done := line.take(next)
			if task == nil {
				return nil
			}
			inOrder, err := task(ctx)
			select {
			case <-turn:
			case <-ctx.Done():
			}
			if err = cmp.Or(ctx.Err(), err); err == nil && inOrder != nil {
				err = inOrder()
			}
			if err != nil {
				return err
			}
			close(done)
		}
		return ctx.Err()
	})
}

// queue hands out tasks. Each holder waits for its turn, and closes done to pass it on.
type queue struct {
	mutex sync.Mutex
	last  chan struct{}
	ended bool
}

func (q *queue) take(next func() Task) (task Task, turn <-chan struct{}, done chan<- struct{}) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.ended {
		return nil, nil, nil
	}
	q.ended = true // if next panics
	task = next()
	turn, q.last, q.ended = q.last, make(chan struct{}), task == nil
	return task, turn, q.last
}

// Step is the Task of an index.
type Step func(ctx context.Context, i int) (inOrder func() error, err error)

// InOrder pipes a Step for each index below count.
func InOrder(ctx context.Context, count, workers int, newWorker func() Step) error {
	taken := 0
	return Pipe(ctx, min(workers, count), func() func() Task {
		step := newWorker()
		return func() Task {
			if taken == count {
				return nil
			}
			i := taken
			taken++
			return func(ctx context.Context) (func() error, error) { return step(ctx, i) }
		}
	})
}
