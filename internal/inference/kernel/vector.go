package kernel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Scratch returns n zeros. If they are few and do not outlive the caller, they are on its stack, since this is inlined.
func Scratch(n int) []float64 {
	const few = 32
	if n <= few {
		return make([]float64, few)[:n:n]
	}
	return make([]float64, n)
}

// Dot returns Σ x[i]·y[i] over the length of x.
func Dot(x, y []float64) float64 {
	y = y[:len(x)]
	if vectorised {
		return dotAVX2(x, y)
	}
	var s0, s1, s2, s3 float64 // Separate sums hide the latency of addition.
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
	}
	for i, v := range x {
		s0 += v * y[i]
	}
	return (s0 + s1) + (s2 + s3)
}

// WeightedDots returns Σ w[i]·x[i]² and Σ w[i]·x[i]·y[i] over the length of x.
func WeightedDots(x, y, w []float64) (squares, products float64) {
	y, w = y[:len(x)], w[:len(x)]
	if vectorised {
		return weightedDotsAVX2(x, y, w)
	}
	for i, v := range x {
		squares, products = squares+w[i]*v*v, products+w[i]*v*y[i]
	}
	return squares, products
}

// Runs returns spans outside which x is zero. No two are within gap elements of each other.
func Runs(x []float64, gap int) (runs [][2]int) {
	for i, v := range x {
		if v != 0 {
			if len(runs) == 0 || i > runs[len(runs)-1][1]+gap {
				runs = append(runs, [2]int{i, i})
			}
			runs[len(runs)-1][1] = i + 1
		}
	}
	return runs
}

// Norm returns the Euclidean length of x, even where its square would overflow or underflow.
func Norm(x []float64) float64 {
	if squares := Dot(x, x); squares > 1e-280 && squares < 1e280 {
		return math.Sqrt(squares)
	}
	if left, right := nonzeroSpan(x); left < right {
		return floats.Norm(slices.Clone(x[left:right]), 2) // The copy lets a Scratch stay on the stack.
	}
	return 0
}

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Axpy adds a·x to y.
func Axpy(a float64, x, y []float64) {
	y = y[:len(x)]
	if vectorised {
		axpyAVX2(a, x, y)
		return
	}
	for i, v := range x {
		y[i] += a * v
	}
}

// Rotate applies a Givens rotation: x, y = c·x + s·y, c·y − s·x.
func Rotate(x, y []float64, c, s float64) {
	y = y[:len(x)]
	if vectorised {
		rotateAVX2(x, y, c, s)
		return
	}
	for i, v := range x {
		x[i], y[i] = c*v+s*y[i], c*y[i]-s*v
	}
}

// Combine sets dst to Σ w[i]·m.Row(i), which is zero when m has no rows.
func Combine(dst []float64, m Matrix, w []float64) {
	dst, w = dst[:m.Cols], w[:m.Rows]
	if vectorised && len(w) > 0 {
		m.checkBounds()
		combineAVX2(dst, &m, w)
		return
	}
	clear(dst)
	for i, weight := range w {
		Axpy(weight, m.Row(i), dst)
	}
}

// OverRoots replaces each x[i] by a/√x[i].
func OverRoots(a float64, x []float64) {
	if vectorised {
		overRootsAVX2(a, x)
		x = x[len(x)&^3:]
	}
	for i, v := range x {
		x[i] = a / math.Sqrt(v)
	}
}

// SumSquares sets dst[j] to the sum of the squares in column j of m.
func SumSquares(dst []float64, m Matrix) {
	dst, done := dst[:m.Cols], 0
	if vectorised && m.Rows > 0 {
		m.checkBounds()
		done = m.Cols &^ 7
		sumSquaresAVX2(dst[:done], &m)
	}
	clear(dst[done:])
	for i := 0; i < m.Rows && done < m.Cols; i++ {
		for j, v := range m.Row(i)[done:] {
			dst[done+j] += v * v
		}
	}
}

func divide(x []float64, by float64) {
	for i := range x {
		x[i] /= by
	}
}
