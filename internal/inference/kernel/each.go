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

// Nearest returns the greatest of 0 and each rates[i]/|room[i]|, and the same for −rates. Where some
// walls recede along a line at those rates, these are the reciprocals of how far it runs back and ahead.
func Nearest(rates, room []float64) (back, ahead float64) {
	const least = 1e-300 // so that 0/0 is 0
	room, done := room[:len(rates)], 0
	if vectorised && len(rates) >= 8 {
		done = len(rates) &^ 3
		back, ahead = nearestAVX2(rates[:done], room, least)
	}
	// Floats of one sign order as their bits do, and integers compare without the branches that these would mispredict.
	const sign = 1 << 63
	most, fewest := int64(math.Float64bits(back)), math.Float64bits(ahead)|sign
	for i := done; i < len(rates); i++ {
		nearness := math.Float64bits(rates[i] / (math.Abs(room[i]) + least))
		most, fewest = max(most, int64(nearness)), max(fewest, nearness)
	}
	return math.Float64frombits(uint64(most)), math.Float64frombits(fewest - sign)
}

// AxpyCancelling adds a·x to y, and keeps in terms the largest that has gone into each sum.
// A sum that cancels to the given fraction of that becomes 0, and so does its term.
func AxpyCancelling(a float64, x, y, terms []float64, fraction float64) {
	y, terms = y[:len(x)], terms[:len(x)]
	done := 0
	if vectorised {
		done = len(x) &^ 3
		axpyCancellingAVX2(a, x[:done], y, terms, fraction)
	}
	for j := done; j < len(x); j++ {
		term := float64(a * x[j])
		y[j], terms[j] = y[j]+term, max(terms[j], math.Abs(term))
		if math.Abs(y[j]) <= fraction*terms[j] {
			y[j], terms[j] = 0, 0
		}
	}
}
