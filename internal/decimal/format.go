// Package decimal turns floats into text and back, exactly, and faster than strconv at the sizes that data mostly have.
package decimal

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// zeros is the text of eight, in one word.
const zeros = 0x3030303030303030

var (
	tens  = [...]float64{1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}
	fives = func() (powers [23]uint64) {
		powers[0] = 1
		for k := 1; k < len(powers); k++ {
			powers[k] = 5 * powers[k-1]
		}
		return powers
	}()
)

// String spells x as JavaScript's String(x) does.
func String(x float64) string {
	switch {
	case x == 0:
		return "0"
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	}
	var buffer [32]byte
	return string(Append(buffer[:0], x))
}

// Append writes just what jsontext.AppendFloat does, the shortest decimal that reads back as x, several times as fast.
func Append(dst []byte, x float64) []byte { return Of(x).Append(dst) }

// Number is a float whose digits have been found. Finding those of many, and then writing them, is quicker than taking turns.
type Number struct {
	x        float64
	digits   uint64 // 17 of them, or 0 for a rare float, which is left to the library
	exponent int    // of the first
}

// Of finds the digits of x.
//
// At the sizes that draws mostly have, x·10ᵏ = m·5ᵏ/2ˢ has 17 digits before its point and is exact in 128 bits. What reads
// back as x lies within 5ᵏ/2 of the numerator, so the shortest is the nearest multiple of 100, 10 or 1 that does.
func Of(x float64) Number {
	const hidden, lowest = 1 << 52, -6
	word, size := math.Float64bits(x), math.Abs(x)
	m, binaryExponent := word%hidden+hidden, int(word>>52&0x7ff)-1023
	if !(size > 2e-6 && size < 1e14) || m == hidden { // The gap below a power of two is narrower.
		return Number{x: x}
	}
	exponent := binaryExponent * 1233 >> 12                                                         // log₁₀ 2 is about 1233/4096.
	exponent += int((math.Float64bits(tens[exponent+1-lowest]) - 1 - math.Float64bits(size)) >> 63) // 1 if size has reached that power
	five, shift := fives[16-exponent], uint(36-binaryExponent+exponent)&63
	high, low := bits.Mul64(m, five)
	whole, one := high<<(-shift&63)|low>>shift, uint64(1)<<shift
	fraction := low & (one - 1)

	by10, by100 := (whole+5)/10*10, (whole+50)/100*100
	within := func(decimal uint64) bool { return 2*((decimal-whole)<<shift-fraction)+five < 2*five }
	if whole < 1e16 || by100 >= 1e17 || fraction&(one/2-1) == 0 { // It may be at the edge of a decade, or a tie.
		return Number{x: x}
	}
	digits := whole + fraction>>((shift-1)&63)
	if within(by10) {
		digits = by10
	}
	if within(by100) {
		digits = by100
	}
	return Number{x, digits, exponent}
}

// Append writes the number without trailing zeros.
func (n Number) Append(dst []byte) []byte {
	if n.digits == 0 {
		return appendRare(dst, n.x)
	}
	const room = 48
	start, negative, exponent := len(dst), int(math.Float64bits(n.x)>>63), n.exponent
	dst = slices.Grow(dst, room)
	text := (*[room]byte)(dst[start : start+room])
	high := uint32(n.digits / 1e8)
	middle, last := spread(high%1e8), spread(uint32(n.digits%1e8))
	count := 17 - bits.LeadingZeros64(last)/8
	if last == 0 {
		count = 9 - bits.LeadingZeros64(middle)/8
	}

	text[0] = '-'
	binary.LittleEndian.PutUint64(text[negative:], zeros)
	first := (negative + 1 + max(-exponent, 0)) & 15
	text[first] = '0' + byte(high/1e8)
	binary.LittleEndian.PutUint64(text[first+1:], middle|zeros)
	binary.LittleEndian.PutUint64(text[first+9:], last|zeros)
	point := negative + 1
	if exponent >= 0 {
		for point = negative; point <= negative+exponent; point++ {
			text[point] = text[point+1]
		}
		if count <= exponent+1 {
			return dst[:start+point]
		}
	}
	text[point] = '.'
	return dst[:start+first+count]
}

func appendRare(dst []byte, x float64) []byte {
	if size := math.Abs(x); size < 1<<53 && x == math.Trunc(x) && math.Float64bits(x) != 1<<63 { // −0 keeps its sign.
		return strconv.AppendInt(dst, int64(x), 10)
	}
	return jsontext.AppendFloat(dst, x, 64)
}

// spread returns the eight digits of n, one a byte, the first lowest.
func spread(n uint32) uint64 { return uint64(fours[n/1e4]) | uint64(fours[n%1e4])<<32 }

var fours = func() (table [1e4]uint32) {
	for n := range uint32(len(table)) {
		table[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
	return table
}()
