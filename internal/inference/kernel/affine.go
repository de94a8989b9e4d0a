package kernel

// Affine is the map z ↦ offset + scale·A·z. It is safe for concurrent use.
type Affine struct {
	a      Matrix
	offset []float64
}

// NewAffine copies a, which may have no columns, and offset, which may be nil.
func NewAffine(a Matrix, offset []float64) *Affine {
	f := &Affine{a: a.Clone(), offset: make([]float64, a.Rows)}
	copy(f.offset, offset)
	return f
}

// Apply sets dst[i][j] = offset[i] + scale[j]·Σ a[i][l]·z[l][j].
func (f *Affine) Apply(dst, z Matrix, scale []float64) {
	for i, offset := range f.offset {
		row := dst.Row(i)
		Combine(row, z, f.a.Row(i))
		for j := range row {
			if scale != nil {
				row[j] *= scale[j]
			}
			row[j] += offset
		}
	}
}

// Product returns a·b in a new matrix.
func Product(a, b Matrix) Matrix {
	product := NewMatrix(a.Rows, b.Cols)
	NewAffine(a, nil).Apply(product, b, nil)
	return product
}
