package inference

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// arrow divides γ into parts, each of which only a few blocks touch, and a core
// that any may touch. With the parts first the precision is an arrowhead, and so
// is its factor: a mean for each of G groups costs O(G), not O(G³).
type arrow struct {
	core  []int
	parts []part
	cost  float64 // of a sweep, roughly in nanoseconds
}

// cheapestArrow tries as the core the columns that over 1, 2, 4… blocks touch, and all of them.
func (s *system) cheapestArrow() arrow {
	var touched [][]int
	uses := make([]int, s.k)
	for g := range s.blocks {
		touched = append(touched, nonzeroColumns(s.source(g), s.k))
		for _, j := range touched[g] {
			uses[j]++
		}
	}
	for i := range s.fixed.Rows {
		touched = append(touched, nonzeroColumns(s.source(len(s.blocks)+i), s.k))
	}
	best := s.arrowAround(touched, func(int) bool { return true })
	for most := 1; most < len(s.blocks); most *= 2 {
		if a := s.arrowAround(touched, func(j int) bool { return uses[j] > most }); a.cost < best.cost {
			best = a
		}
	}
	return best
}

// source returns a block's rows, or beyond the blocks one row of fixed.
func (s *system) source(i int) kernel.Matrix {
	if i < len(s.blocks) {
		return s.blocks[i].Rows.Matrix
	}
	i -= len(s.blocks)
	return s.fixed.Slice(i, i+1, 0, s.k+1)
}

func nonzeroColumns(m kernel.Matrix, k int) []int {
	var columns []int
	for i := range m.Rows {
		for j, v := range m.Row(i)[:k] {
			if v != 0 {
				columns = append(columns, j)
			}
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// arrowAround makes a part of each connected set of the columns outside a core.
func (s *system) arrowAround(touched [][]int, inCore func(column int) bool) arrow {
	sourcesOf := make([][]int, s.k)
	for i, columns := range touched {
		for _, j := range columns {
			sourcesOf[j] = append(sourcesOf[j], i)
		}
	}
	var a arrow
	placed, taken := make([]bool, s.k), make([]bool, len(touched))
	for first := range s.k {
		if inCore(first) {
			a.core = append(a.core, first)
			continue
		}
		if placed[first] {
			continue
		}
		p := part{columns: []int{first}}
		placed[first] = true
		for at := 0; at < len(p.columns); at++ {
			for _, i := range sourcesOf[p.columns[at]] {
				if taken[i] {
					continue
				}
				taken[i], p.sources = true, append(p.sources, i)
				for _, j := range touched[i] {
					if !placed[j] && !inCore(j) {
						placed[j], p.columns = true, append(p.columns, j)
					}
				}
			}
		}
		slices.Sort(p.sources)
		a.parts = append(a.parts, p)
	}

	k := float64(len(a.core))
	a.cost = overheadCost(len(s.blocks)) + gramCost(len(a.core), len(s.blocks))
	for _, p := range a.parts {
		size := float64(len(p.columns))
		a.cost += 40 * size
		for _, g := range p.sources {
			if g < len(s.blocks) {
				a.cost += min(size, float64(s.blocks[g].Rank)) * (30 + size*rotationCost(size+k) + k*(4+0.1*k))
			}
		}
	}
	return a
}

// split rotates each source's rows so that as few as possible touch its part. It gives
// those to the part, and returns the others as a system over the core.
func (a *arrow) split(s *system) *system {
	if len(a.parts) == 0 {
		return s
	}
	k, blocks := len(a.core), len(s.blocks)
	core := &system{k: k, blocks: slices.Clone(s.blocks), fixed: kernel.NewMatrix(k+1, k+1)}
	done := make([]bool, blocks+s.fixed.Rows)
	// divide folds a source into a triangle over the given columns, and leaves the rest to the core.
	divide := func(i int, columns []int, triangle kernel.Matrix) {
		from, order := s.source(i), slices.Concat(columns, a.core, []int{s.k})
		rows := kernel.NewMatrix(from.Rows, len(order))
		for r := range from.Rows {
			copy(rows.Row(r), pick(from.Row(r), order))
			kernel.AddRow(triangle, rows.Row(r))
		}
		if rest := rows.Slice(0, rows.Rows, len(columns), rows.Cols); i < blocks {
			core.blocks[i].Rows = linear.Rows{Matrix: rest}
		} else {
			linear.AddRows(core.fixed, rest, 1)
		}
		done[i] = true
	}
	for at := range a.parts {
		p := &a.parts[at]
		size := len(p.columns)
		known, data := kernel.NewMatrix(size, size+k+1), []float64(nil)
		p.owners = slices.Repeat([]int{blocks}, size)
		for _, i := range p.sources {
			if i >= blocks {
				divide(i, p.columns, known)
				continue
			}
			triangle := kernel.NewMatrix(size, known.Cols)
			divide(i, p.columns, triangle)
			for r := range size {
				if triangle.At(r, r) != 0 {
					data, p.owners = append(data, triangle.Row(r)...), append(p.owners, i)
				}
			}
		}
		p.rows = kernel.Matrix{Rows: len(p.owners), Cols: known.Cols, Stride: known.Cols, Data: slices.Concat(known.Data, data)}
	}
	for i := range done {
		if !done[i] {
			divide(i, nil, kernel.Matrix{})
		}
	}
	return core
}

// whitenAt returns a system in the coordinates that suit the given scales, with only the core dense.
func (s *system) whitenAt(sigmas []float64) *whitened {
	a := s.cheapestArrow()
	core := a.split(s)
	r, units := core.triangleAt(sigmas), slices.Repeat([]float64{1}, len(sigmas)+1)
	for _, p := range a.parts {
		for i, g := range p.owners[len(p.columns):] {
			floats.Scale(1/sigmas[g], p.rows.Row(len(p.columns)+i))
		}
		work := p.rows.Clone()
		p.factor(work, units)
		linear.AddRows(r, p.rest(work), 1)
	}
	w := newWhitened(core, newFrame(sigmas, r))
	if len(a.parts) == 0 {
		a.cost = w.cost
	}
	w.arrow = a
	for _, p := range a.parts {
		overCore := p.rows.Slice(0, p.rows.Rows, len(p.columns), p.rows.Cols)
		white := w.whiten(overCore)
		for i := range white.Rows {
			copy(overCore.Row(i), white.Row(i))
		}
	}
	return w
}

// toCoefficients returns the map to β from the core's θ, followed by each part's coefficients.
func (w *whitened) toCoefficients(s *system) *kernel.Affine {
	root, centre := kernel.NewMatrix(s.k, s.k), make([]float64, s.k)
	for i, j := range w.core {
		copy(root.Row(j), w.root.Row(i))
		centre[j] = w.centre[i]
	}
	next := len(w.core)
	for _, p := range w.parts {
		for _, j := range p.columns {
			root.Set(j, next, 1)
			next++
		}
	}
	return kernel.NewAffine(s.pins.Lift(root), s.pins.Solution(centre))
}
