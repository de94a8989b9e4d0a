package random

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

var _ rand.Source = (*Stream)(nil)

// The words come from the papers' recurrences in Python's unbounded integers.
func TestGeneratorsMatchTheirDefinitions(t *testing.T) {
	x, m := xoshiro{1, 2, 3, 4}, splitMix(0)
	for range 999 {
		x.next()
		m.next()
	}
	assert.Equal(t, uint64(0xe82dbfdabb0d354), x.next())
	assert.Equal(t, uint64(0x14e0abb2bfcf7c3e), m.next())
}

func TestStreamsDependOnTheWholePath(t *testing.T) {
	seen := map[uint64][]uint64{}
	for _, key := range [][]uint64{{0}, {1}, {0, 0}, {0, 1}, {1, 0}, {1, 1}, {0, 0, 0}, {0, 1, 2}, {0, 2, 1}, {0, 3, 0}} {
		s := New(key[0], key[1:]...)
		assert.Equal(t, s, New(key[0], key[1:]...))
		word := s.Uint64()
		assert.NotContains(t, seen, word, key)
		seen[word] = key
	}
}

func TestNeighbouringStreamsAreIndependent(t *testing.T) {
	const streams = 50_000
	for name, derive := range map[string]func(i uint64) *Stream{
		"seeds":  func(i uint64) *Stream { return New(i) },
		"chains": func(i uint64) *Stream { return New(1, 0, i, 0) },
		"blocks": func(i uint64) *Stream { return New(1, 0, 0, i) },
	} {
		t.Run(name, func(t *testing.T) {
			scalar, bulk := make([]float64, streams), make([]float64, streams)
			for i := range scalar {
				s := derive(uint64(i))
				scalar[i], bulk[i] = s.Normal(), sample(s, laneCount, (*Stream).Normals)[0]
			}
			assertIndependent(t, scalar[1:], scalar)
			assertIndependent(t, bulk[1:], bulk)
			assertIndependent(t, scalar, bulk)
		})
	}
}

func TestUniform(t *testing.T) {
	assert.Equal(t, 0x1p-53, openUnit(0))
	assert.Equal(t, 1-0x1p-53, openUnit(1<<64-1))
	assertFollows(t, sample(New(1), 1_000_000, oneByOne((*Stream).Uniform)), identity)
}
