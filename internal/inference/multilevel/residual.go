package multilevel

import "credence/internal/inference/kernel"

// respond sets y to the family's response, given the other families' effects in
// x, and each noise group's sum of squared residuals there.
func (t *tree) respond(y *response, x, squares []float64) {
	for d := range t.tiers {
		t.tiers[d].coupling.subtractFrom(y.sides[d], t.data.sides[d], x)
	}
	clear(y.rest)
	for g, total := range squares {
		y.rest[g] = max(total-t.squares(g, y, x), 0)
	}
}

// squares returns a noise group's sum of squared residuals at x, from the family's reduced rows.
func (t *tree) squares(group int, y *response, x []float64) float64 {
	sum := y.rest[group]
	first := 0
	if t.scalars != nil {
		first, sum = 1, sum+t.squaresOfScalars(y.sides[0], x)
	}
	for d := first; d < len(t.tiers); d++ {
		tier := &t.tiers[d]
		from, to := tier.rowsOf(group)
		width, stride, effects, sides := tier.width, tier.rows.Stride, x[tier.first:], y.sides[d][from:to]
		rows, parent, above := tier.rows.Data[from*stride:], int32(-1), t.space
		for i, at := range tier.places[from:to] {
			row := rows[i*stride:]
			residual := sides[i]
			if own := effects[int(at.level)*width:][:width]; width > short {
				residual -= kernel.Dot(own[at.pivot:], row[at.pivot:])
			} else {
				residual -= dot(own, row)
			}
			if d+1 < len(t.tiers) {
				if next := tier.parents[at.level]; next != parent {
					parent, above = next, t.path(d+1, next, x, t.space)
				}
				residual -= dot(above, row[width:])
			}
			sum += residual * residual
		}
	}
	return sum
}

// rowSquares returns the same from the rows themselves.
func (m *Model) rowSquares(group int, x []float64) (sum float64) {
	var buffer [1024]float64
	for from, to := m.rowsOf(group); from < to; from += len(buffer) {
		residuals := buffer[:min(len(buffer), to-from)]
		m.residuals(residuals, from, x)
		sum += kernel.Dot(residuals, residuals)
	}
	return sum
}

// residuals sets dst to those of consecutive rows.
func (m *Model) residuals(dst []float64, from int, x []float64) {
	copy(dst, m.Columns.Row(m.k)[from:])
	for j, v := range x[:m.k] {
		kernel.Axpy(-v, m.Columns.Row(j)[from:][:len(dst)], dst)
	}
	for _, f := range m.factors {
		f.subtract(dst, from, x)
	}
}

// subtract takes the factor's effects from the residuals of consecutive rows.
func (f *factor) subtract(residuals []float64, from int, x []float64) {
	for j := 0; f.Levels > 0 && j < f.width; j++ {
		effects, codes, z, width := x[f.first+j:], f.Codes[from:][:len(residuals)], f.Z.Row(j)[from:][:len(residuals)], f.width
		for i, level := range codes {
			residuals[i] -= z[i] * effects[int(level)*width]
		}
	}
}

// valueAt returns aᵀγ − b for a row (a, b).
func valueAt(row, x []float64) float64 { return kernel.Dot(row[:len(row)-1], x) - row[len(row)-1] }
