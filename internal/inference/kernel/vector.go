package kernel

import "gonum.org/v1/gonum/floats"

// Dot returns Σ x[i]·y[i] over the length of x.
func Dot(x, y []float64) float64 {
	return floats.Dot(x, y[:len(x)])
}

// Axpy adds a·x to y.
func Axpy(a float64, x, y []float64) {
	floats.AddScaled(y[:len(x)], a, x)
}

// Rotate applies a Givens rotation: x, y = c·x + s·y, c·y − s·x.
func Rotate(x, y []float64, c, s float64) {
	y = y[:len(x)]
	for i, v := range x {
		x[i], y[i] = c*v+s*y[i], c*y[i]-s*v
	}
}

// Combine sets dst to Σ w[i]·m.Row(i), which is zero when m has no rows.
func Combine(dst []float64, m Matrix, w []float64) {
	clear(dst)
	for i := range m.Rows {
		Axpy(w[i], m.Row(i), dst)
	}
}
