package formula

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/fault"
	"credence/internal/limit"
)

var (
	testLimits  = &limit.Limits{HeldValues: 1e8, Terms: 5000, Coefficients: 2000}
	testColumns = []string{"y", "x", "z", "a", "b", "k", "one", "stack loss", "größe.cm", "log", "Intercept", "x + z", "log(x)"}
	testLevels  = map[string][]string{"a": {"p", "q"}, "b": {"r", "s", "t"}, "one": {"only"}}
)

func mustParse(tb testing.TB, text string, columns []string) *Formula {
	tb.Helper()
	f, err := Parse(text, columns, nil, testLimits)
	require.NoError(tb, err, text)
	return f
}

func levelsOf(f *Formula) [][]string {
	levels := make([][]string, len(f.Variables))
	for i, v := range f.Variables {
		if levels[i] = testLevels[v.Column]; v.Factor && levels[i] == nil {
			levels[i] = []string{"4", "6"}
		}
	}
	return levels
}

func coefficientNames(t *testing.T, f *Formula) string {
	t.Helper()
	coefficients, err := f.Code(levelsOf(f), testLimits)
	require.NoError(t, err)
	var names []string
	for _, c := range coefficients {
		names = append(names, c.Name)
	}
	return strings.Join(names, " ")
}

func requireFault(t *testing.T, err error, kind fault.Kind, detail string) {
	t.Helper()
	var f *fault.Error
	require.ErrorAs(t, err, &f, detail)
	assert.Equal(t, kind, f.Kind, f.Detail)
	assert.Contains(t, f.Detail, detail)
	assert.Empty(t, f.Pointer)
}

func numbered(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("v", i)
	}
	return names
}

// The columns of R 4.5's model.matrix, with the levels put in brackets.
var designs = map[string]string{
	"y ~ 1":                     "Intercept",
	"y ~ 0":                     "",
	"y ~ x + z + x":             "Intercept x z",
	"y ~ x - 1":                 "x",
	"y ~ -1 + x":                "x",
	"y ~ x + -1":                "x",
	"y ~ x - 1 + 1":             "Intercept x",
	"y ~ 0 + x - (z - 1)":       "Intercept x",
	"y ~ x - 0":                 "Intercept x",
	"y ~ x + z - x + x":         "Intercept z x",
	"y ~ x + (z - x)":           "Intercept x z",
	"y ~ -x + z":                "Intercept z",
	"y ~ y + x":                 "Intercept x",
	"y ~ x + x:y":               "Intercept x y:x",
	"y ~ z:x + x":               "Intercept x z:x",
	"y ~ x + z:x":               "Intercept x x:z",
	"y ~ x^2":                   "Intercept x",
	"y ~ x * z * k - x:z:k":     "Intercept x z k x:z x:k z:k",
	"y ~ (x + z + k)**2":        "Intercept x z k x:z x:k z:k",
	"y ~ (x:z + k + a)^9":       "Intercept k a[q] x:z k:a[q] x:z:k x:z:a[q] x:z:k:a[q]",
	"y ~ (x + z):(k + log(x))":  "Intercept x:k x:log(x) z:k z:log(x)",
	"y ~ (x + z)/k":             "Intercept x z x:z:k",
	"y ~ k %in% (x + z)":        "Intercept k:x:z",
	"y ~ x * z:k":               "Intercept x z:k x:z:k",
	"y ~ a * b":                 "Intercept a[q] b[s] b[t] a[q]:b[s] a[q]:b[t]",
	"y ~ a / b":                 "Intercept a[q] a[p]:b[s] a[q]:b[s] a[p]:b[t] a[q]:b[t]",
	"y ~ 0 + a:b":               "a[p]:b[r] a[q]:b[r] a[p]:b[s] a[q]:b[s] a[p]:b[t] a[q]:b[t]",
	"y ~ 0 + x + a + b":         "x a[p] a[q] b[s] b[t]",
	"y ~ 0 + x:a + b":           "b[r] b[s] b[t] x:a[p] x:a[q]",
	"y ~ 0 + x + x:a":           "x x:a[p] x:a[q]",
	"y ~ 0 + x:a + x:b":         "x:a[p] x:a[q] x:b[s] x:b[t]",
	"y ~ x:z + x:a":             "Intercept x:z x:a[q]",
	"y ~ x * factor(k)":         "Intercept x k[6] x:k[6]",
	"y ~ 0 + factor(k) / x":     "k[4] k[6] k[4]:x k[6]:x",
	"y ~ I(x^2) + I( x ** 2 )":  "Intercept I(x^2)",
	"y ~ I(-x/2+z*(x-1.50)^-2)": "Intercept I(-x/2 + z * (x - 1.5)^-2)",
	"y ~ I(100000*x+.001+1e-4)": "Intercept I(1e+05 * x + 0.001 + 1e-04)",
}

func TestDesignsMatchR(t *testing.T) {
	for text, want := range designs {
		assert.Equal(t, want, coefficientNames(t, mustParse(t, text, testColumns)), text)
	}
}

func TestOddNamesAndLoneLevels(t *testing.T) {
	for text, want := range map[string]string{
		"y ~ `stack loss` + sqrt(`stack loss`)": "Intercept stack loss sqrt(stack loss)",
		"y~größe.cm\n+`x`+x":                    "Intercept größe.cm x",
		"y ~ log + log (log)":                   "Intercept log log(log)",
		"y ~ 0 + Intercept":                     "Intercept",
		"y ~ x * one":                           "Intercept x",
		"y ~ 0 + one + a":                       "one[only] a[q]",
	} {
		assert.Equal(t, want, coefficientNames(t, mustParse(t, text, testColumns)), text)
	}
}

func TestDot(t *testing.T) {
	for text, want := range map[string]string{
		"y ~ .":           "Intercept x z k",
		"log(y / x) ~ .":  "Intercept z k",
		"y ~ k + . - x":   "Intercept k z",
		"y ~ .^2":         "Intercept x z k x:z x:k z:k",
		"y ~ . + w + .:w": "Intercept x z k w x:w z:w k:w",
	} {
		f, err := Parse(text, []string{"x", "y", "z", "w", "k"}, []string{"w"}, testLimits)
		require.NoError(t, err, text)
		assert.Equal(t, want, coefficientNames(t, f), text)
	}
}

func TestParts(t *testing.T) {
	f := mustParse(t, "y - x ~ z + factor(k) * x - z + offset(z) + offset(log(k*z/k)) + offset(z)", testColumns)
	assert.Equal(t, "y - x", f.Response.Name)
	assert.Empty(t, f.Response.Column)
	assert.Equal(t, []Variable{{Name: "k", Column: "k", Factor: true}, bare("x")}, f.Variables)
	assert.Equal(t, [][]int{{0}, {1}, {0, 1}}, f.Terms)
	require.Len(t, f.Offsets, 2)
	assert.Equal(t, bare("z"), f.Offsets[0])
	assert.Equal(t, []string{"k", "z"}, f.Offsets[1].Columns())
}

func TestCoefficientsLocateTheirColumns(t *testing.T) {
	f := mustParse(t, "y ~ x + x:a + a:x:b", testColumns)
	coefficients, err := f.Code(levelsOf(f), testLimits)
	require.NoError(t, err)
	assert.Equal(t, []Coefficient{
		{"Intercept", -1, nil},
		{"x", 0, nil},
		{"x:a[q]", 1, []Level{{1, 1}}},
		{"x:a[p]:b[s]", 2, []Level{{1, 0}, {2, 1}}},
		{"x:a[q]:b[s]", 2, []Level{{1, 1}, {2, 1}}},
		{"x:a[p]:b[t]", 2, []Level{{1, 0}, {2, 2}}},
		{"x:a[q]:b[t]", 2, []Level{{1, 1}, {2, 2}}},
	}, coefficients)
}

var invalid = map[string]string{
	"":                          "starts with its response",
	"~ x":                       "starts with its response",
	"y":                         "expected '~'",
	"1 ~ x":                     "must use a column",
	"y ~":                       "at the end of 'y ~': expected a term",
	"y ~ x ~ z":                 "not '~'",
	"y ~ x z":                   "character 7",
	"y ~ log(x":                 "')'",
	"y ~ log()":                 "expected a column",
	"y ~ log(x, 2)":             "one argument",
	"y ~ x + große.cm":          "no column 'große.cm'; did you mean 'größe.cm'?",
	"y ~ x - velocity":          "no column 'velocity'; the names are 'y', 'x'",
	"y ~ poly(x, 2)":            "no function 'poly'; the functions are abs, exp",
	"y ~ x | a":                 "parentheses of its own",
	"y ~ (1 | a | b)":           "one bar",
	"y ~ (1 | )":                "grouping column",
	"y ~ (1 | log(x))":          "grouping column",
	"y ~ (1 | a/)":              "grouping column",
	"y ~ (1 | c)":               "no column 'c'",
	"y ~ (1 | a + b)":           "(1 | a) + (1 | b)",
	"y ~ (0 | a)":               "nothing that varies",
	"y ~ x - (1 | a)":           "a group term cannot be subtracted",
	"y ~ x:(z + (1 | a))":       "cannot apply to a group term",
	"y ~ ((1 | a) | b)":         "a group term cannot stand inside",
	"y ~ (offset(x) | a)":       "an offset cannot stand inside",
	"y ~ `x":                    "backtick",
	"y ~ 2x":                    "'2x' is not a number",
	"y ~ I(1e999 * x)":          "too large",
	"y ~ 2 * x":                 "0 and 1",
	"y ~ 1/x":                   "I(1/x)",
	"y ~ x^0.5":                 "whole number",
	"y ~ x^z":                   "whole number",
	"y ~ x:offset(z)":           "cannot apply to an offset",
	"y ~ x - (z + offset(z))":   "cannot be subtracted",
	"y ~ factor(x + 1)":         "one column",
	"factor(y) ~ x":             "a term of its own",
	"y ~ I(`x + z`) + I(x + z)": "both be named 'I(x + z)'",
}

func TestInvalidFormulas(t *testing.T) {
	for text, detail := range invalid {
		_, err := Parse(text, testColumns, nil, testLimits)
		requireFault(t, err, fault.InvalidFormula, detail)
	}
}

func TestCollidingNames(t *testing.T) {
	for text, name := range map[string]string{
		"y ~ Intercept":         "'Intercept'",
		"y ~ `log(x)` + log(x)": "'log(x)'",
		"y ~ a + factor(a)":     "'a[q]'",
	} {
		f := mustParse(t, text, testColumns)
		_, err := f.Code(levelsOf(f), testLimits)
		requireFault(t, err, fault.InvalidFormula, name)
	}
}

func nested(depth int) string { return strings.Repeat("(", depth) + "y" + strings.Repeat(")", depth) }

func TestTooLarge(t *testing.T) {
	v := numbered(5001)
	sum := func(count int) string { return "(" + strings.Join(v[:count], "+") + ")" }
	for right, detail := range map[string]string{
		".": "max-terms",
		strings.Repeat("(y | v1) + ", 2501) + "y":              "max-terms",
		"(" + sum(100) + "|" + strings.Join(v[:60], "/") + ")": "max-terms",
		"(1|" + strings.Join(v[:65], ":") + ")":                "more than 64 variables",
		sum(5001):                                              "max-terms",
		strings.Join(v[:30], "*"):                              "max-terms",
		sum(100) + "^2":                                        "max-terms",
		sum(5000) + "^1e300":                                   "max-terms",
		sum(100) + ":" + sum(100):                              "max-terms",
		strings.Repeat("1+", 100000):                           "max-terms",
		strings.Join(v[:65], ":"):                              "more than 64 variables",
		sum(64) + "/y":                                         "more than 64 variables",
		nested(65):                                             "nested",
		"I" + nested(65):                                       "nested",
		"I(" + strings.Repeat("-", 65):                         "nested",
		"I(" + strings.Repeat("y^", 65):                        "nested",
		"offset(" + strings.Join(v, ")+offset(") + ")":         "64 offsets",
	} {
		_, err := Parse("y ~ "+right, append(v, "y"), nil, testLimits)
		requireFault(t, err, fault.TooLarge, detail)
	}
	for right, terms := range map[string]int{sum(5000) + "-1": 5000, sum(99) + "^2": 4950, nested(64): 0} {
		assert.Len(t, mustParse(t, "y ~ "+right, append(v, "y")).Terms, terms)
	}
}

func TestTooManyCoefficients(t *testing.T) {
	v := numbered(64)
	f := mustParse(t, "y ~ "+strings.Join(v, ":"), append(v, "y"))
	_, err := f.Code(slices.Repeat([][]string{make([]string, 100_000)}, len(v)), testLimits)
	requireFault(t, err, fault.TooLarge, "max-coefficients")
}

func TestARecentFormulaIsReadAgainWhereItCouldDiffer(t *testing.T) {
	limits := limit.Limits{Terms: 10}
	variables := func(columns, reserved []string) int {
		f, err := Parse("y ~ .", columns, reserved, &limits)
		require.NoError(t, err)
		require.False(t, f.Variables[0].Factor)
		f.Variables[0].Factor = true
		return len(f.Variables)
	}
	columns := []string{"y", "a", "b", "c"}
	assert.Equal(t, 3, variables(columns, nil))
	assert.Equal(t, 3, variables(columns, nil))
	assert.Equal(t, 2, variables(columns[:3], nil))
	assert.Equal(t, 1, variables(columns[:3], []string{"a"}))
	assert.Equal(t, 3, variables(columns, nil))
	limits.Terms = 2
	_, err := Parse("y ~ .", columns, nil, &limits)
	assert.ErrorContains(t, err, "max-terms")
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{designs, groupDesigns, invalid} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		formula, err := Parse(text, testColumns, nil, testLimits)
		if err != nil {
			require.ErrorAs(t, err, new(*fault.Error))
			return
		}
		require.LessOrEqual(t, len(formula.Terms), int(testLimits.Terms))
		for _, term := range formula.Terms {
			require.IsIncreasing(t, term)
		}
		for _, v := range slices.Concat(formula.Variables, formula.Offsets, []Variable{formula.Response}) {
			require.Subset(t, testColumns, v.Columns())
			v.Eval(make([]float64, 1), func(string) []float64 { return []float64{1, 2} }, 1, 2)
		}
		for _, g := range formula.Groupings {
			require.NotEmpty(t, g.Factors)
			for _, v := range g.Factors {
				require.True(t, formula.Variables[v].Factor)
			}
		}
		if _, err := formula.CodeEffects(levelsOf(formula), testLimits); err != nil {
			require.ErrorAs(t, err, new(*fault.Error))
		}
		if _, err := formula.Code(levelsOf(formula), testLimits); err != nil {
			require.ErrorAs(t, err, new(*fault.Error))
			return
		}
		formula.References(levelsOf(formula))
	})
}

func BenchmarkParse(b *testing.B) {
	for _, c := range []struct {
		name, join string
		count      int
	}{{"4 terms", " + ", 4}, {"5000 terms", " + ", 5000}, {"12 crossed", " * ", 12}, {"30 crossed, refused", " * ", 30}} {
		v := numbered(c.count)
		text, columns := "y ~ "+strings.Join(v, c.join), slices.Concat(v, []string{"y"})
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				_, _ = Parse(text, columns, nil, testLimits)
			}
		})
	}
}

func BenchmarkCode(b *testing.B) {
	f := mustParse(b, "y ~ x + z + k + log(x)", testColumns)
	levels := levelsOf(f)
	for b.Loop() {
		_, _ = f.Code(levels, testLimits)
	}
}
