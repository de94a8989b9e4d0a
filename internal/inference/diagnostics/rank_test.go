package diagnostics

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// awkwardOrders returns values that defeat leading bits, or a choice of pivot.
func awkwardOrders() map[string][]float64 {
	x := autoregressive(3001, 0)
	ascending := slices.Sorted(slices.Values(x))
	descending := mapped(ascending, func(v float64) float64 { return -v })
	return map[string][]float64{
		"normal":             x,
		"ascending":          ascending,
		"descending":         descending,
		"up and down":        slices.Concat(ascending, descending),
		"ties, signed zeros": mapped(x, math.Round),
		"all magnitudes":     mapped(x, func(v float64) float64 { return v * math.Exp(150*v) }),
		"offset and outlier": append(mapped(x, func(v float64) float64 { return 1e12 + v }), -1),
		"infinities":         mapped(x, func(v float64) float64 { return math.Sinh(1000 * v) }),
	}
}

func TestRankingSortsAndFolds(t *testing.T) {
	for name, x := range awkwardOrders() {
		var r ranking
		check := func(values []float64) {
			assert.True(t, slices.IsSorted(r.sorted), name)
			restored := make([]float64, len(values))
			for i, place := range r.places {
				restored[place] = r.sorted[i]
			}
			assert.Equal(t, values, restored, name)
		}
		r.sort(x)
		check(x)
		r.fold(0.25)
		check(mapped(x, func(v float64) float64 { return math.Abs(v - 0.25) }))
	}
}

func TestSelectionAgreesWithSorting(t *testing.T) {
	for name, x := range awkwardOrders() {
		sorted, ranks := slices.Sorted(slices.Values(x)), []int{0, 75, 76, 76, 1500, 2900, len(x) - 1}
		x = slices.Clone(x)
		selectRanks(x, ranks)
		for _, rank := range ranks {
			assert.Equal(t, sorted[rank], x[rank], "%s, rank %d", name, rank)
		}
	}
}
