package multilevel

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

// FitsExactly reports whether some x fits a noise group's rows exactly, and if so whether those rows outnumber their rank.
func (m *Model) FitsExactly(ctx context.Context, group int) (exact, redundant bool, err error) {
	if m.Nested() {
		exact, rank := m.families[0].fitsExactly(group)
		return exact, float64(rank) < m.Noise[group].Count, nil
	}
	l := m.newLeastSquares(group)
	if exact, err = l.fits(ctx, l.y); !exact || l.rows < int(m.Noise[group].Count) {
		return exact, true, err
	}
	// Only independent rows can fit any y at all.
	random.New(0).Normals(l.y)
	independent, err := l.fits(ctx, l.y)
	return true, !independent, err
}

// Spelt returns some noise groups' rows in full, over the effects that they touch and then γ.
// It returns nil if that would take more than the given number of values.
func (m *Model) Spelt(groups []int, most int) []linear.Rows {
	each := func(group int, visit func(row, place int, z float64)) {
		from, to := m.rowsOf(group)
		for _, f := range m.factors {
			for j := 0; f.Levels > 0 && j < f.width; j++ {
				for i, z := range f.Z.Row(j)[from:to] {
					visit(i, f.first+int(f.Codes[from+i])*f.width+j, z)
				}
			}
		}
	}
	columns, count := map[int]int{}, 0
	for _, g := range groups {
		each(g, func(_, place int, _ float64) {
			if _, seen := columns[place]; !seen {
				columns[place] = len(columns)
			}
		})
		if count += int(m.Noise[g].Count); count*(len(columns)+m.k+1) > most {
			return nil
		}
	}
	effects, sets := len(columns), make([]linear.Rows, len(groups))
	for at, g := range groups {
		noise := &m.Noise[g]
		from, to := m.rowsOf(g)
		rows, rounding := kernel.NewMatrix(to-from+noise.Dense.Rows, effects+m.k+1), make([]float64, effects)
		each(g, func(i, place int, z float64) {
			j := columns[place]
			rows.Set(i, j, z)
			rounding[j] = math.Hypot(rounding[j], linear.Roundoff(to-from)*z)
		})
		own := m.Columns.Slice(0, m.k+1, from, to).Transpose()
		for i := range own.Rows {
			copy(rows.Row(i)[effects:], own.Row(i))
		}
		for i := range noise.Dense.Rows {
			copy(rows.Row(own.Rows + i)[effects:], noise.Dense.Row(i))
		}
		sets[at] = linear.Rows{Matrix: rows, Rounding: append(rounding, noise.Rounding...)}
	}
	return sets
}

func (f *family) fitsExactly(group int) (exact bool, rank int) {
	if f.data.rest[group] > 0 {
		return false, 0
	}
	top, dense := len(f.tiers)-1, f.Noise[group].Dense
	for d := range top {
		from, to := f.tiers[d].rowsOf(group)
		rank += to - from
	}
	from, to := f.tiers[top].rowsOf(group)
	rows := kernel.NewMatrix(to-from+dense.Rows, f.k+1)
	for i := from; i < to; i++ {
		copy(rows.Row(i-from), f.tiers[top].rows.Row(i))
		rows.Set(i-from, f.k, f.data.sides[top][i])
	}
	for i := range dense.Rows {
		copy(rows.Row(to-from+i), dense.Row(i))
	}
	fit := linear.Reveal(linear.Rows{Matrix: rows, Rounding: f.Noise[group].Rounding})
	return fit.Residual == 0, rank + fit.Rank
}

// leastSquares fits one noise group by crossed factors, whose rank no sparse factorisation would give cheaply.
type leastSquares struct {
	*Model
	from, own, rows int         // its rows: own from the Problem's, and then its dense ones
	basis           [][]float64 // orthonormal, for γ's columns
	y               []float64
	weights         []float64 // the reciprocal of each effect's sum of squares; 0 if it has none
	touched         int
	rounding        float64 // of y
}

func (m *Model) newLeastSquares(group int) *leastSquares {
	from, to := m.rowsOf(group)
	dense := m.Noise[group].Dense
	l := &leastSquares{Model: m, from: from, own: to - from, rows: to - from + dense.Rows, weights: make([]float64, m.size), rounding: m.Noise[group].Rounding[m.k]}
	for j := range m.k + 1 {
		l.y = append(make([]float64, 0, l.rows), m.Columns.Row(j)[from:to]...)
		for i := range dense.Rows {
			l.y = append(l.y, dense.At(i, j))
		}
		l.deflate(l.y)
		l.deflate(l.y) // Twice is enough (Parlett 1980).
		if norm := floats.Norm(l.y, 2); j < m.k && norm > m.Noise[group].Rounding[j] {
			floats.Scale(1/norm, l.y)
			l.basis = append(l.basis, l.y)
		}
	}
	for _, f := range m.factors {
		for j := 0; f.Levels > 0 && j < f.width; j++ {
			for i, z := range f.Z.Row(j)[from:to] {
				l.weights[f.first+int(f.Codes[from+i])*f.width+j] += z * z
			}
		}
	}
	for i, squares := range l.weights {
		if squares > 0 {
			l.weights[i], l.touched = 1/squares, l.touched+1
		}
	}
	return l
}

// gather adds Zᵀ·residuals, over consecutive rows, to the factor's part of gradient.
func (f *factor) gather(residuals []float64, from int, gradient []float64) {
	for j := 0; f.Levels > 0 && j < f.width; j++ {
		sums, codes, z, width := gradient[f.first+j:], f.Codes[from:][:len(residuals)], f.Z.Row(j)[from:][:len(residuals)], f.width
		for i, level := range codes {
			sums[int(level)*width] += z[i] * residuals[i]
		}
	}
}

// deflate removes what γ explains.
func (l *leastSquares) deflate(v []float64) {
	for _, column := range l.basis {
		kernel.Axpy(-kernel.Dot(column, v), column, v)
	}
}

// fits runs conjugate gradients on the normal equations (Björck 1996, section
// 7.4), until the residual or else the gradient vanishes. It destroys y.
func (l *leastSquares) fits(ctx context.Context, y []float64) (bool, error) {
	const mostSteps, vanished = 3000, 1e-9
	stalled := 1e-7
	if l.rows > 2*(l.touched+l.k) {
		stalled = 1e-2 // So many rows fit exactly only if they have no noise, and then the fit converges fast.
	}
	l.deflate(y)
	floor := vanished*floats.Norm(y, 2) + l.rounding
	gradient, direction, change := make([]float64, l.size), make([]float64, l.size), make([]float64, l.rows)
	previous := math.Inf(1)
	for range mostSteps {
		clear(gradient)
		for _, f := range l.factors {
			f.gather(y[:l.own], l.from, gradient)
		}
		squares, residual := 0.0, math.Sqrt(kernel.Dot(y, y))
		for i, g := range gradient {
			squares += g * g * l.weights[i]
		}
		if residual <= floor || math.Sqrt(squares) <= stalled*residual || ctx.Err() != nil {
			return residual <= floor, ctx.Err()
		}
		for i, g := range gradient {
			direction[i] = g*l.weights[i] + squares/previous*direction[i]
		}
		clear(change)
		for _, f := range l.factors {
			f.subtract(change[:l.own], l.from, direction)
		}
		l.deflate(change)
		kernel.Axpy(squares/kernel.Dot(change, change), change, y)
		previous = squares
	}
	return false, nil
}
