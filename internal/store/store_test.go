package store

import (
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/limit"
	"credence/internal/model"
	"credence/internal/table"
)

// withModels returns a new store, and a batch of two rows for each of its models.
func withModels(t *testing.T, names ...string) (s *Store, batches []Observation) {
	t.Helper()
	var limits limit.Limits
	_, err := kong.Must(&limits).Parse(nil)
	require.NoError(t, err)
	s, err = Open(Settings{filepath.Join(t.TempDir(), "models.db"), time.Minute, 1 << 20}, &limits)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	running, err := model.Definition{Spec: model.Spec{Formula: "y ~ 1"}}.Start()
	require.NoError(t, err)
	rows, err := table.FromColumns([]byte(`{"y": [1, 2]}`), "", math.MaxInt64)
	require.NoError(t, err)
	data, err := running.Fold(t.Context(), model.Source{Table: rows}, &limits)
	require.NoError(t, err)
	for _, name := range names {
		m, _, err := s.Put(t.Context(), name, running, "", Replacement{}, nil)
		require.NoError(t, err)
		batches = append(batches, Observation{Batch: model.Batch{Data: data, Discount: 1}, For: m})
	}
	return s, batches
}

func TestNewerModelFailsAloneInItsCommit(t *testing.T) {
	s, batches := withModels(t, "newer", "sound")
	_, err := s.writers.ExecContext(t.Context(), `UPDATE credence_models SET format = 99, tag = '!' WHERE name = 'newer'`)
	require.NoError(t, err)
	newer, sound := &write{Observation: batches[0], done: make(chan struct{})}, &write{Observation: batches[1], done: make(chan struct{})}
	s.waiting = make(chan *write, 1)
	s.waiting <- sound
	s.turn <- struct{}{}
	s.lead(t.Context(), newer)
	require.ErrorAs(t, newer.err, new(*NewerError))
	require.NoError(t, sound.err)
	assert.InDelta(t, 2, sound.receipt.N, 0)
}

func TestCacheCountsFits(t *testing.T) {
	s, batches := withModels(t, "a", "b")
	for _, b := range batches {
		s.NoteFit(b.For, 0.6*float64(s.cache.most))
	}
	assert.Empty(t, s.cache.get("a").Tag)
	assert.Same(t, batches[1].For, s.cache.get("b"))
	s.cache.forget("b")
	assert.Zero(t, s.cache.size)
}
