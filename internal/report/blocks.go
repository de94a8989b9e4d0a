package report

import (
	"context"
	"runtime"
	"sync/atomic"

	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/parallel"
)

// job is one block of one chain. Its draws depend on the seed and its place
// alone, so they are the same on any number of cores.
type job struct {
	chain, block int
	first, rows  int // within the chain
}

// chainLength shares the draws among the chains, the first ones taking the remainder.
func (p *plan) chainLength(chain int) int { return (p.draws + p.chains - 1 - chain) / p.chains }

// blockRows is the size of a block: small enough to stay in cache, unless that leaves
// each output so few draws that its overheads would be most of the work.
func (p *plan) blockRows() int {
	const values, mostValues, fewRows, mostRows, lanes = 64_000, 400_000, 64, 2000, 8
	width := max(p.coefficients+2*p.scales+len(p.derived)+len(p.predictions), 1)
	rows := max(values/width, min(fewRows, mostValues/width), lanes)
	return min(rows/lanes*lanes, mostRows, p.chainLength(0))
}

// jobs returns the number of blocks, and a function that gives each in turn.
// Independent draws go chain by chain. Markov chains take turns, so that they
// can run side by side without their draws piling up.
func (p *plan) jobs() (int, func(i int) job) {
	rows := p.blockRows()
	blocks := (p.chainLength(0) + rows - 1) / rows
	return blocks * p.chains, func(i int) job {
		j := job{chain: i / blocks, block: i % blocks}
		if p.posterior.Method == inference.Gibbs {
			j = job{chain: i % p.chains, block: i / p.chains}
		}
		j.first = j.block * rows
		j.rows = min(rows, p.chainLength(j.chain)-j.first)
		return j
	}
}

// consumer takes a block's draws, one a column. Consumers run in parallel; what they return runs in the blocks' order.
type consumer func(j job, draws kernel.Matrix) (inOrder func() error, err error)

// draw makes every block on all cores, and returns the proposals that it took.
// Each worker keeps its block until its turn comes, so memory is constant.
func (p *plan) draw(ctx context.Context, newConsumer func() consumer) (Proposals, error) {
	count, jobAt := p.jobs()
	workers := min(runtime.GOMAXPROCS(0), count)
	var chains []inference.Sampler
	if p.posterior.Method == inference.Gibbs {
		// With no more workers than chains, a chain's last block is done before its next is taken.
		workers, chains = min(workers, p.chains), make([]inference.Sampler, p.chains)
	}
	var proposed, accepted atomic.Int64
	err := parallel.InOrder(ctx, count, workers, func() parallel.Step {
		consume, space := newConsumer(), kernel.NewMatrix(p.coefficients+p.scales, p.blockRows())
		var own inference.Sampler
		return func(ctx context.Context, i int) (func() error, error) {
			j, sampler := jobAt(i), &own
			if j.rows == 0 {
				return nil, nil
			}
			if chains != nil {
				sampler = &chains[j.chain]
			}
			if *sampler == nil {
				*sampler = p.posterior.NewSampler(j.chain)
			}
			draws := space.Slice(0, space.Rows, 0, j.rows)
			tries, err := (*sampler).Fill(ctx, random.New(p.seed, inference.StreamDraws, uint64(j.chain), uint64(j.block)), draws)
			if err != nil {
				return nil, err
			}
			proposed.Add(int64(tries))
			accepted.Add(int64(j.rows))
			return consume(j, draws)
		}
	})
	if p.posterior.Region == nil {
		return Proposals{}, err
	}
	return Proposals{p.posterior.Region.Sampler, accepted.Load(), proposed.Load() - accepted.Load()}, err
}
