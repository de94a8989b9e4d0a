package model

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// centredRows counts the rows that describe the spread within and between cells.
func centredRows(cells []*cell) int {
	count := 0
	if len(cells) > 1 {
		count = len(cells)
	}
	for _, c := range cells {
		count += c.spread.Rows
	}
	return count
}

// pool codes cells and joins them: a first row for their mean, then rows for the spread about it.
func pool(ctx context.Context, columns []column, cells []*cell) (group inference.Group, err error) {
	for _, c := range cells {
		group.N, group.LogWeight = group.N+c.n, group.LogWeight+c.logWeight
	}
	width, count, within := len(columns)+1, centredRows(cells), squaresWithin(columns, cells)
	if v := widestFactor(columns, cells); v >= 0 && count > width {
		if columns, cells, err = joinLevels(ctx, columns, cells, v); err != nil {
			return group, err
		}
	}
	rows := kernel.NewMatrix(1+min(count, width), width)
	spread := kernel.NewStack(rows.Slice(1, rows.Rows, 0, width), centredRows(cells))
	weight, err := addSpread(ctx, spread, columns, cells, rows.Row(0))
	if err != nil {
		return group, err
	}
	spread.Flush()
	floats.Scale(math.Sqrt(weight), rows.Row(0))

	// Storing a value rounds it by an ulp or so; arithmetic errs only in proportion to the spread.
	// That within cells has been through any number of folds and merges, and the rest only through this one.
	const stored, folded = 1e-15, 1e-12
	group.Data = linear.Rows{Matrix: rows, Rounding: make([]float64, width)}
	byColumn := rows.Transpose()
	for j := range width {
		level, scatter := math.Abs(byColumn.At(j, 0)), kernel.Norm(byColumn.Row(j)[1:])
		if !(level+scatter < 1e150) {
			return group, fault.New(fault.InvalidData, "/data", "the terms of the model are too large to be squared: rescale the columns or the weights")
		}
		// A residual may be as small as the response's rounding, and is squared.
		if size := level + scatter; j == width-1 && size > 0 && size < 1e-130 {
			return group, fault.New(fault.InvalidData, "/data", "the response is too small to be squared: rescale it or the weights")
		}
		group.Data.Rounding[j] = stored*level + folded*math.Sqrt(within[j]) + linear.Roundoff(count)*scatter
	}
	return group, nil
}

// addSpread codes cells and stacks the rows for their spread. It returns their weight, and leaves their mean in mean, which starts at 0.
func addSpread(ctx context.Context, spread *kernel.Stack, columns []column, cells []*cell, mean []float64) (weight float64, err error) {
	row := kernel.Scratch(len(mean))
	for _, c := range cells {
		weight += c.weight
		code(row, columns, c, 1, c.centre)
		kernel.Axpy(-1, mean, row)
		kernel.Axpy(c.weight/weight, row, mean)
	}
	for _, c := range cells {
		if len(cells) > 1 {
			code(row, columns, c, 1, c.centre)
			kernel.Axpy(-1, mean, row)
			floats.Scale(math.Sqrt(c.weight), row)
			spread.Add(row)
		}
		for i := range c.spread.Rows {
			code(row, columns, c, 0, c.spread.Row(i))
			spread.Add(row)
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
	}
	return weight, nil
}

// squaresWithin sums the squares of the spreads within cells, for each column of [X y].
func squaresWithin(columns []column, cells []*cell) []float64 {
	sums := make([]float64, len(columns)+1)
	var terms []float64
	for _, c := range cells {
		if c.spread.Rows == 0 {
			continue
		}
		terms = append(terms[:0], c.centre...)
		kernel.SumSquares(terms, c.spread)
		for j := range columns {
			if column := &columns[j]; column.slot >= 0 && column.appliesTo(c.levels) {
				sums[j] += terms[column.slot]
			}
		}
		sums[len(columns)] += terms[len(terms)-1]
	}
	return sums
}
