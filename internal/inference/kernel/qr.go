package kernel

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/parallel"
)

// ChunkRows is the number of rows to give Absorb at a time. Fewer are slower,
// and more gain little.
const ChunkRows = 256

// Absorb folds new rows into the p×p upper triangle r by Householder
// reflections, so that rᵀr grows by the rows' Gram matrix. Row j of columns
// holds column j of the m new rows, and is destroyed. The diagonal of r ends up
// non-negative. It costs 2mp² operations.
func Absorb(r, columns Matrix) {
	p := r.Cols
	columns.Rows = p
	columns.checkBounds()
	j := p % 2
	if j == 1 {
		var h reflector
		h.eliminate(r.Row(0), 0, columns.Row(0))
		for l := 1; l < p; l++ {
			h.reflect(l, columns.Row(l))
		}
	}
	const worthSharing = 1 << 16 // values
	for ; p-j > panelColumns && (p-j)*columns.Cols > worthSharing; j += panelColumns {
		absorbPanel(r, columns, j)
	}
	var h pair
	for ; j < p; j += 2 {
		h.eliminate(r, columns, j)
		h.reflect(columns, j+2, p)
	}
}

const panelColumns = 32

// absorbPanel eliminates some columns, and only then reflects the later ones, in strips that stay
// in cache and share the cores. Each column meets the same operations as it would otherwise.
func absorbPanel(r, columns Matrix, first int) {
	pairs, end := make([]pair, panelColumns/2), first+panelColumns
	for i := range pairs {
		pairs[i].eliminate(r, columns, first+2*i)
		pairs[i].reflect(columns, first+2*i+2, end)
	}
	err := parallel.ForEach(context.Background(), (r.Cols-first-1)/panelColumns, 3, func() func(int) error {
		return func(strip int) error {
			from := end + strip*panelColumns
			for i := range pairs {
				pairs[i].reflect(columns, from, min(from+panelColumns, r.Cols))
			}
			return nil
		}
	})
	if err != nil {
		panic(err) // The strips fail only by panicking.
	}
}

// pair is two successive reflectors. Applying both to two columns at a time halves the loads and stores.
type pair struct {
	first, second reflector
	overlap       float64 // of their tails
}

func (h *pair) eliminate(r, columns Matrix, j int) {
	h.first.eliminate(r.Row(j), j, columns.Row(j))
	h.first.reflect(j+1, columns.Row(j+1))
	h.second.eliminate(r.Row(j+1), j+1, columns.Row(j+1))
	h.overlap = Dot(h.first.tail, h.second.tail)
}

// reflect applies h to an even number of columns.
func (h *pair) reflect(columns Matrix, from, to int) {
	if columns.Rows = to; vectorised {
		reflectPairsAVX2(&h.first, &h.second, h.overlap, &columns, from)
		return
	}
	for l := from; l < to; l++ {
		h.first.reflect(l, columns.Row(l))
		h.second.reflect(l, columns.Row(l))
	}
}

// reflector is I − tau·vvᵀ with v = (head, tail), acting on a row of the triangle
// and the new rows, followed by a change of that row's sign. With the pivot made
// non-negative first, the head is a sum that cannot cancel.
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
	h.row, h.tail = row, column
	pivot, unit, below := row[j], 1.0, Dot(column, column)
	if !isSafe(below) || !isSafe(below+pivot*pivot) {
		largest := floats.Norm(column, math.Inf(1))
		if largest == 0 {
			h.head, h.tau = 1, 2 // Changes nothing.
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

// reflect applies h to column l.
func (h *reflector) reflect(l int, column []float64) {
	weight := h.tau * (h.head*h.row[l] + Dot(h.tail, column))
	h.row[l] = weight*h.head - h.row[l]
	Axpy(-weight, h.tail, column)
}

// isSafe reports whether a sum of squares is moderate enough that its root can
// multiply or divide entries from 1e-200 to 1e200 with room to spare.
func isSafe(squares float64) bool { return 1e-100 < squares && squares < 1e100 }

// AddRow folds one row, which it destroys, into the upper triangle r by Givens
// rotations, which stay accurate however unequal the rows' sizes are. Zeros in
// the row cost nothing. The diagonal entries that it touches end up positive.
// Any columns beyond the triangle are rotated along.
func AddRow(r Matrix, row []float64) {
	for j, b := range row[:r.Rows] {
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
