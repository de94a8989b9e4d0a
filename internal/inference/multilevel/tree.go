package multilevel

import (
	"math"

	"credence/internal/inference/kernel"
)

// tree is [R | Rx̂], where RᵀR is the precision of a family's effects and γ, and
// x̂ their mean. A level's rows touch only the levels above it, so R has no fill.
// It is built by rotations (George and Heath 1980, Linear Algebra and its
// Applications 34, 69–83), since a Gram matrix would cancel where τ ≫ σ.
type tree struct {
	*family
	nodes   []kernel.Matrix // each tier's rows, level by level or else by lanes; root is the last
	root    kernel.Matrix   // over γ, with one more row for the residual
	rotated rotated         // in place of the first tier's nodes, where the family has scalars

	waiting    kernel.Matrix // rows for the root, by column
	count      int
	posed      bool // the levels hold their priors, so that no pivot is 0
	row, space []float64

	weights, scratch []float64     // 1/σ by noise group, and space for as many or for a chunk of lanes
	work             kernel.Matrix // a chunk of a layer
}

func (f *family) newTree() *tree {
	t := &tree{family: f, root: kernel.NewMatrix(f.k+1, f.k+1), row: make([]float64, f.tiers[0].span), space: make([]float64, f.tiers[0].span)}
	t.waiting, t.weights = byLanes(f.k+1, kernel.ChunkRows), make([]float64, len(f.Noise))
	t.scratch = make([]float64, max(kernel.ChunkRows, len(f.Noise)))
	if f.scalars != nil {
		pooled := f.scalars.pooled.Cols
		t.rotated = rotated{sds: make([]float64, pooled), shares: make([]float64, pooled), fitted: make([]float64, f.tiers[0].Levels)}
		t.nodes = []kernel.Matrix{{}, t.root}
		return t
	}
	if tier := &f.tiers[0]; f.lanes != nil {
		t.nodes, t.work = []kernel.Matrix{byLanes(tier.width*tier.span, tier.Levels)}, byLanes(tier.span, kernel.ChunkRows)
		if len(f.tiers) == 2 {
			t.waiting = t.work.Slice(tier.width, tier.span, 0, kernel.ChunkRows)
		}
	}
	for _, tier := range f.tiers[len(t.nodes) : len(f.tiers)-1] {
		t.nodes = append(t.nodes, kernel.NewMatrix(tier.Levels*tier.width, tier.span))
	}
	t.nodes = append(t.nodes, t.root)
	return t
}

// node is a level's rows of the tree, however they are held.
type node struct {
	data         []float64
	down, across int
}

func (n node) at(j, l int) float64 { return n.data[j*n.down+l*n.across] }

func (t *tree) node(d int, level int32) node {
	if stride := t.nodes[0].Stride; d == 0 && t.lanes != nil {
		return node{t.nodes[0].Data[t.lanes.of[level]:], t.tiers[0].span * stride, stride}
	}
	t.spell()
	return node{t.rowsAt(d, level).Data, t.tiers[d].span, 1}
}

// rowsAt is node, for a tier that is held by rows.
func (t *tree) rowsAt(d int, level int32) kernel.Matrix {
	tier := &t.tiers[d]
	return kernel.Matrix{Rows: tier.width, Cols: tier.span, Stride: tier.span, Data: t.nodes[d].Data[int(level)*tier.width*tier.span:]}
}

// insert rotates in a row of tier d, which it destroys.
func (t *tree) insert(d int, level int32, row []float64) {
	for ; d < len(t.tiers)-1; d++ {
		tier := &t.tiers[d]
		if size := tier.width * tier.span; t.posed && tier.span <= 2*short {
			rotateShort(t.nodes[d].Data[int(level)*size:][:size], row)
		} else {
			kernel.AddRow(t.rowsAt(d, level), row)
		}
		row, level = row[tier.width:], tier.parents[level]
	}
	column, stride := t.waiting.Data[t.count:], t.waiting.Stride
	for j, v := range row {
		column[j*stride] = v
	}
	if t.count++; t.count == t.waiting.Cols {
		t.flush()
	}
}

// rotateShort is kernel.AddRow for short rows and positive pivots, where that function's calls and guards are most of its cost.
func rotateShort(node, row []float64) {
	for j := 0; len(node) > 0; j, node = j+1, node[len(row):] {
		if b := row[j]; b != 0 {
			upper, lower := node[j:len(row)], row[j:]
			a := upper[0]
			norm := math.Sqrt(a*a + b*b)
			inverse := 1 / norm
			c, s := a*inverse, b*inverse
			upper[0], lower = norm, lower[:len(upper)]
			for l := 1; l < len(upper); l++ {
				upper[l], lower[l] = c*upper[l]+s*lower[l], c*lower[l]-s*upper[l]
			}
		}
	}
}

func (t *tree) flush() {
	if t.count > 0 {
		kernel.Absorb(t.root, t.waiting.Slice(0, t.k+1, 0, t.count))
		t.count = 0
	}
}

// factorise builds the tree at some scales. It returns their log density with
// the family's effects and γ integrated out, given the other families' effects.
// Where there are none, that is the joint density with the data, less the constants of the rows.
func (t *tree) factorise(s *scales, y *response) float64 {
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
	for d := t.byRows(); d < len(t.tiers); d++ {
		sum -= logDiagonal(t.nodes[d], t.tiers[d].Levels*t.tiers[d].width, t.tiers[d].width)
	}
	misfit := t.root.At(t.k, t.k)
	if sum -= misfit * misfit / 2; math.IsNaN(sum) || math.IsInf(sum, 1) {
		return math.Inf(-1)
	}
	return sum
}

// rotate builds the tree at its weights. It returns what of factorise's sum the nodes that are held by rows do not show.
func (t *tree) rotate(s *scales, y *response) (sum float64) {
	t.posed, t.count = true, 0
	for d := t.byRows(); d < len(t.tiers)-1; d++ {
		tier, rows := &t.tiers[d], t.nodes[d].Data
		clear(rows[:tier.width*tier.span])
		for j := range tier.width {
			copy(rows[j*tier.span:], s.covariances[tier.index].inverse.Row(j))
		}
		for done := tier.width * tier.span; done < len(rows); done *= 2 {
			copy(rows[done:], rows[:done])
		}
	}
	clear(t.root.Data)
	if t.scalars != nil {
		sum = -t.insertScalars(s.covariances[t.tiers[0].index].inverse.Data[0], t.weights[0], y.sides[0])
	} else if t.lanes != nil {
		sum = -t.insertLanes(s.covariances[t.tiers[0].index].inverse, y.sides[0])
	}
	for g, weight := range t.weights {
		for d := t.byRows(); d < len(t.tiers); d++ {
			t.insertData(d, g, weight, y.sides[d])
		}
	}
	t.flush()
	row := t.row[:t.k+1] // Priors may be far tighter than the data, so their rows go by Givens rotations.
	return sum + s.eachIndependentRow(row, func() { kernel.AddRow(t.root, row) })
}

// byRows returns the first tier that is not held by column.
func (f *family) byRows() int {
	if f.scalars != nil || f.lanes != nil {
		return 1
	}
	return 0
}

// insertData inserts a noise group's reduced rows of tier d.
func (t *tree) insertData(d, group int, weight float64, sides []float64) {
	tier := &t.tiers[d]
	from, to := tier.rowsOf(group)
	row, rows := t.row[:tier.span], tier.rows.Data[from*tier.rows.Stride:]
	for i := from; i < to; i, rows = i+1, rows[tier.rows.Stride:] {
		for j, v := range rows[:len(row)-1] {
			row[j] = weight * v
		}
		if row[len(row)-1] = weight * sides[i]; len(t.tiers) == 1 && group == 0 {
			copy(t.root.Row(int(tier.places[i].pivot)), row) // It is a triangle already.
		} else {
			t.insert(d, tier.places[i].level, row)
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
	for d := len(t.tiers) - 2; d > 0; d-- {
		tier, nodes := &t.tiers[d], t.nodes[d].Data
		width, span, effects, z := tier.width, tier.span, x[tier.first:], z[tier.first:]
		for level, parent := range tier.parents {
			at, above := level*width, t.path(d+1, parent, x, t.space)
			for j := width - 1; j >= 0; j-- {
				row := nodes[(at+j)*span:][:span]
				sum := row[span-1] + z[at+j] - dot(above, row[width:])
				for l := j + 1; l < width; l++ {
					sum -= row[l] * effects[at+l]
				}
				effects[at+j] = sum / row[j]
			}
		}
	}
	if t.scalars != nil {
		t.solveScalars(x, z)
	} else if t.lanes != nil {
		t.solveLanes(x, z)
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
			each += float64(above.width) * (4 + 0.5*float64(above.span))
		}
		if d == 0 && f.scalars != nil {
			each = 1 + (2+k*(0.5+0.1*k))*float64(f.scalars.pooled.Cols)/float64(tier.Levels) // The rest stands for a draw's share.
		} else if d == 0 {
			each -= float64(tier.width) * (2 + 0.2*float64(tier.span))
		}
		cost += float64(tier.rows.Rows) * each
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
