package model

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference"
)

// covarianceResolution is the share of a spread that is rounding, if it came from covariances. Those hold half the digits that rows do.
const covarianceResolution = 1e-7

// cancelled has, by noise group, the weighted squares of the rounding that a response keeps from the
// columns that it is a difference of. Those may be far larger than it is, so its cells do not show that.
type cancelled map[string]float64

// add adds a multiple of another.
func (c cancelled) add(by float64, other cancelled) {
	for group, squares := range other {
		c[group] += by * squares
	}
}

// noteCancelled sets the data's from the rounding of each row that was read, which is given before its weight.
func (d *Data) noteCancelled(r *reading, rounding func(row int32) float64) {
	if r.gross == nil {
		return
	}
	sums := make([]float64, max(len(d.groups), 1))
	for _, row := range r.rows {
		group, e := int32(0), rounding(row)
		if r.groups != nil {
			group = r.groups[row]
		}
		if r.weights != nil {
			e *= math.Sqrt(r.weights[row])
		}
		if e < largest {
			sums[group] += e * e
		}
	}
	d.cancelled = cancelled{}
	for g, squares := range sums {
		d.cancelled[d.groupName(g)] = squares
	}
}

// grossRounding is that of a row's response: an ulp of each operand.
func (r *reading) grossRounding(row int32) float64 { return 0x1p-52 * r.gross[row] }

func (d *Data) groupName(group int) string {
	if d.groups == nil {
		return ""
	}
	return d.groups[group]
}

// addRounding adds to a noise group's what its cells do not show.
func (d *design) addRounding(g int, group *inference.Group, noise *Noise) {
	rounding, squares := group.Data.Rounding, d.data.cancelled[group.Name]
	if squares > 0 && noise.matrix() != nil {
		squares *= math.Exp(group.LogWeight / group.N) // a typical row's weight
	}
	if rounding[len(rounding)-1] += math.Sqrt(squares); d.data.coarse {
		d.coarsen(g, rounding)
	}
}

// coarsen adds to the rounding of a noise group's columns, the response last, that of spreads which came from covariances.
func (d *design) coarsen(group int, rounding []float64) {
	cs := &d.data.cells
	from, to := cs.ofGroup(group)
	within := func(c *column) float64 {
		var values []float64
		for i := from; i < to && c.slot >= 0; i++ {
			for row := cs.starts[i]; row < cs.starts[i+1] && cs.has(i, c); row++ {
				values = append(values, cs.spreads.At(int(row), c.slot))
			}
		}
		return floats.Norm(values, 2)
	}
	for j := range d.columns {
		rounding[j] += covarianceResolution * within(&d.columns[j])
	}
	rounding[len(rounding)-1] += covarianceResolution * within(&column{slot: d.data.width})
}
