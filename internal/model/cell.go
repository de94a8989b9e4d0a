package model

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
)

// cell stands for the rows that share every factor's level, in space that does
// not grow with their number. It describes the numeric terms, then the response.
//
// Keeping the centre apart from the spread, and the spread as a factor rather
// than a Gram matrix, loses no digits to large offsets or to near collinearity.
type cell struct {
	levels    []int // of each variable; unused where that is numeric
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

func (p product) at(row int32) float64 {
	value := p[0][row]
	for _, column := range p[1:] {
		value *= column[row]
	}
	return value
}

// folder makes cells from rows of columns.
type folder struct {
	terms   []product // the response last
	weights []float64 // nil for all ones
}

const mostPooledWidth = 256 // which takes a megabyte

// foldingSpaces spare a small request its largest allocation. What they hold is overwritten before it is read.
var foldingSpaces = sync.Pool{New: func() any { return new([]float64) }}

// spreadRows is the number of rows in the spread of a cell of n rows.
func (f *folder) spreadRows(n int) int { return min(n-1, len(f.terms)) }

// fold returns the cell of some rows, at least one.
func (f *folder) fold(ctx context.Context, rows []int32) (cell, error) {
	p := len(f.terms)
	c := cell{centre: make([]float64, p), spread: kernel.NewMatrix(f.spreadRows(len(rows)), p)}
	err := f.fill(ctx, &c, rows)
	return c, err
}

// fill folds some rows, at least one, into a cell whose centre and spread have their sizes.
func (f *folder) fill(ctx context.Context, c *cell, rows []int32) error {
	p := len(f.terms)
	c.n, c.logWeight = float64(len(rows)), 0
	if len(rows) <= p+1 {
		f.contrast(c, rows)
		return nil
	}
	space, width := foldingSpaces.Get().(*[]float64), p+1
	if width <= mostPooledWidth {
		defer foldingSpaces.Put(space)
	}
	size := width * (width + min(len(rows), kernel.ChunkRows))
	*space = slices.Grow((*space)[:0], size)[:size]
	r := kernel.Matrix{Rows: width, Cols: width, Stride: width, Data: (*space)[:width*width]}
	clear(r.Data)
	for from := 0; from < len(rows); from += kernel.ChunkRows {
		some := rows[from:min(from+kernel.ChunkRows, len(rows))]
		chunk := kernel.Matrix{Rows: width, Cols: len(some), Stride: len(some), Data: (*space)[width*width:]}
		f.load(chunk, c, some, from == 0)
		kernel.Absorb(r, chunk)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	spread := c.recentre(r)
	for i := range p {
		copy(c.spread.Row(i), spread.Row(i))
	}
	return nil
}

// contrast folds rows too few to fill a triangle. Each after the first leaves its
// difference from the mean of those before it: the weighted Helmert contrasts.
func (f *folder) contrast(c *cell, rows []int32) {
	c.weight = f.weigh(c, rows[0])
	clear(c.centre) // It is measured from the first row, until the end.
	for i, row := range rows[1:] {
		w := f.weigh(c, row)
		share := w / (c.weight + w)
		root, spread := math.Sqrt(c.weight/(c.weight+w)*w), c.spread.Row(i)
		for j, term := range f.terms {
			difference := term.at(row) - term.at(rows[0]) - c.centre[j]
			spread[j], c.centre[j] = root*difference, c.centre[j]+share*difference
		}
		c.weight += w
	}
	for j, term := range f.terms {
		c.centre[j] += term.at(rows[0])
	}
}

// weigh returns a row's weight, and adds its log to the cell's.
func (f *folder) weigh(c *cell, row int32) float64 {
	if f.weights == nil {
		return 1
	}
	c.logWeight += math.Log(f.weights[row])
	return f.weights[row]
}

// load fills chunk with the columns of √w·(1, row − centre), for rows in ascending order. The first rows set the centre.
func (f *folder) load(chunk kernel.Matrix, c *cell, rows []int32, first bool) {
	roots := chunk.Row(0)
	for i, row := range rows {
		roots[i] = 1
		if f.weights != nil {
			roots[i] = math.Sqrt(f.weigh(c, row))
		}
	}
	for j, term := range f.terms {
		column := chunk.Row(j + 1)
		if len(term) == 1 && int(rows[len(rows)-1]-rows[0]) == len(rows)-1 { // They ascend, so they are consecutive.
			copy(column, term[0][rows[0]:])
		} else {
			term.gather(column, rows)
		}
		if first {
			c.centre[j] = weightedMean(column, roots)
		}
		if floats.AddConst(-c.centre[j], column); f.weights != nil {
			kernel.Multiply(column, column, roots)
		}
	}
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

// recentre takes the triangle of (1, row − centre), where centre was only near
// the mean. It sets the cell's weight and centre, and returns the spread.
func (c *cell) recentre(r kernel.Matrix) kernel.Matrix {
	c.weight = r.At(0, 0) * r.At(0, 0)
	kernel.Axpy(1/r.At(0, 0), r.Row(0)[1:], c.centre)
	return r.Slice(1, r.Rows, 1, r.Cols)
}
