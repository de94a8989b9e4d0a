package model

import (
	"slices"

	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/limit"
	"credence/internal/list"
)

// nameMeans adds each set's mean as an ordinary coefficient.
func (m *Model) nameMeans(limits *limit.Limits) error {
	sets := m.spec.Prior.Hierarchical
	m.ordinary = len(m.Core.Names) + len(sets)
	if len(sets) == 0 {
		return nil
	}
	if err := limit.Check(float64(m.ordinary), limits.Coefficients, "max-coefficients", "coefficients and sets", "/prior/hierarchical"); err != nil {
		return err
	}
	for _, name := range list.Keys(sets) {
		m.Core.Sets = append(m.Core.Sets, inference.Set{Spread: inference.Spread{Name: name}, Mean: len(m.Core.Names)})
		m.Core.Names = append(m.Core.Names, "mu["+name+"]")
	}
	return nil
}

// widen gives rows [X y] columns of zeros, up to k in X.
func widen(rows linear.Rows, k int) linear.Rows {
	y := rows.Cols - 1
	if y == k {
		return rows
	}
	wide := linear.Rows{Matrix: kernel.NewMatrix(rows.Rows, k+1), Rounding: make([]float64, k+1)}
	move := func(dst, src []float64) {
		copy(dst, src[:y])
		dst[k] = src[y]
	}
	for i := range rows.Rows {
		move(wide.Row(i), rows.Row(i))
	}
	move(wide.Rounding, rows.Rounding)
	return wide
}

// addSets finds each set's members, and gives its mean its prior.
func (m *Model) addSets() error {
	if len(m.Core.Sets) == 0 {
		return nil
	}
	m.PriorUsed.Hierarchical = map[string]SetPrior{}
	owners := make([]*inference.Set, m.ordinary-len(m.Core.Sets))
	for i := range m.Core.Sets {
		set := &m.Core.Sets[i]
		stated, pointer := m.spec.Prior.Hierarchical[set.Name], fault.Pointer("/prior/hierarchical", set.Name)
		if err := m.addMembers(set, stated.Coefficients, owners, pointer+"/coefficients"); err != nil {
			return err
		}
		used := SetPrior{Mu: stated.Mu}
		for _, j := range set.Members {
			used.Coefficients = append(used.Coefficients, m.Core.Names[j])
		}
		m.PriorUsed.Hierarchical[set.Name] = used
		if stated.Mu != nil {
			if err := m.addRow(coefficient(set.Mean), *stated.Mu, pointer+"/mu"); err != nil {
				return err
			}
		}
	}
	return nil
}

// addMembers reads names and patterns. owners has the set, if any yet, of each coefficient that can be in one.
func (m *Model) addMembers(set *inference.Set, patterns []string, owners []*inference.Set, pointer string) error {
	seen := map[string]bool{}
	for i, pattern := range patterns {
		if seen[pattern] {
			continue
		}
		seen[pattern] = true
		members, err := m.Scope.Select(pattern)
		if err != nil {
			return fault.At(fault.Pointer(pointer, i), err)
		}
		for _, j := range members {
			switch name := fault.Quote(m.Core.Names[j]); {
			case j >= len(owners):
				return fault.New(fault.InvalidPrior, fault.Pointer(pointer, i),
					"%s is a group effect or a set's mean, and cannot be in a set: name only fixed coefficients, and nest groups as (1 | a/b)", name)
			case owners[j] == nil:
				owners[j], set.Members = set, append(set.Members, j)
			case owners[j] != set:
				return fault.New(fault.InvalidPrior, fault.Pointer(pointer, i),
					"%s is already in the set %s: put it in only one", name, fault.Quote(owners[j].Name))
			}
		}
	}
	if set.Members == nil {
		return fault.New(fault.InvalidPrior, pointer, "the set %s is empty: name its coefficients", fault.Quote(set.Name))
	}
	slices.Sort(set.Members)
	return nil
}

// addTauPriors gives each τ its known value or its prior, by default half-t with 3 degrees of freedom and scale sd(y)/sd(x).
func (m *Model) addTauPriors(d *design) error {
	var spreads []*inference.Spread
	var names []string
	var units []float64
	add := func(s *inference.Spread, unit float64) {
		spreads, names, units = append(spreads, s), append(names, s.Name), append(units, unit)
	}
	for i := range m.Core.Sets {
		add(&m.Core.Sets[i].Spread, d.setUnit(m.Core.Sets[i].Members))
	}
	for f, g := range m.groupings {
		for j := range g.columns {
			add(&m.Core.Groupings[f].Columns[j].Spread, m.data.slopeUnit(&g.columns[j]))
		}
	}
	if name, found := repeated(names); found {
		return fault.New(fault.InvalidFormula, "/formula", "two scales would both be named %s: rename a set or a column", fault.Quote("tau["+name+"]"))
	}
	for _, name := range list.Keys(m.spec.Prior.Tau) {
		pointer := fault.Pointer("/prior/tau", name)
		if names == nil {
			return fault.New(fault.InvalidPrior, pointer, "the model has no tau: add a term such as (1 | g), or a set under prior.hierarchical")
		}
		if !slices.Contains(names, name) {
			return fault.New(fault.InvalidPrior, pointer,
				"there is no tau for %s (a key is what stands in the brackets of tau[…]): %s", fault.Quote(name), fault.Suggest(name, names))
		}
	}
	if names == nil {
		return nil
	}

	m.PriorUsed.Tau = make(map[string]ScalePrior, len(names))
	response := m.responseUnit()
	for i, s := range spreads {
		prior, stated := m.spec.Prior.Tau[s.Name]
		if !stated {
			prior = ScalePrior{Family: "half_t", Nu: new(3.0), Scale: new(min(max(response/units[i], 1/largest), largest))}
		}
		var err error
		if s.Prior, s.SD, err = prior.compile(fault.Pointer("/prior/tau", s.Name)); err != nil {
			return err
		}
		m.PriorUsed.Tau[s.Name] = prior
	}
	return nil
}
