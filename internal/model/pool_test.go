package model

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"credence/internal/formula"
	"credence/internal/inference/kernel"
)

func TestPoolingByLevelsKeepsTheGramMatrix(t *testing.T) {
	const levels, others = 40, 5
	rng := rand.New(rand.NewPCG(1, 2))
	columns := []column{{slot: -1}}
	for i := 1; i < levels; i++ {
		columns = append(columns, column{slot: -1, levels: []formula.Level{{Variable: 1, Index: i}}})
	}
	for i := range others {
		columns = append(columns, column{slot: 0, levels: []formula.Level{{Variable: 0, Index: i}}},
			column{slot: -1, levels: []formula.Level{{Variable: 0, Index: i}, {Variable: 1, Index: 3}}})
	}
	for _, count := range []int{20, 30, 300} {
		var cells []*cell
		rows := kernel.NewMatrix(2*count, len(columns)+1)
		for i := range count {
			c := &cell{levels: []int{rng.IntN(others), rng.IntN(levels)}, n: 2, weight: 1 + rng.Float64(), spread: kernel.NewMatrix(1, 2)}
			c.centre, c.spread.Data = []float64{rng.Float64(), rng.Float64()}, []float64{rng.Float64(), rng.Float64()}
			root := math.Sqrt(c.weight)
			code(rows.Row(2*i), columns, c, root, []float64{root * c.centre[0], root * c.centre[1]})
			code(rows.Row(2*i+1), columns, c, 0, c.spread.Data)
			cells = append(cells, c)
		}
		require.Equal(t, 1, widestFactor(columns, cells))
		group, err := pool(t.Context(), columns, cells)
		require.NoError(t, err)
		got := group.Data.Matrix
		// No entry is over 3·count, and each is good to some tens of roundings.
		require.InDeltaSlice(t, kernel.Product(rows.Transpose(), rows).Data, kernel.Product(got.Transpose(), got).Data, 3e-14*float64(count))
	}
}
