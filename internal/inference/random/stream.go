// Package random draws uniform, normal, exponential and gamma variates from
// reproducible streams.
package random

import "math/bits"

// Stream is a source of variates built on xoshiro256++: Blackman and Vigna
// (2021), ACM TOMS 47(4), 36. It is not safe for concurrent use.
type Stream struct {
	state xoshiro // Serves all but the first proposals of Normals.
	lanes lanes
	words batch // Scratch space, kept here to spare clearing it on every call.
}

// New derives an independent stream from a seed and a path such as (purpose,
// chain, block), so that scheduling cannot change any draw.
func New(seed uint64, path ...uint64) *Stream {
	s := new(Stream)
	s.seed(seed, path)
	return s
}

// seed is apart from New so that New inlines, and a stream can live on the stack.
func (s *Stream) seed(seed uint64, path []uint64) {
	key := splitMix(seed)
	for _, step := range path {
		key = splitMix(key.next() + step)
	}
	key = splitMix(key.next())
	s.state = xoshiro{key.next(), key.next(), key.next(), key.next()}
	for lane := range laneCount {
		s.lanes.set(lane, xoshiro{key.next(), key.next(), key.next(), key.next()})
	}
}

// Uint64 returns 64 random bits, which makes a Stream a math/rand/v2 Source.
func (s *Stream) Uint64() uint64 { return s.state.next() }

// Uniform draws from the open interval (0, 1).
func (s *Stream) Uniform() float64 { return openUnit(s.state.next()) }

// openUnit maps the top 52 bits of a word to an odd multiple of 2⁻⁵³.
func openUnit(word uint64) float64 { return float64(int64(word>>11|1)) * 0x1p-53 }

// xoshiro is the state of one xoshiro256++ generator.
type xoshiro struct{ a, b, c, d uint64 }

func (x *xoshiro) next() uint64 {
	a, b, c, d := x.a, x.b, x.c, x.d
	*x = xoshiro{a ^ b ^ d, a ^ b ^ c, a ^ c ^ b<<17, bits.RotateLeft64(b^d, 45)}
	return bits.RotateLeft64(a+d, 23) + a
}

// splitMix is the SplitMix64 generator, which spreads a seed over a larger
// state: Steele, Lea and Flood (2014), OOPSLA, 453–472.
type splitMix uint64

func (m *splitMix) next() uint64 {
	*m += 0x9e3779b97f4a7c15
	z := uint64(*m)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
