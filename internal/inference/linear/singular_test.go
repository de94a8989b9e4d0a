package linear

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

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

func TestLongFactorisationsStopWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	m := matrix([]float64{1, 2}, []float64{3, 4})
	_, _, err := RightSingular(ctx, m)
	require.ErrorIs(t, err, context.Canceled)
	_, _, err = Orthonormalise(ctx, m)
	require.ErrorIs(t, err, context.Canceled)
}
