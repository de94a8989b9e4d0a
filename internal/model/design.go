package model

import (
	"context"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
)

// design codes folded data as rows of [X y].
type design struct {
	data    *Data
	names   []string
	columns []column
}

// column is one column of X: a numeric term, or 1, in the cells that have all its levels.
type column struct {
	slot   int // −1 for 1
	term   int
	levels []formula.Level
}

func (c *column) appliesTo(levels []int) bool {
	for _, level := range c.levels {
		if levels[level.Variable] != level.Index {
			return false
		}
	}
	return true
}

func newDesign(data *Data, levels [][]string, limits *limit.Limits) (*design, error) {
	d := &design{data: data, names: data.names}
	if data.formula == nil {
		d.columns = plainColumns(data.width)
		return d, nil
	}
	coefficients, err := data.formula.Code(levels, limits)
	if err != nil {
		return nil, fault.At("/formula", err)
	}
	d.names, d.columns = make([]string, len(coefficients)), make([]column, len(coefficients))
	for j, c := range coefficients {
		d.names[j], d.columns[j] = c.Name, data.column(c)
	}
	return d, nil
}

func (d *Data) column(c formula.Coefficient) column {
	slot := -1
	if c.Term >= 0 {
		slot = d.slots[c.Term]
	}
	return column{slot, c.Term, c.Levels}
}

func plainColumns(k int) []column {
	columns := make([]column, k)
	for j := range columns {
		columns[j].slot = j
	}
	return columns
}

// code writes a cell's row of [X y], given the value of the constant and of the numeric terms.
func code(dst []float64, columns []column, c *cell, constant float64, terms []float64) {
	for j := range columns {
		switch column := &columns[j]; {
		case !column.appliesTo(c.levels):
			dst[j] = 0
		case column.slot < 0:
			dst[j] = constant
		default:
			dst[j] = terms[column.slot]
		}
	}
	dst[len(columns)] = terms[len(terms)-1]
}

// groups returns the rows of each noise group.
func (d *design) groups(ctx context.Context, noise *Noise, limits *limit.Limits) ([]inference.Group, error) {
	if d.data.stats != nil {
		return []inference.Group{{N: d.data.n, Data: *d.data.stats}}, nil
	}
	if noise.matrix() != nil && d.data.cells.len() > 0 {
		whole, err := d.whiten(noise)
		if err != nil {
			return nil, err
		}
		group, err := pool(ctx, plainColumns(len(d.columns)), []*cell{whole})
		return []inference.Group{group}, err
	}

	members := make([][]*cell, max(len(d.data.groups), 1))
	for g := range members {
		members[g] = d.data.cells.views(d.data.cells.ofGroup(g))
	}
	width, held := len(d.columns)+1, 0.0
	for _, cells := range members {
		held += float64(width) * float64(min(width, centredRows(cells))+1)
	}
	if err := checkGroupValues(held, limits); err != nil {
		return nil, err
	}
	groups := make([]inference.Group, len(members))
	for g, cells := range members {
		var err error
		if groups[g], err = pool(ctx, d.columns, cells); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

func checkGroupValues(held float64, limits *limit.Limits) error {
	return limits.Hold(held, "values in its noise groups' factors", "/noise/groups")
}

// whiten applies a noise matrix to the rows, and folds them into one cell over the columns of [X y].
func (d *design) whiten(noise *Noise) (*cell, error) {
	cells, width := d.data.cells.views(0, d.data.cells.len()), len(d.columns)+1
	w, logWeight, err := noise.whitener(d.data.rows, len(cells)+d.data.dropped)
	if err != nil {
		return nil, err
	}
	whole := &cell{n: float64(len(cells)), logWeight: logWeight, centre: make([]float64, width)}
	code(whole.centre, d.columns, cells[0], 1, cells[0].centre)
	rows := kernel.NewMatrix(len(cells), width+1)
	for i := range cells {
		row := rows.Row(i)
		row[0] = 1
		code(row[1:], d.columns, cells[i], 1, cells[i].centre)
		kernel.Axpy(-1, whole.centre, row[1:])
	}
	r := kernel.NewMatrix(width+1, width+1)
	kernel.Absorb(r, kernel.Product(w, rows).Transpose())
	whole.spread = whole.recentre(r)
	return whole, nil
}
