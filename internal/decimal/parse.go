package decimal

import (
	"encoding/binary"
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
	var mantissa uint64
	for end = at + negative; end < len(s) && s[end]-'0' <= 9; end++ {
		mantissa = mantissa*10 + uint64(s[end]-'0')
	}
	digits, decimals := end-at-negative, 0
	if end < len(s) && s[end] == mark && mark != 0 {
		start := end + 1
		for end = start; ; { // Decimals are many, and their count varies, so they are taken eight at a time.
			word := load(s, end) ^ zeros
			count := bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080) >> 3
			mantissa = mantissa*uint64(powersOfTen[count]) + gather(word<<((32-4*count)&63)<<((32-4*count)&63))
			if end += count; count < 8 {
				break
			}
		}
		decimals = end - start
	}
	const exactDigits = 15
	switch {
	case digits == 0 || digits > exactDigits || digits+decimals > mostDigits:
		return 0, at
	case mantissa <= 1<<53: // Both are exact as floats, so the division rounds once.
		value = float64(int64(mantissa)) / float64(powersOfTen[decimals])
	default:
		value = quotient(mantissa, powersOfTen[decimals])
	}
	return math.Float64frombits(math.Float64bits(value) | uint64(negative)<<63), end
}

// load returns the eight bytes from s[at] on, the first lowest, with 0 for those past the end.
func load(s []byte, at int) (word uint64) {
	if at+8 <= len(s) {
		return binary.LittleEndian.Uint64(s[at:])
	}
	for i, c := range s[at:] {
		word |= uint64(c) << (8 * i)
	}
	return word
}

// gather undoes spread: it joins neighbouring digits, then pairs, then fours.
func gather(digits uint64) uint64 {
	twos := digits * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	fours := twos * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return fours * (10000<<32 + 1) >> 32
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
	// With both scaled to 64 bits, long division gives 62 or 63 bits of the quotient.
	// Its last bit records a remainder, so that the conversion breaks only true ties.
	shiftN, shiftPower := bits.LeadingZeros64(n), bits.LeadingZeros64(uint64(power))
	n <<= shiftN
	q, remainder := bits.Div64(n>>2, n<<62, uint64(power)<<shiftPower)
	scale := math.Float64frombits(uint64(1023+shiftPower-shiftN-62) << 52) // a power of two
	return float64(int64(q|min(remainder, 1))) * scale
}
