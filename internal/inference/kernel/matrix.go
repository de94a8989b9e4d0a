// Package kernel holds the dense arithmetic that draws and fits spend their
// time in: vectorised where the processor allows, and portable elsewhere.
package kernel

import "gonum.org/v1/gonum/blas/blas64"

// Matrix is a row-major matrix. Unlike mat.Dense it may have no rows or no
// columns, as a model with no prior rows or no free coefficients needs.
type Matrix blas64.General

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix {
	return Matrix{Rows: rows, Cols: cols, Stride: max(cols, 1), Data: make([]float64, rows*max(cols, 1))}
}

// Row returns row i, sharing its storage.
func (m Matrix) Row(i int) []float64 { return m.Data[i*m.Stride:][:m.Cols:m.Cols] }

// At returns the element in row i and column j.
func (m Matrix) At(i, j int) float64 { return m.Data[i*m.Stride+j] }

// Set sets the element in row i and column j.
func (m Matrix) Set(i, j int, v float64) { m.Data[i*m.Stride+j] = v }

// Slice returns rows [i0, i1) and columns [j0, j1), sharing their storage.
func (m Matrix) Slice(i0, i1, j0, j1 int) Matrix {
	s := Matrix{Rows: i1 - i0, Cols: j1 - j0, Stride: m.Stride, Data: m.Data}
	if s.Rows > 0 {
		s.Data = m.Data[i0*m.Stride+j0:]
	}
	return s
}

// Clone returns a copy with storage of its own.
func (m Matrix) Clone() Matrix {
	c := NewMatrix(m.Rows, m.Cols)
	for i := range m.Rows {
		copy(c.Row(i), m.Row(i))
	}
	return c
}

// Transpose returns a transposed copy.
func (m Matrix) Transpose() Matrix {
	t := NewMatrix(m.Cols, m.Rows)
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			t.Data[j*t.Stride+i] = v
		}
	}
	return t
}

// checkBounds panics as Row would if the storage is too short for the shape.
// Assembly relies on it.
func (m *Matrix) checkBounds() {
	if m.Rows > 0 && m.Cols > 0 {
		_ = m.Data[(m.Rows-1)*m.Stride+m.Cols-1]
	}
}

// Identity returns the identity matrix.
func Identity(size int) Matrix {
	m := NewMatrix(size, size)
	for i := range size {
		m.Set(i, i, 1)
	}
	return m
}
