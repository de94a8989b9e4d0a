package inference

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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
	// whitening takes the unanchored directions to a basis in which all the blocks' rows together are orthonormal.
	whitening kernel.Matrix
}

// heavySet is a set of scales that costs the coefficients a mean or an sd.
type heavySet struct {
	index float64
	// loose spans what no other block holds; it is nil for every direction. Each is so long that its rounding, once whitened, is under 1.
	loose [][]float64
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
	if t.record(all, total-float64(free)); total-float64(free) <= 2 {
		t.heavy = []heavySet{{index: total - float64(free)}}
	}
	if len(blocks) > 1 && !light {
		t.search(blocks, weights)
	}
	return t
}

func (t *tails) record(set []int, index float64) {
	for _, g := range set {
		t.scale[g] = min(t.scale[g], index)
	}
}

// search visits the sets whose index may be low. A set absorbs no more
// directions than its rows' leverages sum to, which rules out nearly all at once.
func (t *tails) search(blocks []block, weights []float64) {
	const slack, mostVisits, mostRanks = 1e-6, 1 << 16, 256
	sets, root := t.unanchored(blocks)
	rows, leverages := t.leverages(sets)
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
			var loose [][]float64
			if s.leverage > 1-slack && (len(s.members) == 1 || ranks < mostRanks) {
				loose = confirmed(t.unwhitened(absorbedBy(rows, s.members)), sets, s.members, root, s.leverage+slack)
				ranks += min(1, len(s.members)-1)
			}
			index := s.weight - float64(len(loose))
			if loose != nil || s.weight <= highestMoment {
				t.record(s.members, index)
			}
			if loose != nil && index <= 2 {
				t.heavy = append(t.heavy, heavySet{index, loose})
			}
		}
	}
}

// unanchored returns each block's levelled rows over the unanchored directions, and their triangle, whose inverse is the whitening.
func (t *tails) unanchored(blocks []block) (sets []linear.Rows, root kernel.Matrix) {
	free := len(t.anchors.Free())
	sets, root = make([]linear.Rows, len(blocks)), kernel.NewMatrix(free, free)
	for g, b := range blocks {
		sets[g] = b.Rows
	}
	for g, set := range linear.Level(sets) {
		sets[g] = t.anchors.Restrict(set)
		sets[g].Matrix = sets[g].Slice(0, blocks[g].Rank, 0, free+1)
		linear.AddRows(root, sets[g].Slice(0, blocks[g].Rank, 0, free), 1)
	}
	t.whitening = kernel.InvertUpper(root)
	return sets, root
}

// leverages returns those rows whitened, and their squared norms.
func (t *tails) leverages(sets []linear.Rows) ([]kernel.Matrix, []float64) {
	free := t.whitening.Rows
	rows, leverages := make([]kernel.Matrix, len(sets)), make([]float64, len(sets))
	for g, set := range sets {
		rows[g] = kernel.NewMatrix(set.Rows, free)
		for i := range set.Rows {
			kernel.Combine(rows[g].Row(i), t.whitening, set.Row(i)[:free])
			leverages[g] += kernel.Dot(rows[g].Row(i), rows[g].Row(i))
		}
	}
	return rows, leverages
}

// confirmed replaces the directions that seem loose by the null space of the other blocks, where those are few.
// A leverage also comes near 1 if the others hold a direction only lightly, as beside a tight prior or a column in large units,
// and it strays from 1 if columns are nearly collinear. The leverages still say how many directions there can be at most.
func confirmed(loose [][]float64, sets []linear.Rows, members []int, root kernel.Matrix, most float64) [][]float64 {
	const mostBlocks = 16
	if len(sets) > mostBlocks || len(members) == len(sets) {
		return loose
	}
	var others []linear.Rows
	for g, set := range sets {
		if !slices.Contains(members, g) {
			others = append(others, set)
		}
	}
	held := linear.Reveal(linear.Stack(others...))
	if count := root.Rows - held.Rank; float64(count) > most {
		return loose
	}
	directions := spanOf(linear.NewEchelon(root.Rows), held.Rows.Matrix).NullSpace().Transpose()
	loose, columns := nil, root.Transpose()
	for i := range directions.Rows {
		direction, terms := directions.Row(i), 0.0
		for j, v := range direction {
			terms += math.Abs(v) * kernel.Norm(columns.Row(j))
		}
		floats.Scale(1e12/terms, direction)
		loose = append(loose, direction)
	}
	return loose
}

// unwhitened restates whitened unit vectors, which are good to eight digits, as a heavySet has them.
func (t *tails) unwhitened(units [][]float64) (loose [][]float64) {
	for _, unit := range units {
		direction := make([]float64, len(unit))
		for j := range direction {
			direction[j] = 1e8 * kernel.Dot(t.whitening.Row(j), unit)
		}
		loose = append(loose, direction)
	}
	return loose
}

// absorbedBy returns the directions that only the set's rows Q hold: Qᵀw, for w in the null space of I − QQᵀ.
func absorbedBy(rows []kernel.Matrix, set []int) (loose [][]float64) {
	var q [][]float64
	for _, g := range set {
		for i := range rows[g].Rows {
			q = append(q, rows[g].Row(i))
		}
	}
	// Elimination turns each row of [I − QQᵀ | Q] into a combination wᵀ·[I − QQᵀ | Q].
	rest := make([][]float64, len(q))
	for i := range q {
		for j := range q {
			rest[i] = append(rest[i], -kernel.Dot(q[i], q[j]))
		}
		rest[i][i]++
		rest[i] = append(rest[i], q[i]...)
	}
	for i, row := range rest {
		if direction := row[len(q):]; row[i] < 1e-10 {
			floats.Scale(1/kernel.Norm(direction), direction)
			loose = append(loose, direction)
			continue
		}
		for _, later := range rest[i+1:] {
			kernel.Axpy(-later[i]/row[i], row, later)
		}
	}
	return loose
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
	if isZero(row) {
		return order
	}
	slopes := make([]float64, s.tails.whitening.Cols)
	for j, v := range row[:s.tails.whitening.Rows] {
		if v != 0 {
			kernel.Axpy(v, s.tails.whitening.Row(j), slopes)
		}
	}
	rounding := kernel.Norm(slopes)
	for _, set := range s.tails.heavy {
		if set.index < order && (set.loose == nil || slices.ContainsFunc(set.loose, func(direction []float64) bool {
			return math.Abs(kernel.Dot(direction, row)) > rounding
		})) {
			order = set.index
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
