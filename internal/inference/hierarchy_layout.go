package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/multilevel"
	"credence/internal/limit"
)

// layout parts a hierarchical model's coefficients in two. The dense ones are
// the ordinary coefficients and a few levels' effects; they make a system as any
// model's do, which settles pins, propriety and tails. The other effects stay sparse.
type layout struct {
	model    *Model
	scales   []Scale
	ordinary int
	promoted [][]bool // by grouping and level: whether its effects are dense
	dense    []int    // the dense coefficients, in order
}

// newLayout promotes what must be dense, and what is better so.
func newLayout(m *Model, constraints []Constraint, mostDense int64) (*layout, error) {
	l := &layout{model: m, scales: m.Scales(), ordinary: m.Groups[0].Data.Cols - 1}
	for _, g := range m.Groupings {
		l.promoted = append(l.promoted, make([]bool, g.Levels))
	}
	for _, prior := range m.Priors {
		l.promoteIn(prior.Linear)
	}
	for _, c := range constraints {
		if c.Relation == expression.Equal || l.spansLevels(c.Linear) {
			l.promoteIn(c.Linear)
		}
	}
	for _, f := range slices.Concat(l.heavyTailed(), l.worthPromoting(constraints, mostDense)) {
		l.promoted[f] = slices.Repeat([]bool{true}, len(l.promoted[f]))
	}
	for j := range m.Names {
		if f, _, level := l.locate(j); f < 0 || l.promoted[f][level] {
			l.dense = append(l.dense, j)
		}
	}
	if mostDense == 0 {
		return l, nil
	}
	return l, limit.Check(float64(len(l.dense)), max(mostDense, fewCoefficients), "max-coefficients",
		"coefficients, counting the group effects of each level that a prior, an equality or a comparison of levels names", "")
}

// locate returns an effect's grouping, column and level, or −1 for an ordinary coefficient.
func (l *layout) locate(coefficient int) (grouping, column, level int) {
	for f := range l.model.Groupings {
		g := &l.model.Groupings[f]
		for j := range g.Columns {
			if level := coefficient - g.Columns[j].First; level >= 0 && level < g.Levels {
				return f, j, level
			}
		}
	}
	return -1, -1, -1
}

func (l *layout) promoteIn(function expression.Linear) {
	for _, term := range function.Terms {
		if f, _, level := l.locate(term.Index); f >= 0 {
			l.promoted[f][level] = true
		}
	}
}

// spansLevels reports whether a function compares levels of one grouping.
func (l *layout) spansLevels(function expression.Linear) bool {
	levels := map[int]int{}
	return slices.ContainsFunc(function.Terms, func(term expression.Term) bool {
		f, _, level := l.locate(term.Index)
		other, seen := levels[f]
		levels[f] = level
		return seen && other != level
	})
}

// governed returns a lower bound on the dimensions that a column's sparse effects govern beyond those that flat coefficients absorb.
func (l *layout) governed(grouping, column int) float64 {
	g := &l.model.Groupings[grouping]
	informed, count := slices.Clone(l.promoted[grouping]), 0
	for row, z := range g.Z.Row(column) {
		if level := g.Codes[row]; z != 0 && !informed[level] {
			informed[level], count = true, count+1
		}
	}
	return float64(max(count-l.ordinary, 0))
}

// heavyTailed lists the groupings with a τ that may lack an sd, or cost σ a moment. The rule of tails needs their rows.
func (l *layout) heavyTailed() (groupings []int) {
	needed := 2.0
	for _, spread := range l.model.Spreads() {
		if spread.Prior != nil {
			if _, high := spread.Prior.tails(); high < 0 {
				needed = max(needed, highestMoment) - high
			}
		}
	}
	withNoise := -float64(l.ordinary) // what a τ governs when the σ's grow with it, less what their priors cost
	for _, group := range l.model.Groups {
		if withNoise += group.N; group.Prior != nil {
			_, high := group.Prior.tails()
			withNoise += min(high, 0)
		}
	}
	for f, g := range l.model.Groupings {
		for j, column := range g.Columns {
			if column.Prior == nil {
				continue
			}
			if _, high := column.Prior.tails(); high <= needed && high+min(l.governed(f, j), max(withNoise, 0)) <= needed {
				groupings = append(groupings, f)
			}
		}
	}
	return groupings
}

// fewCoefficients is the most for which the dense methods beat the sparse ones.
const fewCoefficients = 120

// mostPromotedValues bounds the data's columns, where effects are promoted only for speed.
const mostPromotedValues = 2e7

// setsDominate reports whether the sets cost so much already that the effects had better join them, and all be scanned.
func (l *layout) setsDominate(mostDense int64) bool {
	const leastMembers, mostEach = 16, 4
	m, members := l.model, 0
	for _, set := range m.Sets {
		members += len(set.Members)
	}
	size := len(m.Names)
	return members >= leastMembers && size <= mostEach*members && len(l.scales) > 1 && (mostDense == 0 || int64(size) <= mostDense) &&
		size*m.Rows.Columns.Cols <= mostPromotedValues && !slices.ContainsFunc(m.Groupings, func(g Grouping) bool { return len(g.Columns) > 1 })
}

// worthPromoting lists every grouping of a small model that needs no chain, or that is mostly sets. In
// any other it lists those that cross the largest family, if that is cheap:
// then all the effects are drawn at once, at a cost that is free of the rows.
func (l *layout) worthPromoting(constraints []Constraint, mostDense int64) (groupings []int) {
	m := l.model
	factors := make([]multilevel.Factor, len(m.Groupings))
	for f, g := range m.Groupings {
		factors[f], groupings = multilevel.Factor{Levels: g.Levels, Codes: g.Codes}, append(groupings, f)
	}
	// Within inequalities an unknown τ needs package multilevel in any case, whose chain is best with sparse effects.
	walled := len(l.scales) == 1 && l.scales[0].Kind == Tau &&
		slices.ContainsFunc(constraints, func(c Constraint) bool { return c.Relation != expression.Equal })
	if len(groupings) == 0 || len(m.Names) <= fewCoefficients && len(l.scales) <= 1 && !walled {
		return groupings
	}
	if l.setsDominate(mostDense) {
		return groupings
	}
	families := multilevel.Families(factors)
	if len(families) <= 1 {
		return nil
	}
	groupings = slices.DeleteFunc(groupings, func(f int) bool { return slices.Contains(families[0], f) })
	k, finest, rows := float64(l.ordinary), m.Groupings[families[0][0]], float64(m.Rows.Columns.Cols)
	apart := float64(len(families)) * rows * (k + 10)
	for _, f := range groupings {
		k += float64(m.Groupings[f].Levels * len(m.Groupings[f].Columns))
	}
	const negligible = 3e4
	if together := k * k * (float64(finest.Levels*len(finest.Columns)) + 2*k); together > 5*apart+negligible || rows*k > mostPromotedValues {
		return nil
	}
	return groupings
}

// narrow returns a function's part in the dense coefficients, and whether that is all of it.
func (l *layout) narrow(function expression.Linear) (part expression.Linear, whole bool) {
	if l == nil {
		return function, true
	}
	return reindex(function, l.dense)
}

// narrowQuantity returns what of a quantity may lack moments: its dense part, and its shocks with their τ's in place of loadings.
func (l *layout) narrowQuantity(q Quantity) Quantity {
	q.Linear, _ = l.narrow(q.Linear)
	shocks := q.Shocks
	q.Shocks = nil
	for _, shock := range shocks {
		if shock.Scale != Absolute && l.scales[shock.Scale].Kind == loading {
			shock.Scale = slices.Index(l.scales, Scale{Tau, l.scales[shock.Scale].Name}) // Absolute if τ is known.
		}
		q.Shocks = append(q.Shocks, shock)
	}
	return q
}

// reindex restates a function over the listed coefficients, and reports whether it had no others.
func reindex(function expression.Linear, coefficients []int) (part expression.Linear, whole bool) {
	part.Constant = function.Constant
	for _, term := range function.Terms {
		if at, found := slices.BinarySearch(coefficients, term.Index); found {
			part.Terms = append(part.Terms, expression.Term{Index: at, Weight: term.Weight})
		}
	}
	return part, len(part.Terms) == len(function.Terms)
}

// over returns a model of the listed coefficients, with the priors and constraints that need no others. It has no data.
func (m *Model) over(coefficients []int, constraints []Constraint) *Model {
	part := &Model{Relative: m.Relative}
	for _, j := range coefficients {
		part.Names = append(part.Names, m.Names[j])
	}
	var whole bool
	for _, prior := range m.Priors {
		if prior.Linear, whole = reindex(prior.Linear, coefficients); whole {
			part.Priors = append(part.Priors, prior)
		}
	}
	for _, c := range constraints {
		if c.Linear, whole = reindex(c.Linear, coefficients); whole {
			part.Constraints = append(part.Constraints, c)
		}
	}
	return part
}

// denseModel returns the model of the dense coefficients, and the data's columns over them.
func (l *layout) denseModel(constraints []Constraint) (*Model, kernel.Matrix) {
	m, columns := l.model.over(l.dense, constraints), l.model.Rows.Columns
	m.Groups = slices.Clone(l.model.Groups)
	if len(l.dense) > l.ordinary {
		columns = l.denseColumns()
		from := 0
		for g, to := range l.model.Rows.Ends {
			m.Groups[g].Data, from = l.widen(m.Groups[g].Data, columns.Slice(0, columns.Rows, from, to)), to
		}
	}
	m.deviations = l.deviations(m)
	return m, columns
}

func (l *layout) denseColumns() kernel.Matrix {
	own := l.model.Rows.Columns
	columns := kernel.NewMatrix(len(l.dense)+1, own.Cols)
	for j := range l.ordinary {
		copy(columns.Row(j), own.Row(j))
	}
	copy(columns.Row(len(l.dense)), own.Row(l.ordinary))
	for f, g := range l.model.Groupings {
		for j, column := range g.Columns {
			for row, level := range g.Codes {
				if l.promoted[f][level] {
					at, _ := slices.BinarySearch(l.dense, column.First+int(level))
					columns.Set(at, row, g.Z.At(j, row))
				}
			}
		}
	}
	return columns
}

// widen returns a noise group's rows over the dense coefficients, given its rows over the ordinary ones.
func (l *layout) widen(ordinary linear.Rows, columns kernel.Matrix) linear.Rows {
	wide := linear.Rows{Matrix: columns.Slice(0, columns.Rows, 0, min(columns.Cols, columns.Rows)).Transpose(), Rounding: make([]float64, columns.Rows)}
	if columns.Cols > columns.Rows {
		clear(wide.Data)
		absorb(wide.Matrix, columns)
	}
	copy(wide.Rounding, ordinary.Rounding[:l.ordinary])
	wide.Rounding[len(l.dense)] = ordinary.Rounding[l.ordinary]
	for j := range wide.Rounding {
		wide.Rounding[j] += linear.Roundoff(columns.Cols) * floats.Norm(columns.Row(j), 2)
	}
	return wide
}

// absorb is kernel.Absorb for any number of rows, which it leaves as they are.
func absorb(r, columns kernel.Matrix) {
	for from := 0; from < columns.Cols; from += kernel.ChunkRows {
		kernel.Absorb(r, columns.Slice(0, columns.Rows, from, min(from+kernel.ChunkRows, columns.Cols)).Clone())
	}
}

// deviation is the functions of the dense coefficients that one τ governs.
type deviation struct {
	Spread
	rows   []expression.Linear
	sparse float64 // at least so many more dimensions does it govern
	// information is the mean sum of squares of the columns of what it governs.
	information float64
}

func (l *layout) deviations(dense *Model) (all []deviation) {
	for _, set := range l.model.Sets {
		d := deviation{Spread: set.Spread}
		for _, j := range set.Members {
			row := make([]float64, l.ordinary)
			row[j], row[set.Mean] = 1, -1
			d.rows = append(d.rows, Sparse(row, 0))
			for _, group := range dense.Groups {
				d.information += squaresOfLastColumn(group.Data.Slice(0, group.Data.Rows, 0, j+1)) / float64(len(set.Members))
			}
		}
		all = append(all, d)
	}
	for f, g := range l.model.Groupings {
		for j, column := range g.Columns {
			d := deviation{Spread: column.Spread, sparse: l.governed(f, j), information: kernel.Dot(g.Z.Row(j), g.Z.Row(j)) / math.Max(float64(g.Levels), 1)}
			for level, promoted := range l.promoted[f] {
				if promoted {
					row, _ := l.narrow(expression.Linear{Terms: []expression.Term{{Index: column.First + level, Weight: 1}}})
					d.rows = append(d.rows, row)
				}
			}
			all = append(all, d)
		}
	}
	return all
}
