package formula

import (
	"math"
	"math/bits"
)

// power returns xʸ, and NaN if either is NaN. math.Pow rounds after each
// squaring, an error that an ill-conditioned polynomial fit magnifies, so whole
// powers are carried in twice the precision and rounded once.
func power(x, y float64) float64 {
	if math.IsNaN(x) || math.IsNaN(y) {
		return math.NaN()
	}
	const mostExponent = 1 << 10
	if n := math.Abs(y); n >= 1 && n <= mostExponent && n == math.Trunc(n) {
		// Outside this range the low part can underflow, or the high part overflow.
		if p := wholePower(x, int(n)); 0x1p-900 < math.Abs(p.high) && math.Abs(p.high) < 0x1p900 {
			if y < 0 {
				return p.reciprocal()
			}
			return p.high + p.low
		}
	}
	return math.Pow(x, y)
}

// doubled is the unevaluated sum high + low, where low holds the rounding error
// of high: Dekker (1971), Numerische Mathematik 18, 224–242.
type doubled struct{ high, low float64 }

// wholePower returns xⁿ for n ≥ 1, by repeated squaring.
func wholePower(x float64, n int) doubled {
	base := doubled{high: x}
	p := base
	for bit := bits.Len(uint(n)) - 2; bit >= 0; bit-- {
		p = p.times(p)
		if n>>bit&1 == 1 {
			p = p.times(base)
		}
	}
	return p
}

func (a doubled) times(b doubled) doubled {
	high := float64(a.high * b.high) // The conversion forbids fusing this product into a later sum.
	return doubled{high, math.FMA(a.high, b.high, -high) + (a.high*b.low + a.low*b.high)}
}

// reciprocal refines 1/high by one step of Newton's method.
func (a doubled) reciprocal() float64 {
	r := 1 / a.high
	return r + r*(math.FMA(-r, a.high, 1)-r*a.low)
}
