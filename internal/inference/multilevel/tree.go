package multilevel

import (
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// tree is [R | Rx̂], where RᵀR is the precision of a family's effects and γ, and
// x̂ their mean. A level's rows touch only the levels above it, so R has no fill.
// It is built by rotations (George and Heath 1980, Linear Algebra and its
// Applications 34, 69–83), since a Gram matrix would cancel where τ ≫ σ.
type tree struct {
	*family
	nodes   []kernel.Matrix // each tier's rows, by its lanes or else level by level; root is the last
	root    kernel.Matrix   // over γ, with one more row for the residual
	rotated rotated         // in place of the first tier's nodes, where the family has scalars

	inputs  []kernel.Matrix // the rows for each tier's lanes, by column; for the first, just a chunk
	waiting kernel.Matrix   // and those for the root
	count   int
	builds  int

	weights             []float64 // 1/σ, by noise group
	row, space, scratch []float64
}

func (f *family) newTree() *tree {
	t := &tree{
		family: f, root: kernel.NewMatrix(f.k+1, f.k+1), waiting: byLanes(f.k+1, kernel.ChunkRows), weights: make([]float64, len(f.Noise)),
		row: make([]float64, f.tiers[0].span), space: make([]float64, f.tiers[0].span), scratch: make([]float64, max(kernel.ChunkRows, len(f.Noise))),
	}
	for d, tier := range f.tiers[:len(f.tiers)-1] {
		switch {
		case f.scalars != nil:
			pooled := f.scalars.pooled.Cols
			t.rotated = rotated{sds: make([]float64, pooled), shares: make([]float64, pooled), fitted: make([]float64, tier.Levels)}
			t.nodes = append(t.nodes, kernel.Matrix{})
		case tier.lanes == nil: // The rows are yet to be reduced.
			t.nodes = append(t.nodes, kernel.NewMatrix(tier.Levels*tier.width, tier.span))
		default:
			slots := len(tier.lanes.slots)
			if d == 0 {
				slots = kernel.ChunkRows
			}
			t.nodes, t.inputs = append(t.nodes, byLanes(tier.width*tier.span, tier.Levels)), append(t.inputs, byLanes(tier.span, slots))
		}
	}
	if t.nodes = append(t.nodes, t.root); len(t.inputs) == 1 {
		t.waiting = t.inputs[0].Slice(f.tiers[0].width, f.tiers[0].span, 0, kernel.ChunkRows)
	}
	return t
}

// node is a level's rows of the tree, however they are held.
type node struct {
	data         []float64
	down, across int
}

func (n node) at(j, l int) float64 { return n.data[j*n.down+l*n.across] }

func (t *tree) node(d int, level int32) node {
	if tier, stride := &t.tiers[d], t.nodes[d].Stride; tier.lanes != nil {
		return node{t.nodes[d].Data[tier.lanes.of[level]:], tier.span * stride, stride}
	}
	t.spell()
	return node{t.rowsAt(d, level).Data, t.tiers[d].span, 1}
}

// rowsAt is node, for a tier that is held by rows.
func (t *tree) rowsAt(d int, level int32) kernel.Matrix {
	tier := &t.tiers[d]
	return kernel.Matrix{Rows: tier.width, Cols: tier.span, Stride: tier.span, Data: t.nodes[d].Data[int(level)*tier.width*tier.span:]}
}

// insert rotates in a row of tier d, which it destroys. The tiers that it passes must be held by rows.
func (t *tree) insert(d int, level int32, row []float64) {
	for ; d < len(t.tiers)-1; d++ {
		tier := &t.tiers[d]
		kernel.AddRow(t.rowsAt(d, level), row)
		row, level = row[tier.width:], tier.parents[level]
	}
	if t.count == t.waiting.Cols {
		t.flush()
	}
	column, stride := t.waiting.Data[t.count:], t.waiting.Stride
	for j, v := range row {
		column[j*stride] = v
	}
	t.count++
}

func (t *tree) flush() {
	if t.count == 0 {
		return
	}
	from, to := 0, t.k+1 // The later rows of a prior or a triangle start with zeros.
	for from < t.k && !slices.ContainsFunc(t.waiting.Row(from)[:t.count], func(v float64) bool { return v != 0 }) {
		from++
	}
	kernel.Absorb(t.root.Slice(from, to, from, to), t.waiting.Slice(from, to, 0, t.count))
	t.count = 0
}

// factorise builds the tree at some scales. It returns their log density with
// the family's effects and γ integrated out, given the other families' effects.
// Where there are none, that is the joint density with the data, less the constants of the rows.
func (t *tree) factorise(s *scales, y *response) float64 {
	settled := t.settledMisfit(s, y)
	sum := t.build(s, y)
	misfit := max(math.Abs(t.root.At(t.k, t.k)), settled)
	if sum -= misfit * misfit / 2; math.IsNaN(sum) || math.IsInf(sum, 1) {
		return math.Inf(-1)
	}
	return sum
}

// build is factorise, less the misfit in the root's last row.
func (t *tree) build(s *scales, y *response) float64 {
	t.builds++
	sum := 0.0
	for _, f := range t.own {
		sum += s.logPrior(f)
	}
	if !(sum > math.Inf(-1)) {
		return math.Inf(-1)
	}
	for g, noise := range t.Noise {
		if outOfRange(s.phi[g]) {
			return math.Inf(-1)
		}
		weight := math.Exp(-s.phi[g])
		if t.weights[g], sum = weight, sum-weight*y.rest[g]*weight/2; noise.Prior != nil {
			sum += noise.Prior.LogDensity(1/weight) - noise.Count*s.phi[g]
		}
	}
	if !t.factorGrams(s) {
		sum += t.rotate(s, y)
	}
	return sum - logDiagonal(t.root, t.k, t.k)
}

// rotate builds the tree at its weights. It returns what of factorise's sum the root does not show.
func (t *tree) rotate(s *scales, y *response) (sum float64) {
	top := len(t.tiers) - 1
	clear(t.root.Data)
	t.insertData(top, 0, y.sides[top]) // First, since these rows are a triangle already, and need only be copied.
	for d := range t.tiers {
		for g := 0; g < len(t.weights) && (d > 0 || top == 0); g++ {
			if d < top || g > 0 {
				t.insertData(d, g, y.sides[d])
			}
		}
		if tier := &t.tiers[d]; tier.lanes != nil {
			sum -= t.insertLanes(d, s.covariances[tier.index].inverse, y.sides[d])
		} else if d < top {
			sum -= t.insertScalars(s.covariances[tier.index].inverse.Data[0], t.weights[0], y.sides[d])
		}
	}
	t.flush()
	row := t.row[:t.k+1]
	sum += s.eachIndependentRow(row, func() { t.insertPrior(row) })
	t.flush()
	return sum
}

// insertPrior inserts a row over γ. One that is far tighter than the data goes by Givens rotations, since reflections would round those away.
func (t *tree) insertPrior(row []float64) {
	const fewest, tight = 24, 1e4
	loose := t.k >= fewest
	for j := 0; loose && j < t.k; j++ {
		loose = row[j] == 0 || math.Abs(row[j]) < tight*t.root.At(j, j)
	}
	if loose {
		t.insert(len(t.tiers)-1, 0, row)
	} else {
		kernel.AddRow(t.root, row)
	}
}

// insertData inserts a noise group's reduced rows of the root, or puts those of a tier between among its inputs.
func (t *tree) insertData(d, group int, sides []float64) {
	tier, weight := &t.tiers[d], t.weights[group]
	from, to := tier.rowsOf(group)
	row, rows := t.row[:tier.span], tier.rows.Data[from*tier.rows.Stride:]
	for i := from; i < to; i, rows = i+1, rows[tier.rows.Stride:] {
		for j, v := range rows[:len(row)-1] {
			row[j] = weight * v
		}
		switch row[len(row)-1] = weight * sides[i]; {
		case tier.lanes != nil:
			for j, v := range row {
				t.inputs[d].Set(j, int(tier.lanes.slots[i]), v)
			}
		case d == len(t.tiers)-1 && group == 0:
			copy(t.root.Row(int(tier.places[i].pivot)), row)
		default:
			t.insert(d, 0, row)
		}
	}
}

// logDiagonal sums the logs of the pivots of some rows, which are triangles of the given height.
func logDiagonal(m kernel.Matrix, rows, height int) float64 {
	sum, product := 0.0, 1.0
	for i, j := 0, 0; i < rows; i++ {
		if product *= m.Data[i*m.Stride+j]; product > 1e100 || product < 1e-100 {
			sum, product = sum+math.Log(product), 1
		}
		if j++; j == height {
			j = 0
		}
	}
	return sum + math.Log(product)
}

// draw sets the family's part of x to a draw.
func (t *tree) draw(rng *random.Stream, x, z []float64) {
	for _, tier := range t.tiers {
		rng.Normals(z[tier.first:][:tier.Levels*tier.width])
	}
	t.solve(x, z)
}

// solve sets the family's part of x to x̂ + R⁻¹z, which for standard normal z is a draw.
func (t *tree) solve(x, z []float64) {
	for j := range t.k {
		x[j] = t.root.At(j, t.k) + z[j]
	}
	kernel.SolveUpper(t.root, x[:t.k])
	t.solveEffects(x, z)
}

// solveEffects is solve, given γ.
func (t *tree) solveEffects(x, z []float64) {
	if t.scalars != nil {
		t.solveScalars(x, z)
		return
	}
	for d := len(t.tiers) - 2; d >= 0; d-- {
		t.solveLanes(d, x, z)
	}
}

// multiply sets the family's part of z to R·(x − x̂), which undoes solve.
func (t *tree) multiply(z, x []float64) {
	for d := range t.tiers {
		for level := range int32(t.tiers[d].Levels) {
			t.multiplyLevel(d, level, z, x)
		}
	}
}

// multiplyLevel is multiply for one level, whose part of z it returns.
func (t *tree) multiplyLevel(d int, level int32, z, x []float64) []float64 {
	node, path, tier := t.node(d, level), t.path(d, level, x, t.space), &t.tiers[d]
	z = z[tier.first+int(level)*tier.width:][:tier.width]
	for j := range z {
		sum := -node.at(j, len(path))
		for l := j; l < len(path); l++ {
			sum += node.at(j, l) * path[l]
		}
		z[j] = sum
	}
	return z
}

// cost is roughly the nanoseconds that factorise takes.
func (f *family) cost() float64 {
	k := float64(f.k + 1)
	if f.grams.Rows > 0 {
		return 500 + k*(100+k*(1.5+0.2*float64(f.grams.Rows)+0.02*k))
	}
	cost := 300 + 0.1*k*k*k
	for d, tier := range f.tiers {
		each := 3 + 0.15*k*k
		for _, above := range f.tiers[d : len(f.tiers)-1] {
			each += float64(above.width) * (2 + 0.3*float64(above.span) + 40/float64(above.Levels))
		}
		if d == 0 && f.scalars != nil {
			each = 1 + (2+k*(0.5+0.1*k))*float64(f.scalars.pooled.Cols)/float64(tier.Levels) // The rest stands for a draw's share.
		}
		cost += float64(tier.rows.Rows) * each
	}
	for _, factor := range f.own {
		cost += factor.covarianceCost()
	}
	return cost + 40*float64(len(f.Noise)) + f.priorCost()
}

// priorCost is roughly the nanoseconds that the prior's rows over γ take. Where they overlap they are factored apart first.
func (m *Model) priorCost() float64 {
	rows, k := m.Fixed.Rows, float64(m.k+1)
	for _, f := range m.factors {
		rows += f.Dense.Rows
	}
	for _, noise := range m.Noise {
		rows += noise.Dense.Rows
	}
	cost := float64(rows) * k * (8 + 0.05*k)
	if m.Overlap != nil {
		return 200 + 2*cost
	}
	return cost
}
