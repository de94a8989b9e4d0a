package inference

import (
	"cmp"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// highestMoment is the highest order that a summary needs: the sd of σ² is of order 4 in σ.
const highestMoment = 4

// tails knows which moments exist.
//
// When a set of scales grows together by a factor t, the posterior mass falls
// as t^(−index), where index = Σ (count + the prior's tail index) − absorbed, and
// absorbed counts the directions of γ that no other rows hold in place. Those
// directions spread with t too. Moments of order index and above do not exist.
type tails struct {
	anchors *linear.Echelon
	scale   []float64 // for each block, the least index of a set that holds it
	heavy   []heavySet
}

// heavySet is a set of scales that costs the coefficients a mean or an sd.
type heavySet struct {
	index float64
	held  *linear.Echelon // over what the anchors leave free: the directions that the other blocks hold
}

func newTails(blocks []block, anchors *linear.Echelon) tails {
	t := tails{anchors: anchors, scale: make([]float64, len(blocks))}
	free := len(anchors.Free())
	weights, all := make([]float64, len(blocks)), make([]int, len(blocks))
	total, light := 0.0, true
	for g, b := range blocks {
		_, high := b.prior.tails()
		weights[g], all[g] = b.count+high, g
		t.scale[g] = weights[g]
		total += weights[g]
		light = light && weights[g]-float64(min(free, b.Rank)) > highestMoment
	}
	t.record(all, total-float64(free), func() *linear.Echelon { return linear.NewEchelon(free) })
	if len(blocks) > 1 && !light {
		t.search(blocks, weights)
	}
	return t
}

func (t *tails) record(set []int, index float64, held func() *linear.Echelon) {
	for _, g := range set {
		t.scale[g] = min(t.scale[g], index)
	}
	if index <= 2 {
		t.heavy = append(t.heavy, heavySet{index, held()})
	}
}

// search visits the sets whose index may be low. A set absorbs no more
// directions than its rows' leverages sum to, which rules out nearly all at once.
func (t *tails) search(blocks []block, weights []float64) {
	const slack, mostVisits, mostRanks = 1e-6, 1 << 16, 256
	rows, leverages := t.leverages(blocks)
	bound := func(g int) float64 { return weights[g] - leverages[g] }
	var candidates []int
	gain := 0.0 // the most that adding blocks can lower a bound
	for g := range blocks {
		gain += max(0, -bound(g))
	}
	for g := range blocks {
		if bound(g)-gain <= highestMoment+slack {
			candidates = append(candidates, g)
		}
	}
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(bound(a), bound(b)) })

	type set struct {
		members          []int
		next             int // the first candidate that may extend it
		weight, leverage float64
	}
	// Breadth first, so that the caps only ever cut off the larger sets.
	queue, ranks := []set{{}}, 0
	for at := 0; at < len(queue); at++ {
		for i := queue[at].next; i < len(candidates) && len(queue) < mostVisits; i++ {
			from, g := queue[at], candidates[i]
			s := set{append(slices.Clip(from.members), g), i + 1, from.weight + weights[g], from.leverage + leverages[g]}
			if bound(g) >= 0 && s.weight-s.leverage > highestMoment+slack {
				break
			}
			queue = append(queue, s)
			absorbed := 0
			if s.leverage > 1-slack && (len(s.members) == 1 || ranks < mostRanks) {
				absorbed = absorbedBy(rows, s.members)
				ranks += min(1, len(s.members)-1)
			}
			if absorbed > 0 || s.weight <= highestMoment {
				t.record(s.members, s.weight-float64(absorbed), func() *linear.Echelon {
					return t.heldWithout(blocks, s.members, absorbed)
				})
			}
		}
	}
	t.heavy = slices.DeleteFunc(t.heavy, func(h heavySet) bool { return h.held == nil })
}

// leverages returns each block's levelled rows over the unanchored directions, in a
// basis that makes all the rows together orthonormal, and their squared norms.
func (t *tails) leverages(blocks []block) ([]kernel.Matrix, []float64) {
	free := len(t.anchors.Free())
	rows, r := make([]kernel.Matrix, len(blocks)), kernel.NewMatrix(free, free)
	sets := make([]linear.Rows, len(blocks))
	for g, b := range blocks {
		sets[g] = b.Rows
	}
	for g, set := range linear.Level(sets) {
		rows[g] = t.anchors.Restrict(set).Slice(0, blocks[g].Rank, 0, free)
		linear.AddRows(r, rows[g], 1)
	}
	inverse := kernel.InvertUpper(r)
	leverages := make([]float64, len(blocks))
	for g := range blocks {
		whitened := kernel.NewMatrix(rows[g].Rows, free)
		for i := range whitened.Rows {
			kernel.Combine(whitened.Row(i), inverse, rows[g].Row(i))
			leverages[g] += kernel.Dot(whitened.Row(i), whitened.Row(i))
		}
		rows[g] = whitened
	}
	return rows, leverages
}

// absorbedBy counts the directions that only the set's rows Q hold: the null space of I − QQᵀ.
func absorbedBy(rows []kernel.Matrix, set []int) int {
	var q [][]float64
	for _, g := range set {
		for i := range rows[g].Rows {
			q = append(q, rows[g].Row(i))
		}
	}
	rest := kernel.NewMatrix(len(q), len(q))
	for i := range q {
		for j := range q {
			rest.Set(i, j, -kernel.Dot(q[i], q[j]))
		}
		rest.Row(i)[i]++
	}
	absorbed := 0
	for i := range q {
		pivot := rest.At(i, i)
		if pivot < 1e-10 {
			absorbed++
			continue
		}
		for j := i + 1; j < len(q); j++ {
			kernel.Axpy(-rest.At(j, i)/pivot, rest.Row(i), rest.Row(j))
		}
	}
	return absorbed
}

// heldWithout returns the directions that the blocks outside a set hold, or nil if that is all of them.
func (t *tails) heldWithout(blocks []block, set []int, absorbed int) *linear.Echelon {
	if absorbed == 0 {
		return nil
	}
	free := len(t.anchors.Free())
	held := linear.NewEchelon(free)
	for g, b := range blocks {
		if slices.Contains(set, g) {
			continue
		}
		rows := t.anchors.Restrict(b.Rows)
		for i := 0; i < b.Rank && held.Rank() < free-absorbed; i++ {
			row := slices.Clone(rows.Row(i))
			row[free] = 0
			held.Add(row)
		}
	}
	return held
}

// order returns the order from which a quantity's moments do not exist. It is
// exact up to 2, which is all that a mean and an sd need.
func (s *system) order(q Quantity) float64 {
	order := math.Inf(1)
	for _, shock := range q.Shocks {
		if shock.Scale != Absolute {
			order = min(order, s.tails.scale[shock.Scale])
		}
	}
	if len(s.tails.heavy) == 0 {
		return order
	}
	row := s.unanchored(q.Linear)
	for _, set := range s.tails.heavy {
		rest := append(slices.Clone(row), 0)
		set.held.Eliminate(rest)
		if !isZero(rest[:len(rest)-1]) {
			order = min(order, set.index)
		}
	}
	return order
}

// unanchored returns a function's slopes along the directions that no row of known variance holds.
func (s *system) unanchored(l expression.Linear) []float64 {
	row := restrict(s.pins, l)
	s.tails.anchors.Eliminate(row)
	row = s.tails.anchors.Compact(row)
	return row[:len(row)-1]
}
