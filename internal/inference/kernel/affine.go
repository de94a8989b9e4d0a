package kernel

const (
	// panelRows rows of A are multiplied at once, in registers.
	panelRows = 4
	// A large z is copied to the stack in blocks of this shape, which stay in
	// cache whatever its stride: Goto and van de Geijn (2008), ACM TOMS 34(3), 12.
	blockRows, blockCols = 128, 32
	// A z with up to directRows rows is read where it lies.
	directRows = 48
)

// Affine is the map z ↦ offset + scale·A·z, packed once and safe for concurrent
// use. It skips each row panel's leading and trailing zero columns, so a
// triangular A costs half.
type Affine struct {
	cols     int
	offset   []float64
	panels   []panel // Those that are not all zero.
	zeroRows []int
}

// panel is the part of A in rows [top, bottom) and columns [left, right).
type panel struct {
	top, bottom, left, right int
	packed                   []float64 // By column, each padded to panelRows.
}

// NewAffine copies a, which may have no columns, and offset, which may be nil.
func NewAffine(a Matrix, offset []float64) *Affine {
	f := &Affine{cols: a.Cols, offset: make([]float64, a.Rows), panels: make([]panel, 0, a.Rows/panelRows+1)}
	copy(f.offset, offset)
	for top := 0; top < a.Rows; top += panelRows {
		p := panel{top: top, bottom: min(top+panelRows, a.Rows), left: a.Cols}
		for i := top; i < p.bottom; i++ {
			left, right := nonzeroSpan(a.Row(i))
			if left >= right {
				f.zeroRows = append(f.zeroRows, i)
			}
			p.left, p.right = min(p.left, left), max(p.right, right)
		}
		if p.left < p.right {
			p.pack(a)
			f.panels = append(f.panels, p)
		}
	}
	return f
}

// nonzeroSpan returns the range outside which x is zero, or (len(x), 0) if all is.
func nonzeroSpan(x []float64) (left, right int) {
	for left < len(x) && x[left] == 0 {
		left++
	}
	for right = len(x); right > 0 && x[right-1] == 0; {
		right--
	}
	return left, right
}

func (p *panel) pack(a Matrix) {
	p.packed = make([]float64, panelRows*(p.right-p.left))
	for i := range p.bottom - p.top {
		for l, v := range a.Row(p.top + i)[p.left:p.right] {
			p.packed[l*panelRows+i] = v
		}
	}
}

// Apply sets dst[i][j] = offset[i] + scale[j]·Σ a[i][l]·z[l][j], where a nil scale
// means 1. Columns are draws, and none depends on the others or on their count.
// A row of A that is all zero gives exactly its offset. dst and z must not
// overlap. It does not allocate.
func (f *Affine) Apply(dst, z Matrix, scale []float64) {
	switch {
	case dst.Cols == 0:
		return
	case f.cols <= directRows:
		f.applyBlock(&dst, &z, 0, scale)
	default:
		f.applyInBlocks(dst, z, scale)
	}
	for _, i := range f.zeroRows {
		row := dst.Row(i)
		for j := range row {
			row[j] = f.offset[i]
		}
	}
}

func (f *Affine) applyInBlocks(dst, z Matrix, scale []float64) {
	var buffer [blockRows * blockCols]float64
	for first := 0; first < f.cols; first += blockRows {
		for j := 0; j < dst.Cols; j += blockCols {
			strip, stripScale := dst.Slice(0, dst.Rows, j, min(j+blockCols, dst.Cols)), scale
			if scale != nil {
				stripScale = scale[j:]
			}
			block := Matrix{Rows: min(blockRows, f.cols-first), Cols: strip.Cols, Stride: blockCols, Data: buffer[:]}
			for l := range block.Rows {
				copy(buffer[l*blockCols:], z.Data[(first+l)*z.Stride+j:][:block.Cols])
			}
			f.applyBlock(&strip, &block, first, stripScale)
		}
	}
}

// applyBlock adds the terms from a block of z's rows, which starts at row first.
// Blocks must come in order, since a panel's first one overwrites dst.
func (f *Affine) applyBlock(dst, block *Matrix, first int, scale []float64) {
	if scale != nil {
		scale = scale[:dst.Cols]
	}
	out, in := *dst, Matrix{Cols: dst.Cols, Stride: block.Stride}
	for i := range f.panels {
		p := &f.panels[i]
		left, right := max(p.left, first), min(p.right, first+block.Rows)
		if left >= right {
			continue
		}
		var offset []float64
		if left == p.left {
			offset = f.offset[p.top:p.bottom]
		}
		out.Rows, out.Data = p.bottom-p.top, dst.Data[p.top*dst.Stride:]
		in.Rows, in.Data = right-left, block.Data[(left-first)*block.Stride:]
		multiplyPanel(&out, &in, p.packed[(left-p.left)*panelRows:(right-p.left)*panelRows], offset, scale)
	}
}

// multiplyPanel sets dst to offset + scale·a·z for a packed panel a. Given a nil
// offset it adds to dst instead. Nothing may be empty.
func multiplyPanel(dst, z *Matrix, a, offset, scale []float64) {
	if vectorised {
		dst.checkBounds()
		z.checkBounds()
		multiplyPanelAVX2(dst, z, a, offset, scale)
		return
	}
	for j := range dst.Cols {
		var s0, s1, s2, s3 float64
		for l := range z.Rows {
			v, column := z.Data[l*z.Stride+j], (*[panelRows]float64)(a[l*panelRows:])
			s0, s1, s2, s3 = s0+column[0]*v, s1+column[1]*v, s2+column[2]*v, s3+column[3]*v
		}
		sums, factor := [panelRows]float64{s0, s1, s2, s3}, 1.0
		if scale != nil {
			factor = scale[j]
		}
		for i, sum := range sums[:dst.Rows] {
			out := &dst.Data[i*dst.Stride+j]
			if offset != nil {
				*out = offset[i]
			}
			*out += factor * sum
		}
	}
}

// Product returns a·b in a new matrix.
func Product(a, b Matrix) Matrix {
	product := NewMatrix(a.Rows, b.Cols)
	NewAffine(a, nil).Apply(product, b, nil)
	return product
}
