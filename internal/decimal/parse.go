package decimal

import (
	"math"
	"math/bits"
	"strconv"
)

// mostDigits is how many decimal digits always fit in a uint64.
const mostDigits = 19

var powersOfTen = [mostDigits]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// Plain reads a number of the commonest form, such as -12.5, from s[at] on, and returns where it ends. If there is none,
// or it has too many digits to be read quickly, that is at. So it is for a whole part that a float may not hold exactly.
func Plain(s []byte, at int, mark byte) (value float64, end int) {
	if at >= len(s) {
		return 0, at
	}
	var negative int // 0 or 1, and applied without a branch, since signs cannot be predicted
	if s[at] == '-' {
		negative = 1
	}
	mantissa, end := appendDigits(0, s, at+negative)
	digits, decimals := end-at-negative, 0
	if end < len(s) && s[end] == mark && mark != 0 {
		start := end + 1
		mantissa, end = appendDigits(mantissa, s, start)
		decimals = end - start
	}
	const exactDigits = 15
	if digits == 0 || digits > exactDigits || digits+decimals > mostDigits {
		return 0, at
	}
	return math.Float64frombits(math.Float64bits(quotient(mantissa, powersOfTen[decimals])) | uint64(negative)<<63), end
}

// JSON reads the valid JSON number at s[at], and returns where it ends. The value is infinite if it is out of range.
func JSON(s []byte, at int) (value float64, end int) {
	if value, end = Plain(s, at, '.'); end > at && (end == len(s) || s[end]|0x20 != 'e') {
		return value, end
	}
	for end < len(s) && (s[end]-'-' <= '9'-'-' || s[end] == '+' || s[end]|0x20 == 'e') {
		end++
	}
	value, _ = strconv.ParseFloat(string(s[at:end]), 64) // The only error is that of range.
	return value, end
}

// quotient returns n/power, correctly rounded, for a power of ten.
func quotient(n uint64, power int64) float64 {
	if n <= 1<<53 { // Both are exact as floats, so the division rounds once.
		return float64(int64(n)) / float64(power)
	}
	// With both scaled to 64 bits, long division gives 62 or 63 bits of the quotient.
	// Its last bit records a remainder, so that the conversion breaks only true ties.
	shiftN, shiftPower := bits.LeadingZeros64(n), bits.LeadingZeros64(uint64(power))
	n <<= shiftN
	q, remainder := bits.Div64(n>>2, n<<62, uint64(power)<<shiftPower)
	scale := math.Float64frombits(uint64(1023+shiftPower-shiftN-62) << 52) // a power of two
	return float64(int64(q|min(remainder, 1))) * scale
}

// appendDigits appends to n the decimal digits that start at s[i], and returns where they end.
func appendDigits(n uint64, s []byte, i int) (uint64, int) {
	for ; i < len(s) && s[i]-'0' <= 9; i++ {
		n = n*10 + uint64(s[i]-'0')
	}
	return n, i
}
