package kernel

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// ChunkRows is the number of rows at a time that Absorb folds fastest.
const ChunkRows = 256

const (
	// reflectWidth columns share each pass over a reflector.
	reflectWidth = 4
	// reflectorBatch reflectors share each fetch of those columns into cache.
	reflectorBatch = 8
)

// Absorb folds new rows into the p×p upper triangle r by Householder
// reflections, so that rᵀr grows by the rows' Gram matrix. Row j of columns
// holds column j of the m new rows, and is destroyed. The diagonal of r ends up
// non-negative. It costs 2mp² operations.
func Absorb(r, columns Matrix) {
	p := r.Rows
	columns.checkBounds()
	var batch [reflectorBatch]reflector
	for first, end := 0, 0; first < p; first = end {
		// The first batch is the short one, so that later columns come in whole groups.
		end = first + (p-first-1)%reflectorBatch + 1
		for j := first; j < end; j++ {
			h := &batch[j-first]
			h.eliminate(r.Row(j), j, columns.Row(j))
			h.reflect(&columns, j+1, end)
		}
		for l := end; l < p; l += reflectWidth {
			for j := range end - first {
				batch[j].reflect(&columns, l, l+reflectWidth)
			}
		}
	}
}

// reflector is I − tau·vvᵀ with v = (head, tail), acting on a row of the triangle
// and the new rows, followed by a change of that row's sign: Golub and Van Loan,
// Matrix Computations, section 5.1. A tau of zero stands for no change at all.
type reflector struct {
	row, tail []float64
	head, tau float64
}

// eliminate makes h the reflector that folds column into row[j], and sets row[j].
// The column's storage becomes the tail.
func (h *reflector) eliminate(row []float64, j int, column []float64) {
	if row[j] < 0 {
		floats.Scale(-1, row[j:])
	}
	h.row, h.tail, h.tau = row, column, 0
	pivot, unit, below := row[j], 1.0, Dot(column, column)
	if !isSafe(below) || !isSafe(below+pivot*pivot) {
		largest := floats.Norm(column, math.Inf(1))
		if largest == 0 {
			return
		}
		unit = max(largest, pivot)
		divide(column, unit)
		pivot, below = pivot/unit, Dot(column, column)
	}
	norm := math.Sqrt(pivot*pivot + below)
	h.head = pivot + norm
	h.tau = 1 / (norm * h.head)
	row[j] = norm * unit
}

// reflect applies h to the columns in [from, to).
func (h *reflector) reflect(columns *Matrix, from, to int) {
	if h.tau == 0 {
		return
	}
	for l := from; l < to; {
		if vectorised && (to-l)%reflectWidth == 0 {
			reflectAVX2(h, h.row[l:to], columns.Data[l*columns.Stride:], columns.Stride)
			l += reflectWidth
			continue
		}
		column := columns.Row(l)
		w := h.tau * (h.head*h.row[l] + Dot(h.tail, column))
		h.row[l] = w*h.head - h.row[l]
		Axpy(-w, h.tail, column)
		l++
	}
}

// isSafe reports whether a sum of squares is moderate enough that its root can
// multiply or divide entries from 1e-200 to 1e200 with room to spare.
func isSafe(squares float64) bool { return 1e-100 < squares && squares < 1e100 }

// AddRow folds one row, which it destroys, into the upper triangle r by Givens
// rotations, which stay accurate however unequal the rows' sizes are. Zeros in
// the row cost nothing. The diagonal entries that it touches end up positive.
func AddRow(r Matrix, row []float64) {
	for j, b := range row {
		if b == 0 {
			continue
		}
		top := r.Row(j)[j:]
		a := top[0]
		squares := a*a + b*b
		norm := math.Sqrt(squares)
		if !isSafe(squares) {
			norm = math.Hypot(a, b)
		}
		top[0] = norm
		x, y := top[1:], row[j+1:]
		if c, s := a/norm, b/norm; a == 0 || math.Abs(c*s) > tinyRatio {
			Rotate(x, y, c, s)
			continue
		}
		for l, v := range x {
			x[l] = timesRatio(v, a, norm) + timesRatio(y[l], b, norm)
			y[l] = timesRatio(y[l], a, norm) - timesRatio(v, b, norm)
		}
	}
}

// tinyRatio is the size below which a sine or cosine is near to underflow.
const tinyRatio = 1e-300

// timesRatio returns x·a/b, for |a| ≤ b, even when a/b underflows.
func timesRatio(x, a, b float64) float64 {
	if ratio := a / b; math.Abs(ratio) > tinyRatio {
		return x * ratio
	}
	return x / b * a
}
