package linear

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/inference/kernel"
)

func matrix(rows ...[]float64) kernel.Matrix {
	m := kernel.NewMatrix(len(rows), len(rows[0]))
	for i, row := range rows {
		copy(m.Row(i), row)
	}
	return m
}

func gaussian(rng *rand.Rand, rows, cols int) kernel.Matrix {
	m := kernel.NewMatrix(rows, cols)
	for i := range m.Data {
		m.Data[i] = rng.NormFloat64()
	}
	return m
}

func gram(m kernel.Matrix) kernel.Matrix { return kernel.Product(m.Transpose(), m) }

func measured(m kernel.Matrix) Rows {
	rows := Rows{Matrix: m, Rounding: make([]float64, m.Cols)}
	for j, g := 0, gram(m); j < m.Cols; j++ {
		rows.Rounding[j] = 1e-13 * math.Sqrt(g.At(j, j))
	}
	return rows
}

func TestEchelonForgivesRoundingInAnyOrderAndKeepsWhatIsSmall(t *testing.T) {
	const large, small = 1e9, 1e-4
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		rows, e := matrix([]float64{1, 0, 0, 0, large + 0.1}, []float64{0, 1, 0, 0, large}, []float64{1, -1, -1, 0, 0}, []float64{0, 0, 1, 0, 0.1}), NewEchelon(4)
		order := rng.Perm(rows.Rows)
		for _, i := range order {
			require.True(t, e.Add(rows.Row(i)), order)
		}
		require.False(t, e.Add([]float64{0, 0, 1, 0, 0.11}), order)
		require.True(t, e.Add([]float64{0, 0, 1, 1, 0.1 + small}), order)
		require.InDelta(t, small, e.Solution(nil)[3], large*0x1p-52, order)
	}
}

func TestEchelonFindsRankAndSolutionsInAnyUnits(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		unknowns := 1 + rng.IntN(8)
		rank := 1 + rng.IntN(unknowns)
		rows := kernel.Product(gaussian(rng, rank+3, rank), gaussian(rng, rank, unknowns+1))
		for j := range rows.Cols {
			unit := math.Pow(10, float64(rng.IntN(13)-6))
			for i := range rows.Rows {
				rows.Row(i)[j] *= unit
			}
		}
		e := NewEchelon(unknowns)
		for i := range rows.Rows {
			row := slices.Clone(rows.Row(i))
			if i >= rank {
				row[unknowns] *= 1.001
			}
			require.Equal(t, i < rank, e.Add(row))
		}
		require.Equal(t, rank, e.Rank())
		x := append(e.Solution(gaussian(rng, 1, unknowns).Data), -1)
		for i := range rank {
			size := 0.0
			for j, v := range rows.Row(i) {
				size += math.Abs(v * x[j])
			}
			assert.InDelta(t, 0, kernel.Dot(rows.Row(i), x), 1e-9*size)
		}
	}
}

func TestRestrictKeepsResiduals(t *testing.T) {
	e := NewEchelon(3)
	require.True(t, e.Add([]float64{1, 2, -1, 4}))
	data, gamma := measured(gaussian(rand.New(rand.NewPCG(3, 4)), 5, 4)), []float64{0.3, -2}
	restricted, x := e.Restrict(data), append(e.Solution(gamma), -1)
	for i := range data.Rows {
		assert.InDelta(t, kernel.Dot(data.Row(i), x), kernel.Dot(restricted.Row(i), append(gamma, -1)), 1e-14)
	}
	assert.InDeltaSlice(t, []float64{0, 0}, kernel.Product(matrix([]float64{1, 2, -1}), e.NullSpace()).Data, 1e-15)
}

func TestRevealFindsRankAndKeepsTheGramMatrix(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		n, k := 1+rng.IntN(9), 1+rng.IntN(6)
		rank, exact := 1+rng.IntN(min(n, k)), rng.IntN(2) == 0
		m := kernel.Product(gaussian(rng, n, rank), gaussian(rng, rank, k+1))
		for i := 0; i < n && !exact; i++ {
			m.Row(i)[k] += 1e-6 * rng.NormFloat64()
		}
		fit := Reveal(measured(m))
		require.Equal(t, rank, fit.Rank)
		assert.Equal(t, exact || n == rank, fit.Residual == 0)
		assert.Equal(t, rank == k, fit.Collinear == nil)
		assert.InDeltaSlice(t, gram(m).Data, gram(fit.Rows.Matrix).Data, 1e-9)
	}
}

func TestRevealNamesOnlyTheColumnsInvolved(t *testing.T) {
	m := gaussian(rand.New(rand.NewPCG(7, 8)), 9, 5)
	for i := range m.Rows {
		m.Set(i, 3, 1e6*m.At(i, 0)-0.1*m.At(i, 2))
	}
	assert.Equal(t, []int{0, 2, 3}, Reveal(measured(m)).Collinear)
}

func TestRootWhitensASingularCovariance(t *testing.T) {
	covariance := [][]float64{{4e10, 2e5, 0, 0}, {2e5, 1, 0, 0}, {0, 0, 9e-12, 0}, {0, 0, 0, 0}}
	root, err := NewRoot(covariance)
	require.NoError(t, err)
	w, z := root.Whiten()
	project := func(m kernel.Matrix) []float64 {
		return kernel.Product(kernel.Product(m, matrix(covariance...)), m.Transpose()).Data
	}
	assert.InDeltaSlice(t, []float64{1, 0, 0, 1}, project(w), 1e-12)
	assert.InDeltaSlice(t, []float64{0, 0, 0, 0}, project(z), 1e-12)
	assert.InEpsilon(t, 2e5, gram(root.Rows()).At(0, 1), 1e-12)
}

func TestRootRefusesWhatIsNoCovariance(t *testing.T) {
	for want, m := range map[string][][]float64{
		"not square":    {{1, 0}, {0}},
		"not symmetric": {{1, 0.5}, {0.4, 1}},
		"not positive":  {{1, 0.9, -0.9}, {0.9, 1, 0.9}, {-0.9, 0.9, 1}},
		"negative":      {{0, 1}, {1, 1}},
	} {
		_, err := NewRoot(m)
		require.ErrorContains(t, err, want)
	}
}

func TestDiagonaliseResolvesTinySinesAndCosines(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	turn, _, err := RightSingular(t.Context(), gaussian(rng, 5, 5))
	require.NoError(t, err)
	want := []Axis{{1e-12, 1}, {1e-10, 1}, {0.6, 0.8}, {1, 1e-10}, {1, 1e-12}}
	a, b := kernel.NewMatrix(5, 5), kernel.NewMatrix(5, 5)
	for j, axis := range want {
		kernel.Axpy(axis.Cos, turn.Row(j), a.Row(j))
		kernel.Axpy(axis.Sin, turn.Row(j), b.Row(j))
	}
	directions, axes, err := Diagonalise(t.Context(), a, b)
	require.NoError(t, err)
	for j, axis := range want {
		assert.InEpsilon(t, axis.Cos, axes[j].Cos, 1e-3)
		assert.InEpsilon(t, axis.Sin, axes[j].Sin, 1e-3)
		assert.InDelta(t, 1, math.Abs(kernel.Dot(turn.Row(j), directions.Row(j))), 1e-9)
	}
}
