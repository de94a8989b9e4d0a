package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// faintest is the count below which rows fade no further. They then weigh nothing beside any others, and still cannot underflow.
const faintest = 1e-30

// discounted returns the data with their likelihood raised to a power (Ibrahim and Chen 2000, Statistical Science 15, 46–60).
func (d *Data) discounted(power float64) *Data {
	if power == 1 {
		return d
	}
	fading := func(n float64) float64 { return min(max(power, faintest/n), 1) }
	out := *d
	if d.stats != nil {
		by := fading(d.n)
		out.n, out.stats = by*d.n, &linear.Rows{Matrix: scaled(math.Sqrt(by), d.stats.Matrix), Rounding: slices.Clone(d.stats.Rounding)}
		floats.Scale(math.Sqrt(by), out.stats.Rounding)
	}
	cs := &out.cells
	cs.n, cs.weight, cs.logWeight, cs.spreads = slices.Clone(cs.n), slices.Clone(cs.weight), slices.Clone(cs.logWeight), cs.spreads.Clone()
	for i, n := range cs.n {
		by := fading(n)
		cs.n[i], cs.weight[i], cs.logWeight[i] = by*n, by*cs.weight[i], by*cs.logWeight[i]
		for row := cs.starts[i]; row < cs.starts[i+1]; row++ {
			floats.Scale(math.Sqrt(by), cs.spreads.Row(int(row)))
		}
	}

	out.units, out.cancelled = units{}, cancelled{}
	out.cancelled.add(power, d.cancelled)
	out.units.add(d.units)
	for j, s := range out.units.terms {
		out.units.terms[j] = scatter{fading(s.n) * s.n, s.mean, fading(s.n) * s.squares}
	}
	for key, b := range out.units.precisions {
		out.units.precisions[key] = bin{fading(b.count) * b.count, b.least}
	}
	return &out
}

func scaled(by float64, m kernel.Matrix) kernel.Matrix {
	out := kernel.NewMatrix(m.Rows, m.Cols)
	for i := range m.Rows {
		kernel.Axpy(by, m.Row(i), out.Row(i))
	}
	return out
}
