package formula

import (
	"slices"
	"strings"

	"credence/internal/fault"
	"credence/internal/limit"
)

// Grouping is a factor, or a combination of factors, whose levels have effects of their own.
type Grouping struct {
	Name    string // store, or a:b
	Factors []int  // indices into Variables, as they were first written

	sides []side // what stands before the bar, in each term on this grouping
}

// EffectColumn is an intercept or a slope that varies by a grouping's level.
type EffectColumn struct {
	Coefficient
	Joined bool // correlated with the column before it
}

// bar is a term (left | factors), not yet expanded.
type bar struct {
	left                  *node
	factors               []int
	intercept, correlated bool
}

// parenthesisedTerms reads a sum in parentheses, or a group term. Only the bar
// tells which, and so whose intercept a 0 or a 1 before it was about.
func (p *parser) parenthesisedTerms() *node {
	inside, outer, start := &node{}, p.intercept, p.token.start
	p.intercept = unstated
	p.parenthesised(func() {
		if inside = p.sum(); p.at("|") || p.at("||") {
			p.groupTerm(inside, start)
			inside, p.intercept = &node{apart: "a group term"}, unstated
		}
	})
	if p.intercept == unstated {
		p.intercept = outer
	}
	return inside
}

// groupTerm reads from the bar on. Nesting, a/b, gives a term on a and another on a:b.
func (p *parser) groupTerm(left *node, start int) {
	b := bar{left: left, intercept: p.intercept != absent, correlated: p.at("|")}
	switch {
	case left.apart != "":
		p.fail(start, "%s cannot stand inside a group term: add it as a term of its own", left.apart)
	case left.terms == 0 && !b.intercept && !p.removing:
		p.fail(start, "this group term has nothing that varies: write (1 | g) for an intercept, or (0 + x | g) for a slope")
	}
	for p.advance(); p.err == nil; p.advance() {
		if factor := p.groupingFactor(); !slices.Contains(b.factors, factor) {
			b.factors = append(slices.Clip(b.factors), factor)
		}
		p.barTerms += left.terms + 1
		p.checkSize(&node{degree: float64(len(b.factors))})
		if p.at(":") {
			continue
		}
		if p.bars = append(p.bars, b); !p.at("/") {
			break
		}
	}
	if p.at("+") || p.at("*") {
		p.fail(p.token.start, "after the bar, columns are joined only by ':' or '/': write crossed factors as (1 | a) + (1 | b)")
	}
}

// groupingFactor reads a column after a bar, which is a factor whatever it holds.
func (p *parser) groupingFactor() int {
	p.countOperand()
	var v Variable
	start := p.token.start
	switch {
	case p.token.kind == nameToken:
		v = bare(p.column())
		v.Factor = true
	case p.token.kind == callToken && p.token.text == "factor":
		v = p.factorCall()
	default:
		p.unexpected("the name of a grouping column")
	}
	return p.intern(v, start)
}

// keepGroupsOutOfDot runs last, since a dot may come before the bars.
func (p *parser) keepGroupsOutOfDot() {
	if p.dot == nil {
		return
	}
	grouped := map[string]bool{}
	for _, b := range p.bars {
		for _, v := range b.factors {
			grouped[p.variables[v].Column] = true
		}
	}
	p.dot.operands = slices.DeleteFunc(p.dot.operands, func(o operand) bool { return grouped[p.variables[o.variable].Column] })
}

// addGroupings gathers the bars by their factors, in whatever order those are written.
func (f *Formula) addGroupings(bars []bar, variables []Variable) {
	places := map[string]int{}
	for _, b := range bars {
		factors := key(union(b.factors))
		if _, known := places[factors]; !known {
			names := make([]string, len(b.factors))
			for i, v := range b.factors {
				names[i] = variables[v].Name
			}
			places[factors] = len(f.Groupings)
			f.Groupings = append(f.Groupings, Grouping{Name: strings.Join(names, ":"), Factors: slices.Clone(b.factors)})
		}
		s, g := f.addSide(b.left, b.intercept), &f.Groupings[places[factors]]
		s.correlated = b.correlated
		g.sides = append(g.sides, s)
	}
}

// CodeEffects returns the columns of each grouping. Each term's are those of a formula with its left side.
func (f *Formula) CodeEffects(levels [][]string, limits *limit.Limits) ([][]EffectColumn, error) {
	columns, scales := make([][]EffectColumn, len(f.Groupings)), 0.0
	for i, g := range f.Groupings {
		seen := map[string]bool{}
		for _, s := range g.sides {
			coefficients, err := f.code(s, levels, limits)
			if err != nil {
				return nil, err
			}
			for j, c := range coefficients {
				if seen[c.Name] {
					return nil, fault.New(fault.InvalidFormula, "",
						"%s varies by %s in two terms: keep one. A group term has an intercept unless it starts with 0, as in (0 + x | g)",
						fault.Quote(c.Name), fault.Quote(g.Name))
				}
				seen[c.Name], columns[i] = true, append(columns[i], EffectColumn{c, s.correlated && j > 0})
				if scales++; s.correlated {
					scales += float64(j)
				}
			}
			if err := limit.Check(scales, limits.Coefficients, "max-coefficients", "or more taus and correlations", ""); err != nil {
				return nil, err
			}
		}
		if columns[i] == nil {
			return nil, fault.New(fault.InvalidFormula, "", "nothing is left to vary by %s: give its term an intercept or a slope", fault.Quote(g.Name))
		}
	}
	return columns, nil
}
