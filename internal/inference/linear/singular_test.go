package linear

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"

	"credence/internal/inference/kernel"
)

func TestRightSingularDiagonalises(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{0, 0}, {3, 0}, {0, 3}, {1, 1}, {1, 4}, {3, 4}, {4, 4}, {9, 4}, {70, 150}, {160, 130}} {
		m := gaussian(rng, shape[0], shape[1])
		vectors, values, err := RightSingular(t.Context(), m)
		require.NoError(t, err)
		images, size := kernel.Product(vectors, m.Transpose()), float64(shape[0]+shape[1])
		for i, value := range values {
			require.InDelta(t, 1, kernel.Dot(vectors.Row(i), vectors.Row(i)), 1e-15*size)
			require.InDelta(t, value*value, kernel.Dot(images.Row(i), images.Row(i)), 1e-14*size*size)
			for j := range i {
				require.GreaterOrEqual(t, values[j], value)
				require.InDelta(t, 0, kernel.Dot(vectors.Row(i), vectors.Row(j)), 1e-15*size)
				require.InDelta(t, 0, kernel.Dot(images.Row(i), images.Row(j)), 1e-14*size*size)
			}
		}
	}
}

func TestBidiagonalAgreesWithLAPACK(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	entries := []func(i int) float64{
		func(int) float64 { return rng.NormFloat64() },
		func(int) float64 { return float64(rng.IntN(3) - 1) },
		func(int) float64 { return 1 + 1e-14*rng.NormFloat64() },
		func(int) float64 { return 1e-13 * rng.NormFloat64() },
		func(int) float64 { return math.Exp(5 * rng.NormFloat64()) },
		func(i int) float64 { return math.Pow(1.1, float64(i)) },
		func(i int) float64 { return math.Pow(20, float64(i-60)) },
		func(i int) float64 { return math.Pow(20, float64(-i)) },
	}
	for trial := range 20 * len(entries) * len(entries) {
		n := 2 + rng.IntN(60)
		d, e := make([]float64, n), make([]float64, n)
		for i := range n {
			d[i], e[i] = entries[trial%len(entries)](i), entries[trial/len(entries)%len(entries)](i)
		}
		want := slices.Clone(d)
		require.True(t, lapack.Dbdsqr(blas.Upper, n, 1, 0, 0, want, slices.Clone(e), make([]float64, n), 1, nil, 1, nil, 1, make([]float64, 4*n)))
		require.NoError(t, bidiagonal{d, e, kernel.NewMatrix(n, 0)}.diagonalise(t.Context()), "trial %d", trial)
		slices.SortFunc(d, func(a, b float64) int { return cmp.Compare(math.Abs(b), math.Abs(a)) })
		for i := range n { // Each side may lose its tolerance at each entry, and whatever underflows.
			require.InDelta(t, want[i], math.Abs(d[i]), 2e-14*float64(n)*want[i]+1e-290, "trial %d", trial)
		}
	}
}

func TestLongFactorisationsStopWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	m := matrix([]float64{1, 2}, []float64{3, 4})
	_, _, err := RightSingular(ctx, m)
	require.ErrorIs(t, err, context.Canceled)
	_, _, err = Orthonormalise(ctx, m)
	require.ErrorIs(t, err, context.Canceled)
}
