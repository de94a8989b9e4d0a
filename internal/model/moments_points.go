package model

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/limit"
	"credence/internal/table"
)

// points lists, for each cell with rows, the used columns' mean, 0, and the rows of their spread, all with the
// cell's levels. It also returns each point's cell, and the number of rows that the cells stand for.
func (m *Moments) points(ctx context.Context, used []int, limits *limit.Limits) (t *table.Table, owners []int32, total float64, err error) {
	columns := make([][]float64, len(used))
	for i := range m.Cells.Moments {
		c := &m.Cells.Moments[i]
		if c.N == 0 {
			continue
		}
		total += c.N
		if err := cmp.Or(checkCount(total, cellsPointer), m.checkCell(c, used), ctx.Err()); err != nil {
			return nil, nil, 0, err
		}
		spread, err := spreadOf(c, used)
		if err != nil {
			return nil, nil, 0, err
		}
		for j, name := range used {
			columns[j] = append(columns[j], c.Mean[name], 0)
			for k := range spread.Rows {
				columns[j] = append(columns[j], spread.At(k, j))
			}
		}
		for range 2 + spread.Rows {
			owners = append(owners, int32(i))
		}
		held := float64(len(owners)) * float64(len(used))
		if err := limits.Hold(held, "values or more in its moments", cellsPointer); err != nil {
			return nil, nil, 0, err
		}
	}
	t = m.Cells.Levels.Take(owners)
	for j, name := range used {
		t.Attach(m.Names[name], columns[j])
	}
	return t, owners, total, nil
}

// errCell refuses a field of a cell.
func errCell(c *table.Moments, field, format string, args ...any) error {
	return fault.New(fault.InvalidData, fault.Pointer(cellsPointer, c.Index, field), "in cell %d, "+format, append([]any{c.Index + 1}, args...)...)
}

// checkCell refuses moments of the wrong shape, and unusable ones of the used columns.
func (m *Moments) checkCell(c *table.Moments, used []int) error {
	k := len(m.Names)
	switch {
	case len(c.Mean) != k:
		return errCell(c, "mean", "there are %d means for %d names: give one for each, in their order", len(c.Mean), k)
	case c.Covariance == nil && c.N > 1:
		return errCell(c, "covariance", "n is %g and there is no covariance: it may be null only where n is 1", c.N)
	case c.Covariance != nil && (len(c.Covariance) != k || slices.ContainsFunc(c.Covariance, func(row []float64) bool { return len(row) != k })):
		return errCell(c, "covariance", "the covariance is not %d by %d: give it a row and a column for each name", k, k)
	}
	for _, i := range used {
		if math.Abs(c.Mean[i]) > largest || c.N > 1 && c.N*c.Covariance[i][i] > largest*largest {
			return errCell(c, "mean", "%s is beyond the %g that can be squared safely: rescale it", fault.Quote(m.Names[i]), largest)
		}
		if c.N > 1 && slices.ContainsFunc(used, func(j int) bool { return math.IsNaN(c.Covariance[i][j]) }) {
			return errCell(c, "covariance", "a covariance of %s is null, though n is %g: leave out the rows with a missing value before grouping",
				fault.Quote(m.Names[i]), c.N)
		}
	}
	return nil
}

// spreadOf returns at most n − 1 rows whose Gram matrix is n − 1 times the covariance of the used columns.
func spreadOf(c *table.Moments, used []int) (spread kernel.Matrix, err error) {
	if c.Covariance == nil {
		return spread, nil
	}
	covariance := make([][]float64, len(used))
	for i, row := range used {
		covariance[i] = make([]float64, len(used))
		for j, column := range used {
			if v := c.Covariance[row][column]; !math.IsNaN(v) {
				covariance[i][j] = v
			}
		}
	}
	root, err := linear.NewRoot(covariance)
	if err != nil {
		return spread, errCell(c, "covariance", "no rows have this covariance: it %v. Check it, and send it to full precision", err)
	}
	// Rounding to ten digits can feign a higher rank, with pivots of five.
	const feigned = 1e-4
	spread = root.Rows()
	if rank := int(min(c.N-1, float64(spread.Rows))); rank < spread.Rows {
		if j := root.Order[rank]; spread.At(rank, j) > feigned*math.Sqrt(covariance[j][j]) {
			return spread, errCell(c, "n", "this covariance needs more than %d rows, and n is %g: check n, and send the covariance to full precision", rank+1, c.N)
		}
		spread = spread.Slice(0, rank, 0, spread.Cols)
	}
	for i := range spread.Rows {
		floats.Scale(math.Sqrt(c.N-1), spread.Row(i))
	}
	return spread, nil
}
