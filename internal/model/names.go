package model

import (
	"slices"
	"strings"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
)

// ScaleNames names the core's Scales, less the hidden ones at their end. The σ's take the stem "sigma" or "sigma2".
func (m *Model) ScaleNames(stem string) []string {
	var names []string
	for _, scale := range m.Core.Scales() {
		switch {
		case scale.Kind == inference.Tau:
			names = append(names, "tau["+scale.Name+"]")
		case scale.Kind == inference.Correlation:
			names = append(names, "cor["+scale.Name+"]")
		case scale.Kind != inference.Sigma:
		case scale.Name == "":
			names = append(names, stem)
		default:
			names = append(names, stem+"["+scale.Name+"]")
		}
	}
	return names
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
	taken := append(m.ScaleNames("sigma"), ".chain", ".iteration")
	for _, name := range taken {
		if group, isSigma := strings.CutPrefix(name, "sigma"); isSigma {
			taken = append(taken, "sigma2"+group)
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
