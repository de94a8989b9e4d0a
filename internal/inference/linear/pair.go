package linear

import (
	"context"
	"math"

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
func Diagonalise(ctx context.Context, a, b kernel.Matrix) (kernel.Matrix, []Axis, error) {
	directions, sines, err := RightSingular(ctx, b)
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
	turn, cosines, err := RightSingular(ctx, kernel.Product(a, block.Transpose()))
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
