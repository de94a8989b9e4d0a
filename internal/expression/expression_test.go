package expression

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/fault"
)

var testNames = []string{
	"a", "b", "c", "x1", "speed", "I(x^2)", "log(a + b)", "dose[10-20]", "stack", "stack loss", "2", "1e", "3rd",
	"c + b", "-c", "tick`s", "g[S]", "g[W]", "a:g[S]", "g[S]:age[(0,10]]", "age[(0,10]]", "g[S]:b",
}

var testScope = NewScope(testNames)

type weights map[string]float64

// linear builds a form over testNames, with its constant under the empty name.
func linear(w weights) Linear {
	l := Linear{Constant: w[""]}
	for i, name := range testNames {
		if w[name] != 0 {
			l.Terms = append(l.Terms, Term{i, w[name]})
		}
	}
	return l
}

func requireFault(t *testing.T, err error, kind fault.Kind, detail string) {
	t.Helper()
	var f *fault.Error
	require.ErrorAs(t, err, &f, detail)
	assert.Equal(t, kind, f.Kind, f.Detail)
	assert.Contains(t, f.Detail, detail)
	assert.Empty(t, f.Pointer)
}

var valid = map[string]weights{
	" a ":                      {"a": 1},
	"b - 3*a + 4":              {"a": -3, "b": 1, "": 4},
	"a * 3 / 4 + a":            {"a": 1.75},
	"49 * a / 49":              {"a": 1},
	"a - a + 0 * b":            {},
	"-(a + b + 1) / 4":         {"a": -0.25, "b": -0.25, "": -0.25},
	"3 * (a - 4 * (b - 1))":    {"a": 3, "b": -12, "": 12},
	"(1 + 3) * a - -b − +x1":   {"a": 4, "b": 1, "x1": -1},
	"I(x^2)-log(a + b)":        {"I(x^2)": 1, "log(a + b)": -1},
	"dose[10-20]-10":           {"dose[10-20]": 1, "": -10},
	"stack loss - stack":       {"stack loss": 1, "stack": -1},
	"2.5 * 2 + 2.0 + 3 * 3rd":  {"2": 2.5, "3rd": 3, "": 2},
	"1e-1 * 1e":                {"1e": 0.1},
	"c + b":                    {"c + b": 1},
	"`c` + b":                  {"c": 1, "b": 1},
	"-c":                       {"-c": 1},
	"tick`s + `tick``s`":       {"tick`s": 2},
	"a:g[S] + g[S]:b - (g[S])": {"a:g[S]": 1, "g[S]:b": 1, "g[S]": -1},
}

func TestLinear(t *testing.T) {
	for text, want := range valid {
		got, err := testScope.Linear(text)
		require.NoError(t, err, text)
		assert.Equal(t, linear(want), got, text)
	}
}

func TestConstantIsNeverMinusZero(t *testing.T) {
	l, err := testScope.Linear("-a")
	require.NoError(t, err)
	assert.False(t, math.Signbit(l.Constant))
}

var invalid = map[string]string{
	"":                      "expected a name or a number",
	"a +":                   "at the end of 'a +'",
	"a + * b":               "at character 5 of 'a + * b': expected a name or a number, not '*'",
	"a b":                   "not 'b'",
	"(a":                    "')'",
	"a)":                    "not ')'",
	"3a":                    "expected '*' after the number '3'",
	"`a":                    "never closed",
	"`sped`":                "did you mean 'speed'?",
	"x12":                   "nothing named 'x12'",
	"a + velocity*3":        "nothing named 'velocity'; the names are 'a'",
	"I(x ^ 2) + 1":          "did you mean 'I(x^2)'?",
	"tau[g]":                "a scale is no coefficient",
	"exp(a)":                "nothing named 'exp(a)'",
	"g[S] - g[N]":           "'g[N]': it may be the reference level, whose coefficient is 0; its term has 'g[S]', 'g[W]'",
	"g[s]":                  "did you mean 'g[S]'?",
	"a:g[N E]":              "'a:g[N E]': it may be the reference level",
	"g":                     "as in 'g[S]'",
	"a * b":                 "not linear",
	"a * 3 * (1 + b)":       "not linear",
	"1 / a":                 "not linear",
	"a^2":                   "must be linear",
	"a / (1 - 1)":           "divides by zero",
	"a / 1e999":             "too large",
	"a / 1e200 / 1e200":     "too large",
	"1e308 * a + 1e308 * a": "too large",
	"1e200 * 1e200":         "too large",
	"a >= 0":                "comparison is not allowed",
}

func TestInvalidLinear(t *testing.T) {
	for text, detail := range invalid {
		_, err := testScope.Linear(text)
		requireFault(t, err, fault.InvalidExpression, detail)
	}
}

func TestNesting(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("(", depth) + "a" + strings.Repeat(")", depth) }
	_, err := testScope.Linear(nested(64))
	require.NoError(t, err)
	_, err = testScope.Linear(nested(65))
	requireFault(t, err, fault.TooLarge, "nested")
}

func TestComparisons(t *testing.T) {
	got, err := testScope.Comparisons(" 0 <= a<b ≤ 1 & a>-1 && b + 1 == x1 = 3 & a ≥ b >= b")
	require.NoError(t, err)
	assert.Equal(t, []Comparison{
		{linear(weights{"a": 1}), AtLeast, "0 <= a"},
		{linear(weights{"a": -1, "b": 1}), Above, "a<b"},
		{linear(weights{"b": -1, "": 1}), AtLeast, "b ≤ 1"},
		{linear(weights{"a": 1, "": 1}), Above, "a>-1"},
		{linear(weights{"b": 1, "x1": -1, "": 1}), Equal, "b + 1 == x1"},
		{linear(weights{"x1": 1, "": -3}), Equal, "x1 = 3"},
		{linear(weights{"a": 1, "b": -1}), AtLeast, "a ≥ b"},
		{Linear{}, AtLeast, "b >= b"},
	}, got)
}

func TestInvalidComparisons(t *testing.T) {
	for text, detail := range map[string]string{
		"a":              "expected a comparison",
		"a > 0 & b":      "expected a comparison",
		"a != 0":         "not '!'",
		"a => 0":         "not '>'",
		"a > 0 | b > 0":  "not '|'",
		"1e308 > -1e308": "too large",
	} {
		_, err := testScope.Comparisons(text)
		requireFault(t, err, fault.InvalidExpression, detail)
	}
}

func TestFormat(t *testing.T) {
	for want, w := range map[string]weights{
		"0":                        {},
		"-1.5":                     {"": -1.5},
		"-a + 0.5 * b - 3":         {"a": -1, "b": 0.5, "": -3},
		"I(x^2) - stack loss":      {"I(x^2)": 1, "stack loss": -1},
		"02 * a":                   {"a": 2},
		"0 - c":                    {"c": -1},
		"-1e-09 * dose[10-20] + 2": {"dose[10-20]": -1e-9, "2": 1},
	} {
		assert.Equal(t, want, testScope.Format(linear(w)))
	}
	assert.Equal(t, "`a` + b", NewScope([]string{"a", "b", "a + b"}).Format(Linear{Terms: []Term{{0, 1}, {1, 1}}}))
}

func TestSelect(t *testing.T) {
	for pattern, want := range map[string][]string{
		"stack":       {"stack"},
		"`c + b`":     {"c + b"},
		"g[*]":        {"g[S]", "g[W]"},
		"a:g[*]":      {"a:g[S]"},
		"g[*]:b":      {"g[S]:b"},
		"age[*]":      {"age[(0,10]]"},
		"g[*]:age[*]": {"g[S]:age[(0,10]]"},
	} {
		indices, err := testScope.Select(pattern)
		require.NoError(t, err, pattern)
		var got []string
		for _, i := range indices {
			got = append(got, testNames[i])
		}
		assert.Equal(t, want, got, pattern)
	}
	for _, pattern := range []string{"", "h[*]", "g[N]", "a + b"} {
		_, err := testScope.Select(pattern)
		requireFault(t, err, fault.InvalidExpression, fault.Quote(pattern))
	}
}

func TestScopeIsSafeForConcurrentUse(t *testing.T) {
	scope := NewScope(testNames)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			_, err := scope.Linear("a + b")
			assert.NoError(t, err)
		})
	}
	group.Wait()
}

func FuzzParse(f *testing.F) {
	for text := range valid {
		f.Add(text)
	}
	f.Add("2 * (a - `g[*]`) <= g[*]:b & age[*]")
	for text := range invalid {
		f.Add(text + " < 1 & 0 = a")
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = testScope.Select(text)
		expanded, err := testScope.EachLevel(text+" >= g[*]", NewScope([]string{"g[N]"}), anySize)
		if err != nil {
			require.ErrorAs(t, err, new(*fault.Error))
		}
		for _, link := range expanded {
			for _, term := range link.Terms {
				require.True(t, 0 <= term.Index && term.Index < len(testNames))
			}
		}
		links, err := testScope.Comparisons(text + " >= 0")
		if err != nil {
			require.ErrorAs(t, err, new(*fault.Error))
		}
		for _, link := range links {
			again, err := testScope.Linear(testScope.Format(link.Linear))
			require.NoError(t, err)
			require.Equal(t, link.Linear, again)
		}
	})
}

func FuzzFormatReadsBackWithAnyNames(f *testing.F) {
	f.Add("a;b;a + b;-a", -1.0, 1.0)
	f.Add("2;02;2 * 2;`; x;;(", 2.0, 0.0)
	f.Add(strings.Repeat("long", mostBareBytes), 0.1, -2.0)
	f.Fuzz(func(t *testing.T, list string, weight, constant float64) {
		if sum := weight + constant; weight == 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
			t.Skip()
		}
		names := slices.Compact(slices.Sorted(strings.SplitSeq(list, ";")))
		scope, l := NewScope(names), Linear{Constant: constant}
		for i := range names {
			l.Terms = append(l.Terms, Term{i, []float64{weight, 1, -1}[i%3]})
		}
		again, err := scope.Linear(scope.Format(l))
		require.NoError(t, err)
		require.Equal(t, l, again)
	})
}

func BenchmarkScopeAndComparison(b *testing.B) {
	for _, count := range []int{5, 200_000} {
		names := make([]string, count)
		for i := range names {
			names[i] = fmt.Sprintf("store[%d]", i)
		}
		text := strings.Join(names, " + ") + " <= 1.5"
		b.Run(fmt.Sprint(count, " names"), func(b *testing.B) {
			for b.Loop() {
				_, _ = NewScope(names).Comparisons(text)
			}
		})
	}
}
