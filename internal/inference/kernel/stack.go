package kernel

import "math"

// Stack collects rows in dst: as they are if they fit, and otherwise as their triangle.
type Stack struct {
	dst   Matrix
	chunk Matrix // rows that wait to be absorbed, transposed; unused if the rows fit
	next  int
}

// NewStack takes a dst of zeros, and the count of rows to come. If those do not fit, dst must be square.
func NewStack(dst Matrix, count int) *Stack {
	s := &Stack{dst: dst}
	if count > dst.Rows {
		s.chunk = NewMatrix(dst.Cols, min(count, ChunkRows))
	}
	return s
}

// Add takes a row, and leaves it unchanged.
func (s *Stack) Add(row []float64) {
	if s.chunk.Rows == 0 {
		copy(s.dst.Row(s.next), row)
		s.next++
		return
	}
	// A row that would make an empty row of the triangle needs no folding, so the first triangle is merely copied.
	if j, _ := nonzeroSpan(row); j < len(row) && s.dst.At(j, j) == 0 {
		Axpy(math.Copysign(1, row[j]), row, s.dst.Row(j))
		return
	}
	for j, v := range row {
		s.chunk.Set(j, s.next, v)
	}
	if s.next++; s.next == s.chunk.Cols {
		s.Flush()
	}
}

// Flush completes dst.
func (s *Stack) Flush() {
	if s.chunk.Rows > 0 && s.next > 0 {
		Absorb(s.dst, s.chunk.Slice(0, s.chunk.Rows, 0, s.next))
		s.next = 0
	}
}
