package expression

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/fault"
)

func anySize(float64, float64) error { return nil }

var (
	levelScope = NewScope([]string{
		"x", "f[b]", "x:f[b]", "g[9]", "g[10]", "x:g[9]", "x:g[10]", "my h[a - b]", "my h[c]", "a:b[p:q]", "tau[f[b]:g]", "tau[g]",
	})
	levelReferences = NewScope([]string{"f[a]", "x:f[a]"})
)

func TestEachLevel(t *testing.T) {
	// Each link's text, and then what it says is at least 0.
	for text, want := range map[string][]string{
		"x + x:g[*] <= 0":         {"x + x:g[9] <= 0", "-x - x:g[9]", "x + x:g[10] <= 0", "-x - x:g[10]"},
		"-g[*]>=2*(`x:g[*]`)":     {"-g[9]>=2*(`x:g[9]`)", "-g[9] - 2 * x:g[9]", "-g[10]>=2*(`x:g[10]`)", "-g[10] - 2 * x:g[10]"},
		"g[*] >= g[9]":            {"g[9] >= g[9]", "0", "g[10] >= g[9]", "-g[9] + g[10]"},
		"0 <= x <= my h[*]":       {"0 <= x", "x", "x <= my h[a - b]", "-x + my h[a - b]", "x <= my h[c]", "-x + my h[c]"},
		"f[*] >= 1 & a:b[*] >= 0": {"f[b] >= 1", "f[b] - 1", "a:b[p:q] >= 0", "a:b[p:q]"},
		"x + x:f[*] >= 0":         {"x + x:f[a] >= 0", "x", "x + x:f[b] >= 0", "x + x:f[b]"},
	} {
		links, err := levelScope.EachLevel(text, levelReferences, anySize)
		require.NoError(t, err, text)
		var got []string
		for _, link := range links {
			got = append(got, link.Text, levelScope.Format(link.Linear))
		}
		assert.Equal(t, want, got, text)
	}
}

func TestEachLevelRefuses(t *testing.T) {
	for text, detail := range map[string]string{
		"g[*] > f[*]": "'g[*]' has the level '10' and 'f[*]' does not",
		"z:g[*] > 0":  "nothing named 'z:g[*]'",
	} {
		_, err := levelScope.EachLevel(text, levelReferences, anySize)
		requireFault(t, err, fault.InvalidExpression, detail)
	}
	_, err := levelScope.Linear("g[*]")
	requireFault(t, err, fault.InvalidExpression, "only in constraints")

	tooMany := errors.New("too many")
	_, err = levelScope.EachLevel("x + g[*] > 0", levelReferences, func(links, terms float64) error {
		assert.Equal(t, []float64{2, 4}, []float64{links, terms})
		return tooMany
	})
	assert.Equal(t, tooMany, err)
}

func TestALevelMayHoldANameWithLevels(t *testing.T) {
	indices, err := levelScope.Select("tau[*]")
	require.NoError(t, err)
	assert.Equal(t, []int{10, 11}, indices)
}
