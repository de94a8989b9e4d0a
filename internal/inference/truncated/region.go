// Package truncated samples a normal or a scale mixture of normals, x = σ·z
// with z ~ N(0, I), within linear inequalities, and finds their probability.
//
// A Region holds the inequalities in triangular form, and its Centre is where
// the restricted mass lies. Around that are built three samplers: Rejection,
// Tilting and the Chain, which moves by a Walk or along orbits.
package truncated

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/polytope"
)

// Region is slabs over the few coordinates that they constrain. Its first Dims
// rows are a basis: lower triangular, with a unit diagonal. The rest depend on them.
type Region struct {
	Dims   int
	Slabs  []int // the slab of each row
	rows   kernel.Matrix
	bounds []interval

	start []float64  // a point inside,
	gaps  []interval // and the bounds as seen from it

	given  []polytope.Slab // over γ = centre + root·x
	centre []float64
	root   kernel.Matrix
	units  []float64 // what each row has been divided by
}

// NewRegion takes slabs of the given rank over γ = centre + root·x, where x is
// of the order of sigma. It rotates root in place, so that they constrain only
// its first rank columns.
func NewRegion(ctx context.Context, slabs []polytope.Slab, rank int, centre []float64, root kernel.Matrix, sigma float64) (*Region, error) {
	r, err := triangulate(ctx, slabs, rank, centre, root, sigma, nil)
	if err != nil || len(slabs) == rank {
		return r, err
	}
	// The basis should have the walls that hold the mass in, and only the centre shows which those are.
	c, err := r.NewCentre(ctx, sigma)
	if err != nil {
		return nil, err
	}
	stiffness := make([]float64, len(slabs))
	for i, b := range c.barriers {
		stiffness[r.Slabs[i]] = 0.01 + math.Sqrt(max(1/b.variance-1, 0))*kernel.Norm(r.rows.Row(i))
	}
	return triangulate(ctx, slabs, rank, centre, root, sigma, stiffness)
}

// triangulate makes a Region. Rows enter the basis least probable first, given the
// means of those before (Gibson, Glasbey and Elston 1994), which suits every
// sampler here; or, if slabs have a stiffness, by how much of it those before leave.
func triangulate(ctx context.Context, slabs []polytope.Slab, rank int, centre []float64, root kernel.Matrix, sigma float64, stiffness []float64) (*Region, error) {
	m := len(slabs)
	r := &Region{Dims: rank, Slabs: make([]int, m), rows: kernel.NewMatrix(m, root.Cols), start: make([]float64, rank)}
	r.given, r.centre, r.root, r.units = slabs, centre, root, make([]float64, m)
	atCentre, norms := make([]float64, m), make([]float64, m)
	for i, slab := range slabs {
		for j, weight := range slab.Row {
			if weight != 0 {
				kernel.Axpy(weight, root.Row(j), r.rows.Row(i))
			}
		}
		r.Slabs[i], atCentre[i], norms[i] = i, kernel.Dot(slab.Row, centre), kernel.Norm(r.rows.Row(i))
	}
	rows, order, atStart := r.rows, r.Slabs, slices.Clone(atCentre)
	r.gaps = make([]interval, m)

	// view returns a slab's bounds in sds from the point of it nearest to its mean, and that mean.
	view := func(i int, sd float64) (v interval, tilt float64) {
		slab, mean := &slabs[order[i]], atStart[order[i]]
		edge := min(max(mean, slab.Lo), slab.Hi)
		return interval{slab.Lo, slab.Hi}.shifted(edge).scaled(1 / sd), (mean - edge) / sd
	}
	spreads := make([]float64, m)
	for j := range rank {
		widest := 0.0
		for i := j; i < m; i++ {
			spreads[i] = kernel.Norm(rows.Row(i)[j:])
			widest = max(widest, spreads[i]/norms[order[i]])
		}
		next, least := j, math.Inf(1)
		for i := j; i < m; i++ {
			// A row that those before all but determine makes a poor axis.
			share := spreads[i] / norms[order[i]]
			if share < min(1e-7, widest/100) {
				continue
			}
			v, tilt := view(i, sigma*spreads[i])
			score := v.logMass(tilt) - tilt*tilt/2
			if stiffness != nil {
				score = -stiffness[order[i]] * share
			}
			if score < least {
				next, least = i, score
			}
		}
		order[j], order[next] = order[next], order[j]
		for l, v := range rows.Row(j) {
			rows.Row(j)[l], rows.Row(next)[l] = rows.At(next, l), v
		}
		reflect(rows.Row(j)[j:], rows.Slice(j+1, m, j, rows.Cols), root.Slice(0, root.Rows, j, root.Cols))

		v, tilt := view(j, sigma*rows.At(j, j))
		mean, _ := v.moments(tilt)
		r.start[j], r.gaps[j] = sigma*(mean-tilt), v.shifted(mean).scaled(sigma)
		for i := j + 1; i < m; i++ {
			atStart[order[i]] += rows.At(i, j) * r.start[j]
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}

	r.rows, r.bounds = rows.Slice(0, m, 0, rank), make([]interval, m)
	inside, fromInside, feasible := make([]float64, m), make([]interval, m), true
	for i, s := range order {
		unit, bounds := norms[s], interval{slabs[s].Lo, slabs[s].Hi}
		if i < rank {
			unit = rows.At(i, i)
		} else {
			r.gaps[i] = bounds.shifted(atStart[s]).scaled(1 / unit)
		}
		for l := range r.rows.Row(i) {
			r.rows.Row(i)[l] /= unit
		}
		r.bounds[i], r.units[i] = bounds.shifted(atCentre[s]).scaled(1/unit), unit
		inside[i], fromInside[i] = (slabs[s].Inside-atCentre[s])/unit, bounds.shifted(slabs[s].Inside).scaled(1/unit)
		feasible = feasible && r.gaps[i].lo < 0 && r.gaps[i].hi > 0
	}
	if !feasible {
		r.start, r.gaps = solveLower(r.rows, inside[:rank]), fromInside
	}
	return r, nil
}

// reflect applies to the rows of each matrix, and to x, the rotation that takes x to (‖x‖, 0, …).
func reflect(x []float64, matrices ...kernel.Matrix) {
	length := kernel.Norm(x)
	sign := math.Copysign(1, x[0])
	floats.Scale(sign/length, x)
	x[0]++
	for _, m := range matrices {
		for i := range m.Rows {
			row := m.Row(i)
			if along := kernel.Dot(row, x); along != 0 {
				kernel.Axpy(-along/x[0], x, row)
			}
			row[0] *= -sign
		}
	}
	clear(x)
	x[0] = length
}

// solveLower returns L⁻¹b, for the lower triangle in the first len(b) rows of l.
func solveLower(l kernel.Matrix, b []float64) []float64 {
	x := make([]float64, len(b))
	for j := range x {
		x[j] = (b[j] - kernel.Dot(l.Row(j)[:j], x[:j])) / l.At(j, j)
	}
	return x
}

// basisOnly returns the larger region that the basis rows alone bound.
func (r *Region) basisOnly() *Region {
	d, larger := r.Dims, *r
	larger.Slabs, larger.rows, larger.bounds, larger.gaps = r.Slabs[:d], r.rows.Slice(0, d, 0, d), r.bounds[:d], r.gaps[:d]
	return &larger
}
