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
//
// At the sizes that draws mostly have, x·10ᵏ = m·5ᵏ/2ˢ has 17 digits before its point and is exact in 128 bits. What reads
// back as x lies within 5ᵏ/2 of the numerator, so the shortest is the nearest multiple of 100, 10 or 1 that does.
func Append(dst []byte, x float64) []byte {
	const hidden, lowest = 1 << 52, -6
	word, size := math.Float64bits(x), math.Abs(x)
	m, binaryExponent := word%hidden+hidden, int(word>>52&0x7ff)-1023
	if !(size > 2e-6 && size < 1e14) || m == hidden { // The gap below a power of two is narrower.
		return appendRare(dst, x)
	}
	exponent := binaryExponent * 1233 >> 12 // log₁₀ 2 is about 1233/4096.
	if size >= tens[exponent+1-lowest] {
		exponent++
	}
	five, shift := fives[16-exponent], uint(36-binaryExponent+exponent)&63
	high, low := bits.Mul64(m, five)
	whole, one := high<<(-shift&63)|low>>shift, uint64(1)<<shift
	fraction := low & (one - 1)

	by10, by100 := (whole+5)/10*10, (whole+50)/100*100
	within := func(decimal uint64) bool { return 2*((decimal-whole)<<shift-fraction)+five < 2*five }
	if whole < 1e16 || by100 >= 1e17 || fraction&(one/2-1) == 0 { // It may be at the edge of a decade, or a tie.
		return appendRare(dst, x)
	}
	digits := whole + fraction>>((shift-1)&63)
	if within(by10) {
		digits = by10
	}
	if within(by100) {
		digits = by100
	}
	return layOut(dst, int(word>>63), digits, exponent)
}

func appendRare(dst []byte, x float64) []byte {
	if size := math.Abs(x); size >= 1 && size < 1<<53 && x == math.Trunc(x) {
		return strconv.AppendInt(dst, int64(x), 10)
	}
	return jsontext.AppendFloat(dst, x, 64)
}

// layOut writes 17 digits, of which the first stands for 10^exponent, without trailing zeros.
func layOut(dst []byte, negative int, digits uint64, exponent int) []byte {
	const room = 32
	start := len(dst)
	dst = slices.Grow(dst, room)[:start+room]
	dst[start] = '-'
	text := (*[room - 1]byte)(dst[start+negative:])
	middle, last := spread(digits/1e8%1e8), spread(digits%1e8)
	count := 17 - bits.LeadingZeros64(last)/8
	if last == 0 {
		count = 9 - bits.LeadingZeros64(middle)/8
	}

	first := 1 + max(-exponent, 0)
	binary.LittleEndian.PutUint64(text[:], zeros)
	text[first] = '0' + byte(digits/1e16)
	binary.LittleEndian.PutUint64(text[first+1:], middle|zeros)
	binary.LittleEndian.PutUint64(text[first+9:], last|zeros)
	for i := 0; i <= exponent; i++ {
		text[i] = text[i+1]
	}
	point := 1 + max(exponent, 0)
	text[point] = '.'
	if count <= exponent+1 {
		return dst[:start+negative+point]
	}
	return dst[:start+negative+first+count]
}

// spread returns the eight digits of n, one a byte, the first lowest. It halves them three times, dividing all parts at once.
func spread(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x7f0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	firsts := twos * 103 >> 10 & 0xf000f000f000f
	return firsts | (twos-10*firsts)<<8
}
