package formula

import (
	"slices"
	"strings"

	"credence/internal/fault"
	"credence/internal/limit"
)

// Coefficient is one column of the design matrix: the product of its term's
// numeric variables in the rows that have all of its Levels, and 0 elsewhere.
type Coefficient struct {
	Name   string // Intercept, price, region[S], price:region[S]
	Term   int    // index into Terms, or -1 for the intercept
	Levels []Level
}

// Level is one level of a factor: levels[Variable][Index].
type Level struct{ Variable, Index int }

// Code expands the fixed terms into coefficients, in treatment coding and in R's order.
// levels[i] holds the levels of Variables[i], the reference first, and is nil if
// that is numeric.
func (f *Formula) Code(levels [][]string, limits *limit.Limits) ([]Coefficient, error) {
	return f.code(f.fixed, levels, limits)
}

// References returns the names that treatment coding leaves out: those of the
// coefficients, each with one factor at its reference level in turn. Their value is 0.
func (f *Formula) References(levels [][]string) []string {
	var names []string
	for t, c := range f.codings(f.fixed, levels) {
		for column := range int(c.width(levels)) {
			cell := c.cell(column, levels)
			for i, first := range c {
				if first.Index == 1 && cell[i].Index == 1 {
					cell[i].Index = 0
					names = append(names, f.name(f.Terms[t], cell, levels))
					cell[i].Index = 1
				}
			}
		}
	}
	return names
}

func (f *Formula) code(s side, levels [][]string, limits *limit.Limits) ([]Coefficient, error) {
	codings := f.codings(s, levels)
	count := 0.0
	if s.intercept {
		count++
	}
	for _, c := range codings {
		count += c.width(levels)
	}
	if err := limit.Check(count, limits.Coefficients, "max-coefficients", "coefficients", ""); err != nil {
		return nil, err
	}
	if err := limits.Hold(f.nameBytes(s, codings, levels)/8, "values' worth of text in its coefficients' names", ""); err != nil {
		return nil, err
	}
	coefficients := make([]Coefficient, 0, int(count))
	if s.intercept {
		coefficients = append(coefficients, Coefficient{Name: "Intercept", Term: -1})
	}
	for t, c := range codings {
		for column := range int(c.width(levels)) {
			cell := c.cell(column, levels)
			coefficients = append(coefficients, Coefficient{f.name(f.Terms[s.from+t], cell, levels), s.from + t, cell})
		}
	}
	if err := checkDistinct(coefficients); err != nil {
		return nil, err
	}
	return coefficients, nil
}

// nameBytes estimates the length of a side's names and references, in which a long name or level is repeated.
func (f *Formula) nameBytes(s side, codings []coding, levels [][]string) (bytes float64) {
	for t, c := range codings {
		each := 0.0
		for _, v := range f.Terms[s.from+t] {
			each += float64(len(f.Variables[v].Name))
			for _, level := range levels[v] {
				each += float64(len(level)) / float64(len(levels[v]))
			}
		}
		bytes += each * c.width(levels) * float64(1+len(c))
	}
	return bytes
}

// coding holds, for each factor of a term, the first level that has a column:
// 1 under contrasts, and 0 where all levels are kept.
type coding []Level

// codings applies R's rule of marginality. A factor takes contrasts if its
// margin, the rest of its term, is empty or lies within an earlier term. Without
// an intercept, the first factor of all keeps all its levels.
func (f *Formula) codings(s side, levels [][]string) []coding {
	codings := make([]coding, s.to-s.from)
	if !slices.ContainsFunc(levels, func(l []string) bool { return l != nil }) {
		return codings
	}
	// Terms rise in degree, so an earlier term that holds a margin is that margin or shares it.
	spanned := map[string]bool{"": true}
	constantSpanned := s.intercept
	for t, variables := range f.Terms[s.from:s.to] {
		for i, v := range variables {
			margin := key(variables[:i], variables[i+1:])
			if levels[v] != nil {
				first := Level{Variable: v}
				if spanned[margin] && constantSpanned {
					first.Index = 1
				}
				constantSpanned = true
				codings[t] = append(codings[t], first)
			}
			spanned[margin] = true
		}
		spanned[key(variables)] = true
	}
	return codings
}

// width counts the columns of a term.
func (c coding) width(levels [][]string) float64 {
	const most = 1e300 // keeps the product finite, so that a later 0 gives 0
	width := 1.0
	for _, first := range c {
		width = min(width*float64(max(len(levels[first.Variable])-first.Index, 0)), most)
	}
	return width
}

// cell returns the levels of one of a term's columns. The first factor varies fastest.
func (c coding) cell(column int, levels [][]string) []Level {
	cell := slices.Clone(c)
	for i, first := range c {
		count := len(levels[first.Variable]) - first.Index
		cell[i].Index += column % count
		column /= count
	}
	return cell
}

func (f *Formula) name(variables term, cell []Level, levels [][]string) string {
	parts := make([]string, 0, 4)
	for _, v := range variables {
		part := f.Variables[v].Name
		if levels[v] != nil {
			part += "[" + levels[v][cell[0].Index] + "]"
			cell = cell[1:]
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ":")
}

func checkDistinct(coefficients []Coefficient) error {
	seen := make(map[string]bool, len(coefficients))
	for _, c := range coefficients {
		if seen[c.Name] {
			return fault.New(fault.InvalidFormula, "",
				"two coefficients would both be named %s: rename a column, or remove one of the terms", fault.Quote(c.Name))
		}
		seen[c.Name] = true
	}
	return nil
}
