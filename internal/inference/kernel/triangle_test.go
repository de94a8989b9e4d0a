package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCholeskyRecoversTheFactor(t *testing.T) {
	onEachPath(t, func() {
		rng := newRand()
		for _, n := range append([]int{331}, awkward...) { // The first is factored in bands.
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
