package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// A benchmark's setup returns the work to time and its count of operations.
type setup func(rng *rand.Rand, rows, cols int) (work func(), flops int)

func benchmark(b *testing.B, shapes [][2]int, prepare setup) {
	b.Helper()
	for _, shape := range shapes {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			work, flops := prepare(newRand(), shape[0], shape[1])
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(flops)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}

func BenchmarkDot(b *testing.B) {
	benchmark(b, [][2]int{{1, 2}, {1, 10}, {1, 200}}, func(rng *rand.Rand, _, n int) (func(), int) {
		x, y := randomVector(rng, n), randomVector(rng, n)
		return func() { Dot(x, y) }, 2 * n
	})
}

func BenchmarkCombine(b *testing.B) {
	benchmark(b, [][2]int{{8, 66}, {10, 88}}, func(rng *rand.Rand, rows, cols int) (func(), int) {
		dst, m, w := make([]float64, cols), randomMatrix(rng, rows, cols), randomVector(rng, rows)
		return func() { Combine(dst, m, w) }, 2 * rows * cols
	})
}

func BenchmarkTriangularAffine(b *testing.B) {
	shapes := [][2]int{{2, 256}, {10, 256}, {20, 8}, {20, 256}, {20, 2000}, {200, 256}, {1000, 256}}
	benchmark(b, shapes, func(rng *rand.Rand, k, draws int) (func(), int) {
		f := NewAffine(upper(randomMatrix(rng, k, k)), randomVector(rng, k))
		dst, z, scale := NewMatrix(k, draws), randomMatrix(rng, k, draws).Clone(), randomVector(rng, draws)
		return func() { f.Apply(dst, z, scale) }, k * (k + 1) * draws
	})
}

func BenchmarkAbsorb(b *testing.B) {
	shapes := [][2]int{{7, ChunkRows}, {22, ChunkRows}, {200, ChunkRows}}
	benchmark(b, shapes, func(rng *rand.Rand, p, m int) (func(), int) {
		r, columns, data := NewMatrix(p, p), NewMatrix(p, m), randomMatrix(rng, p, m).Clone()
		return func() {
			copy(columns.Data, data.Data)
			Absorb(r, columns)
		}, 2 * m * p * p
	})
}

func BenchmarkAddRow(b *testing.B) {
	benchmark(b, [][2]int{{1, 7}, {1, 22}, {1, 200}}, func(rng *rand.Rand, _, p int) (func(), int) {
		r, row, data := wellConditionedUpper(rng, p), make([]float64, p), randomVector(rng, p)
		return func() {
			copy(row, data)
			AddRow(r, row)
		}, 3 * p * p
	})
}

func BenchmarkCholesky(b *testing.B) {
	benchmark(b, [][2]int{{2, 3}, {10, 11}, {20, 21}, {200, 201}, {1000, 1001}}, func(rng *rand.Rand, k, cols int) (func(), int) {
		a, data := NewMatrix(k, cols), gram(wellConditionedUpper(rng, cols)).Slice(0, k, 0, cols).Clone()
		return func() {
			copy(a.Data, data.Data)
			Cholesky(a)
		}, k * k * k / 3
	})
}

func BenchmarkSolveUpper(b *testing.B) {
	benchmark(b, [][2]int{{2, 2}, {10, 10}, {20, 20}, {200, 200}}, func(rng *rand.Rand, k, _ int) (func(), int) {
		u, x, data := wellConditionedUpper(rng, k), make([]float64, k), randomVector(rng, k)
		return func() {
			copy(x, data)
			SolveUpper(u, x)
		}, k * k
	})
}

func BenchmarkInvertUpper(b *testing.B) {
	benchmark(b, [][2]int{{2, 2}, {20, 20}, {200, 200}, {1000, 1000}}, func(rng *rand.Rand, k, _ int) (func(), int) {
		u := wellConditionedUpper(rng, k)
		return func() { InvertUpper(u) }, k * k * k / 3
	})
}
