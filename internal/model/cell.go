package model

import (
	"context"
	"math"

	"credence/internal/inference/kernel"
)

// cell stands for the rows that share every factor's level, in space that does
// not grow with their number. It describes the numeric terms, then the response.
//
// Keeping the centre apart from the spread, and the spread as a factor rather
// than a Gram matrix, loses no digits to large offsets or to near collinearity.
type cell struct {
	levels    []int // of each variable; unused where that is numeric
	group     int   // the noise group
	n         float64
	weight    float64 // Σ w
	logWeight float64 // Σ log w
	centre    []float64
	spread    kernel.Matrix // has the Gram matrix of the rows √w·(row − centre)
}

// product is the columns whose product is one numeric term.
type product [][]float64

// gather writes the term's values in the given rows.
func (p product) gather(dst []float64, rows []int32) {
	for i, row := range rows {
		dst[i] = p[0][row]
	}
	for _, column := range p[1:] {
		for i, row := range rows {
			dst[i] *= column[row]
		}
	}
}

// folder makes cells from rows of columns.
type folder struct {
	terms   []product // the response last
	weights []float64 // nil for all ones
	chunk   kernel.Matrix
}

func newFolder(terms []product, weights []float64, rows int) *folder {
	return &folder{terms, weights, kernel.NewMatrix(len(terms)+1, min(rows, kernel.ChunkRows))}
}

// fold returns the cell of some rows, at least one.
func (f *folder) fold(ctx context.Context, rows []int32) (cell, error) {
	p := len(f.terms)
	c := cell{n: float64(len(rows)), centre: make([]float64, p)}
	if len(rows) <= min(p, f.chunk.Cols) {
		// The rows themselves are smaller than their triangle.
		chunk := f.load(&c, rows, true)
		c.weight = kernel.Dot(chunk.Row(0), chunk.Row(0))
		if len(rows) > 1 {
			c.spread = chunk.Slice(1, p+1, 0, len(rows)).Transpose()
		}
		return c, nil
	}
	r := kernel.NewMatrix(p+1, p+1)
	for from := 0; from < len(rows); from += f.chunk.Cols {
		kernel.Absorb(r, f.load(&c, rows[from:min(from+f.chunk.Cols, len(rows))], from == 0))
		if err := ctx.Err(); err != nil {
			return c, err
		}
	}
	c.recentre(r)
	return c, nil
}

// load returns the columns of √w·(1, row − centre). The first rows set the centre.
func (f *folder) load(c *cell, rows []int32, first bool) kernel.Matrix {
	chunk := f.chunk.Slice(0, f.chunk.Rows, 0, len(rows))
	roots := chunk.Row(0)
	for i, row := range rows {
		roots[i] = 1
		if f.weights != nil {
			roots[i] = math.Sqrt(f.weights[row])
			c.logWeight += math.Log(f.weights[row])
		}
	}
	for j, term := range f.terms {
		column := chunk.Row(j + 1)
		term.gather(column, rows)
		if first {
			c.centre[j] = weightedMean(column, roots)
		}
		for i, v := range column {
			column[i] = (v - c.centre[j]) * roots[i]
		}
	}
	return chunk
}

// weightedMean is exact for a constant column.
func weightedMean(values, roots []float64) float64 {
	sum, weight := 0.0, 0.0
	for i, v := range values {
		sum += roots[i] * roots[i] * (v - values[0])
		weight += roots[i] * roots[i]
	}
	return values[0] + sum/weight
}

// recentre completes the cell from the triangle of (1, row − centre), where centre was only near the mean.
func (c *cell) recentre(r kernel.Matrix) {
	c.weight = r.At(0, 0) * r.At(0, 0)
	kernel.Axpy(1/r.At(0, 0), r.Row(0)[1:], c.centre)
	c.spread = r.Slice(1, r.Rows, 1, r.Cols)
}

// everyRow lists the rows from 0 to n − 1.
func everyRow(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}
