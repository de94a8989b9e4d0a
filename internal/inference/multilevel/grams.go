package multilevel

import (
	"math"
	"slices"

	"credence/internal/inference/kernel"
)

// newGrams returns the upper triangle of each noise group's Gram matrix, as one row, for a family that is all γ
// and has no quadrature to keep smooth. Its tree then costs a tenth as much by Cholesky's method as by rotations.
func (f *family) newGrams() (grams kernel.Matrix) {
	const least, mostValues, tiny = 8, 1 << 22, 1e-100
	data, size := &f.tiers[0], f.k+1
	if len(f.tiers) > 1 || len(f.unknown) < 2 || f.Overlap != nil || f.k < least || len(f.Noise)*size*size > mostValues ||
		slices.ContainsFunc(data.rows.Data, func(v float64) bool { return v != 0 && math.Abs(v) < tiny }) {
		return grams
	}
	grams = kernel.NewMatrix(len(f.Noise), size*size)
	for g := range f.Noise {
		for i, to := data.rowsOf(g); i < to; i++ {
			addSquare(grams.Row(g), append(slices.Clone(data.rows.Row(i)), f.data.sides[0][i]))
		}
	}
	return grams
}

// addSquare adds a row's outer product to an upper triangle.
func addSquare(triangle, row []float64) {
	for j, v := range row {
		if v != 0 {
			kernel.Axpy(v, row[j:], triangle[j*(len(row)+1):])
		}
	}
}

// factorGrams sets the root, and reports whether it kept the digits that a chain needs.
func (t *tree) factorGrams(s *scales) bool {
	const leastPivot, mostTerms = 1e-6, 1e9 // Then a log density is good to about 10⁻⁶.
	if t.grams.Rows == 0 {
		return false
	}
	k, root, diagonal := t.k, t.root, t.space
	kernel.Multiply(t.scratch, t.weights, t.weights)
	kernel.Combine(root.Data, t.grams, t.scratch)
	s.eachDenseRow(t.row, func() { addSquare(root.Data, t.row) })
	for j := range diagonal {
		diagonal[j] = root.At(j, j)
	}
	if !kernel.Cholesky(root.Slice(0, k, 0, k+1)) {
		return false
	}
	mean, misfit, terms := t.row[:k], diagonal[k], diagonal[k]
	for j := range mean {
		mean[j] = root.At(j, k)
	}
	root.Set(k, k, math.Sqrt(max(misfit-kernel.Dot(mean, mean), 0)))
	kernel.SolveUpper(root, mean)
	for j, v := range mean {
		if terms += v * diagonal[j] * v; !(root.At(j, j)*root.At(j, j) > leastPivot*diagonal[j]) {
			return false
		}
	}
	return terms < mostTerms
}
