package kernel

import "math"

// ChunkRows is the number of rows at a time that Absorb folds fastest.
const ChunkRows = 256

// Absorb folds new rows into the p×p upper triangle r by Householder
// reflections, so that rᵀr grows by the rows' Gram matrix. Row j of columns
// holds column j of the new rows, and is destroyed.
func Absorb(r, columns Matrix) {
	row := make([]float64, r.Rows)
	for i := range columns.Cols {
		for j := range row {
			row[j] = columns.At(j, i)
		}
		AddRow(r, row)
	}
}

// AddRow folds one row, which it destroys, into r by Givens rotations.
func AddRow(r Matrix, row []float64) {
	for j := range row {
		if row[j] == 0 {
			continue
		}
		top := r.Row(j)[j:]
		norm := math.Hypot(top[0], row[j])
		Rotate(top[1:], row[j+1:], top[0]/norm, row[j]/norm)
		top[0] = norm
	}
}
