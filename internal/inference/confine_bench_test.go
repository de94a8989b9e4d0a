package inference

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// orderedModel has k equal coefficients on correlated columns, and constrains them to rise.
func orderedModel(tb testing.TB, k int, sigma ScalePrior) *Model {
	tb.Helper()
	rng, rows := rand.New(rand.NewPCG(1, 2)), make([][]float64, 10*k)
	for i := range rows {
		x, y := rng.NormFloat64(), rng.NormFloat64()
		for range k {
			x = 0.7*x + math.Sqrt(1-0.7*0.7)*rng.NormFloat64()
			rows[i], y = append(rows[i], x), y+0.3*x
		}
		rows[i] = append(rows[i], y)
	}
	m := newModel(group("", sigma, rows...))
	return m.withConstraints(tb, strings.Join(m.Names, " <= "))
}

func BenchmarkOrderedDraws(b *testing.B) {
	benchmarkDraws(b, orderedModel(b, 20, nil), Options{Draws: 200_000})
}
