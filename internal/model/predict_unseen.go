package model

import (
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
)

// unseenCoefficient is a coefficient of a level that the data lack: its prior's mean, plus a shock.
type unseenCoefficient struct {
	mean  expression.Linear
	shock inference.Shock
}

// unseenCoefficient draws on the set whose pattern covers the name, or else on the default prior.
func (m *Model) unseenCoefficient(name string, source int) (*unseenCoefficient, error) {
	for i, set := range m.Core.Sets {
		covers := func(pattern string) bool { return expression.Fits(name, pattern) }
		if !slices.ContainsFunc(m.spec.Prior.Hierarchical[set.Name].Coefficients, covers) {
			continue
		}
		shock := m.Core.SetShock(i)
		shock.Source = source
		return &unseenCoefficient{coefficient(set.Mean), shock}, nil
	}
	prior := m.spec.Prior.Default
	if prior == nil {
		return nil, fault.New(fault.InvalidData, "/predict",
			"the data lack the level of %s, and no prior covers it: give prior.default, or correct the level", fault.Quote(name))
	}
	shock := inference.Shock{Source: source, Weight: prior.SD, Scale: inference.Absolute}
	if m.Core.Relative {
		shock = m.noiseShocks()[0].times(prior.SD, source)
	}
	return &unseenCoefficient{expression.Linear{Constant: prior.Mean}, shock}, nil
}

// addTo adds value times the coefficient to a quantity.
func (c *unseenCoefficient) addTo(q *inference.Quantity, value float64) {
	q.Constant += value * c.mean.Constant
	for _, term := range c.mean.Terms {
		if at := slices.IndexFunc(q.Terms, func(t expression.Term) bool { return t.Index == term.Index }); at >= 0 {
			q.Terms[at].Weight += value * term.Weight
		} else {
			q.Terms = append(q.Terms, expression.Term{Index: term.Index, Weight: value * term.Weight})
		}
	}
	if shock := c.shock; value*shock.Weight != 0 {
		shock.Weight *= value
		q.Shocks = append(q.Shocks, shock)
	}
}
