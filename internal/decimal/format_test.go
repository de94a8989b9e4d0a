package decimal

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
)

func checkFloat(t *testing.T, x float64) {
	if got, want := Append([]byte("a"), x), jsontext.AppendFloat([]byte("a"), x, 64); string(got) != string(want) {
		t.Fatalf("%x is written as %s, not %s", x, got, want)
	}
}

func TestFloatsAreWrittenAsByTheLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 200_000 {
		scale := math.Pow10(rng.IntN(26) - 9)
		short := float64(rng.Int64N(int64(math.Pow10(1+i%17)))) / math.Pow10(rng.IntN(23))
		for _, x := range []float64{rng.NormFloat64() * scale, short, math.Ldexp(float64(rng.Int64N(2<<(i%52))), -rng.IntN(70)), scale} {
			checkFloat(t, x)
			checkFloat(t, math.Nextafter(x, math.Inf(i%2-1)))
		}
	}
}

func TestString(t *testing.T) {
	// As ECMAScript's Number::toString defines them.
	for want, x := range map[string]float64{
		"0": math.Copysign(0, -1), "0.025": 0.025, "0.000001": 1e-6, "1e-7": 1e-7, "-1.5e-12": -1.5e-12,
		"100000000000000000000": 1e20, "1e+21": 1e21, "Infinity": math.Inf(1), "NaN": math.NaN(),
	} {
		assert.Equal(t, want, String(x))
	}
}

func FuzzAppendFloat(f *testing.F) {
	f.Add(0.1)
	f.Fuzz(checkFloat)
}

func BenchmarkAppendFloat(b *testing.B) {
	values, text := make([]float64, 1<<14), []byte(nil)
	for i := range values {
		values[i] = rand.NormFloat64()
	}
	for i := 0; b.Loop(); i++ {
		text = Append(text[:0], values[i%len(values)])
	}
}
