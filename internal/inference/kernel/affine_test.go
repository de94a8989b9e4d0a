package kernel

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// depths reach the direct route, and one, two and three blocks.
var depths = []int{0, 1, 2, 5, 20, directRows, directRows + 1, blockRows + 1, 2*blockRows + 3}

func TestAffineMatchesGonum(t *testing.T) {
	patterns := map[string]func(i, l, depth int) bool{
		"dense":      func(_, _, _ int) bool { return true },
		"upper":      func(i, l, depth int) bool { return 14*l >= i*depth },
		"lower":      func(i, l, depth int) bool { return 14*l <= i*depth },
		"zero panel": func(i, _, _ int) bool { return i < 3 || i > 8 },
	}
	onEachPath(t, func() {
		rng := newRand()
		for _, nonzero := range patterns {
			for _, rows := range []int{0, 1, 2, 3, 4, 14} {
				for _, depth := range depths {
					a, offset := randomMatrix(rng, rows, depth), randomVector(rng, rows)
					for at := range rows * depth {
						if i, l := at/depth, at%depth; !nonzero(i, l, depth) {
							a.Set(i, l, 0)
						}
					}
					f := NewAffine(a, offset)
					for _, draws := range []int{0, 1, 4, 7, 8, 13, blockCols + 3} {
						dst, z, scale := randomMatrix(rng, rows, draws), randomMatrix(rng, depth, draws), randomVector(rng, draws)
						want := gonumProduct(a, z)
						requireClose(t, want, Product(a, z), sumTolerance(depth))
						for at := range rows * draws {
							i, j := at/draws, at%draws
							want.Set(i, j, offset[i]+scale[j]*want.At(i, j))
						}
						f.Apply(dst, z, scale)
						requireClose(t, want, dst, sumTolerance(depth+1))
						requireIntact(t, dst)
					}
				}
			}
		}
	})
}

func TestAffineDrawDoesNotDependOnItsPlace(t *testing.T) {
	onEachPath(t, func() {
		const rows, draws = 6, 43
		rng := newRand()
		for _, depth := range depths {
			f := NewAffine(randomMatrix(rng, rows, depth), randomVector(rng, rows))
			z, scale := randomMatrix(rng, depth, draws), randomVector(rng, draws)
			together, alone := NewMatrix(rows, draws), NewMatrix(rows, draws)
			f.Apply(together, z, scale)
			for j := range draws {
				f.Apply(alone.Slice(0, rows, j, j+1), z.Slice(0, depth, j, j+1), scale[j:])
			}
			require.Equal(t, together, alone)
		}
	})
}

func TestAffineZeroRowIsExactlyItsOffset(t *testing.T) {
	onEachPath(t, func() {
		a, dst := Matrix{Rows: 2, Cols: 1, Stride: 1, Data: []float64{0, 1}}, NewMatrix(2, 2)
		NewAffine(a, []float64{0.1, 0}).Apply(dst, asRow([]float64{math.Inf(1), 1}), []float64{1, math.Inf(1)})
		assert.Equal(t, []float64{0.1, 0.1}, dst.Row(0))
	})
}

func TestAffineDoesNotAllocate(t *testing.T) {
	rng := newRand()
	for _, depth := range depths {
		f, dst, z := NewAffine(randomMatrix(rng, 5, depth), nil), NewMatrix(5, 9), randomMatrix(rng, depth, 9)
		assert.Zero(t, testing.AllocsPerRun(10, func() { f.Apply(dst, z, nil) }))
	}
}
