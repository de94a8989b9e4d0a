package kernel

import "math"

// Multiply sets dst[i] to x[i]·y[i] over the length of x.
func Multiply(dst, x, y []float64) {
	dst, y = dst[:len(x)], y[:len(x)]
	if vectorised {
		multiplyAVX2(dst, x, y)
		return
	}
	for i, v := range x {
		dst[i] = v * y[i]
	}
}

// RotateEach applies to each column of x and of y the Givens rotation that folds y's first element into x's.
// That must be positive, and the squares of both in range. It leaves y's first row as it was.
func RotateEach(x, y Matrix) {
	y.Rows, y.Cols = x.Rows, x.Cols
	if vectorised && x.Rows > 0 {
		x.checkBounds()
		y.checkBounds()
		rotateEachAVX2(&x, &y)
		return
	}
	for i := 0; i < x.Cols && x.Rows > 0; i++ {
		a, b := x.Data[i], y.Data[i]
		x.Data[i] = math.Sqrt(a*a + b*b)
		inverse := 1 / x.Data[i]
		c, s := a*inverse, b*inverse
		for l := 1; l < x.Rows; l++ {
			u, v := x.At(l, i), y.At(l, i)
			x.Set(l, i, c*u+s*v)
			y.Set(l, i, c*v-s*u)
		}
	}
}
