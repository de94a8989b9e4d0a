package model

import (
	"math"
	"slices"

	"credence/internal/fault"
)

// newRows is the variables of the rows to predict.
type newRows struct {
	*frame
	model   *Model
	values  [][]float64 // of each numeric variable
	codes   [][]int     // of each factor, into levels
	levels  [][]string  // the data's, then any new ones
	offsets [][]float64
}

func errMissingInNewRow(pointer, name string, row int) error {
	return fault.New(fault.InvalidData, pointer, "%s is missing in new row %d: fill it in, or remove the row", fault.Quote(name), row+1)
}

func (r *newRows) read(fromPrior bool) {
	data := r.model.data
	for _, name := range data.names {
		r.require(name, "/predict")
		r.values = append(r.values, r.numbers(name))
	}
	if data.formula == nil {
		return
	}
	for _, v := range slices.Concat(data.formula.Variables, data.formula.Offsets) {
		for _, name := range v.Columns() {
			r.require(name, "/predict")
		}
	}
	count := len(data.formula.Variables)
	r.values, r.codes, r.levels = make([][]float64, count), make([][]int, count), slices.Clone(data.levels)
	inTerms := make([]bool, count)
	for _, i := range slices.Concat(data.formula.Terms...) {
		inTerms[i] = true
	}
	inSlopes := make([]bool, count)
	for _, g := range r.model.groupings {
		for _, c := range g.columns {
			for _, level := range c.levels {
				inSlopes[level.Variable] = true
			}
		}
	}
	prior := &r.model.spec.Prior
	for i, v := range data.formula.Variables {
		switch {
		case data.levels[i] == nil:
			r.values[i] = r.evaluate(v)
		case inSlopes[i]:
			r.readFactor(i, v.Column, "Its levels vary by group, and a new one has no tau: correct the level, or remove the row")
		case inTerms[i] && fromPrior && prior.Default == nil && prior.Hierarchical == nil:
			r.readFactor(i, v.Column, "To draw a new level's coefficients from the prior, give prior.default")
		case inTerms[i] && !fromPrior:
			r.readFactor(i, v.Column, `To draw a new level's coefficients from the prior, set "new_levels": "prior" and give prior.default`)
		default:
			r.readFactor(i, v.Column, "")
		}
	}
	for _, offset := range data.formula.Offsets {
		r.offsets = append(r.offsets, r.evaluate(offset))
	}
}

// readFactor codes a factor, and refuses levels that the data lack if it is given a mend to suggest.
func (r *newRows) readFactor(i int, name, mend string) {
	factor := r.factor(name)
	if r.err != nil {
		return
	}
	known := r.levels[i]
	r.levels[i] = slices.Clip(known)
	recode := match(factor.Levels, known)
	r.codes[i] = make([]int, len(factor.Codes))
	for row, code := range factor.Codes {
		if level := factor.Levels[code]; recode[code] < 0 {
			if mend != "" {
				r.fail(fault.New(fault.InvalidData, r.table.Pointer(name, row),
					"the data have no level %s of %s (%s). %s", fault.Quote(level), fault.Quote(name), fault.Suggest(level, known), mend))
				return
			}
			recode[code] = len(r.levels[i])
			r.levels[i] = append(r.levels[i], level)
		}
		r.codes[i][row] = recode[code]
	}
}

// match returns each level's place among the known ones, or −1.
func match(levels, known []string) []int {
	places := make(map[string]int, len(known))
	for i, level := range known {
		places[level] = i + 1
	}
	matched := make([]int, len(levels))
	for i, level := range levels {
		matched[i] = places[level] - 1
	}
	return matched
}

// index returns a function that lists the rows to which a column may apply: those with its first level.
func (r *newRows) index() func(*column) []int32 {
	all, byLevel := everyRow(r.table.Len()), make([][][]int32, len(r.codes))
	return func(c *column) []int32 {
		if len(c.levels) == 0 {
			return all
		}
		v := c.levels[0].Variable
		if byLevel[v] == nil {
			byLevel[v] = make([][]int32, len(r.levels[v]))
			for row, code := range r.codes[v] {
				byLevel[v][code] = append(byLevel[v][code], int32(row))
			}
		}
		return byLevel[v][c.levels[0].Index]
	}
}

// entry returns a column's entry in a row.
func (r *newRows) entry(c *column, name string, row int) float64 {
	for _, level := range c.levels {
		if r.codes[level.Variable][row] != level.Index {
			return 0
		}
	}
	value := r.value(c, row)
	if !(math.Abs(value) <= largest) && r.err == nil {
		r.err = errUnusable("/predict", name, row, value)
	}
	return value
}

// value returns a column's entry in a row that it applies to.
func (r *newRows) value(c *column, row int) float64 {
	switch {
	case c.slot < 0:
		return 1
	case r.model.data.formula == nil:
		return r.values[c.slot][row]
	}
	value := 1.0
	for _, i := range r.model.data.formula.Terms[c.term] {
		if r.codes[i] == nil {
			value *= r.values[i][row]
		}
	}
	return value
}
