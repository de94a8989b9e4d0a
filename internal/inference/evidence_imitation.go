package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/random"
)

// tally is a histogram of each block's sum of squares over a chain, apart for each mode.
type tally struct {
	sys    *system
	modes  modes
	visits []float64
	bins   [][][]bin // by mode, then block
}

// bin holds sums of squares so close that they give σ much the same conditional.
type bin struct {
	index       int
	count, sum  float64
	squares     float64 // their mean
	logConstant float64 // the log of its share, over the conditional's integral
}

func newTally(s *system, ms modes) *tally {
	t := &tally{sys: s, modes: ms, visits: make([]float64, len(ms))}
	for range ms {
		t.bins = append(t.bins, make([][]bin, len(s.blocks)))
	}
	return t
}

func (t *tally) add(state *conditional, sigmas []float64) {
	m := 0
	if len(t.modes) > 1 {
		m = t.modes.nearest(t.sys, sigmas)
	}
	t.visits[m]++
	for g, bins := range t.bins[m] {
		// A bin is about one conditional sd of log σ wide.
		b, squares := &t.sys.blocks[g], state.squaresOf(g)
		index := int(math.Floor(math.Log(b.prior.mode(b.count, squares)) * math.Sqrt(2*b.count+8)))
		at, found := slices.BinarySearchFunc(bins, index, func(b bin, index int) int { return b.index - index })
		if !found {
			bins = slices.Insert(bins, at, bin{index: index})
			t.bins[m][g] = bins
		}
		bins[at].count++
		bins[at].sum += squares
	}
}

// imitation is a distribution of the log scales that is easy to draw and to evaluate. Near
// each mode they are independent, and each is a mixture of its conditionals over a tally.
type imitation struct {
	sys    *system
	shares []float64
	bins   [][][]bin
	logs   []float64
}

func (t *tally) imitation() *imitation {
	q, total := &imitation{sys: t.sys}, floats.Sum(t.visits)
	for m, visits := range t.visits {
		if visits == 0 {
			continue
		}
		all := make([][]bin, len(t.sys.blocks))
		for g, b := range t.sys.blocks {
			for _, in := range t.bins[m][g] {
				in.squares, in.count = in.sum/in.count, in.count/visits
				in.logConstant = math.Log(in.count) - logIntegral(b.prior, b.count, in.squares)
				all[g] = append(all[g], in)
			}
		}
		q.shares, q.bins = append(q.shares, visits/total), append(q.bins, all)
	}
	return q
}

func (q *imitation) draw(rng *random.Stream, sigmas []float64) {
	m := choose(rng, len(q.shares), func(i int) float64 { return q.shares[i] })
	for g, bins := range q.bins[m] {
		b, at := &q.sys.blocks[g], choose(rng, len(bins), func(i int) float64 { return bins[i].count })
		sigmas[g] = b.prior.Draw(rng, b.count, bins[at].squares)
	}
}

// choose draws an index, given shares that sum to 1.
func choose(rng *random.Stream, count int, share func(i int) float64) int {
	i := 0
	for left := rng.Uniform(); i < count-1; i++ {
		if left -= share(i); left < 0 {
			break
		}
	}
	return i
}

func (q *imitation) logDensity(sigmas []float64) float64 {
	byMode := make([]float64, len(q.shares))
	for m, share := range q.shares {
		byMode[m] = math.Log(share)
		for g, bins := range q.bins[m] {
			q.logs = q.logs[:0]
			for _, in := range bins {
				q.logs = append(q.logs, in.logConstant-in.squares/sigmas[g]/sigmas[g]/2)
			}
			byMode[m] += floats.LogSumExp(q.logs)
		}
	}
	return q.sys.logScales(sigmas) + floats.LogSumExp(byMode)
}

// cost is roughly the nanoseconds that logDensity takes.
func (q *imitation) cost() float64 {
	cost := 100 * float64(len(q.sys.blocks))
	for _, all := range q.bins {
		for _, bins := range all {
			cost += 20 + 12*float64(len(bins))
		}
	}
	return cost
}
