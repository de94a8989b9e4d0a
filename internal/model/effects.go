package model

import (
	"context"
	"math"
	"slices"
	"strings"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/limit"
)

// grouping is how one of the formula's groupings is coded. Its levels are the
// combinations of its factors' levels that the data have.
type grouping struct {
	factors []int     // among the formula's variables
	levels  [][]int32 // for each factor, its level in each of the grouping's
	columns []column
}

// addGroupings names the group effects, after the ordinary coefficients, and writes the rows that they apply to.
func (m *Model) addGroupings(ctx context.Context, d *design, limits *limit.Limits) error {
	data := m.data
	if !data.grouped() {
		return nil
	}
	if data.cells.len() == 0 && !m.spec.running {
		return fault.New(fault.InvalidData, "/data", "there are no rows, and so no groups: add rows, or remove the group terms")
	}
	coded, err := data.formula.CodeEffects(data.levels, limits)
	if err != nil {
		return fault.At("/formula", err)
	}
	rows, width := data.cells.firstRow(data.cells.len()), m.ordinary+2
	for _, columns := range coded {
		width += len(columns) + 1
	}
	if err := limits.Hold(float64(rows)*float64(width), "values in its rows of group effects", "/data"); err != nil {
		return err
	}
	for i, stated := range data.formula.Groupings {
		g, codes := data.newGrouping(stated.Factors)
		core := inference.Grouping{Name: stated.Name, Levels: len(g.levels[0]), Codes: codes}
		if err := m.nameEffects(&core, &g, coded[i], limits); err != nil {
			return err
		}
		core.Z = kernel.NewMatrix(len(coded[i]), rows)
		for j, c := range coded[i] {
			g.columns = append(g.columns, data.column(c.Coefficient))
			z := core.Z.Row(j)
			if data.cells.write(z, &g.columns[j]); !(kernel.Dot(z, z) < 1e300) {
				return fault.New(fault.InvalidData, "/data", "%s is too large to be squared: rescale the columns or the weights", fault.Quote(c.Name))
			}
		}
		m.groupings, m.Core.Groupings = append(m.groupings, g), append(m.Core.Groupings, core)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	m.Core.Rows = d.rows(m.ordinary)
	return nil
}

// newGrouping also returns the level of each of the cells' rows.
func (d *Data) newGrouping(factors []int) (g grouping, codes []int32) {
	cs, byFactor := &d.cells, make([][]int32, len(factors))
	for i, v := range factors {
		byFactor[i] = cs.levels[v]
	}
	g.factors, codes = factors, byFactor[0]
	if len(factors) == 1 {
		g.levels = [][]int32{everyRow(len(d.levels[factors[0]]))}
	} else {
		sets := newPartition(everyRow(cs.len()), byFactor...)
		codes = make([]int32, cs.len())
		for level := range sets.len() {
			for _, i := range sets.set(level) {
				codes[i] = int32(level)
			}
		}
		for _, column := range byFactor {
			g.levels = append(g.levels, pick(column, sets.firsts()))
		}
	}
	byRow := make([]int32, 0, cs.firstRow(cs.len()))
	for i, code := range codes {
		for range 1 + cs.starts[i+1] - cs.starts[i] {
			byRow = append(byRow, code)
		}
	}
	return g, byRow
}

// nameEffects gives a grouping its columns, and the model their effects' names.
func (m *Model) nameEffects(core *inference.Grouping, g *grouping, columns []formula.EffectColumn, limits *limit.Limits) error {
	count := float64(len(m.Core.Names)-m.ordinary) + float64(core.Levels)*float64(len(columns))
	if err := limit.Check(count, limits.GroupEffects, "max-group-effects", "or more group effects", "/formula"); err != nil {
		return err
	}
	for i, v := range g.factors {
		for _, level := range g.levels[i] {
			m.nameBytes += float64(len(columns)) * float64(len(m.data.levels[v][level]))
		}
	}
	for _, c := range columns {
		m.nameBytes += float64(core.Levels) * float64(len(c.Name)+len(core.Name))
	}
	if err := limits.Hold(m.nameBytes/8, "values' worth of text in its effects' names", "/data"); err != nil {
		return err
	}

	m.Core.Names = slices.Grow(m.Core.Names, core.Levels*len(columns))
	parts := make([]string, len(g.factors))
	for _, c := range columns {
		column := inference.EffectColumn{Label: c.Name, First: len(m.Core.Names), Joined: c.Joined}
		if column.Name = core.Name; c.Term >= 0 {
			column.Name = c.Name + ":" + core.Name
		}
		core.Columns = append(core.Columns, column)
		for level := range core.Levels {
			for i, v := range g.factors {
				parts[i] = m.data.levels[v][g.levels[i][level]]
			}
			m.Core.Names = append(m.Core.Names, column.Name+"["+strings.Join(parts, ":")+"]")
		}
	}
	return nil
}

// write fills dst, which holds zeros, with a column's value in each cell's rows: its weighted mean, then its spread.
func (cs *cells) write(dst []float64, c *column) {
	for i, weight := range cs.weight {
		if c.levels != nil && !cs.has(i, c) {
			continue
		}
		at := cs.firstRow(i)
		if dst[at] = math.Sqrt(weight); c.slot < 0 {
			continue
		}
		dst[at] *= cs.centres.At(i, c.slot)
		for row := int(cs.starts[i]); row < int(cs.starts[i+1]); row++ {
			dst[i+1+row] = cs.spreads.At(row, c.slot)
		}
	}
}

// rows writes [X y] by column, with zeros for the ordinary coefficients that the design lacks.
func (d *design) rows(ordinary int) inference.Rows {
	cs := &d.data.cells
	rows := inference.Rows{Columns: kernel.NewMatrix(ordinary+1, cs.firstRow(cs.len()))}
	for j := range d.columns {
		cs.write(rows.Columns.Row(j), &d.columns[j])
	}
	cs.write(rows.Columns.Row(ordinary), &column{slot: d.data.width})
	for g := range max(len(d.data.groups), 1) {
		_, end := cs.ofGroup(g)
		rows.Ends = append(rows.Ends, cs.firstRow(end))
	}
	return rows
}

// poolRows pools each noise group's rows. That goes by column, and so is far quicker than pooling their many cells.
func (d *design) poolRows(ctx context.Context, rows kernel.Matrix, limits *limit.Limits) ([]inference.Group, error) {
	cs, width := &d.data.cells, rows.Rows
	groups := make([]inference.Group, max(len(d.data.groups), 1))
	if err := checkGroupValues(float64(len(groups))*float64(width)*float64(width+1), limits); err != nil {
		return nil, err
	}
	ones := make([]float64, rows.Cols)
	cs.write(ones, &column{slot: -1})
	for g := range groups {
		from, to := cs.ofGroup(g)
		if from == to { // The group is declared, and has no rows yet.
			groups[g].Data = linear.Rows{Matrix: kernel.NewMatrix(1, width), Rounding: make([]float64, width)}
			continue
		}
		first, end := cs.firstRow(from), cs.firstRow(to)
		whole, err := foldColumns(ctx, ones[first:end], rows.Slice(0, width, first, end))
		if err != nil {
			return nil, err
		}
		for i := from; i < to; i++ {
			whole.n, whole.logWeight = whole.n+cs.n[i], whole.logWeight+cs.logWeight[i]
		}
		if groups[g], err = pool(ctx, plainColumns(width-1), []*cell{whole}); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// foldColumns returns the cell, less its counts, of weighted rows that are stored by column. ones is their constant.
func foldColumns(ctx context.Context, ones []float64, columns kernel.Matrix) (*cell, error) {
	width, weight := columns.Rows, kernel.Dot(ones, ones)
	c := &cell{centre: make([]float64, width)}
	for j := range width {
		c.centre[j] = kernel.Dot(ones, columns.Row(j)) / weight
	}
	r, space := kernel.NewMatrix(width+1, width+1), kernel.NewMatrix(width+1, min(len(ones), kernel.ChunkRows))
	for from := 0; from < len(ones); from += space.Cols {
		chunk := space.Slice(0, space.Rows, 0, min(space.Cols, len(ones)-from))
		copy(chunk.Row(0), ones[from:])
		for j := range width {
			copy(chunk.Row(j+1), columns.Row(j)[from:])
			kernel.Axpy(-c.centre[j], chunk.Row(0), chunk.Row(j+1))
		}
		kernel.Absorb(r, chunk)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	c.spread = c.recentre(r)
	return c, nil
}
