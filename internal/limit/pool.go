package limit

import (
	"context"
	"slices"
	"sync"
	"time"

	"credence/internal/fault"
)

// share is an amount of memory and of turns to compute.
type share struct{ bytes, turns int64 }

// pool is an amount to take from and give back.
//
// A claim for a turn is a newcomer's, and waits behind every earlier claim, so that small ones cannot starve a large one.
// Any other is met as soon as it fits: it is for a request under way, whose end the queue may be waiting for.
type pool struct {
	size  share
	mutex sync.Mutex
	used  share
	queue []*claim
}

type claim struct {
	share
	met chan struct{}
}

// take waits until the amount is free, and gives up when its patience runs out.
func (p *pool) take(ctx context.Context, amount share, patience time.Duration) error {
	c := p.join(amount)
	if c == nil {
		return nil
	}
	var err error
	select {
	case <-c.met:
		return nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(patience):
		err = fault.New(fault.Busy, "", "the server is busy with other requests: try again shortly, or try another replica")
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	place := slices.Index(p.queue, c)
	if place < 0 { // It was met meanwhile.
		return nil
	}
	p.queue = slices.Delete(p.queue, place, place+1)
	p.serve()
	return err
}

// join takes the amount, or else returns a claim that is in the queue.
func (p *pool) join(amount share) *claim {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.grant(amount, len(p.queue) == 0) {
		return nil
	}
	c := &claim{amount, make(chan struct{})}
	p.queue = append(p.queue, c)
	return c
}

func (p *pool) grant(amount share, first bool) bool {
	next := share{p.used.bytes + amount.bytes, p.used.turns + amount.turns}
	if next.bytes > p.size.bytes || amount.turns > 0 && (!first || next.turns > p.size.turns) {
		return false
	}
	p.used = next
	return true
}

// serve meets the claims that can now be met.
func (p *pool) serve() {
	waiting := p.queue[:0]
	for _, c := range p.queue {
		if p.grant(c.share, len(waiting) == 0) {
			close(c.met)
		} else {
			waiting = append(waiting, c)
		}
	}
	p.queue = waiting
}

// add changes what is in use without waiting, even beyond the size.
func (p *pool) add(amount share) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.used = share{p.used.bytes + amount.bytes, p.used.turns + amount.turns}
	p.serve()
}

func (p *pool) inUse() share {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.used
}
