package model

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/inference"
	"credence/internal/table"
)

// Two columns are collinear to a part in 10⁵, and all sit 10⁶ spreads from 0.
func TestManyUpdatesEqualOneFit(t *testing.T) {
	const offset, apart = 1e6, 1e-5
	rows := 100_000
	if testing.Short() {
		rows /= 20
	}
	rng, all := rand.New(rand.NewPCG(1, 2)), &Matrix{}
	running, err := Definition{}.Start()
	require.NoError(t, err)
	var early []byte
	for i := range rows {
		x := offset + rng.NormFloat64()
		row, y := []float64{1, x, x + apart*rng.NormFloat64()}, x+rng.NormFloat64()
		all.X, all.Y = append(all.X, row), append(all.Y, y)
		part, err := running.Fold(t.Context(), Source{Matrix: &Matrix{X: all.X[i:], Y: all.Y[i:]}}, &roomy)
		require.NoError(t, err)
		running, err = running.With(t.Context(), []Batch{{part, 1}}, &roomy)
		require.NoError(t, err)
		if i == 10 {
			early, err = running.EncodeData()
			require.NoError(t, err)
		}
	}
	late, err := running.EncodeData()
	require.NoError(t, err)
	assert.Len(t, late, len(early), "the size does not grow with the rows")

	posterior := func(m *Model, err error) *inference.Posterior {
		require.NoError(t, err)
		p, err := m.Fit(t.Context(), inference.Options{})
		require.NoError(t, err)
		return p
	}
	whole, err := Fold(t.Context(), &Spec{}, Source{Matrix: all}, &roomy)
	require.NoError(t, err)
	want, got := posterior(Compile(t.Context(), &Spec{}, whole, &roomy)), posterior(running.Compile(t.Context(), nil, &roomy))
	for j := range 3 {
		q := inference.Quantity{Linear: coefficient(j)}
		w, g := want.Marginal(q), got.Marginal(q)
		sd := w.Quantile(0.8413) - w.Quantile(0.5)
		t.Logf("coefficient %d differs by %.2g sd", j, math.Abs(w.Quantile(0.5)-g.Quantile(0.5))/sd)
		for _, p := range []float64{0.16, 0.5} {
			assert.InDelta(t, w.Quantile(p), g.Quantile(p), 1e-8*sd)
		}
	}
}

// Whatever an import holds, it is refused or it compiles.
func FuzzDecodeData(f *testing.F) {
	limits := roomy
	limits.NoiseGroups, limits.GroupEffects = 100, 100
	empty, err := Definition{Spec: Spec{Formula: "y ~ x + (1 | g)", Noise: Noise{Groups: "g"}}}.Start()
	require.NoError(f, err)
	rows, err := table.FromColumns([]byte(`{"y": [1, 2, 4, 3], "x": [0, 1, 1, 2], "g": ["a", "b", "b", "a"]}`), "", math.MaxInt64)
	require.NoError(f, err)
	part, err := empty.Fold(f.Context(), Source{Table: rows}, &limits)
	require.NoError(f, err)
	running, err := empty.With(f.Context(), []Batch{{part, 1}, {part, 0.5}}, &limits)
	require.NoError(f, err)
	seed, err := running.EncodeData()
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text []byte) {
		decoded, err := empty.DecodeData(t.Context(), text)
		if err != nil {
			require.ErrorIs(t, err, errDamaged)
			return
		}
		if more, err := decoded.With(t.Context(), []Batch{{part, 0.5}}, &limits); err == nil {
			m, err := more.Compile(t.Context(), nil, &limits)
			require.True(t, err != nil || m.N >= 4)
		}
	})
}
