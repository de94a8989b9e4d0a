// Package formula reads R's model formulas, and codes their terms as the
// columns of a design matrix. The notation is that of Wilkinson and Rogers
// (1973), Applied Statistics 22(3), 392–399.
//
// Its faults have no pointer: the caller knows where the formula stood.
package formula

import (
	"slices"

	"credence/internal/limit"
)

// Formula is a model formula with its operators expanded.
type Formula struct {
	Columns   []string // those that it was read over
	Response  Variable
	Offsets   []Variable // what stands inside each offset()
	Variables []Variable // those that the terms and groupings use, by first appearance
	// Terms has the fixed terms, then those before each bar, each part by degree and
	// then appearance. A term is a product of Variables, by rising index.
	Terms     [][]int
	Groupings []Grouping

	fixed side
}

// side is the part of a formula that is coded together: the fixed terms, or those before one bar.
type side struct {
	from, to              int // among Terms
	intercept, correlated bool
}

func parse(text string, columns, reserved []string, limits *limit.Limits) (*Formula, error) {
	p := newParser(text, columns, reserved, limits)
	right := p.formula()
	if p.err != nil {
		return nil, p.err
	}
	f := &Formula{Columns: columns, Response: p.variables[response], Offsets: p.offsets}
	f.fixed = f.addSide(right, p.intercept != absent)
	f.addGroupings(p.bars, p.variables)
	uses := slices.Clip(f.Terms)
	for _, g := range f.Groupings {
		uses = append(uses, g.Factors)
	}
	f.Variables = keepUsed(p.variables, uses)
	return f, nil
}

func (f *Formula) addSide(n *node, intercept bool) side {
	terms := distinct(n.expand(nil), term{response})
	slices.SortStableFunc(terms, func(a, b term) int { return len(a) - len(b) })
	f.Terms = append(f.Terms, terms...)
	return side{from: len(f.Terms) - len(terms), to: len(f.Terms), intercept: intercept}
}

// keepUsed returns the variables that occur in terms, and renumbers the terms to match.
func keepUsed(variables []Variable, terms []term) []Variable {
	used := make([]bool, len(variables))
	for _, t := range terms {
		for _, v := range t {
			used[v] = true
		}
	}
	kept, renumbered := variables[:0], make([]int, len(variables))
	for v, variable := range variables {
		if used[v] {
			renumbered[v] = len(kept)
			kept = append(kept, variable)
		}
	}
	for _, t := range terms {
		for i, v := range t {
			t[i] = renumbered[v]
		}
	}
	return kept
}
