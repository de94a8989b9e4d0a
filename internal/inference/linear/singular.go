package linear

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"

	"credence/internal/inference/kernel"
)

var lapack gonum.Implementation

// RightSingular returns all of m's right singular vectors, as rows, with their singular values, largest first.
// It takes the steps of LAPACK's dgesvd with vector kernels, and so that a deadline can come between them.
func RightSingular(ctx context.Context, m kernel.Matrix) (kernel.Matrix, []float64, error) {
	diagonal, above, vectors, err := bidiagonalise(ctx, m)
	if err == nil {
		err = bidiagonal{diagonal, above, vectors}.diagonalise(ctx)
	}
	values := make([]float64, m.Cols)
	for i, v := range diagonal {
		values[i] = math.Abs(v)
	}
	for i := 0; i < len(diagonal) && err == nil; i++ {
		j := i + floats.MaxIdx(values[i:])
		values[i], values[j] = values[j], values[i]
		blas64.Implementation().Dswap(m.Cols, vectors.Row(i), 1, vectors.Row(j), 1)
	}
	return vectors, values, err
}

// bidiagonalise factors m as U·B·Vᵀ, and returns B's two diagonals and Vᵀ (Golub and Van Loan 2013, Matrix Computations, §5.4.8).
func bidiagonalise(ctx context.Context, m kernel.Matrix) (diagonal, above []float64, vt kernel.Matrix, err error) {
	n := m.Cols
	a := kernel.NewMatrix(m.Rows+1, n) // A row of zeros makes a wide matrix's B square.
	for i := range m.Rows {
		copy(a.Row(i), m.Row(i))
	}
	size := min(a.Rows, n)
	diagonal, above = make([]float64, size), make([]float64, size)
	rights, column, sum := make([]reflector, size), make([]float64, a.Rows), make([]float64, n)
	for j := 0; j < size && ctx.Err() == nil; j++ {
		for i := j; i < a.Rows; i++ {
			column[i] = a.At(i, j)
		}
		var left reflector
		if left, diagonal[j] = newReflector(column[j:]); j+1 < n {
			left.fromLeft(a.Slice(j, a.Rows, j+1, n), sum[j+1:])
			rights[j], above[j] = newReflector(a.Row(j)[j+1:])
			rights[j].fromRight(a, j+1)
		}
	}
	vt = kernel.Identity(n)
	for j := size - 1; j >= 0 && ctx.Err() == nil; j-- {
		rights[j].fromRight(vt, j+1)
	}
	return diagonal, above, vt, ctx.Err()
}

// reflector is I − tau·vvᵀ.
type reflector struct {
	v   []float64
	tau float64
}

// newReflector returns the one that takes x to (head, 0, …, 0). It keeps x's storage.
func newReflector(x []float64) (h reflector, head float64) {
	head, h.tau = lapack.Dlarfg(len(x), x[0], x[1:], 1)
	x[0], h.v = 1, x
	return h, head
}

func (h reflector) fromLeft(m kernel.Matrix, sum []float64) {
	clear(sum)
	for i, v := range h.v {
		kernel.Axpy(v, m.Row(i), sum)
	}
	for i, v := range h.v {
		kernel.Axpy(-h.tau*v, sum, m.Row(i))
	}
}

// fromRight reflects the part of m from the given row and column on.
func (h reflector) fromRight(m kernel.Matrix, from int) {
	for i := from; i < m.Rows; i++ {
		row := m.Row(i)[from:]
		kernel.Axpy(-h.tau*kernel.Dot(row, h.v), h.v, row)
	}
}
