package multilevel

import (
	"cmp"
	"math"
	"slices"

	"credence/internal/inference/kernel"
)

// scalars is the first tier of the commonest family, in which each level has
// one effect and one reduced row. Held by column, all its levels rotate at once.
type scalars struct {
	pivots  []float64
	columns kernel.Matrix // over γ

	// Levels of one size have one pivot, and so rotate alike: γ sees only their triangle.
	// pooled has those triangles and the other levels' rows, by column: pivots, γ and right sides.
	pooled kernel.Matrix
	pools  []pool
	like   []int32 // for each level, a pooled row with its pivot
}

// pool is a pooled row, and how many more levels than rows have its pivot.
type pool struct{ row, surplus int }

// newScalars returns nil for any other family.
func (f *family) newScalars() *scalars {
	tier := &f.tiers[0]
	if len(f.tiers) != 2 || tier.width != 1 || len(f.Noise) != 1 || tier.rows.Rows != tier.Levels {
		return nil
	}
	byColumn := tier.rows.Transpose()
	s := &scalars{pivots: byColumn.Row(0), columns: byColumn.Slice(1, byColumn.Rows, 0, byColumn.Cols), pooled: byColumn, like: make([]int32, tier.Levels)}
	for level := range s.like {
		s.like[level] = int32(level)
	}
	if f.Nested() { // Otherwise the right sides keep changing.
		s.pool(tier.rows, f.data.sides[0])
	}
	return s
}

func (s *scalars) pool(rows kernel.Matrix, sides []float64) {
	const rounding = 1e-14
	order, width := slices.Clone(s.like), rows.Cols
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(s.pivots[a], s.pivots[b]) })
	pooled, row := kernel.NewMatrix(0, width+1), make([]float64, width)
	for len(order) > 0 {
		pivot, count := s.pivots[order[0]], 1
		for count < len(order) && s.pivots[order[count]] <= pivot*(1+rounding) {
			count++
		}
		own := kernel.NewMatrix(min(count, width), width)
		stack := kernel.NewStack(own, count)
		for _, level := range order[:count] {
			stack.Add(append(append(row[:0], rows.Row(int(level))[1:]...), sides[level]))
			s.like[level] = int32(pooled.Rows)
		}
		if stack.Flush(); count > width {
			s.pools = append(s.pools, pool{pooled.Rows, count - width})
		}
		for i := range own.Rows {
			pooled.Rows, pooled.Data = pooled.Rows+1, append(append(pooled.Data, pivot), own.Row(i)...)
		}
		order = order[count:]
	}
	s.pooled = pooled.Transpose()
}

// rotated is a tree's part of them: a level's row of the tree is (1/sd, share·row), by the pooled row that it is like.
type rotated struct {
	sds, shares, fitted []float64
	sides               []float64
	spelt               bool // the tree's nodes say the same
}

// insertScalars rotates each level's row against its prior. It returns the log of the pivots' product.
func (t *tree) insertScalars(prior, weight float64, sides []float64) (logDet float64) {
	r, pooled := &t.rotated, t.scalars.pooled
	if r.sides, r.spelt = sides, false; t.Nested() {
		sides = pooled.Row(t.k + 1)
	}
	for from, pivots := 0, pooled.Row(0); from < len(pivots); from += t.waiting.Cols {
		count := min(t.waiting.Cols, len(pivots)-from)
		sds, shares, left := r.sds[from:][:count], r.shares[from:][:count], t.waiting.Row(t.k)[:count]
		product := 1.0
		for i, pivot := range pivots[from:][:count] {
			b := weight * pivot
			sd := 1 / math.Sqrt(prior*prior+b*b)
			sds[i], shares[i], left[i] = sd, weight*b*sd, weight*prior*sd
			if product *= sd; product > 1e100 || product < 1e-100 {
				logDet, product = logDet-math.Log(product), 1
			}
		}
		logDet -= math.Log(product)
		for j := range t.k {
			kernel.Multiply(t.waiting.Row(j), left, pooled.Row(1 + j)[from:])
		}
		kernel.Multiply(left, left, sides[from:])
		t.count = count
		if from+count < len(pivots) || count > t.waiting.Cols-t.k {
			t.flush()
		}
	}
	for _, p := range t.scalars.pools {
		logDet -= float64(p.surplus) * math.Log(r.sds[p.row])
	}
	return logDet
}

// fitted returns each row's part in γ.
func (t *tree) fitted(x []float64) []float64 {
	kernel.Combine(t.rotated.fitted, t.scalars.columns, x[:t.k])
	return t.rotated.fitted
}

func (t *tree) solveScalars(x, z []float64) {
	fitted, first := t.fitted(x), t.tiers[0].first
	n, r := len(fitted), &t.rotated
	effects, z, sides, sds, shares := x[first:][:n], z[first:][:n], r.sides[:n], r.sds, r.shares[:len(r.sds)]
	for i, like := range t.scalars.like[:n] {
		effects[i] = sds[like] * (shares[like]*(sides[i]-fitted[i]) + z[i])
	}
}

func (t *tree) squaresOfScalars(sides, x []float64) float64 {
	residuals := t.fitted(x)
	n := len(residuals)
	effects, sides, pivots := x[t.tiers[0].first:][:n], sides[:n], t.scalars.pivots[:n]
	for i, v := range residuals {
		residuals[i] = sides[i] - v - pivots[i]*effects[i]
	}
	return kernel.Dot(residuals, residuals)
}

// spell writes the scalars' rows into the nodes, which only work on single rows needs.
func (t *tree) spell() {
	r := &t.rotated
	if t.scalars == nil || r.spelt {
		return
	}
	if r.spelt = true; t.nodes[0].Rows == 0 {
		t.nodes[0] = kernel.NewMatrix(len(r.fitted), t.tiers[0].span)
	}
	for level, like := range t.scalars.like {
		node, share := t.nodes[0].Row(level), r.shares[like]
		for j, v := range t.tiers[0].rows.Row(level) {
			node[j] = share * v
		}
		node[0], node[t.k+1] = 1/r.sds[like], share*r.sides[level]
	}
}
