package memo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/memo"
)

func TestAKeyNeverGetsAnothersValue(t *testing.T) {
	const keys = 10_000
	var squares memo.Table[int, int]
	for key := range keys {
		squares.Put(key, key*key)
	}
	kept := 0
	for key := range keys {
		if value, found := squares.Get(key); found {
			require.Equal(t, key*key, value)
			kept++
		}
	}
	assert.Positive(t, kept)
	assert.LessOrEqual(t, kept, 1024)
}
