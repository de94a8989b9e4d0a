package formula

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/fault"
)

// describe gives the fixed coefficients, then each grouping's columns, with ~ between correlated ones.
func describe(t *testing.T, f *Formula) string {
	t.Helper()
	columns, err := f.CodeEffects(levelsOf(f), testLimits)
	require.NoError(t, err)
	parts := []string{coefficientNames(t, f)}
	for i, g := range f.Groupings {
		var text strings.Builder
		for _, c := range columns[i] {
			text.WriteString(map[bool]string{false: " ", true: "~"}[c.Joined] + c.Name)
		}
		parts = append(parts, g.Name+" |"+text.String())
	}
	return strings.Join(parts, "; ")
}

var groupDesigns = map[string]string{
	"y ~ (1 | a)":                        "Intercept; a | Intercept",
	"y ~ 0 + (1 | a)":                    "; a | Intercept",
	"y ~ (0 + x) + (z | a)":              "x; a | Intercept~z",
	"y ~ x + (0 + x | a)":                "Intercept x; a | x",
	"y ~ (x - 1 | a) + (1 | a)":          "Intercept; a | x Intercept",
	"y ~ (1 + x + log(z) || a)":          "Intercept; a | Intercept x log(z)",
	"y ~ (x * z | a) + (0 + k + b | a)":  "Intercept; a | Intercept~x~z~x:z k~b[r]~b[s]~b[t]",
	"y ~ k + (b | k)":                    "Intercept k; k | Intercept~b[s]~b[t]",
	"y ~ (x | a/b/k)":                    "Intercept; a | Intercept~x; a:b | Intercept~x; a:b:k | Intercept~x",
	"y ~ (1 | a:b/k)":                    "Intercept; a:b | Intercept; a:b:k | Intercept",
	"y ~ factor(b) + (1 | a:factor(b))":  "Intercept b[s] b[t]; a:b | Intercept",
	"y ~ (1 | b:a) + (0 + x | a:b)":      "Intercept; b:a | Intercept x",
	"y ~ ((1 | a) + (1 | `stack loss`))": "Intercept; a | Intercept; stack loss | Intercept",
}

func TestGroupTerms(t *testing.T) {
	for text, want := range groupDesigns {
		assert.Equal(t, want, describe(t, mustParse(t, text, testColumns)), text)
	}
}

func TestDotLeavesOutGroupingColumns(t *testing.T) {
	for text, want := range map[string]string{
		"y ~ . + (1 | a/k)":    "Intercept x z; a | Intercept; a:k | Intercept",
		"y ~ (. || a:k) + .^3": "Intercept x z x:z; a:k | Intercept x z",
	} {
		assert.Equal(t, want, describe(t, mustParse(t, text, []string{"a", "x", "y", "z", "k"})), text)
	}
}

func TestColumnsThatCannotVary(t *testing.T) {
	for text, detail := range map[string]string{
		"y ~ (1 | a) + (x | a)":     "'Intercept' varies by 'a' in two terms",
		"y ~ (1 | a/b) + (1 | b:a)": "'Intercept' varies by 'a:b' in two terms",
		"y ~ (0 + x - x | a)":       "nothing is left to vary by 'a'",
	} {
		f := mustParse(t, text, testColumns)
		_, err := f.CodeEffects(levelsOf(f), testLimits)
		requireFault(t, err, fault.InvalidFormula, detail)
	}
	f := mustParse(t, "y ~ (. | v0)", append(numbered(64), "y"))
	_, err := f.CodeEffects(levelsOf(f), testLimits)
	requireFault(t, err, fault.TooLarge, "taus and correlations")
}
