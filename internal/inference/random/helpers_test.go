package random

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A correct sampler exceeds maxZ standard errors under once in 10⁶ seeds.
const maxZ = 5

func oneByOne(draw func(*Stream) float64) func(*Stream, []float64) {
	return func(s *Stream, dst []float64) {
		for i := range dst {
			dst[i] = draw(s)
		}
	}
}

func sample(s *Stream, n int, fill func(*Stream, []float64)) []float64 {
	x := make([]float64, n)
	fill(s, x)
	return x
}

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// assertMean checks the mean of f over x, given the true mean and variance of f.
func assertMean(t *testing.T, x []float64, f func(float64) float64, mean, variance float64, name string) {
	t.Helper()
	sum, n := 0.0, float64(len(x))
	for _, v := range x {
		sum += f(v)
	}
	assert.InDelta(t, mean, sum/n, maxZ*math.Sqrt(variance/n), name)
}

// assertCount checks the number of successes in n trials of probability p.
func assertCount(t *testing.T, count, n int, p float64, name string) {
	t.Helper()
	assert.InDelta(t, float64(n)*p, count, maxZ*math.Sqrt(float64(n)*p*(1-p)), name)
}

// assertEven is Pearson's test that cells are equally likely, through the
// Wilson–Hilferty transformation of χ² to a normal variate.
func assertEven(t *testing.T, counts []int) {
	t.Helper()
	total, chiSquare, df := 0, 0.0, float64(len(counts)-1)
	for _, count := range counts {
		total += count
	}
	want := float64(total) / float64(len(counts))
	for _, count := range counts {
		chiSquare += (float64(count) - want) * (float64(count) - want) / want
	}
	variance := 2 / (9 * df)
	assert.InDelta(t, 1-variance, math.Cbrt(chiSquare/df), maxZ*math.Sqrt(variance), "χ² = %.0f on %.0f df", chiSquare, df)
}

func cell(u float64, cells int) int { return min(int(u*float64(cells)), cells-1) }

// assertFollows tests x against a distribution function, in cells that expect
// about √len(x) values each.
func assertFollows(t *testing.T, x []float64, cdf func(float64) float64) {
	t.Helper()
	counts := make([]int, int(math.Sqrt(float64(len(x)))))
	for _, v := range x {
		counts[cell(cdf(v), len(counts))]++
	}
	assertEven(t, counts)
}

// assertIndependent tests that pairs of normal variates fill a grid evenly and
// are uncorrelated.
func assertIndependent(t *testing.T, x, y []float64) {
	t.Helper()
	const side = 16
	counts, products := make([]int, side*side), make([]float64, len(x))
	for i := range x {
		counts[side*cell(normalCDF(x[i]), side)+cell(normalCDF(y[i]), side)]++
		products[i] = x[i] * y[i]
	}
	assertEven(t, counts)
	assertMean(t, products, identity, 0, 1, "correlation")
}

func identity(x float64) float64 { return x }
