package handlers

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func checkFloat(t *testing.T, x float64) {
	if got, want := appendFloat([]byte("a"), x), jsontext.AppendFloat([]byte("a"), x, 64); string(got) != string(want) {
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
		text = appendFloat(text[:0], values[i%len(values)])
	}
}
