package kernel

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
)

func TestColumnwiseKernelsMatchGonum(t *testing.T) {
	onEachPath(t, func() {
		rng := newRand()
		for _, rows := range []int{1, 2, 5} {
			for _, cols := range awkward[1:] {
				x, y := randomMatrix(rng, rows, cols), randomMatrix(rng, rows, cols)
				product := floats.MulTo(make([]float64, cols), x.Row(0), y.Row(0))
				Multiply(x.Row(0), x.Row(0), y.Row(0))
				requireClose(t, asRow(product), x.Slice(0, 1, 0, cols), 0)

				floats.AddConst(1, x.Row(0))
				wantX, wantY := x.Transpose(), y.Transpose()
				for i := range cols {
					a, b := x.At(0, i), y.At(0, i)
					gonum.Implementation{}.Drot(rows, wantX.Row(i), 1, wantY.Row(i), 1, a/math.Hypot(a, b), b/math.Hypot(a, b))
					wantY.Set(i, 0, b)
				}
				RotateEach(x, y)
				requireClose(t, wantX.Transpose(), x, sumTolerance(3))
				requireClose(t, wantY.Transpose(), y, sumTolerance(3))
				requireIntact(t, x)
				requireIntact(t, y)
			}
		}
	})
}
