package parallel

import (
	"context"
	"sync"
)

// Step does the work of one index. It returns what must then be done in the order of the indices, if anything.
type Step func(ctx context.Context, i int) (inOrder func() error, err error)

// InOrder takes a Step for each index below count. Each worker keeps its result
// until its turn comes, so memory is constant and a slow consumer slows the work.
func InOrder(ctx context.Context, count, workers int, newWorker func() Step) error {
	var line queue
	return Run(ctx, min(workers, count), func(ctx context.Context) error {
		step := newWorker()
		for {
			i, turn, done := line.take()
			if i >= count {
				return nil
			}
			inOrder, err := step(ctx, i)
			if err != nil {
				return err
			}
			select {
			case <-turn:
			case <-ctx.Done():
			}
			if err = ctx.Err(); err == nil && inOrder != nil {
				err = inOrder()
			}
			if err != nil {
				return err
			}
			close(done)
		}
	})
}

// queue hands out numbered tickets. Each holder waits for its turn, and closes done to pass it on.
type queue struct {
	mutex sync.Mutex
	next  int
	last  chan struct{}
}

func (q *queue) take() (number int, turn <-chan struct{}, done chan struct{}) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.last == nil {
		q.last = make(chan struct{})
		close(q.last)
	}
	number, turn, done = q.next, q.last, make(chan struct{})
	q.next, q.last = number+1, done
	return number, turn, done
}
