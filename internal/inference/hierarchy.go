package inference

import (
	"slices"

	"credence/internal/inference/kernel"
)

// Spread is the standard deviation τ of some coefficients about their mean.
type Spread struct {
	Name  string     // what stands in the brackets of tau[…]
	Prior ScalePrior // nil where τ is known
	SD    float64    // τ, where it is known
}

// Set is a hierarchical prior on ordinary coefficients: each member is N(β[Mean], τ²).
type Set struct {
	Spread
	Members []int
	Mean    int
}

// Grouping is the group effects of one factor. Each level has an effect for
// each column, and the levels are independent and alike: N(0, D·C·D), where D
// holds the columns' τ and the correlations C are LKJ(1) within each term.
type Grouping struct {
	Name    string // store, or a:b
	Levels  int
	Columns []EffectColumn

	Codes []int32       // the level of each of the model's Rows
	Z     kernel.Matrix // row j holds column j's value in each of those rows, weighted as they are
}

// EffectColumn is an intercept or a slope that varies by level.
type EffectColumn struct {
	Spread
	Label string // Intercept or price, as in cor[Intercept,price|store]
	First int    // the coefficient of level 0; those of the other levels follow it
	// Joined says that the column is in one correlated term with the column before it.
	Joined bool
}

// Rows are the data of a model with group effects: √w·[X y], or any rows with
// the same Gram matrix within each combination of levels. They are stored by column.
type Rows struct {
	Columns kernel.Matrix // a row for each ordinary coefficient, and then y
	Ends    []int         // where each noise group's rows end
}

// ScaleKind tells apart the values that follow the coefficients in a draw.
type ScaleKind int

// The kinds, in the order of a draw.
const (
	Sigma ScaleKind = iota
	Tau
	Correlation
	loading // an element of the root of a correlated term's covariance; only Shocks refer to it
)

// Scale is an unknown σ, τ or correlation.
type Scale struct {
	Kind ScaleKind
	Name string // what stands in its brackets; empty for the only σ
}

// Scales lists what follows the coefficients in a draw: the σ's, the τ's of the
// sets and then of the groupings, the correlations, and values of no other Kind, which are not for reporting.
func (m *Model) Scales() []Scale {
	var scales []Scale
	for _, group := range m.Groups {
		if group.Prior != nil {
			scales = append(scales, Scale{Sigma, group.Name})
		}
	}
	for _, spread := range m.Spreads() {
		if spread.Prior != nil {
			scales = append(scales, Scale{Tau, spread.Name})
		}
	}
	var loadings []Scale
	for _, g := range m.Groupings {
		for j, column := range g.Columns {
			for _, later := range g.Columns[j+1 : g.termEnd(j)] {
				scales = append(scales, Scale{Correlation, column.Label + "," + later.Label + "|" + g.Name})
			}
			for range g.loadings(j) {
				loadings = append(loadings, Scale{loading, column.Name})
			}
		}
	}
	return append(scales, loadings...)
}

// Spreads lists every τ, known or not.
func (m *Model) Spreads() []Spread {
	var spreads []Spread
	for _, set := range m.Sets {
		spreads = append(spreads, set.Spread)
	}
	for _, g := range m.Groupings {
		for _, column := range g.Columns {
			spreads = append(spreads, column.Spread)
		}
	}
	return spreads
}

// termEnd returns the column after the last that column j is correlated with.
func (g *Grouping) termEnd(j int) int {
	for j++; j < len(g.Columns) && g.Columns[j].Joined; {
		j++
	}
	return j
}

// loadings counts the elements in column j's row of its term's upper triangular root. A lone column has only its τ.
func (g *Grouping) loadings(j int) int {
	if count := g.termEnd(j) - j; count > 1 || g.Columns[j].Joined {
		return count
	}
	return 0
}

// SetShock returns the shock, with no Source, by which a member of a set differs from its mean.
func (m *Model) SetShock(set int) Shock {
	s := &m.Sets[set]
	if s.Prior == nil {
		return Shock{Weight: s.SD, Scale: Absolute}
	}
	return Shock{Weight: 1, Scale: slices.Index(m.Scales(), Scale{Tau, s.Name})}
}

// FreshEffects returns, for each grouping and each of its columns, the shocks
// that sum to the effect of a level which the data lack. Their Source is a
// column of the grouping: give each new level its own range of sources.
func (m *Model) FreshEffects() [][][]Shock {
	taus, next := map[string]int{}, 0
	for i, scale := range m.Scales() {
		if scale.Kind == Tau {
			taus[scale.Name] = i
		}
		if scale.Kind != loading {
			next = i + 1
		}
	}
	effects := make([][][]Shock, len(m.Groupings))
	for f, g := range m.Groupings {
		effects[f] = make([][]Shock, len(g.Columns))
		for j, column := range g.Columns {
			var shocks []Shock
			switch {
			case g.loadings(j) > 0:
				for i := range g.loadings(j) {
					shocks, next = append(shocks, Shock{Source: j + i, Weight: 1, Scale: next}), next+1
				}
			case column.Prior == nil:
				shocks = []Shock{{Source: j, Weight: column.SD, Scale: Absolute}}
			default:
				shocks = []Shock{{Source: j, Weight: 1, Scale: taus[column.Name]}}
			}
			effects[f][j] = shocks
		}
	}
	return effects
}
