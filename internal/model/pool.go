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
func pool(ctx context.Context, columns []column, cells []*cell) (inference.Group, error) {
	width := len(columns) + 1
	var group inference.Group
	mean, row, weight := make([]float64, width), make([]float64, width), 0.0
	for _, c := range cells {
		group.N, group.LogWeight, weight = group.N+c.n, group.LogWeight+c.logWeight, weight+c.weight
		code(row, columns, c, 1, c.centre)
		kernel.Axpy(-1, mean, row)
		kernel.Axpy(c.weight/weight, row, mean)
	}

	count := centredRows(cells)
	rows := kernel.NewMatrix(1+min(count, width), width)
	kernel.Axpy(math.Sqrt(weight), mean, rows.Row(0))
	spread := kernel.NewStack(rows.Slice(1, rows.Rows, 0, width), count)
	within := make([]float64, width) // the squares of the spreads within cells
	for _, c := range cells {
		if len(cells) > 1 {
			code(row, columns, c, 1, c.centre)
			kernel.Axpy(-1, mean, row)
			floats.Scale(math.Sqrt(c.weight), row)
			spread.Add(row)
		}
		for i := range c.spread.Rows {
			code(row, columns, c, 0, c.spread.Row(i))
			for j, v := range row {
				within[j] += v * v
			}
			spread.Add(row)
		}
		if err := ctx.Err(); err != nil {
			return group, err
		}
	}
	spread.Flush()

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
