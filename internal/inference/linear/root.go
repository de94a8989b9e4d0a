package linear

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"credence/internal/inference/kernel"
)

// ErrIndefinite marks a symmetric matrix that gives some direction a negative variance.
var ErrIndefinite = errors.New("is not positive semi-definite: some combination would have a negative variance")

// Root is a pivoted Cholesky factor: with its rows and columns taken in Order,
// the matrix is UᵀU. U is upper trapezoidal, with as many rows as the rank.
type Root struct {
	U     kernel.Matrix
	Order []int
}

// NewRoot factors a square, symmetric, positive semi-definite matrix. Rank is
// judged on the correlation scale, so units do not matter. An error completes
// a sentence about the matrix.
func NewRoot(m [][]float64) (Root, error) {
	const slack = 1e-9 // for asymmetry and negative pivots, as matrices printed to ten digits have
	n := len(m)
	scale := make([]float64, n)
	for i, row := range m {
		if len(row) != n {
			return Root{}, fmt.Errorf("is not square: it has %d rows, but row %d has %d values", n, i+1, len(row))
		}
		if row[i] < 0 {
			return Root{}, ErrIndefinite
		}
		scale[i] = math.Sqrt(row[i])
	}
	correlation := func(i, j int) float64 {
		if m[i][j] == 0 {
			return 0
		}
		return m[i][j] / scale[i] / scale[j]
	}
	u := kernel.NewMatrix(n, n)
	for i := range n {
		for j := i; j < n; j++ {
			if math.Abs(correlation(i, j)) > 1+slack {
				return Root{}, ErrIndefinite
			}
			if math.Abs(correlation(i, j)-correlation(j, i)) > slack {
				return Root{}, fmt.Errorf("is not symmetric: row %d, column %d differs from row %d, column %d", i+1, j+1, j+1, i+1)
			}
			u.Set(i, j, correlation(i, j))
		}
	}

	order, rank := make([]int, n), 0
	for i := range order {
		order[i] = i
	}
	if n > 0 {
		symmetric := blas64.Symmetric{N: n, Stride: u.Stride, Data: u.Data, Uplo: blas.Upper}
		_, rank, _ = lapack64.Pstrf(symmetric, order, 1e-15*float64(n+4), make([]float64, 2*n))
	}
	u = u.Slice(0, rank, 0, n)

	// What the factor leaves out must be nothing.
	rest := u.Slice(0, rank, rank, n).Transpose()
	for i := range rest.Rows {
		for j := i; j < rest.Rows; j++ {
			if math.Abs(correlation(order[rank+i], order[rank+j])-kernel.Dot(rest.Row(i), rest.Row(j))) > slack {
				return Root{}, ErrIndefinite
			}
		}
	}
	for i := range rank {
		for j, v := range u.Row(i) {
			u.Set(i, j, v*scale[order[j]])
		}
	}
	return Root{U: u, Order: order}, nil
}

// Rows returns U with its columns back in the matrix's own order.
func (r Root) Rows() kernel.Matrix {
	rows := kernel.NewMatrix(r.U.Rows, r.U.Cols)
	for i := range rows.Rows {
		for j, v := range r.U.Row(i) {
			rows.Set(i, r.Order[j], v)
		}
	}
	return rows
}

// Whiten treats the matrix as the covariance of x. It returns rows W such that
// Wx has independent elements of unit variance, and rows Z such that Zx has no variance.
func (r Root) Whiten() (w, z kernel.Matrix) {
	rank, n := r.U.Rows, r.U.Cols
	inverse := kernel.InvertUpper(r.U.Slice(0, rank, 0, rank))
	w, z = kernel.NewMatrix(rank, n), kernel.NewMatrix(n-rank, n)
	for i := range rank {
		for j := range i + 1 {
			w.Set(i, r.Order[j], inverse.At(j, i))
		}
	}
	columns := r.U.Transpose()
	sds := make([]float64, n)
	for j := range sds {
		sds[j] = math.Sqrt(kernel.Dot(columns.Row(j), columns.Row(j)))
	}
	for i := range z.Rows {
		z.Set(i, r.Order[rank+i], 1)
		for j := range rank {
			// A slope that is only rounding would tie the pin to a coefficient that has no part in it.
			if slope := kernel.Dot(inverse.Row(j), columns.Row(rank+i)); math.Abs(slope)*sds[j] > cancelled*sds[rank+i] {
				z.Set(i, r.Order[j], -slope)
			}
		}
	}
	return w, z
}
