package diagnostics

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
)

// The stored figures are R's loo::psis on the same ratios, by testdata/psis.R.
func TestSmoothMatchesLoo(t *testing.T) {
	text, err := os.ReadFile("testdata/psis.json")
	require.NoError(t, err)
	var stored struct {
		Cases []struct {
			Draws                   int
			Shape, K, Largest, Mean float64
		}
	}
	require.NoError(t, json.Unmarshal(text, &stored))
	require.NotEmpty(t, stored.Cases)
	var s Smoother
	for _, want := range stored.Cases {
		ratios, values := make([]float64, want.Draws), make([]float64, want.Draws)
		for i := range ratios {
			at := float64(i + 1)
			ratios[i], values[i] = (1+0.3*math.Sin(at))*math.Pow(math.Mod(at*0.6180339887498949, 1), -want.Shape), math.Cos(at)
		}
		assert.InDelta(t, want.K, s.Smooth(ratios), 1e-9, "%+v", want)
		assert.InEpsilon(t, want.Largest, slices.Max(ratios)/floats.Sum(ratios), 1e-9, "%+v", want)
		assert.InDelta(t, want.Mean, floats.Dot(ratios, values)/floats.Sum(ratios), 1e-9, "%+v", want)
	}
}

func TestSmoothLeavesWhatItCannotFit(t *testing.T) {
	ones := slices.Repeat([]float64{1}, 100)
	for name, tc := range map[string]struct {
		ratios []float64
		k      float64
	}{
		"constant": {ones, math.Inf(-1)},
		"few":      {[]float64{1, 2, 3, 4, 5, 6}, math.Inf(1)},
		"tied":     {slices.Concat(ones, []float64{7, 9}), math.Inf(1)},
	} {
		ratios := slices.Clone(tc.ratios)
		assert.Equal(t, tc.k, new(Smoother).Smooth(ratios), name)
		assert.Equal(t, tc.ratios, ratios, name)
	}
}
