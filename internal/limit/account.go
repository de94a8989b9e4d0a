package limit

import (
	"context"
	"math"
	"sync"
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
	bytes    int64
	heavy    bool // The bytes are from the heavy pool.
	hasTurn  bool
	pauses   int // While there are any, the turn is lent out.
}

// Open starts the account of a request, whose waits end with ctx.
func (b *Budget) Open(ctx context.Context) *Account { return &Account{budget: b, ctx: ctx} }

// Part opens an account for one of a request's many models, whose memory can go back before the request ends.
func (a *Account) Part() *Account { return &Account{budget: a.budget, ctx: a.ctx, whole: a} }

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
	if err := Check(total, a.budget.heavy.size, "memory-budget", "bytes or more to hold in memory", pointer); err != nil {
		return err
	}
	if err := a.grow(int64(more), a.heavy || total > float64(min(mostLightBytes, a.budget.light.size))); err != nil {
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
	from, moved := &b.light, int64(0)
	if heavy {
		if from = &b.heavy; !a.heavy {
			moved = a.bytes
		}
	}
	if err := from.take(a.ctx, more+moved, b.patience); err != nil {
		return err
	}
	b.light.add(-moved)
	a.bytes, a.heavy = a.bytes+more, heavy
	switch {
	case !heavy || a.hasTurn:
		return nil
	case a.whole != nil:
		return a.whole.Heavy()
	}
	if err := b.turns.take(a.ctx, 1, b.patience); err != nil {
		return err
	}
	if a.hasTurn = true; a.pauses > 0 {
		b.turns.add(-1)
	}
	return nil
}

// Pause lends out the request's turn while it waits for its caller.
func (a *Account) Pause() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.pauses++; a.pauses == 1 && a.hasTurn {
		a.budget.turns.add(-1)
	}
}

// Resume ends a Pause. It never waits, so a stream that has begun is not refused: newcomers wait the longer.
func (a *Account) Resume() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.pauses--; a.pauses == 0 && a.hasTurn {
		a.budget.turns.add(1)
	}
}

// Close gives everything back, once the request's goroutines have ended.
func (a *Account) Close() {
	if a.heavy {
		a.budget.heavy.add(-a.bytes)
	} else if a.bytes > 0 {
		a.budget.light.add(-a.bytes)
	}
	if a.hasTurn && a.pauses == 0 {
		a.budget.turns.add(-1)
	}
	a.bytes, a.hasTurn = 0, false
}
