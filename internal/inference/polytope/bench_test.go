package polytope

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// difference states x[up] − x[down] ≥ b; an index of -1 leaves that term out.
func difference(unknowns, up, down int, b float64) []float64 {
	row := make([]float64, unknowns+1)
	if up >= 0 {
		row[up] = 1
	}
	if down >= 0 {
		row[down] = -1
	}
	row[unknowns] = b
	return row
}

func signs(n int) (rows [][]float64) {
	for j := range n {
		rows = append(rows, difference(n, j, -1, 0))
	}
	return rows
}

func simplex(n int) [][]float64 { return append(signs(n), slices.Repeat([]float64{-1}, n+1)) }

func ordering(n int) (rows [][]float64) {
	for j := range n - 1 {
		rows = append(rows, difference(n, j+1, j, 0))
	}
	return rows
}

func boundedOrdering(n int) [][]float64 {
	return append(ordering(n), difference(n, 0, -1, 0), difference(n, -1, n-1, -1))
}

// slopes state x[0] + x[j] ≤ 0, as for a coefficient and each group's deviation from it.
func slopes(n int) (rows [][]float64) {
	for j := range n {
		rows = append(rows, difference(n+1, -1, j+1, 0))
		rows[j][0] = -1
	}
	return rows
}

func pairwise(n int) (rows [][]float64) {
	for i := range n {
		for j := range i {
			rows = append(rows, difference(n, i, j, 0))
		}
	}
	return rows
}

// halfSpaces have random normals, and leave between least and least + 1 of slack at one random point.
func halfSpaces(rng *rand.Rand, count, unknowns int, least float64) (rows [][]float64) {
	point := make([]float64, unknowns)
	for j := range point {
		point[j] = rng.NormFloat64()
	}
	for range count {
		row := make([]float64, unknowns+1)
		row[unknowns] = -least - rng.Float64()
		for j, x := range point {
			row[j] = rng.NormFloat64()
			row[unknowns] += row[j] * x
		}
		rows = append(rows, row)
	}
	return rows
}

func BenchmarkReduce(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, tc := range []struct {
		name string
		rows [][]float64
	}{
		{"ordering 4", ordering(4)},
		{"ordering 200", ordering(200)},
		{"ordering 2000", ordering(2000)},
		{"signs 200", signs(200)},
		{"signs 2000", signs(2000)},
		{"slopes 2000", slopes(2000)},
		{"simplex 200", simplex(200)},
		{"simplex 1999", simplex(1999)},
		{"bounded ordering 100", boundedOrdering(100)},
		{"bounded ordering 1999", boundedOrdering(1999)},
		{"pairwise 40", pairwise(40)},
		{"random 200 in 200", halfSpaces(rng, 200, 200, 0)},
		{"random 400 in 20", halfSpaces(rng, 400, 20, 0)},
		{"random 500 in 50", halfSpaces(rng, 500, 50, 0)},
		{"random 2000 in 200", halfSpaces(rng, 2000, 200, 0)},
		{"clashing 2000 in 200", halfSpaces(rng, 2000, 200, -0.5)},
	} {
		b.Run(tc.name, func(b *testing.B) {
			rows := matrix(tc.rows)
			for b.Loop() {
				_, err := Reduce(b.Context(), rows)
				require.NoError(b, err)
			}
		})
	}
}
