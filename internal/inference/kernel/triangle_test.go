package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
)

func TestCholeskyRecoversTheFactor(t *testing.T) {
	onEachPath(t, func() {
		rng := newRand()
		for _, n := range awkward {
			for _, extra := range []int{0, 1, 6} {
				// The top n rows of a Gram matrix come from the top n rows of its factor.
				u, a := wellConditionedUpper(rng, n+extra), randomMatrix(rng, n, n+extra)
				for i := range n {
					divide(u.Row(i), 1+rng.Float64())
				}
				product := gram(u)
				for i := range n {
					copy(a.Row(i), product.Row(i))
				}
				require.True(t, Cholesky(fillBelow(a, 7)))
				requireClose(t, fillBelow(u, 7).Slice(0, n, 0, n+extra), a, sumTolerance(n))
				requireIntact(t, a)
			}
		}
	})
}

func TestCholeskyRefusesWhatIsNotPositiveDefinite(t *testing.T) {
	onEachPath(t, func() {
		for name, data := range map[string][]float64{
			"negative":   {-1, 0, 0, 1},
			"singular":   {1, 2, 2, 4},
			"indefinite": {1, 2, 2, 3},
			"NaN":        {1, math.NaN(), 0, 1},
		} {
			assert.False(t, Cholesky(Matrix{Rows: 2, Cols: 2, Stride: 2, Data: data}), name)
		}
	})
}

func TestGibbsSweepDoesNotAllocate(t *testing.T) {
	rng := newRand()
	a, grams, x := NewMatrix(10, 10), asRow(gram(wellConditionedUpper(rng, 10)).Data), make([]float64, 10)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		Combine(a.Data, grams, []float64{2})
		Cholesky(a)
		SolveUpper(a, x)
	}))
}

func TestSolveAndInvertUndoAProduct(t *testing.T) {
	onEachPath(t, func() {
		rng := newRand()
		for _, n := range awkward {
			whole := wellConditionedUpper(rng, n+1)
			for i := range n {
				divide(whole.Row(i), -1-rng.Float64())
			}
			u, want := upper(whole.Slice(0, n, 0, n)), randomMatrix(rng, n, 1)
			fillBelow(whole, math.NaN())

			x := slices.Clone(gonumProduct(u, want).Data)
			SolveUpper(whole, x)
			requireClose(t, want.Transpose(), asRow(x), sumTolerance(n))

			inverse := InvertUpper(whole.Slice(0, n, 0, n))
			requireClose(t, want, gonumProduct(inverse, gonumProduct(u, want)), sumTolerance(n))
			requireClose(t, upper(inverse), inverse, 0)
		}
	})
}

func TestGaussSeidelUsesEachNewValueAtOnce(t *testing.T) {
	x := []float64{7, 2}
	GaussSeidel(Matrix{Rows: 2, Cols: 3, Stride: 3, Data: []float64{4, 1, 10, 1, 16, 11}}, x, []float64{2, -1})
	assert.Equal(t, []float64{(10-2)/4.0 + 2/2.0, (11-3)/16.0 - 1/4.0}, x)

	// With ones off the diagonal and small whole numbers, every sum is exact.
	const n = 70
	a, x := NewMatrix(n, n+1), make([]float64, n)
	want := make([]float64, n)
	for i := range n {
		x[i], want[i] = float64(i%7), float64(i%5)
	}
	for i := range n {
		floats.AddConst(1, a.Row(i))
		a.Set(i, n, floats.Sum(want[:i+1])+floats.Sum(x[i+1:]))
	}
	GaussSeidel(a, x, make([]float64, n))
	assert.Equal(t, want, x)
}
