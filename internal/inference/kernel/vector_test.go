package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
)

func TestVectorsMatchGonum(t *testing.T) {
	onEachPath(t, func() {
		rng := newRand()
		for n := range 70 {
			x, y := randomMatrix(rng, 1, n), randomMatrix(rng, 1, n)
			wantX, wantY := slices.Clone(x.Row(0)), slices.Clone(y.Row(0))
			require.InDelta(t, floats.Dot(wantX, wantY), Dot(x.Row(0), y.Row(0)), sumTolerance(n))
			require.Equal(t, Dot(wantX, wantY), Dot(x.Row(0), y.Row(0)), "alignment changed a sum")

			for _, unit := range []float64{1e-200, 1, 1e200} {
				scaled := floats.ScaleTo(make([]float64, n), unit, wantX)
				require.InDelta(t, floats.Norm(wantX, 2), Norm(scaled)/unit, sumTolerance(n))
			}

			floats.AddScaled(wantY, -0.7, wantX)
			Axpy(-0.7, x.Row(0), y.Row(0))
			requireClose(t, asRow(wantY), y, sumTolerance(1))

			gonum.Implementation{}.Drot(n, wantX, 1, wantY, 1, 0.6, -0.8)
			Rotate(x.Row(0), y.Row(0), 0.6, -0.8)
			requireClose(t, asRow(wantX), x, sumTolerance(2))
			requireClose(t, asRow(wantY), y, sumTolerance(2))
			requireIntact(t, x)
			requireIntact(t, y)
		}
	})
}

func TestCombinationsMatchGonum(t *testing.T) {
	onEachPath(t, func() {
		rng := newRand()
		for _, rows := range awkward {
			for _, cols := range awkward {
				dst, m, w := randomMatrix(rng, 1, cols), randomMatrix(rng, rows, cols), randomVector(rng, rows)
				Combine(dst.Row(0), m, w)
				requireClose(t, gonumProduct(asRow(w), m), dst, sumTolerance(rows))
				SumSquares(dst.Row(0), m)
				for j, columns := 0, m.Transpose(); j < cols; j++ {
					want := floats.Dot(columns.Row(j), columns.Row(j))
					require.InDelta(t, want, dst.At(0, j), (1+want)*sumTolerance(rows))
				}
				requireIntact(t, dst)
			}
		}
	})
}

func TestOverRootsIsExact(t *testing.T) {
	onEachPath(t, func() {
		for n := range 12 {
			x, want := randomMatrix(newRand(), 1, n), make([]float64, n)
			for i, v := range x.Row(0) {
				x.Row(0)[i], want[i] = v*v, 3/math.Sqrt(v*v)
			}
			OverRoots(3, x.Row(0))
			require.Equal(t, want, x.Row(0))
			requireIntact(t, x)
		}
	})
}

func TestWeightedDotsMatchGonum(t *testing.T) {
	onEachPath(t, func() {
		rng := newRand()
		for n := range 40 {
			x, y, w := randomVector(rng, n), randomVector(rng, n), randomVector(rng, n)
			weighted := floats.MulTo(make([]float64, n), x, w)
			squares, products := WeightedDots(x, y, w)
			requireClose(t, asRow([]float64{floats.Dot(weighted, x), floats.Dot(weighted, y)}), asRow([]float64{squares, products}), sumTolerance(n+1))
		}
	})
}

func TestRunsBridgeOnlyShortGaps(t *testing.T) {
	require.Equal(t, [][2]int{{1, 5}, {8, 9}}, Runs([]float64{0, 1, 0, 0, 2, 0, 0, 0, 3, 0}, 2))
}
