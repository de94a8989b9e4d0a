package multilevel

import (
	"math"

	"credence/internal/inference/kernel"
)

// scalars is the first tier of the commonest family, in which each level has
// one effect and one reduced row. Held by column, all its levels rotate at once.
type scalars struct {
	pivots  []float64
	columns kernel.Matrix // over γ
}

// newScalars returns nil for any other family.
func (f *family) newScalars() *scalars {
	tier := &f.tiers[0]
	if len(f.tiers) != 2 || tier.width != 1 || len(f.Noise) != 1 || tier.rows.Rows != tier.Levels {
		return nil
	}
	byColumn := tier.rows.Transpose()
	return &scalars{byColumn.Row(0), byColumn.Slice(1, byColumn.Rows, 0, byColumn.Cols)}
}

// rotated is a tree's part of them: a level's row of the tree is (1/sds, shares·row).
type rotated struct {
	sds, shares, fitted []float64
	sides               []float64
	spelt               bool // the tree's nodes say the same
}

// insertScalars rotates each level's row against its prior. It returns the log of the pivots' product.
func (t *tree) insertScalars(prior, weight float64, sides []float64) (logDet float64) {
	r, pivots := &t.rotated, t.scalars.pivots
	r.sides, r.spelt = sides, false
	for from := 0; from < len(pivots); from += t.waiting.Cols {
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
			kernel.Multiply(t.waiting.Row(j), left, t.scalars.columns.Row(j)[from:])
		}
		kernel.Multiply(left, left, sides[from:])
		t.count = count
		if from+count < len(pivots) || count > t.waiting.Cols-t.k {
			t.flush()
		}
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
	effects, z, sides, sds, shares := x[first:][:n], z[first:][:n], r.sides[:n], r.sds[:n], r.shares[:n]
	for i, v := range fitted {
		effects[i] = sds[i] * (shares[i]*(sides[i]-v) + z[i])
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
		t.nodes[0] = kernel.NewMatrix(len(r.sds), t.tiers[0].span)
	}
	for level, share := range r.shares {
		node := t.nodes[0].Row(level)
		for j, v := range t.tiers[0].rows.Row(level) {
			node[j] = share * v
		}
		node[0], node[t.k+1] = 1/r.sds[level], share*r.sides[level]
	}
}
