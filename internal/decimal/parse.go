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

// Room is how much text from a number's start on lets Run read it in place.
const Room = 48

// Run reads numbers of the commonest form, such as -12.5, from s[at] on. It puts in dst those that the delimiter follows, and
// returns their count and the place after them. If there is room, and a number that ends otherwise stands there, that comes next
// in dst and end is past it; else end is next. Too many digits make no such number, as do those of a whole part that may round.
func Run(dst []float64, s []byte, at int, mark, delimiter byte) (count, next, end int) {
	const exactDigits = 15
	if mark == 0 {
		mark = never
	}
	var tail [Room]byte
	for count = range dst {
		text := &tail
		if at+Room <= len(s) {
			text = (*[Room]byte)(s[at : at+Room])
		} else {
			clear(tail[copy(tail[:], s[at:]):])
		}
		var negative, mantissa uint64 // The sign is applied without a branch, since it cannot be predicted.
		if text[0] == '-' {
			negative = 1
		}
		i := negative
		for ; i <= exactDigits+1 && text[i]-'0' <= 9; i++ {
			mantissa = mantissa*10 + uint64(text[i]-'0')
		}
		digits, decimals := i-negative, uint64(0)
		if digits-1 >= exactDigits {
			return count, at, at
		}
		if text[i&31] == mark {
			i++
			for taken := uint64(8); taken == 8 && i < Room-8; i += taken { // Decimals are many, and their count varies.
				word := binary.LittleEndian.Uint64(text[i:i+8]) ^ zeros
				taken = uint64(bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080)) >> 3
				half := (32 - 4*taken) & 63
				mantissa, decimals = mantissa*uint64(powersOfTen[taken])+gather(word<<half<<half), decimals+taken
			}
		}
		var value float64
		switch {
		case decimals >= mostDigits || digits+decimals > mostDigits:
			return count, at, at
		case mantissa <= 1<<53: // Both are exact as floats, so the division rounds once.
			value = float64(int64(mantissa)) / float64(powersOfTen[decimals])
		default:
			value = quotient(mantissa, powersOfTen[decimals])
		}
		if dst[count] = math.Float64frombits(math.Float64bits(value) | negative<<63); text[i&31] != delimiter {
			return count, at, at + int(i)
		}
		at += int(i) + 1
	}
	return len(dst), at, at
}

// never is a byte that cannot follow a number.
const never = '0'

// Plain reads one number as Run does, and returns where it ends. If there is none, that is at.
func Plain(s []byte, at int, mark byte) (value float64, end int) {
	var one [1]float64
	_, _, end = Run(one[:], s, at, mark, never)
	return one[0], end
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
