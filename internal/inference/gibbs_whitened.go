package inference

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
)

// mostGramValues bounds the memory of the Gram matrices.
const mostGramValues = 1 << 23

// whitened is a system in a frame's coordinates θ. The rows of known variance
// come last, as one more block whose relative weight is always 1.
// Where there are parts, the system and the frame are the core's alone.
type whitened struct {
	sys *system
	frame
	arrow
	rows     kernel.Matrix // every block's, in turn
	columns  kernel.Matrix // the same, transposed
	ends     []int         // where each block's rows end
	sparse   bool          // rotating the rows is cheaper than any Gram matrix
	grams    kernel.Matrix // each block's k×(k+1) Gram matrix, as one row; none if their sum is cheaper made afresh
	scanPlan func() *scanPlan
}

func newWhitened(s *system, f frame) *whitened {
	w := &whitened{sys: s, frame: f}
	weighted, ends := s.weightedRows(f.sigmas)
	w.rows, w.ends = w.whiten(weighted), ends
	w.columns, w.scanPlan = w.rows.Transpose(), sync.OnceValue(w.newScanPlan)

	// A whitened row's zeros are the rotations that it is spared.
	k, rows, size := float64(s.k), float64(w.rows.Rows), s.k*(s.k+1)
	rotations := floats.Count(func(v float64) bool { return v != 0 }, w.columns.Data[:s.k*w.rows.Rows])
	byRows, byGrams, byProduct := rows*(20+k)+float64(rotations)*rotationCost(k), gramCost(s.k, len(s.blocks)), gramCost(s.k, 0)+500+rows*k*(3+0.035*k)
	if size == 0 || len(w.ends)*size > mostGramValues {
		byGrams = math.Inf(1)
	}
	least := min(byRows, byGrams, byProduct)
	w.cost, w.sparse = overheadCost(len(s.blocks))+0.1*k*rows+least, least == byRows
	if least == byGrams {
		w.grams = kernel.NewMatrix(len(w.ends), min(padded(size), size+s.k+1))
		for g := range w.ends {
			from, to := w.span(g)
			w.gram(kernel.Matrix{Rows: s.k, Cols: s.k + 1, Stride: s.k + 1, Data: w.grams.Row(g)}, from, slices.Repeat([]float64{1}, to-from))
		}
	}
	return w
}

// gram sets the upper triangle of dst to the Gram matrix of consecutive rows, under their weights.
func (w *whitened) gram(dst kernel.Matrix, from int, weights []float64) {
	k, to := w.sys.k, from+len(weights)
	band := max(48, padded(k/8))
	weighted := kernel.NewMatrix(min(band, k), len(weights))
	for top := 0; top < k; top += band {
		weighted.Rows = min(band, k-top)
		for i := range weighted.Rows {
			kernel.Multiply(weighted.Row(i), weights, w.columns.Row(top + i)[from:])
		}
		kernel.NewAffine(weighted, nil).Apply(dst.Slice(top, top+weighted.Rows, top, k+1), w.rows.Slice(from, to, top, k+1), nil)
	}
}

// padded rounds a length up to the one that the kernels take fastest.
func padded(length int) int { return (length + 15) &^ 15 }

func (w *whitened) span(block int) (from, to int) {
	if block > 0 {
		from = w.ends[block-1]
	}
	return from, w.ends[block]
}

// byRow fills dst with a value of each block for each of its rows.
func (w *whitened) byRow(dst, values []float64) []float64 {
	i := 0
	for g, end := range w.ends {
		for value := values[g]; i < end; i++ {
			dst[i] = value
		}
	}
	return dst
}

func (w *whitened) rowsOf(block int) kernel.Matrix {
	from, to := w.span(block)
	return w.rows.Slice(from, to, 0, w.rows.Cols)
}

// The costs of a sweep's steps, roughly in nanoseconds.

func overheadCost(blocks int) float64 { return 80 + 20*float64(blocks) }

func rotationCost(width float64) float64 { return 20 + 0.15*width }

func gramCost(columns, blocks int) float64 {
	k := float64(columns)
	return k * (20 + k*(0.1*float64(blocks+1)+0.025*k))
}
