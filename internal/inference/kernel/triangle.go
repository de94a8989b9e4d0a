package kernel

import "math"

// Cholesky factors in place the leading a.Rows columns of the upper triangle of
// a as UᵀU, and multiplies any further columns by U⁻ᵀ. It neither reads nor
// writes below the diagonal. It reports whether the matrix was positive
// definite; if not, a is left partly factored.
func Cholesky(a Matrix) bool {
	if vectorised {
		a.checkBounds()
		return choleskyAVX2(&a)
	}
	for i := range a.Rows {
		row := a.Row(i)[i:]
		for l := range i {
			Axpy(-a.At(l, i), a.Row(l)[i:], row)
		}
		if !(row[0] > 0) {
			return false
		}
		root := math.Sqrt(row[0])
		row[0] = root
		divide(row[1:], root)
	}
	return true
}

// SolveUpper sets x to U⁻¹x, where U is the upper triangle of the leading
// len(x) rows and columns of u.
func SolveUpper(u Matrix, x []float64) {
	// The latest results are read singly and last: a vector load would wait for
	// their stores to reach the cache.
	const recent = 12
	for i := len(x) - 1; i >= 0; i-- {
		row, sum, j := u.Data[i*u.Stride:][:len(x)], x[i], len(x)
		if j > i+2*recent {
			j = i + recent
			sum -= Dot(x[j:], row[j:])
		}
		for j--; j > i; j-- {
			sum -= row[j] * x[j]
		}
		x[i] = sum / row[i]
	}
}

// InvertUpper returns the inverse of the upper triangle of the square matrix u,
// with zeros below the diagonal.
func InvertUpper(u Matrix) Matrix {
	n := u.Rows
	inverse := NewMatrix(n, n)
	for i := n - 1; i >= 0; i-- {
		row, pivot := inverse.Row(i), u.At(i, i)
		Combine(row[i+1:], inverse.Slice(i+1, n, i+1, n), u.Row(i)[i+1:])
		row[i] = -1
		divide(row[i:], -pivot)
	}
	return inverse
}
