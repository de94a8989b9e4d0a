package model

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/limit"
)

// cells holds many cells in parallel slices, since crossed factors leave nearly
// every row a cell of its own. They are ordered by noise group, then by levels.
type cells struct {
	levels               [][]int32 // of each variable; nil where it is numeric
	groups               []int32   // nil without noise groups
	n, weight, logWeight []float64
	centres              kernel.Matrix // a row for each cell
	residues             kernel.Matrix // what rounding took from the centres, so that it cannot build up over merges; no rows before one
	spreads              kernel.Matrix // cell i has the rows from starts[i] to starts[i+1]
	starts               []int32
}

// emptyCells makes room for a cell for each set, whose spread stands for so many rows. levels and groups hold the codes of the sets' members.
func emptyCells(sets partition, width int, spreadRows func(set []int32) int, levels [][]int32, groups []int32, limits *limit.Limits) (cells, error) {
	count := sets.len()
	cs := cells{starts: make([]int32, count+1)}
	for i := range count {
		cs.starts[i+1] = cs.starts[i] + int32(min(spreadRows(sets.set(i)), width))
	}
	held := float64(width) * float64(count+int(cs.starts[count]))
	if err := limits.Hold(held, "values in its folded data", "/data"); err != nil {
		return cs, err
	}
	totals, firsts := kernel.NewMatrix(3, count), sets.firsts()
	cs.n, cs.weight, cs.logWeight = totals.Row(0), totals.Row(1), totals.Row(2)
	cs.centres, cs.spreads = kernel.NewMatrix(count, width), kernel.NewMatrix(int(cs.starts[count]), width)
	cs.levels, cs.groups = make([][]int32, len(levels)), pick(groups, firsts)
	for v, codes := range levels {
		cs.levels[v] = pick(codes, firsts)
	}
	return cs, nil
}

// cellSets groups rows by their noise group and levels, unless they must be kept apart.
func cellSets(rows []int32, apart bool, levels [][]int32, groups []int32) partition {
	if apart {
		return partition{rows, everyRow(len(rows) + 1)}
	}
	return newPartition(rows, append([][]int32{groups}, levels...)...)
}

// newCells folds each set of rows into a cell. levels and groups hold the codes of every row.
func newCells(ctx context.Context, f *folder, sets partition, levels [][]int32, groups []int32, limits *limit.Limits) (cells, error) {
	count := sets.len()
	cs, err := emptyCells(sets, len(f.terms), func(rows []int32) int { return f.spreadRows(len(rows)) }, levels, groups, limits)
	if err != nil {
		return cs, err
	}
	// Every cell starts as its first row. In loops this tight, the scattered reads overlap.
	firsts, values := sets.firsts(), make([]float64, count)
	for j, term := range f.terms {
		term.gather(values, firsts)
		for i, v := range values {
			cs.centres.Set(i, j, v)
		}
	}
	if f.weights != nil {
		product{f.weights}.gather(cs.weight, firsts)
	}
	var c cell
	for i := range count {
		switch rows := sets.set(i); {
		case len(rows) > 1:
			c.centre, c.spread = cs.centres.Row(i), cs.spread(i)
			if err := f.fill(ctx, &c, rows); err != nil {
				return cs, err
			}
			cs.n[i], cs.weight[i], cs.logWeight[i] = c.n, c.weight, c.logWeight
		case f.weights != nil:
			cs.n[i], cs.logWeight[i] = 1, math.Log(cs.weight[i])
		default:
			cs.n[i], cs.weight[i] = 1, 1
		}
	}
	return cs, nil
}

func (cs *cells) len() int { return len(cs.n) }

func (cs *cells) spread(i int) kernel.Matrix {
	return cs.spreads.Slice(int(cs.starts[i]), int(cs.starts[i+1]), 0, cs.spreads.Cols)
}

// ofGroup returns the range of a noise group's cells.
func (cs *cells) ofGroup(group int) (from, to int) {
	if cs.groups == nil {
		return 0, cs.len()
	}
	from, _ = slices.BinarySearch(cs.groups, int32(group))
	to, _ = slices.BinarySearch(cs.groups, int32(group+1))
	return from, to
}

// firstRow counts the rows, a mean and its spread for each cell, that come before cell i's.
func (cs *cells) firstRow(i int) int { return i + int(cs.starts[i]) }

// has reports whether cell i has all of a column's levels.
func (cs *cells) has(i int, c *column) bool {
	for _, level := range c.levels {
		if int(cs.levels[level.Variable][i]) != level.Index {
			return false
		}
	}
	return true
}

// views returns a range of cells one by one. They share their numbers with cs.
func (cs *cells) views(from, to int) []*cell {
	width := len(cs.levels)
	views, store, levels := make([]*cell, to-from), make([]cell, to-from), make([]int, (to-from)*width)
	for at := range views {
		i := from + at
		store[at] = cell{levels[at*width:][:width], cs.n[i], cs.weight[i], cs.logWeight[i], cs.centres.Row(i), cs.spread(i)}
		views[at] = &store[at]
		for v, codes := range cs.levels {
			if codes != nil {
				store[at].levels[v] = int(codes[i])
			}
		}
	}
	return views
}
