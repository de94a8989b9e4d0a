package linear

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/lapack64"

	"credence/internal/inference/kernel"
)

// Axis is one direction v along which two sets of rows, A and B, are both diagonal.
type Axis struct {
	Cos, Sin float64 // ‖Av‖ and ‖Bv‖; their squares sum to 1
}

// Diagonalise takes A and B with AᵀA + BᵀB = I, and returns orthonormal
// directions, one a row, that make both diagonal, in order of falling Sin.
//
// This is the CS decomposition, by two SVDs so that small cosines are as
// accurate as small sines (Van Loan 1985, Numerische Mathematik 46, 479–491).
func Diagonalise(a, b kernel.Matrix) (kernel.Matrix, []Axis, error) {
	directions, sines, err := rightSingular(b)
	if err != nil {
		return directions, nil, err
	}
	axes := make([]Axis, len(sines))
	steep := 0
	for j, sin := range sines {
		if sin > math.Sqrt2/2 {
			steep++
		} else {
			axes[j] = Axis{Cos: math.Sqrt(1 - sin*sin), Sin: sin}
		}
	}
	block := directions.Slice(0, steep, 0, directions.Cols)
	turn, cosines, err := rightSingular(kernel.Product(a, block.Transpose()))
	if err != nil {
		return directions, nil, err
	}
	turned := kernel.Product(turn, block)
	for j, cos := range cosines {
		copy(block.Row(steep-1-j), turned.Row(j))
		axes[steep-1-j] = Axis{Cos: cos, Sin: math.Sqrt(1 - cos*cos)}
	}
	return directions, axes, nil
}

// rightSingular returns all of m's right singular vectors, as rows, with their
// singular values, largest first.
func rightSingular(m kernel.Matrix) (kernel.Matrix, []float64, error) {
	n := m.Cols
	vectors, values := kernel.NewMatrix(n, n), make([]float64, n)
	if n == 0 {
		return vectors, values, nil
	}
	a := kernel.NewMatrix(max(m.Rows, 1), n)
	for i := range m.Rows {
		copy(a.Row(i), m.Row(i))
	}
	svd := func(work []float64, size int) bool {
		return lapack64.Gesvd(lapack.SVDNone, lapack.SVDAll, blas64.General(a), blas64.General{Stride: 1},
			blas64.General(vectors), values, work, size)
	}
	size := []float64{0}
	svd(size, -1)
	if !svd(make([]float64, int(size[0])), int(size[0])) {
		return vectors, nil, errors.New("a singular value decomposition did not converge")
	}
	return vectors, values, nil
}
