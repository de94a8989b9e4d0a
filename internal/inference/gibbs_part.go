package inference

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// part is coefficients that are independent of other parts, given the core and the scales.
type part struct {
	columns []int
	sources []int // the blocks that touch it, and then the rows of fixed, counted on from the blocks
	// rows run over the part, the core and y. The first are a triangle of known variance.
	rows   kernel.Matrix
	owners []int // each row's block
}

// factor rotates the rows, under their blocks' weights, into work: the part's own triangle, and then its rest.
func (p *part) factor(work kernel.Matrix, weights []float64) {
	size := len(p.columns)
	copy(work.Data, p.rows.Data[:size*p.rows.Stride])
	triangle := work.Slice(0, size, 0, work.Cols)
	for i := size; i < work.Rows; i++ {
		row := work.Row(i)
		floats.ScaleTo(row, math.Sqrt(weights[p.owners[i]]), p.rows.Row(i))
		kernel.AddRow(triangle, row)
	}
}

// rest returns what a factored part says of the core, with its own coefficients integrated out.
func (p *part) rest(work kernel.Matrix) kernel.Matrix {
	return work.Slice(len(p.columns), work.Rows, len(p.columns), work.Cols)
}

// solve sets x to the factored part's mean given the core's theta, plus its root times z.
func (p *part) solve(work kernel.Matrix, theta, z, x []float64) {
	for j := range x {
		x[j] = z[j] - kernel.Dot(theta, work.Row(j)[len(x):])
	}
	kernel.SolveUpper(work, x)
}

// addSquares adds each row's squared residual to its block's sum.
func (p *part) addSquares(squares, theta, x []float64) {
	for i, g := range p.owners {
		row := p.rows.Row(i)
		residual := kernel.Dot(x, row) + kernel.Dot(theta, row[len(x):])
		squares[g] += residual * residual
	}
}

// addVariances adds the variance of each row's residual, given the inverse of the core's factor.
func (p *part) addVariances(squares []float64, work, coreInverse kernel.Matrix) {
	size, k := len(p.columns), coreInverse.Rows
	inverse := kernel.InvertUpper(work.Slice(0, size, 0, size))
	own, through, shared := make([]float64, size), make([]float64, k), make([]float64, k)
	for i, g := range p.owners {
		kernel.Combine(own, inverse, p.rows.Row(i))
		kernel.Combine(through, work.Slice(0, size, size, size+k), own)
		kernel.Axpy(-1, p.rows.Row(i)[size:size+k], through)
		kernel.Combine(shared, coreInverse, through)
		squares[g] += kernel.Dot(own, own) + kernel.Dot(shared, shared)
	}
}

// logLikelihood is that of the weights given the core's theta, with the part integrated out, up to a constant.
func (p *part) logLikelihood(work kernel.Matrix, weights, theta []float64) float64 {
	p.factor(work, weights)
	sum, rest := -linear.LogDet(work, len(p.columns)), p.rest(work)
	for i := range rest.Rows {
		residual := kernel.Dot(theta, rest.Row(i))
		sum -= residual * residual / 2
	}
	return sum
}
