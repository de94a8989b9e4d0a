package polytope

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"credence/internal/inference/kernel"
)

func matrix(rows [][]float64) kernel.Matrix {
	if len(rows) == 0 {
		return kernel.Matrix{}
	}
	m := kernel.NewMatrix(len(rows), len(rows[0]))
	for i, row := range rows {
		copy(m.Row(i), row)
	}
	return m
}

func pick(rows [][]float64, indices []int) (picked [][]float64) {
	for _, i := range indices {
		picked = append(picked, rows[i])
	}
	return picked
}

// integerSystem draws rows that pass through or near one point, many of them
// combinations of earlier ones, so that ties and dependence are the rule.
func integerSystem(rng *rand.Rand, unknowns, count int) [][]float64 {
	point, rows := make([]float64, unknowns), make([][]float64, count)
	for j := range point {
		point[j] = float64(rng.IntN(7) - 3)
	}
	density, through, beyond := 0.3+0.7*rng.Float64(), rng.Float64(), 0.2*float64(rng.IntN(2))
	for i := range rows {
		row := make([]float64, unknowns+1)
		if i > 0 && rng.IntN(3) == 0 {
			for range 1 + rng.IntN(3) {
				kernel.Axpy(float64(rng.IntN(5)-2), rows[rng.IntN(i)], row)
			}
		} else {
			for j := range point {
				if rng.Float64() < density {
					row[j] = float64(rng.IntN(7) - 3)
				}
			}
		}
		row[unknowns] = kernel.Dot(point, row)
		if rng.Float64() < beyond {
			row[unknowns]++
		} else if rng.Float64() > through {
			row[unknowns] -= float64(1 + rng.IntN(4))
		}
		rows[i] = row
	}
	return rows
}

// rescaled multiplies each row and column by up to 10^±decades, which rounds every entry.
func rescaled(rng *rand.Rand, rows [][]float64, decades float64) [][]float64 {
	factor := func() float64 { return math.Pow(10, decades*(2*rng.Float64()-1)) }
	columns, scaled := make([]float64, len(rows[0])), make([][]float64, len(rows))
	for j := range columns {
		columns[j] = factor()
	}
	for i, row := range rows {
		own := factor()
		for j, v := range row {
			scaled[i] = append(scaled[i], v*own*columns[j])
		}
	}
	return scaled
}

// requireExact reduces given, a rescaling of rows, and checks the answer on rows in exact arithmetic.
func requireExact(t *testing.T, rows, given [][]float64) (outcome string) {
	t.Helper()
	label, unknowns := fmt.Sprint(rows), len(rows[0])-1
	r, err := Reduce(t.Context(), matrix(given))
	require.NoError(t, err, label)
	if r.Clash != nil {
		clash := exactRows(pick(rows, r.Clash), false)
		require.False(t, feasible(clash), "%v is no clash in %s", r.Clash, label)
		for i := range clash {
			require.True(t, feasible(slices.Delete(slices.Clone(clash), i, i+1)), "%v is reducible in %s", r.Clash, label)
		}
		return "clash"
	}
	all := exactRows(rows, false)
	require.True(t, feasible(all), "missed a clash in %s", label)
	if r.Tight != nil {
		for _, i := range r.Tight {
			require.False(t, feasible(append(all, exact(rows[i], 1, true))), "%d is not tight in %s", i, label)
		}
		return "tight"
	}

	var kept []int
	for _, s := range r.Slabs {
		require.True(t, s.Lo < s.Inside && s.Inside < s.Hi, label)
		kept = append(kept, s.LoFrom, s.HiFrom)
	}
	kept = slices.DeleteFunc(kept, func(i int) bool { return i < 0 })
	require.True(t, feasible(exactRows(pick(rows, kept), true)), "no room in %s", label)
	require.Equal(t, exactRank(rows, unknowns), r.Rank, label)
	for i, row := range rows {
		others := exactRows(pick(rows, slices.DeleteFunc(slices.Clone(kept), func(k int) bool { return k == i })), false)
		// A row that only grazes the region may stay: after many pivots, rounding cannot tell it from one that cuts.
		stays := slices.Contains(kept, i)
		require.Equal(t, stays, feasible(append(others, exact(row, -1, !stays))), "whether %d is needed in %s", i, label)
	}

	bounded, err := Bounded(t.Context(), r.Slabs)
	require.NoError(t, err, label)
	var cone [][]float64
	for _, row := range rows {
		cone = append(cone, append(slices.Clone(row[:unknowns]), 0))
	}
	for _, s := range r.Slabs {
		escapes := feasible(append(exactRows(cone, false), exact(cone[max(s.LoFrom, s.HiFrom)], 1, true)))
		listed := slices.ContainsFunc(bounded, func(row []float64) bool { return slices.Equal(row, s.Row) })
		require.Equal(t, !escapes, listed, "whether %v is bounded in %s", s, label)
	}
	return "room"
}

func TestAgreesWithExactArithmetic(t *testing.T) {
	for _, decades := range []float64{0, 1, 12} {
		rng, outcomes := rand.New(rand.NewPCG(1, uint64(decades))), map[string]int{}
		for range 400 {
			unknowns := 1 + rng.IntN(6)
			rows := integerSystem(rng, unknowns, 1+rng.IntN(3*unknowns+2))
			outcomes[requireExact(t, rows, rescaled(rng, rows, decades))]++
		}
		for _, outcome := range []string{"clash", "tight", "room"} {
			require.Greater(t, outcomes[outcome], 20, outcome)
		}
	}
}
