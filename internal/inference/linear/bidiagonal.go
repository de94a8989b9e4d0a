package linear

import (
	"context"
	"errors"
	"math"

	"credence/internal/inference/kernel"
)

// bidiagonal is an upper bidiagonal matrix, and the rows that its rotations from the right are applied to.
type bidiagonal struct {
	diagonal, above []float64
	vectors         kernel.Matrix
}

// diagonalise leaves the singular values on the diagonal, up to sign and to high relative accuracy,
// by the QR iteration of Demmel and Kahan (1990), SIAM J. Sci. Stat. Comput. 11(5), 873–912.
func (b bidiagonal) diagonalise(ctx context.Context) error {
	const rounding, tolerance, underflow, sweepsEach = 1e-16, 1e-14, 1e-300, 100
	d, e := b.diagonal, b.above
	for last, sweeps := len(d)-1, 0; last > 0 && ctx.Err() == nil; sweeps++ {
		if sweeps > sweepsEach*len(d) {
			return errors.New("a singular value decomposition did not converge")
		}
		// Find the last unbroken block. least estimates its smallest singular value.
		first, least, largest := last, math.Abs(d[last]), math.Abs(d[last])
		for bound := least; first > 0; first-- {
			link, next := math.Abs(e[first-1]), math.Abs(d[first-1])
			if link <= tolerance*bound+underflow {
				e[first-1] = 0
				break
			}
			bound = next * (bound / (bound + link))
			least, largest = min(least, bound), max(largest, next, link)
		}
		switch {
		case first == last:
			last--
		case least*float64(len(d))*tolerance <= rounding*largest: // A shift's rounding would swamp the least.
			b.sweepUnshifted(first, last)
		default:
			shift, _ := lapack.Dlas2(d[last-1], e[last-1], d[last])
			b.sweep(first, last, shift)
		}
	}
	return ctx.Err()
}

// sweep chases a bulge down a block that has no zero on its diagonal.
func (b bidiagonal) sweep(first, last int, shift float64) {
	d, e := b.diagonal, b.above
	f, g := (math.Abs(d[first])-shift)*(math.Copysign(1, d[first])+shift/d[first]), e[first]
	for i := first; i < last; i++ {
		c, s, r := lapack.Dlartg(f, g)
		if i > first {
			e[i-1] = r
		}
		kernel.Rotate(b.vectors.Row(i), b.vectors.Row(i+1), c, s)
		f, e[i], g, d[i+1] = c*d[i]+s*e[i], c*e[i]-s*d[i], s*d[i+1], c*d[i+1]
		c, s, d[i] = lapack.Dlartg(f, g)
		f, d[i+1] = c*e[i]+s*d[i+1], c*d[i+1]-s*e[i]
		if i+1 < last {
			g, e[i+1] = s*e[i+1], c*e[i+1]
		}
	}
	e[last-1] = f
}

// sweepUnshifted does so with no subtraction, and so keeps every digit of small values.
func (b bidiagonal) sweepUnshifted(first, last int) {
	d, e := b.diagonal, b.above
	c, leftCos, leftSin := 1.0, 1.0, 0.0
	for i := first; i < last; i++ {
		var s, r float64
		if c, s, r = lapack.Dlartg(d[i]*c, e[i]); i > first {
			e[i-1] = leftSin * r
		}
		kernel.Rotate(b.vectors.Row(i), b.vectors.Row(i+1), c, s)
		leftCos, leftSin, d[i] = lapack.Dlartg(leftCos*r, d[i+1]*s)
	}
	end := d[last] * c
	d[last], e[last-1] = end*leftCos, end*leftSin
}
