package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

const epsilon = 0x1p-52

// awkward sizes lie on each side of every vector width and unrolling.
var awkward = []int{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 23, 37}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// onEachPath runs a test on the portable code and, if it can run here, the assembly.
func onEachPath(t *testing.T, test func()) {
	t.Helper()
	if vectorised {
		t.Log("vectorised")
		test()
		defer func() { vectorised = true }()
	}
	vectorised = false
	t.Log("portable")
	test()
}

// randomMatrix has entries in (−1, 1). Its rows are unaligned, and set in NaNs
// that spoil any result which reads them.
func randomMatrix(rng *rand.Rand, rows, cols int) Matrix {
	m := Matrix{Rows: rows, Cols: cols, Stride: cols + 1 + rng.IntN(4)}
	m.Data = make([]float64, (rows+1)*m.Stride+8)[rng.IntN(4):]
	for i := range m.Data {
		m.Data[i] = math.NaN()
	}
	for i := range rows {
		for j := range cols {
			m.Set(i, j, 2*rng.Float64()-1)
		}
	}
	return m
}

func randomVector(rng *rand.Rand, n int) []float64 { return randomMatrix(rng, 1, n).Row(0) }

// fillBelow sets every entry below the diagonal.
func fillBelow(m Matrix, v float64) Matrix {
	for i := range m.Rows {
		for j := range min(i, m.Cols) {
			m.Set(i, j, v)
		}
	}
	return m
}

func upper(m Matrix) Matrix { return fillBelow(m.Clone(), 0) }

// wellConditionedUpper has a unit diagonal, and a norm under 1/√2 off it.
func wellConditionedUpper(rng *rand.Rand, n int) Matrix {
	u := fillBelow(randomMatrix(rng, n, n), 0)
	for i := range n {
		divide(u.Row(i), float64(n))
		u.Set(i, i, 1)
	}
	return u
}

func gonumProduct(a, b Matrix) Matrix {
	c := NewMatrix(a.Rows, b.Cols)
	if a.Cols > 0 {
		blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, blas64.General(a), blas64.General(b), 0, blas64.General(c))
	}
	return c
}

func gram(m Matrix) Matrix { return gonumProduct(m.Transpose(), m) }

func asRow(x []float64) Matrix { return Matrix{Rows: 1, Cols: len(x), Stride: max(len(x), 1), Data: x} }

// sumTolerance bounds the gap between two ways to sum n terms of size up to 1.
func sumTolerance(n int) float64 { return float64((n+1)*(n+1)) * epsilon }

func requireClose(t *testing.T, want, got Matrix, tolerance float64) {
	t.Helper()
	require.Equal(t, [2]int{want.Rows, want.Cols}, [2]int{got.Rows, got.Cols})
	for i := range want.Rows {
		for j, v := range want.Row(i) {
			if !(math.Abs(got.At(i, j)-v) <= tolerance) {
				require.Failf(t, "entries differ", "(%d, %d) of %d×%d is %v, want %v", i, j, got.Rows, got.Cols, got.At(i, j), v)
			}
		}
	}
}

// requireIntact checks the NaNs that randomMatrix put around the rows.
func requireIntact(t *testing.T, m Matrix) {
	t.Helper()
	for at, v := range m.Data {
		if (at/m.Stride >= m.Rows || at%m.Stride >= m.Cols) && !math.IsNaN(v) {
			require.Failf(t, "stray write", "at %d of %d×%d with stride %d", at, m.Rows, m.Cols, m.Stride)
		}
	}
}
