package table

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// FormatNumber spells x as JavaScript's String(x) does.
func FormatNumber(x float64) string {
	switch {
	case x == 0:
		return "0"
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	}
	var buffer [32]byte
	return string(jsontext.AppendFloat(buffer[:0], x, 64))
}

// mostDigits is how many decimal digits always fit in a uint64.
const mostDigits = 19

var powersOfTen = [mostDigits]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// parseNumber reads the valid JSON number at the start of s, and returns its
// length too. The value is infinite if it is out of range. Plain decimals of up
// to 19 digits, which are nearly all data, take a path several times faster than strconv's.
func parseNumber(s []byte) (value float64, length int) {
	var negative int // 0 or 1, and applied without a branch, since signs cannot be predicted
	if s[0] == '-' {
		negative = 1
	}
	mantissa, end := appendDigits(0, s, negative)
	digits, decimals := end-negative, 0
	if end < len(s) && s[end] == '.' {
		start := end + 1
		mantissa, end = appendDigits(mantissa, s, start)
		decimals = end - start
	}
	if end < len(s) && s[end]|0x20 == 'e' {
		_, end = appendDigits(0, s, end+2) // past a sign or the first digit
	} else if digits+decimals <= mostDigits {
		return math.Float64frombits(math.Float64bits(quotient(mantissa, powersOfTen[decimals])) | uint64(negative)<<63), end
	}
	value, _ = strconv.ParseFloat(string(s[:end]), 64) // The only error is that of range.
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

// longInteger returns the digits of a whole literal if value, its rounding, has lost any of them.
func longInteger(value float64, literal []byte) []byte {
	digits, fraction, _ := bytes.Cut(literal, []byte("."))
	if bytes.ContainsAny(digits, "eE") || len(bytes.TrimRight(fraction, "0")) > 0 {
		return nil
	}
	var buffer [32]byte
	if bytes.Equal(digits, strconv.AppendFloat(buffer[:0], value, 'f', -1, 64)) {
		return nil
	}
	return digits
}
