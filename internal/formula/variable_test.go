package formula

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func variable(tb testing.TB, text string) Variable {
	tb.Helper()
	return mustParse(tb, text+" ~ 1", testColumns).Response
}

func TestEval(t *testing.T) {
	const rows, from, to = 700, 3, 650 // several blocks, and part of one
	columns := map[string][]float64{}
	for i := range rows {
		columns["x"], columns["z"] = append(columns["x"], float64(i)), append(columns["z"], float64(i%7+1))
	}
	for text, f := range map[string]func(x, z float64) float64{
		"x":                       func(x, _ float64) float64 { return x },
		"x - z - 1":               func(x, z float64) float64 { return x - z - 1 },
		"x / z / 2 * z":           func(x, z float64) float64 { return x / z / 2 * z },
		"-x^2 + 2 * z":            func(x, z float64) float64 { return -(x * x) + 2*z },
		"x^2^-1":                  func(x, _ float64) float64 { return math.Sqrt(x) },
		"2^z":                     func(_, z float64) float64 { return math.Exp2(z) },
		"1 - (x - (z - (x - 1)))": func(x, z float64) float64 { return 2 - 2*x + z },
		"log(x) + exp(z)":         func(x, z float64) float64 { return math.Log(x) + math.Exp(z) },
		"log2(x) / log10(z + 1)":  func(x, z float64) float64 { return math.Log2(x) / math.Log10(z+1) },
		"log1p(sqrt(abs(z - x)))": func(x, z float64) float64 { return math.Log1p(math.Sqrt(math.Abs(z - x))) },
	} {
		got, want := make([]float64, to-from), make([]float64, to-from)
		for i := range want {
			want[i] = f(columns["x"][from+i], columns["z"][from+i])
		}
		variable(t, text).Eval(got, func(name string) []float64 { return columns[name] }, from, to)
		assert.Equal(t, want, got, text)
	}
}

func TestMissingStaysMissing(t *testing.T) {
	for _, text := range []string{"x^0", "1^x", "0 * x", "x^2", "x^3", "abs(x)"} {
		got := []float64{0}
		variable(t, text).Eval(got, func(string) []float64 { return []float64{math.NaN()} }, 0, 1)
		assert.True(t, math.IsNaN(got[0]), text)
	}
}

func TestWholePowersAreCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		x, exact := 20*random.Float64()-10, big.NewRat(1, 1)
		for n := 1.0; n <= 12; n++ {
			want, _ := exact.Mul(exact, new(big.Rat).SetFloat64(x)).Float64()
			require.Equal(t, want, power(x, n), "%v^%v", x, n)
			want, _ = new(big.Rat).Inv(exact).Float64()
			require.Equal(t, want, power(x, -n), "%v^-%v", x, n)
		}
	}
}

func TestPowersAtTheEdges(t *testing.T) {
	for _, c := range [][3]float64{
		{0, 3, 0}, {0, 0, 1}, {0, -1, math.Inf(1)}, {-1e200, 3, math.Inf(-1)}, {1e200, -3, 0}, {2, -1074, 0x1p-1074},
	} {
		assert.Equal(t, c[2], power(c[0], c[1]), "%v^%v", c[0], c[1])
	}
}

func BenchmarkEval(b *testing.B) {
	const rows = 4096
	x, dst := make([]float64, rows), make([]float64, rows)
	for i := range x {
		x[i] = 1 + float64(i)/rows
	}
	for _, text := range []string{"x^2", "x^10", "log(x)"} {
		v := variable(b, text)
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				v.Eval(dst, func(string) []float64 { return x }, 0, rows)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
