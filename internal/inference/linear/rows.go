package linear

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
)

// Rows are measured rows [X y], or any others with the same Gram matrix.
type Rows struct {
	kernel.Matrix
	// Rounding says, for each column, how far in norm rounding may have moved it.
	// It is what tells a collinear column from one that is merely ill-conditioned.
	Rounding []float64
}

// Roundoff bounds how far a factorisation of so many rows moves a column, relative to its norm. Errors of either sign add as a random walk does.
func Roundoff(rows int) float64 { return 1e-15 * (3 + math.Sqrt(float64(rows))/4) }

// Stack puts sets of rows of one width beneath one another.
func Stack(sets ...Rows) Rows {
	if len(sets) == 1 {
		return sets[0]
	}
	total := 0
	for _, set := range sets {
		total += set.Rows
	}
	out := Rows{Matrix: kernel.NewMatrix(total, sets[0].Cols), Rounding: make([]float64, sets[0].Cols)}
	next := 0
	for _, set := range sets {
		for i := range set.Rows {
			copy(out.Row(next), set.Row(i))
			next++
		}
		for j, v := range set.Rounding {
			out.Rounding[j] = math.Hypot(out.Rounding[j], v)
		}
	}
	return out
}

// AddRows folds weight·rows into the upper triangle r. Rotations keep it
// accurate however unequal the weights are, as those of priors and data can be.
func AddRows(r, rows kernel.Matrix, weight float64) {
	row := kernel.Scratch(rows.Cols)
	for i := range rows.Rows {
		for j, v := range rows.Row(i) {
			row[j] = weight * v
		}
		kernel.AddRow(r, row)
	}
}

// Orthonormalise factors rows as Q·R. Q comes from the rotations themselves, so
// its columns are orthonormal however unequal the rows' sizes are.
func Orthonormalise(ctx context.Context, rows kernel.Matrix) (q, r kernel.Matrix, err error) {
	width := rows.Cols
	both, row := kernel.NewMatrix(width, width+rows.Rows), make([]float64, width+rows.Rows)
	for i := range rows.Rows {
		if err := ctx.Err(); err != nil {
			return q, r, err
		}
		clear(row)
		copy(row, rows.Row(i))
		row[width+i] = 1
		kernel.AddRow(both.Slice(0, width, 0, width+i+1), row[:width+i+1])
	}
	return both.Slice(0, width, width, both.Cols).Transpose(), both.Slice(0, width, 0, width), nil
}

// LogDet is the log determinant of the leading k×k part of a triangle.
func LogDet(r kernel.Matrix, k int) float64 {
	sum := 0.0
	for j := range k {
		sum += math.Log(math.Abs(r.At(j, j)))
	}
	return sum
}

// LeastSquares solves the rows that a triangle of full rank stands for.
func LeastSquares(r kernel.Matrix) []float64 {
	x := make([]float64, r.Cols-1)
	for j := range x {
		x[j] = r.At(j, len(x))
	}
	kernel.SolveUpper(r, x)
	return x
}

// Fit is what least squares reveals of a set of rows.
type Fit struct {
	Rows     Rows    // as few as give the same Gram matrix, less what was only rounding
	Rank     int     // of X
	Residual float64 // the norm of y's residual; 0 where X fits it exactly
	// Collinear lists the columns of X in the first dependency found. It is nil at full rank.
	Collinear []int
}

// Reveal finds the rank of X and whether it fits y exactly. Column j depends on
// those before it, with coefficients c, if its residual is within what rounding
// explains: Rounding[j] + Σ |cᵢ|·Rounding[i].
func Reveal(data Rows) Fit {
	width := data.Cols
	used := usedColumns(data.Matrix)
	r := kernel.NewMatrix(len(used), len(used))
	row := kernel.Scratch(len(used))
	for i := range data.Rows {
		for at, j := range used {
			row[at] = data.At(i, j)
		}
		kernel.AddRow(r, row)
	}

	var fit Fit
	for j := range width - 1 {
		if _, found := slices.BinarySearch(used, j); !found {
			fit.Collinear = []int{j}
			break
		}
	}
	kept := make([]int, 0, len(used))
	c := kernel.Scratch(len(used))
	for at, j := range used {
		if len(kept) == data.Rows && fit.Collinear != nil {
			break // every row is accounted for
		}
		clear(c[:at])
		tolerance := data.Rounding[j]
		for _, i := range slices.Backward(kept) {
			c[i] = (r.At(i, at) - kernel.Dot(r.Row(i)[i+1:at], c[i+1:at])) / r.At(i, i)
			tolerance += math.Abs(c[i]) * data.Rounding[used[i]]
		}
		if math.IsNaN(r.At(at, at)) {
			r.Set(at, at, math.Inf(1))
		}
		// An overflow is no exact fit: it is kept, for the caller to refuse.
		if size := math.Abs(r.At(at, at)); size > tolerance || size > 0 && !(tolerance < math.Inf(1)) {
			kept = append(kept, at)
			continue
		}
		if fit.Collinear == nil && j < width-1 {
			for _, i := range kept {
				if math.Abs(c[i])*data.Rounding[used[i]] > 1e-9*tolerance {
					fit.Collinear = append(fit.Collinear, used[i])
				}
			}
			fit.Collinear = append(fit.Collinear, j)
		}
		// The rest of this row belongs to the later columns.
		copy(row, r.Row(at))
		clear(r.Row(at))
		row[at] = 0
		kernel.AddRow(r, row)
	}

	fit.Rows = Rows{Matrix: kernel.NewMatrix(len(kept), width), Rounding: data.Rounding}
	for i, at := range kept {
		for l := at; l < len(used); l++ {
			fit.Rows.Set(i, used[l], r.At(at, l))
		}
		if used[at] == width-1 {
			fit.Residual = math.Abs(r.At(at, at))
		} else {
			fit.Rank++
		}
	}
	return fit
}

// usedColumns lists the columns that are not all zero.
func usedColumns(m kernel.Matrix) []int {
	used := make([]int, 0, m.Cols)
	for j := range m.Cols {
		for i := range m.Rows {
			if m.At(i, j) != 0 {
				used = append(used, j)
				break
			}
		}
	}
	return used
}
