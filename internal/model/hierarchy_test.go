package model

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/limit"
)

func specOf(t *testing.T, text string) (spec Spec) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &spec), text)
	return spec
}

func TestDefaultTauScales(t *testing.T) {
	sdY, sdX, sdIndicator := math.Sqrt(12.5), math.Sqrt(10), math.Sqrt(0.2)
	for text, want := range map[string]map[string]float64{
		`{"formula": "y ~ (x + b || a)", "noise": {"weights": "se"}}`:                                            {"a": sdY, "x:a": sdY / sdX, "b[s]:a": sdY / sdIndicator},
		`{"formula": "y ~ (x || a)", "noise": {"sd": "se"}}`:                                                     {"a": 9, "x:a": 9 / sdX},
		`{"formula": "y ~ (1 | a)", "noise": {"sd": "se", "weights": "x"}}`:                                      {"a": (9/math.Sqrt(6) + 30/math.Sqrt(8)) / 2},
		`{"formula": "y ~ (1 | a)", "noise": {"sd": 2}}`:                                                         {"a": sdY},
		`{"formula": "same ~ (1 | a)", "noise": {"sd": 2}}`:                                                      {"a": 2},
		`{"formula": "same ~ (1 | a)"}`:                                                                          {"a": 4},
		`{"formula": "y ~ (0 + same | a)"}`:                                                                      {"same:a": sdY / 4},
		`{"formula": "y ~ 0 + a", "prior": {"hierarchical": {"s": {"coefficients": ["a[*]"]}}}}`:                 {"s": sdY},
		`{"formula": "y ~ x:a", "prior": {"hierarchical": {"s": {"coefficients": ["x:a[*]"]}}}}`:                 {"s": sdY / sdX},
		`{"formula": "y ~ x + I(4 * x)", "prior": {"hierarchical": {"s": {"coefficients": ["x", "I(4 * x)"]}}}}`: {"s": sdY / sdX / 2},
	} {
		m := compile(t, specOf(t, text), shops(t))
		require.Len(t, m.PriorUsed.Tau, len(want), text)
		for name, scale := range want {
			assert.InEpsilon(t, scale, *m.PriorUsed.Tau[name].Scale, 1e-12, "%s in %s", name, text)
		}
	}
}

func TestSetsTakeEveryFormOfData(t *testing.T) {
	names := []string{"a[p]", "a[q]"}
	matrix := Source{Matrix: &Matrix{X: [][]float64{{1, 0}, {1, 0}, {0, 1}, {0, 1}, {0, 1}}, Y: []float64{1, 2, 3, 4, 10}, Names: names}}
	stats := Source{Stats: &Stats{Names: names, N: 5, XtX: [][]float64{{2, 0}, {0, 3}}, XtY: []float64{3, 17}, YtY: 130}}
	covariance := [][]float64{{25, 0, 0, 0, 0}, {0, 25, 0, 0, 0}, {0, 0, 25, 0, 0}, {0, 0, 0, 25, 0}, {0, 0, 0, 0, 25}}
	for name, c := range map[string]struct {
		spec            Spec
		source          Source
		scale, variance float64
	}{
		"table":      {Spec{Formula: "y ~ 0 + a"}, Source{Table: shops(t)}, math.Sqrt(12.5), 1},
		"matrix":     {Spec{}, matrix, math.Sqrt(12.5), 1},
		"stats":      {Spec{}, stats, math.Sqrt(12.5), 1},
		"covariance": {Spec{Noise: Noise{Covariance: covariance}}, matrix, 5, 25},
	} {
		c.spec.Prior.Hierarchical = map[string]SetPrior{"s": {Coefficients: []string{"a[q]", "a[*]"}}}
		m, err := tryCompile(t, c.spec, c.source, defaultLimits(t))
		require.NoError(t, err, name)
		set := m.Core.Sets[0]
		assert.Equal(t, []string{"a[p]", "a[q]", "mu[s]"}, m.Core.Names)
		assert.Equal(t, []int{0, 1}, set.Members)
		assert.Equal(t, 2, set.Mean)
		assert.InEpsilon(t, c.scale, set.Prior.(inference.HalfT).Scale, 1e-12, name)
		want := []float64{2, 0, 0, 3, 0, 3, 0, 17, 0, 0, 0, 0, 3, 17, 0, 130}
		for i := range want {
			want[i] /= c.variance
		}
		assert.InDeltaSlice(t, want, gram(m.Core.Groups[0].Data.Matrix), 1e-12, name)
	}
}

func TestPriorsAndConstraintsNameEffectsAndMeans(t *testing.T) {
	m := compile(t, specOf(t, `{"formula": "y ~ x * b + se + (x || a)", "constraints": ["x + x:a[*] <= mu[s]", "x + x:b[*] > 0"], "prior": {
		"hierarchical": {"s": {"coefficients": ["x", "se"], "mu": {"mean": 1, "sd": 2}}},
		"coefficients": {"a[q]": {"mean": 0, "sd": 0}},
		"joint": {"names": ["x:a[q]", "b[s]"], "mean": [3, 0], "precision": [[1, 0], [0, 0]]},
		"default": {"mean": 7, "sd": 1},
		"tau": {"x:a": {"family": "fixed", "sd": 0.5}, "s": {"family": "flat"}}}}`), shops(t))
	var priors, constraints []string
	for _, row := range m.Core.Priors {
		priors = append(priors, m.Scope.Format(row.Linear))
	}
	for _, c := range m.Core.Constraints {
		constraints = append(constraints, m.Scope.Format(c.Linear))
	}
	assert.Equal(t, []string{"mu[s] - 1", "a[q]", "x:a[q] - 3", "x:b[s] - 7"}, priors)
	assert.Equal(t, []string{"-x + mu[s] - x:a[p]", "-x + mu[s] - x:a[q]", "x", "x + x:b[s]"}, constraints)
	assert.Equal(t, inference.Spread{Name: "x:a", SD: 0.5}, m.Core.Groupings[0].Columns[1].Spread)
	assert.Equal(t, []string{"sigma", "tau[s]", "tau[a]"}, scaleNames(m))
	assert.Equal(t, SetPrior{[]string{"x", "se"}, &NormalPrior{1, 2}}, m.PriorUsed.Hierarchical["s"])
}

func requireFault(t *testing.T, err error, kind fault.Kind, detail string) {
	t.Helper()
	var f *fault.Error
	require.ErrorAs(t, err, &f, detail)
	assert.Equal(t, kind, f.Kind, f.Detail)
	assert.Contains(t, f.Pointer+": "+f.Detail, detail)
}

func TestInvalidHierarchies(t *testing.T) {
	sets := func(text string) string {
		return `{"formula": "y ~ x + (1 | a)", "prior": {"hierarchical": {` + text + `}}}`
	}
	for _, c := range []struct {
		spec   string
		kind   fault.Kind
		detail string
	}{
		{`{"formula": "y ~ a + (1 | a)"}`, fault.InvalidFormula, "/formula: two coefficients would both be named 'a[q]'"},
		{`{"formula": "y ~ (1 | a)", "noise": {"covariance": [[1]]}}`, fault.InvalidFormula, "with a noise matrix"},
		{`{"formula": "y ~ (same | a)", "prior": {"tau": {"sane:a": {"family": "flat"}}}}`, fault.InvalidPrior, "did you mean 'same:a'"},
		{`{"formula": "y ~ x", "prior": {"tau": {"a": {"family": "flat"}}}}`, fault.InvalidPrior, "/prior/tau/a: the model has no tau"},
		{sets(`"a": {"coefficients": ["x"]}`), fault.InvalidFormula, "both be named 'tau[a]'"},
		{sets(`"s": {"coefficients": ["x", "z"]}`), fault.InvalidExpression, "/prior/hierarchical/s/coefficients/1: "},
		{sets(`"s": {"coefficients": ["a[*]"]}`), fault.InvalidPrior, "cannot be in a set"},
		{sets(`"s": {"coefficients": ["mu[s]"]}`), fault.InvalidPrior, "cannot be in a set"},
		{sets(`"s": {"coefficients": ["x"]}, "t": {"coefficients": ["x"]}`), fault.InvalidPrior, "already in the set 's'"},
	} {
		_, err := tryCompile(t, specOf(t, c.spec), Source{Table: shops(t)}, defaultLimits(t))
		requireFault(t, err, c.kind, c.detail)
	}
}

func TestLimitsOnHierarchies(t *testing.T) {
	spec := Spec{Formula: "y ~ (x | id) + (1 | a)", Constraints: []string{"x:id[*] < 1", "a[*] > -1"}}
	for setting, c := range map[string]struct {
		field func(*limit.Limits) *int64
		needs int64
	}{
		"max-group-effects": {func(l *limit.Limits) *int64 { return &l.GroupEffects }, 10},
		"max-inequalities":  {func(l *limit.Limits) *int64 { return &l.Inequalities }, 6},
		"max-held-values":   {func(l *limit.Limits) *int64 { return &l.HeldValues }, 40},
	} {
		limits := defaultLimits(t)
		*c.field(limits) = c.needs
		_, err := tryCompile(t, spec, Source{Table: shops(t)}, limits)
		require.NoError(t, err, setting)
		*c.field(limits)--
		_, err = tryCompile(t, spec, Source{Table: shops(t)}, limits)
		requireFault(t, err, fault.TooLarge, setting)
	}
}
