package limit

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"
)

const (
	negligibleBytes = 32 << 10 // about what a connection costs anyway
	mostLightBytes  = 4 << 20
)

// Account is what one request has of a Budget. A nil Account grants everything.
type Account struct {
	budget *Budget
	ctx    context.Context //nolint:containedctx // An account lives as long as its request.
	whole  *Account        // the request that this is a part of, and whose turn it shares

	mutex    sync.Mutex
	purposes map[string]int64
	patience time.Duration
	bytes    int64
	heavy    bool  // The bytes are from the heavy pool.
	turns    int64 // 1 once a whole request is heavy
	pauses   int   // While there are any, the turn is lent out.
}

// Open starts the account of a request, whose waits end with ctx.
func (b *Budget) Open(ctx context.Context) *Account {
	return &Account{budget: b, ctx: ctx, patience: b.patience}
}

// Part opens an account for one of a request's many models, whose memory can go back before the request ends.
func (a *Account) Part() *Account {
	return &Account{budget: a.budget, ctx: a.ctx, whole: a, patience: a.patience}
}

// WaitAtMost shortens each later wait for the budget. It must come before the request's goroutines start.
func (a *Account) WaitAtMost(patience time.Duration) { a.patience = min(a.patience, patience) }

// Reserve makes sure of memory for a purpose, until Close. A purpose that is
// named again has the largest of its amounts. Much memory makes a request heavy.
func (a *Account) Reserve(bytes float64, purpose, pointer string) error {
	if a == nil || bytes <= negligibleBytes {
		return nil
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	more := math.Ceil(bytes) - float64(a.purposes[purpose])
	if more <= 0 {
		return nil
	}
	total := float64(a.bytes) + more
	if err := Check(total, a.budget.heavy.size.bytes, "memory-budget", "bytes or more to hold in memory", pointer); err != nil {
		return err
	}
	if err := a.grow(int64(more), a.heavy || total > float64(min(mostLightBytes, a.budget.light.size.bytes))); err != nil {
		return err
	}
	if a.purposes == nil {
		a.purposes = map[string]int64{}
	}
	a.purposes[purpose] += int64(more)
	return nil
}

// Heavy makes sure of a turn to compute, until Close.
func (a *Account) Heavy() error {
	if a == nil {
		return nil
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.grow(0, true)
}

func (a *Account) grow(more int64, heavy bool) error {
	b := a.budget
	if !heavy {
		err := b.light.take(a.ctx, share{bytes: more}, a.patience)
		if err == nil {
			a.bytes += more
		}
		return err
	}
	want := share{bytes: more}
	if !a.heavy {
		want.bytes += a.bytes
		if a.whole == nil {
			want.turns = 1
		} else if err := a.whole.Heavy(); err != nil {
			return err
		}
	}
	if err := b.heavy.take(a.ctx, want, a.patience); err != nil {
		return err
	}
	b.light.add(share{bytes: more - want.bytes})
	if a.pauses > 0 {
		b.heavy.add(share{turns: -want.turns})
	}
	a.bytes, a.turns, a.heavy = a.bytes+more, a.turns+want.turns, true
	return nil
}

// Yield lets other light requests go first. Without it, a caller who never pauses keeps a core for
// many requests on end, and the others' latency has a long tail. It would be long behind heavy work, too.
func (a *Account) Yield() {
	if a.budget.Computing() == 0 {
		runtime.Gosched()
	}
}

// Pause lends out the request's turn while it waits for its caller or the store.
func (a *Account) Pause() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.pauses++; a.pauses == 1 && a.turns > 0 {
		a.budget.heavy.add(share{turns: -a.turns})
	}
}

// Resume ends a Pause. It never waits, so a stream that has begun is not refused: newcomers wait the longer.
func (a *Account) Resume() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.pauses--; a.pauses == 0 && a.turns > 0 {
		a.budget.heavy.add(share{turns: a.turns})
	}
}

// Close gives everything back, once the request's goroutines have ended.
func (a *Account) Close() {
	if a.pauses > 0 {
		a.turns = 0
	}
	if a.heavy {
		a.budget.heavy.add(share{-a.bytes, -a.turns})
	} else if a.bytes > 0 {
		a.budget.light.add(share{bytes: -a.bytes})
	}
	a.purposes, a.bytes, a.turns, a.heavy = nil, 0, 0, false
}
