package linear

import (
	"math"

	"credence/internal/inference/kernel"
)

// AddSpan adds the equations X·x = 0 of some measured rows. Add would take their rounding for slopes,
// so they are reduced first: each says how the dependent columns rest on one independent column, and
// a slope is 0 if rounding, magnified by that column's collinearity, explains it.
func (e *Echelon) AddSpan(sets []Rows) {
	if len(sets) == 0 || len(e.free) == 0 {
		return
	}
	restricted := make([]Rows, len(sets))
	for g, set := range sets {
		restricted[g] = e.Restrict(set)
	}
	fit := Reveal(Stack(Level(restricted)...))
	rows, rounding := fit.Rows.Slice(0, fit.Rank, 0, len(e.free)), fit.Rows.Rounding
	leads, triangle := make([]int, fit.Rank), kernel.NewMatrix(fit.Rank, fit.Rank)
	for i := range leads {
		for rows.At(i, leads[i]) == 0 {
			leads[i]++
		}
		for above := range i + 1 {
			triangle.Set(above, i, rows.At(above, leads[i]))
		}
	}
	inverse := kernel.InvertUpper(triangle)
	slopes, equations := kernel.Product(inverse, rows), kernel.NewMatrix(fit.Rank, e.unknowns+1)
	magnified := make([]float64, fit.Rank)
	for i := range magnified {
		magnified[i] = kernel.Norm(inverse.Row(i))
	}
	next := 0
	for j, unknown := range e.free {
		if next < len(leads) && leads[next] == j {
			equations.Set(next, unknown, 1)
			next++
			continue
		}
		tolerance := rounding[j]
		for i, lead := range leads {
			tolerance += math.Abs(slopes.At(i, j)) * rounding[lead]
		}
		for i := range leads {
			if slope := slopes.At(i, j); math.Abs(slope) > tolerance*magnified[i] {
				equations.Set(i, unknown, slope)
			}
		}
	}
	for i := range equations.Rows {
		e.Add(equations.Row(i))
	}
}
