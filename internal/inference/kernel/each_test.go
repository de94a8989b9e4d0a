package kernel

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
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

func TestNearestFindsTheExtremeRatios(t *testing.T) {
	onEachPath(t, func() {
		rng := newRand()
		for n := 1; n < 40; n++ {
			rates, room := randomVector(rng, n), randomVector(rng, n)
			var back, ahead float64
			for i := 1; i < n; i++ {
				back, ahead = max(back, rates[i]/math.Abs(room[i])), max(ahead, -rates[i]/math.Abs(room[i]))
			}
			rates[0], room[0] = 0, 0
			gotBack, gotAhead := Nearest(rates, room)
			require.Equal(t, [2]float64{back, ahead}, [2]float64{gotBack, gotAhead})
		}
	})
}

func TestSumsThatCancelBecomeZero(t *testing.T) {
	onEachPath(t, func() {
		x, y, terms := []float64{1, -1, 0, 1, 1}, []float64{2 + 1e-12, 1, 3, 2.5, 2 + 1e-12}, []float64{1, 1, 3, 7, 1}
		AxpyCancelling(-2, x, y, terms, 1e-10)
		require.Equal(t, []float64{0, 3, 3, 0.5, 0}, y)
		require.Equal(t, []float64{0, 2, 3, 7, 0}, terms)
	})
}
