package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/multilevel"
)

// problem restates the model for package multilevel.
func (l *layout) problem(s *system, dense *Model, columns kernel.Matrix) *multilevel.Problem {
	blocks := s.blocks
	scale := func(prior ScalePrior, sd float64) multilevel.Scale {
		if prior == nil {
			return multilevel.Scale{SD: sd}
		}
		sd, blocks = blocks[0].ownScale(), blocks[1:]
		return multilevel.Scale{Prior: prior, SD: sd}
	}
	h, anySparse := s.hierarchical, len(l.dense) < len(l.model.Names)
	p := &multilevel.Problem{Fixed: h.ordinary, Relative: dense.Relative}
	if h.overlap {
		p.Overlap = append([]int{}, s.priors.Pivots()...)
	}
	var folded []linear.Rows
	end := 0
	for g, group := range dense.Groups {
		rows := s.pins.Restrict(group.Data)
		noise := multilevel.Noise{Scale: scale(group.Prior, group.SD), Count: group.N, Rounding: slices.Clone(rows.Rounding)}
		terms := rows.Rows
		if anySparse {
			terms = l.model.Rows.Ends[g] - end
		}
		for j := range noise.Rounding {
			noise.Rounding[j] += linear.Roundoff(terms) * floats.Norm(rows.Slice(0, rows.Rows, j, j+1).Transpose().Row(0), 2)
		}
		if end += rows.Rows; anySparse {
			end = l.model.Rows.Ends[g]
		}
		if noise.End = end; dense.Relative {
			noise.Dense, noise.Count, p.Fixed = h.ordinary, group.N+float64(h.ordinary.Rows), kernel.Matrix{}
		}
		p.Noise, folded = append(p.Noise, noise), append(folded, rows)
	}
	if anySparse {
		p.Columns = restrictColumns(s.pins, columns)
	} else {
		p.Columns = linear.Stack(folded...).Transpose()
	}

	for i, set := range l.model.Sets {
		p.Factors = append(p.Factors, multilevel.Factor{
			Scales: []multilevel.Scale{scale(set.Prior, set.SD)}, Joined: []bool{false}, Dense: h.deviations[i],
			Basis: kernel.Matrix{Rows: 1, Cols: 1, Stride: 1, Data: []float64{1}},
		})
	}
	deviations := h.deviations[len(l.model.Sets):]
	for i, g := range l.model.Groupings {
		width, promoted := len(g.Columns), deviations[0].Rows
		f := multilevel.Factor{Basis: g.basis(l.model.Constraints, p.Noise[0].SD), Dense: kernel.NewMatrix(promoted*width, s.k+1)}
		for j, column := range g.Columns {
			f.Scales, f.Joined = append(f.Scales, scale(column.Prior, column.SD)), append(f.Joined, column.Joined)
			for level := range promoted {
				copy(f.Dense.Row(level*width+j), deviations[j].Row(level))
			}
		}
		if promoted < g.Levels {
			f.Levels, f.Codes, f.Z = g.Levels, g.Codes, l.sparseColumns(i)
		}
		p.Factors, deviations = append(p.Factors, f), deviations[width:]
	}
	return p
}

// heldNearZero reports whether a column's τ may be far below what noise of the given sd lets the data
// show: by its prior, or by bounds on both sides of every effect.
func (g *Grouping) heldNearZero(j int, constraints []Constraint, noise float64) bool {
	const unseen = 0.03
	column, bounds := g.Columns[j], 0
	for _, wall := range constraints {
		if len(wall.Terms) == 1 && column.First <= wall.Terms[0].Index && wall.Terms[0].Index < column.First+g.Levels {
			bounds++
		}
	}
	return bounds >= 2*g.Levels || column.Prior != nil && isProper(column.Prior) && column.Prior.mode(0, 0)*g.size(j) < unseen*noise
}

// size is the norm of a column within a typical level.
func (g *Grouping) size(j int) float64 {
	return floats.Norm(g.Z.Row(j), 2) / math.Sqrt(float64(g.Levels))
}

// basis orthogonalises the columns of each correlated term, unless it has a τ that
// must stay a coordinate: one that is known, or held near 0. The last column's always stays one.
func (g *Grouping) basis(constraints []Constraint, noise float64) kernel.Matrix {
	basis := kernel.NewMatrix(len(g.Columns), len(g.Columns))
	for from := 0; from < len(g.Columns); from = g.termEnd(from) {
		to := g.termEnd(from)
		r, z := basis.Slice(from, to, from, to), g.Z.Slice(from, to, 0, g.Z.Cols)
		free := to > from+1
		for j := from; j < to; j++ {
			free = free && g.Columns[j].Prior != nil && (j == to-1 || !g.heldNearZero(j, constraints, noise))
		}
		if free {
			absorb(r, z)
		}
		for j := range r.Rows {
			if row := r.Row(j); row[j] > 1e-10*floats.Norm(z.Row(j), 2) {
				floats.Scale(1/row[j], row)
			} else {
				clear(row)
			}
			r.Set(j, j, 1)
		}
	}
	return basis
}

// sparseColumns returns a grouping's Z, less the rows of its promoted levels.
// Those keep their places in x, where they are draws from the prior that nothing reads.
func (l *layout) sparseColumns(grouping int) kernel.Matrix {
	g, promoted := &l.model.Groupings[grouping], l.promoted[grouping]
	if !slices.Contains(promoted, true) {
		return g.Z
	}
	z := g.Z.Clone()
	for row, level := range g.Codes {
		for j := 0; promoted[level] && j < z.Rows; j++ {
			z.Set(j, row, 0)
		}
	}
	return z
}

// restrictColumns rewrites the columns of [X y] over γ.
func restrictColumns(pins *linear.Echelon, columns kernel.Matrix) kernel.Matrix {
	if pins.Rank() == 0 {
		return columns
	}
	k, directions := len(pins.Free()), pins.NullSpace()
	out := kernel.NewMatrix(k+1, columns.Cols)
	copy(out.Row(k), columns.Row(pins.Unknowns()))
	for i, origin := range pins.Solution(make([]float64, k)) {
		kernel.Axpy(-origin, columns.Row(i), out.Row(k))
		for j, v := range directions.Row(i) {
			if v != 0 {
				kernel.Axpy(v, columns.Row(i), out.Row(j))
			}
		}
	}
	return out
}
