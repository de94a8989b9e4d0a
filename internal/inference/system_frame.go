package inference

import (
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// frame is the normal posterior of γ given the scales: γ = centre + root·θ, θ ~ N(0, I).
type frame struct {
	sigmas []float64
	centre []float64
	root   kernel.Matrix
	logDet float64 // of root's inverse
	misfit float64 // the sum of all the weighted squared residuals at the mean
}

// frameAt solves the augmented regression at the given scales.
func (s *system) frameAt(sigmas []float64) frame { return newFrame(sigmas, s.triangleAt(sigmas)) }

func (s *system) triangleAt(sigmas []float64) kernel.Matrix {
	r := s.fixed.Clone()
	for g, b := range s.blocks {
		linear.AddRows(r, b.Rows.Matrix, 1/sigmas[g])
	}
	return r
}

func newFrame(sigmas []float64, r kernel.Matrix) frame {
	k := r.Rows - 1
	return frame{sigmas, linear.LeastSquares(r), kernel.InvertUpper(r.Slice(0, k, 0, k)), linear.LogDet(r, k), r.At(k, k) * r.At(k, k)}
}

// logMarginal returns the log posterior density of a frame's log scales, with γ integrated out, up to a constant.
func (s *system) logMarginal(f frame) float64 { return s.logScales(f.sigmas) - f.logDet - f.misfit/2 }

// weightedRows stacks each block's rows over its σ, and then the fixed rows. ends says where each set ends.
func (s *system) weightedRows(sigmas []float64) (rows kernel.Matrix, ends []int) {
	total := s.fixed.Rows
	for _, b := range s.blocks {
		total += b.Rows.Rows
	}
	rows, next := kernel.NewMatrix(total, s.k+1), 0
	add := func(set kernel.Matrix, weight float64) {
		for i := range set.Rows {
			if !isZero(set.Row(i)) {
				kernel.Axpy(weight, set.Row(i), rows.Row(next))
				next++
			}
		}
		ends = append(ends, next)
	}
	for g, b := range s.blocks {
		add(b.Rows.Matrix, 1/sigmas[g])
	}
	add(s.fixed, 1)
	return rows.Slice(0, next, 0, s.k+1), ends
}

// whiten rewrites rows over θ.
func (f *frame) whiten(rows kernel.Matrix) kernel.Matrix {
	k := len(f.centre)
	out := kernel.NewMatrix(rows.Rows, k+1)
	kernel.NewAffine(rows.Slice(0, rows.Rows, 0, k), nil).Apply(out.Slice(0, rows.Rows, 0, k), f.root, nil)
	for i := range rows.Rows {
		out.Set(i, k, rows.At(i, k)-kernel.Dot(rows.Row(i)[:k], f.centre))
	}
	return out
}
