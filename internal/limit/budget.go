package limit

import (
	"cmp"
	"runtime"
	"time"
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
	light, heavy pool
	patience     time.Duration
}

// NewBudget returns a budget of which nothing is reserved.
func NewBudget(c Capacity) *Budget {
	memory := cmp.Or(c.MemoryBudget, defaultMemoryBudget())
	return &Budget{
		light:    pool{size: share{bytes: memory / 8}},
		heavy:    pool{size: share{memory - memory/8, cmp.Or(c.HeavyRequests, int64(runtime.GOMAXPROCS(0)))}},
		patience: c.QueueTimeout,
	}
}

// Memory is the size of the budget, in bytes.
func (b *Budget) Memory() float64 { return float64(b.light.size.bytes + b.heavy.size.bytes) }

// Reserved is the bytes that requests hold now.
func (b *Budget) Reserved() float64 { return float64(b.light.inUse().bytes + b.heavy.inUse().bytes) }

// Computing is the number of heavy requests that have a turn now.
func (b *Budget) Computing() float64 { return float64(b.heavy.inUse().turns) }
