package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADeepBodyLeavesNoWorkForLaterOnes(t *testing.T) {
	const depth = 5000
	s := scanner{json: []byte(strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth))}
	require.NoError(t, s.skip())
	s.forget()
	assert.Empty(t, s.names)
}
