package model

import "credence/internal/expression"

// References returns the names that the factors' reference levels would have. In a pattern they stand for 0.
func (m *Model) References() *expression.Scope {
	if m.data == nil || m.data.formula == nil {
		return expression.NewScope(nil)
	}
	return expression.NewScope(m.data.formula.References(m.data.levels))
}
