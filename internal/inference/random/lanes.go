package random

import (
	"math"
	"math/bits"
)

// laneCount is the number of generators that Normals interleaves: as many as
// fill an AVX2 register.
const laneCount = 4

// lanes holds several xoshiro states word by word, as vector registers do.
type lanes struct{ a, b, c, d [laneCount]uint64 }

func (l *lanes) set(i int, x xoshiro) { l.a[i], l.b[i], l.c[i], l.d[i] = x.a, x.b, x.c, x.d }

// batch holds the words behind as many proposals as one mask has bits.
type batch [64]uint64

// Normals fills dst with standard normal draws, the same on the vectorised and
// the portable path. They are not the draws that calls of Normal would give.
func (s *Stream) Normals(dst []float64) {
	for len(dst) >= laneCount {
		n := min(len(dst)/laneCount*laneCount, len(s.words))
		for outside := s.lanes.proposeNormals(dst[:n], &s.words); outside != 0; outside &= outside - 1 {
			i := bits.TrailingZeros64(outside)
			dst[i] = s.normalOutside(math.Abs(dst[i]), s.words[i])
		}
		dst = dst[n:]
	}
	for i := range dst {
		dst[i] = s.Normal()
	}
}

// proposeNormals fills dst, whose length is a positive multiple of laneCount,
// with signed proposals from each lane in turn. It keeps their words, and sets
// bit i of the result if proposal i is not inside.
func (l *lanes) proposeNormals(dst []float64, words *batch) (outside uint64) {
	if vectorised {
		return proposeNormalsAVX2(l, dst, words, &normal.edge)
	}
	for lane := range laneCount {
		state := xoshiro{l.a[lane], l.b[lane], l.c[lane], l.d[lane]}
		for i := lane; i < len(dst); i += laneCount {
			word := state.next()
			x, inside := proposeNormal(word)
			if !inside {
				outside |= 1 << i
			}
			dst[i], words[i] = signed(x, word), word
		}
		l.set(lane, state)
	}
	return outside
}
