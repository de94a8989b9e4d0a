package random

import "math"

// layers is the height of a ziggurat. With 1024, only one normal proposal in
// 230 needs more than a comparison, and the edges still fit a first-level cache.
const layers = 1024

// ziggurat covers a decreasing density with layers of equal area: Marsaglia and
// Tsang (2000), Journal of Statistical Software 5(8). Layer i is edge[i] wide
// and spans height[i] to height[i+1]. The part of layer 0 beyond edge[1] stands
// for the tail.
//
// A proposal takes its layer from bits 0–9 of a word, its sign from bit 11 and
// its position from bits 12–63, so that the three are independent.
type ziggurat struct {
	edge, height [layers + 1]float64
	density      func(float64) float64
}

// Each tail starts at the point, found by bisection in 30-digit arithmetic, that
// gives the top layer the same area as the rest.
const (
	normalTailStart      = 4.0388498461095045227
	exponentialTailStart = 9.2561645442655436867
)

var (
	normal = newZiggurat(
		func(x float64) float64 { return math.Exp(-x * x / 2) },
		func(y float64) float64 { return math.Sqrt(-2 * math.Log(y)) },
		normalTailStart, math.Sqrt(math.Pi/2)*math.Erfc(normalTailStart/math.Sqrt2))
	exponential = newZiggurat(
		func(x float64) float64 { return math.Exp(-x) },
		func(y float64) float64 { return -math.Log(y) },
		exponentialTailStart, math.Exp(-exponentialTailStart))
)

// newZiggurat stacks layers under a density that is 1 at 0.
func newZiggurat(density, inverse func(float64) float64, tailStart, tailArea float64) ziggurat {
	z := ziggurat{density: density}
	z.edge[1], z.height[1] = tailStart, density(tailStart)
	area := tailStart*z.height[1] + tailArea
	z.edge[0] = area / z.height[1]
	for i := 2; i < layers; i++ {
		z.height[i] = z.height[i-1] + area/z.edge[i-1]
		z.edge[i] = inverse(z.height[i])
	}
	z.height[layers] = 1
	return z
}

// covers reports whether the density at x exceeds the point a fraction u up a layer.
func (z *ziggurat) covers(layer uint64, x, u float64) bool {
	return z.height[layer]+u*(z.height[layer+1]-z.height[layer]) < z.density(x)
}

// Exponential draws from the exponential distribution with rate 1. It is never 0.
func (s *Stream) Exponential() float64 {
	for {
		word := s.state.next()
		layer := word % layers
		x := openUnit(word) * exponential.edge[layer]
		switch {
		case x < exponential.edge[layer+1]:
			return x
		case layer == 0:
			return exponentialTailStart + s.Exponential() // The tail has no memory.
		case exponential.covers(layer, x, s.Uniform()):
			return x
		}
	}
}

// Normal draws from the standard normal distribution.
func (s *Stream) Normal() float64 {
	word := s.state.next()
	x, inside := proposeNormal(word)
	if inside {
		return signed(x, word)
	}
	return s.normalOutside(x, word)
}

// proposeNormal returns the magnitude that a word proposes, and whether it lies
// in the part of its layer that is wholly under the density.
func proposeNormal(word uint64) (x float64, inside bool) {
	layer := word % layers
	x = float64(int64(word>>12)) * 0x1p-52 * normal.edge[layer]
	return x, x < normal.edge[layer+1]
}

// signed gives a magnitude the sign that a word proposes.
func signed(x float64, word uint64) float64 {
	return math.Float64frombits(math.Float64bits(x) | word>>11<<63)
}

// normalOutside completes a normal draw whose first proposal was not inside.
func (s *Stream) normalOutside(x float64, word uint64) float64 {
	switch layer := word % layers; {
	case layer == 0:
		return signed(s.normalTail(), word)
	case normal.covers(layer, x, s.Uniform()):
		return signed(x, word)
	}
	return s.Normal()
}

// normalTail draws a normal variate beyond normalTailStart, by rejection from an
// exponential: Marsaglia (1964), Technometrics 6(1), 101–102.
func (s *Stream) normalTail() float64 {
	for {
		if x := s.Exponential() / normalTailStart; x*x < 2*s.Exponential() {
			return normalTailStart + x
		}
	}
}
