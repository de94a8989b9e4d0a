package fault

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSuggest(t *testing.T) {
	known := []string{"x", "speeds", "speed", "größe"}
	const all = "the names are 'x', 'speeds', 'speed', 'größe'"
	for name, want := range map[string]string{
		"sped":                    "did you mean 'speed'?",
		"sepEd":                   "did you mean 'speed'?",
		"X":                       "did you mean 'x'?",
		"große":                   "did you mean 'größe'?",
		"z":                       all,
		"velocity":                all,
		strings.Repeat("s", 1000): all,
	} {
		assert.Equal(t, want, Suggest(name, known), name)
	}
	assert.Equal(t, "there are no names to choose from", Suggest("x", nil))
}

func TestWhereCountsCharacters(t *testing.T) {
	assert.Equal(t, "at character 3 of 'β ?'", Where("β ?", 3))
	assert.Equal(t, "at the end of 'β +'", Where("β +", 4))
}
