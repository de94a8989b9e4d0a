package limit

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"credence/internal/fault"
)

// Capacity is the operator's settings for all requests together.
type Capacity struct {
	MemoryBudget  int64         `help:"Memory that all requests together may reserve, in bytes. The default is half of GOMEMLIMIT or of the container's limit, or else 4 GiB."`
	HeavyRequests int64         `help:"Most heavy requests that compute at once. The default is the number of cores."`
	QueueTimeout  time.Duration `default:"2s" help:"Longest wait for memory or for a turn to compute, before a 503."`
}

// Budget is the memory and the turns to compute that requests share. Light
// requests need no turn and have memory of their own, so they never wait for heavy ones.
type Budget struct {
	light, heavy, turns pool
	patience            time.Duration
}

// NewBudget returns a budget of which nothing is reserved.
func NewBudget(c Capacity) *Budget {
	memory := cmp.Or(c.MemoryBudget, defaultMemoryBudget())
	return &Budget{
		light:    pool{size: memory / 8},
		heavy:    pool{size: memory - memory/8},
		turns:    pool{size: cmp.Or(c.HeavyRequests, int64(runtime.GOMAXPROCS(0)))},
		patience: c.QueueTimeout,
	}
}

// Memory is the size of the budget, in bytes.
func (b *Budget) Memory() float64 { return float64(b.light.size + b.heavy.size) }

// Reserved is the bytes that requests hold now.
func (b *Budget) Reserved() float64 { return float64(b.light.inUse() + b.heavy.inUse()) }

// Computing is the number of heavy requests that have a turn now.
func (b *Budget) Computing() float64 { return float64(b.turns.inUse()) }

// pool is an amount to take from and give back.
type pool struct {
	size  int64
	mutex sync.Mutex
	used  int64
	freed chan struct{} // closed when some is given back; nil if nobody waits
}

// take waits until the amount is free, and gives up when its patience runs out.
func (p *pool) take(ctx context.Context, amount int64, patience time.Duration) error {
	var late <-chan time.Time
	for {
		freed := p.try(amount)
		if freed == nil {
			return nil
		}
		if late == nil {
			late = time.After(patience)
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		case <-late:
			return fault.New(fault.Busy, "", "the server is busy with other requests: try again shortly, or try another replica")
		}
	}
}

// try takes the amount, or else returns a channel that tells when to try again.
func (p *pool) try(amount int64) <-chan struct{} {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.used+amount <= p.size {
		p.used += amount
		return nil
	}
	if p.freed == nil {
		p.freed = make(chan struct{})
	}
	return p.freed
}

// add changes what is in use without waiting, even beyond the size.
func (p *pool) add(amount int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.used += amount; amount < 0 && p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}

func (p *pool) inUse() int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.used
}
