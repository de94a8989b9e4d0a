package kernel

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

func absorbRows(r, rows Matrix) { Absorb(r, rows.Transpose()) }

func addRows(r, rows Matrix) {
	rows = rows.Clone()
	for i := range rows.Rows {
		AddRow(r, rows.Row(i))
	}
}

func onEachFold(t *testing.T, test func(fold func(r, rows Matrix))) {
	t.Helper()
	onEachPath(t, func() {
		t.Log("Absorb")
		test(absorbRows)
		t.Log("AddRow")
		test(addRows)
	})
}

// lapackTriangle returns R, with a non-negative diagonal, from the QR of a tall matrix.
func lapackTriangle(rows Matrix) Matrix {
	a, p := rows.Clone(), rows.Cols
	lapack64.Geqrf(blas64.General(a), make([]float64, p), make([]float64, p+1), p+1)
	r := upper(a.Slice(0, p, 0, p))
	for i := range p {
		floats.Scale(math.Copysign(1, r.At(i, i)), r.Row(i))
	}
	return r
}

func TestAbsorbMatchesLAPACK(t *testing.T) {
	onEachPath(t, func() {
		rng := newRand()
		for _, p := range awkward {
			for _, m := range awkward {
				r, columns, stacked := wellConditionedUpper(rng, p), randomMatrix(rng, p, m), NewMatrix(p+m, p)
				for j := range p {
					floats.Scale(math.Copysign(1, rng.NormFloat64()), r.Row(j))
					copy(stacked.Row(j), r.Row(j))
					for i, v := range columns.Row(j) {
						stacked.Set(p+i, j, v)
					}
				}
				Absorb(fillBelow(r, 7), columns)
				requireClose(t, fillBelow(lapackTriangle(stacked), 7), r, sumTolerance(p+m))
				requireIntact(t, r)
				requireIntact(t, columns)
			}
		}
	})
}

func TestAbsorbByPanelsMatchesLAPACK(t *testing.T) {
	onEachPath(t, func() {
		for _, shape := range [][2]int{{2100, 34}, {2100, 33}, {1100, 96}, {700, 231}} {
			rows, r := randomMatrix(newRand(), shape[0], shape[1]), NewMatrix(shape[1], shape[1])
			absorbRows(r, rows)
			requireClose(t, lapackTriangle(rows), r, sumTolerance(shape[0]))
		}
	})
}

func TestFoldsKeepTheGramMatrixOfDeficientRows(t *testing.T) {
	onEachFold(t, func(fold func(r, rows Matrix)) {
		const p = 37
		rng := newRand()
		for _, m := range awkward {
			r, rows := NewMatrix(p, p), randomMatrix(rng, m, p)
			for i := range m {
				row := rows.Row(i)
				row[0], row[2], row[5] = 0, row[1], 0
				for j := 10; j < p; j++ {
					row[j] = 1
				}
			}
			fold(r, rows.Slice(0, m/2, 0, p))
			fold(r, rows.Slice(m/2, m, 0, p))
			requireClose(t, gram(rows), gram(r), sumTolerance(p+m))
			for j := range p {
				require.GreaterOrEqual(t, r.At(j, j), 0.0)
			}
		}
	})
}

func TestFoldsAreIndifferentToColumnScales(t *testing.T) {
	onEachFold(t, func(fold func(r, rows Matrix)) {
		const m = 50
		scales := []float64{1e200, 1e-200, 1e-51, 1e49, 1e-160, 1e155, 1, 1e-200, 1e200}
		p := len(scales)
		r, rows := NewMatrix(p, p), randomMatrix(newRand(), m, p)
		want := lapackTriangle(rows)
		for i := range m {
			floats.Mul(rows.Row(i), scales)
		}
		fold(r, rows.Slice(0, m/2, 0, p))
		fold(r, rows.Slice(m/2, m, 0, p))
		for i := range p {
			floats.Div(r.Row(i), scales)
		}
		requireClose(t, want, r, sumTolerance(m))
	})
}

// Läuchli's matrix is a row of ones over δ·I. Its Gram matrix rounds to one of
// rank 1, but R[j][j] = δ·√((j + 1)/j) for j > 0, up to a factor 1 + O(δ²).
func TestFoldsResolveWhatTheGramMatrixLoses(t *testing.T) {
	onEachFold(t, func(fold func(r, rows Matrix)) {
		const p, delta = 10, 1e-9
		r, rows := NewMatrix(p, p), NewMatrix(p+1, p)
		for j := range p {
			rows.Set(0, j, 1)
			rows.Set(j+1, j, delta)
		}
		fold(r, rows)
		for j := 1; j < p; j++ {
			assert.InDelta(t, delta*math.Sqrt(float64(j+1)/float64(j)), r.At(j, j), sumTolerance(p))
		}
	})
}

// Beside the row big·(1, 2), the row small·(3, 10) leaves small·(10 − 3·2).
func TestAddRowKeepsASmallRowBesideAHugeOne(t *testing.T) {
	onEachPath(t, func() {
		for _, big := range []float64{1e10, 1e100, 1e155, 1e200} {
			huge, small := []float64{big, 2 * big}, []float64{-3 / big, -10 / big}
			for _, order := range [][2][]float64{{huge, small}, {small, huge}} {
				r := NewMatrix(2, 2)
				addRows(r, asRow(order[0]))
				addRows(r, asRow(order[1]))
				assert.InEpsilonSlice(t, huge, r.Row(0), sumTolerance(2))
				assert.InEpsilon(t, 4/big, r.At(1, 1), sumTolerance(2))
			}
		}
	})
}
