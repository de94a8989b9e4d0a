package model

import (
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
)

// The columns that come before a stream's own, as R's posterior names them.
const (
	ChainColumn     = ".chain"
	IterationColumn = ".iteration"
)

// ScaleName names one of the core's Scales, and is empty for a hidden one. A σ takes the stem, "sigma" or "sigma2".
func ScaleName(scale inference.Scale, stem string) string {
	switch {
	case scale.Kind == inference.Tau:
		return "tau[" + scale.Name + "]"
	case scale.Kind == inference.Correlation:
		return "cor[" + scale.Name + "]"
	case scale.Kind != inference.Sigma:
		return ""
	case scale.Name == "":
		return stem
	}
	return stem + "[" + scale.Name + "]"
}

// addScope refuses a mean or an effect that is named like another coefficient.
func (m *Model) addScope() error {
	m.Scope = expression.NewScope(m.Core.Names)
	if !m.data.hasTau(m.spec) {
		return nil
	}
	seen := make(map[string]bool, len(m.Core.Names))
	for _, name := range m.Core.Names {
		if seen[name] {
			return m.errName("two coefficients would both be named %s: if a factor is both a fixed term and a group, keep one of them; "+
				"otherwise rename a column, a level or a set", name)
		}
		seen[name] = true
	}
	return nil
}

// checkScaleNames refuses a coefficient named like a scale, or like a column that every stream has.
func (m *Model) checkScaleNames() error {
	taken := append(make([]string, 0, 8), ChainColumn, IterationColumn)
	for _, scale := range m.Core.Scales() {
		if name := ScaleName(scale, "sigma"); scale.Kind == inference.Sigma {
			taken = append(taken, name, ScaleName(scale, "sigma2"))
		} else if name != "" {
			taken = append(taken, name)
		}
	}
	slices.Sort(taken)
	if name, found := repeated(taken); found {
		return m.errName("two scales would both be named %s: rename a column", name)
	}
	for _, name := range m.Core.Names {
		if _, found := slices.BinarySearch(taken, name); found {
			return m.errName("the coefficient %s has a name that the reply uses for something else: rename its column", name)
		}
	}
	return nil
}

func (m *Model) errName(format, name string) error {
	pointer := "/formula"
	if m.data.formula == nil {
		pointer = "/data"
	}
	return fault.New(fault.InvalidFormula, pointer, format, fault.Quote(name))
}
