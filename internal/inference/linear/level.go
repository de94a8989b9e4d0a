package linear

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
)

// Level returns copies of the sets, each multiplied by a power of 2 that undoes
// its weight. That changes no rank, and keeps a heavy set from hiding the others.
//
// Sets are matched in the first column of X that they share, most often the
// intercept, so the units of the columns do not matter either.
func Level(sets []Rows) []Rows {
	sizes := make([][]float64, len(sets)) // the norm of each column; 0 where it is only rounding
	for g, set := range sets {
		columns := set.Transpose()
		sizes[g] = make([]float64, set.Cols-1)
		for j := range sizes[g] {
			if norm := floats.Norm(columns.Row(j), 2); norm > set.Rounding[j] {
				sizes[g][j] = norm
			}
		}
	}
	out, matched := make([]Rows, len(sets)), make([]bool, sets[0].Cols)
	type reference struct{ column, exponent int }
	var queue []reference
	place := func(g, shift int) {
		out[g] = sets[g].scaled(math.Ldexp(1, shift))
		for j, size := range sizes[g] {
			if size > 0 && !matched[j] {
				matched[j], queue = true, append(queue, reference{j, math.Ilogb(size) + shift})
			}
		}
	}
	for first := range sets {
		if out[first].Rounding == nil {
			place(first, 0)
		}
		for ; len(queue) > 0; queue = queue[1:] {
			for g := range sets {
				if size := sizes[g][queue[0].column]; size > 0 && out[g].Rounding == nil {
					place(g, queue[0].exponent-math.Ilogb(size))
				}
			}
		}
	}
	return out
}

func (r Rows) scaled(factor float64) Rows {
	out := Rows{Matrix: kernel.NewMatrix(r.Rows, r.Cols), Rounding: slices.Clone(r.Rounding)}
	for i := range r.Rows {
		kernel.Axpy(factor, r.Row(i), out.Row(i))
	}
	floats.Scale(factor, out.Rounding)
	return out
}
