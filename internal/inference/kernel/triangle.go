package kernel

import "math"

// Cholesky factors in place the leading a.Rows columns of the upper triangle of
// a as UᵀU, and multiplies any further columns by U⁻ᵀ. It neither reads nor
// writes below the diagonal. It reports whether the matrix was positive
// definite; if not, a is left partly factored.
func Cholesky(a Matrix) bool {
	const cached, band = 320, 64 // rows
	if a.Rows <= cached {
		return choleskyByRows(a)
	}
	// A band of rows takes the part of all those above it in one matrix product.
	space := NewMatrix(band, a.Cols)
	for top := 0; top < a.Rows; top += band {
		bottom := min(top+band, a.Rows)
		rows, taken := a.Slice(top, bottom, top, a.Cols), space.Slice(0, bottom-top, top, a.Cols)
		NewAffine(a.Slice(0, top, top, bottom).Transpose(), nil).Apply(taken, a.Slice(0, top, top, a.Cols), nil)
		for i := range rows.Rows {
			Axpy(-1, taken.Row(i)[i:], rows.Row(i)[i:])
		}
		if !choleskyByRows(rows) {
			return false
		}
	}
	return true
}

func choleskyByRows(a Matrix) bool {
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

// Where each result waits on the one before, the most recent are used singly and last:
// a vector load would also wait for their stores to reach the cache.
const recent = 12

// SolveUpper sets x to U⁻¹x, where U is the upper triangle of the leading
// len(x) rows and columns of u.
func SolveUpper(u Matrix, x []float64) {
	n, latest := len(x), 0.0
	for i := n - 1; i >= 0; i-- {
		row, sum, j := u.Data[i*u.Stride:][:n], x[i], n
		if j > i+2*recent {
			j = i + recent
			sum -= Dot(x[j:], row[j:])
		}
		for j--; j > i+1; j-- {
			sum -= row[j] * x[j]
		}
		if j > i {
			sum -= row[j] * latest
		}
		latest = sum / row[i]
		x[i] = latest
	}
}

// InvertUpper returns the inverse of the upper triangle of the square matrix u,
// with zeros below the diagonal.
func InvertUpper(u Matrix) Matrix {
	const stripWidth = 32 // A strip of the inverse stays in cache, and ends at the diagonal.
	inverse := NewMatrix(u.Rows, u.Rows)
	for left := 0; left < u.Rows; left += stripWidth {
		right := min(left+stripWidth, u.Rows)
		for i := right - 1; i >= 0; i-- {
			row, from := inverse.Row(i)[:right], max(left, i+1)
			Combine(row[from:], inverse.Slice(i+1, right, from, right), u.Row(i)[i+1:])
			divide(row[from:], -u.At(i, i))
			row[i] = 1 / u.At(i, i)
		}
	}
	return inverse
}
