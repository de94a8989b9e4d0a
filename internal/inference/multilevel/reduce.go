package multilevel

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// reduce replaces each noise group's rows by as few as give the same Gram
// matrix: at most one for each effect that they touch.
func (f *family) reduce(ctx context.Context) error {
	t, top := f.newTree(), len(f.tiers)-1
	f.data = response{sides: make([][]float64, len(f.tiers)), rest: make([]float64, len(f.Noise))}
	for d := range f.tiers {
		f.tiers[d].rows = kernel.NewMatrix(0, f.tiers[d].span-1)
	}
	squares, row := make([]float64, f.size), make([]float64, f.tiers[0].span) // of each column, within one group
	touched, seen := make([][]int32, top), make([]int, f.size)
	for g := range f.Noise {
		from, to := f.rowsOf(g)
		for i := from; i < to; i++ {
			rest := row
			for d := range top {
				tier := &f.tiers[d]
				at := tier.first + int(tier.Codes[i])*tier.width
				if seen[at] <= g {
					seen[at], touched[d] = g+1, append(touched[d], tier.Codes[i])
				}
				for j := range tier.width {
					rest[j] = tier.Z.At(j, i)
					squares[at+j] += rest[j] * rest[j]
				}
				rest = rest[tier.width:]
			}
			for j := range rest {
				rest[j] = f.Columns.At(j, i)
			}
			level := int32(0)
			if top > 0 {
				level = f.tiers[0].Codes[i]
			}
			if t.insert(0, level, row); i%4096 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
		}
		for d := range top {
			slices.Sort(touched[d])
			for _, level := range touched[d] {
				f.harvest(t, d, level, squares)
			}
			touched[d] = touched[d][:0]
		}
		f.harvestRoot(t, g)
		for d := range f.tiers {
			f.tiers[d].ends = append(f.tiers[d].ends, f.tiers[d].rows.Rows)
		}
	}
	if f.scalars, f.grams = f.newScalars(), f.newGrams(); f.scalars == nil {
		f.layLanes()
	}
	return ctx.Err()
}

// harvest moves a level's rows out of the tree. A row whose pivot is only rounding belongs to the later columns.
func (f *family) harvest(t *tree, d int, level int32, squares []float64) {
	const negligible = 1e-12
	tier := &f.tiers[d]
	node, squares := t.rowsAt(d, level), squares[tier.first+int(level)*tier.width:]
	for j := range tier.width {
		row := t.row[:tier.span]
		copy(row, node.Row(j))
		clear(node.Row(j))
		if row[j] > negligible*math.Sqrt(squares[j]) {
			f.keep(d, place{level, int32(j)}, row)
		} else {
			row[j] = 0
			t.insert(d, level, row)
		}
		squares[j] = 0
	}
}

func (f *family) harvestRoot(t *tree, group int) {
	t.flush()
	fit := linear.Reveal(linear.Rows{Matrix: t.root, Rounding: f.Noise[group].Rounding})
	for i := range fit.Rank {
		row := fit.Rows.Row(i)
		f.keep(len(f.tiers)-1, place{0, int32(slices.IndexFunc(row, func(v float64) bool { return v != 0 }))}, row)
	}
	f.data.rest[group] = fit.Residual * fit.Residual
	clear(t.root.Data)
}

func (f *family) keep(d int, at place, row []float64) {
	tier, last := &f.tiers[d], len(row)-1
	tier.rows.Rows, tier.rows.Data = tier.rows.Rows+1, append(tier.rows.Data, row[:last]...)
	tier.places, f.data.sides[d] = append(tier.places, at), append(f.data.sides[d], row[last])
}
