package inference

import (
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
	grams    kernel.Matrix // each block's k×(k+1) Gram matrix, as one row; none if the rows are cheaper to factor
	reflects bool          // rows too many for that are factored by reflections, unless they are sparse
	scanPlan func() *scanPlan
}

func newWhitened(s *system, f frame) *whitened {
	w := &whitened{sys: s, frame: f}
	weighted, ends := s.weightedRows(f.sigmas)
	w.rows, w.ends = w.whiten(weighted), ends
	w.columns, w.scanPlan = w.rows.Transpose(), sync.OnceValue(w.newScanPlan)

	// A whitened row's zeros are the rotations that it is spared.
	k, size := float64(s.k), s.k*(s.k+1)
	rotations := floats.Count(func(v float64) bool { return v != 0 }, w.columns.Data[:s.k*w.rows.Rows])
	byRows, byGrams := float64(w.rows.Rows)*(20+k)+float64(rotations)*rotationCost(k), gramCost(s.k, len(s.blocks))
	if byReflections := k * (100 + float64(w.rows.Rows)*(1+0.1*k)); byReflections < byRows {
		byRows, w.reflects = byReflections, true
	}
	w.cost = overheadCost(len(s.blocks)) + 0.1*k*float64(w.rows.Rows) + byRows
	if size > 0 && len(w.ends)*size <= mostGramValues && byGrams < byRows {
		w.cost, w.reflects = w.cost+byGrams-byRows, false
		w.grams = kernel.NewMatrix(len(w.ends), min(padded(size), size+s.k+1))
		for g := range w.ends {
			from, to := w.span(g)
			gram := kernel.Matrix{Rows: s.k, Cols: s.k + 1, Stride: s.k + 1, Data: w.grams.Row(g)}
			kernel.NewAffine(w.columns.Slice(0, s.k, from, to), nil).Apply(gram, w.rows.Slice(from, to, 0, s.k+1), nil)
		}
	}
	return w
}

// padded rounds a length up to the one that the kernels take fastest.
func padded(length int) int { return (length + 15) &^ 15 }

func (w *whitened) span(block int) (from, to int) {
	if block > 0 {
		from = w.ends[block-1]
	}
	return from, w.ends[block]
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
