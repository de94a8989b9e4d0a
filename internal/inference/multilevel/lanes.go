package multilevel

import (
	"credence/internal/inference/kernel"
)

// lanes is a family's first tier, held by column so that many levels rotate at once.
// Each level has a lane. Those with the most rows come first, so that the levels' n-th
// rows, a layer, fill the first lanes with no gaps: Saad's (1989) jagged diagonals.
type lanes struct {
	levels, of []int32 // each lane's level, and each level's lane
	layers     []layer
	columns    kernel.Matrix // the reduced rows, layer after layer
	rows       []int32       // which each of those is,
	groups     []int32       // and its noise group
}

type layer struct {
	from, lanes int
	pivot       int // its rows are zero before this column
}

// newLanes returns nil for a family that has no effects, or has scalars.
func (f *family) newLanes() *lanes {
	tier := &f.tiers[0]
	if len(f.tiers) == 1 || f.scalars != nil {
		return nil
	}
	count := tier.rows.Rows
	l := &lanes{levels: make([]int32, tier.Levels), of: make([]int32, tier.Levels), rows: make([]int32, count), groups: make([]int32, count)}
	depths, counts := make([]int, count), make([]int, tier.Levels)
	for i, at := range tier.places {
		if depths[i] = counts[at.level]; depths[i] == len(l.layers) {
			l.layers = append(l.layers, layer{pivot: tier.width})
		}
		counts[at.level]++
		layer := &l.layers[depths[i]]
		layer.lanes, layer.pivot = layer.lanes+1, min(layer.pivot, int(at.pivot))
	}
	for i := 1; i < len(l.layers); i++ {
		l.layers[i].from = l.layers[i-1].from + l.layers[i-1].lanes
	}
	sortInto(len(l.layers)+1, tier.Levels, func(level int) int32 { return int32(len(l.layers) - counts[level]) },
		func(level int, lane int32) { l.levels[lane], l.of[level] = int32(level), lane })
	l.columns = byLanes(tier.rows.Cols, count)
	for g := range f.Noise {
		for i, to := tier.rowsOf(g); i < to; i++ {
			at := l.layers[depths[i]].from + int(l.of[tier.places[i].level])
			l.rows[at], l.groups[at] = int32(i), int32(g)
			for j, v := range tier.rows.Row(i) {
				l.columns.Set(j, at, v)
			}
		}
	}
	return l
}

// byLanes returns a matrix whose rows are not a power of two apart, where they would share cache sets.
func byLanes(rows, cols int) kernel.Matrix {
	return kernel.NewMatrix(rows, (cols+7)&^7|8).Slice(0, rows, 0, cols)
}

// insertLanes sets each level's rows of the tree from its prior and its data. It returns the log of the pivots' product.
// Element l of a level's row j is in row j·span + l of the nodes.
func (t *tree) insertLanes(prior kernel.Matrix, sides []float64) (logDet float64) {
	tier := &t.tiers[0]
	for from := 0; from < tier.Levels; from += kernel.ChunkRows {
		nodes := t.nodes[0].Slice(0, t.nodes[0].Rows, from, min(from+kernel.ChunkRows, tier.Levels))
		for j := range tier.width {
			for l := j; l < tier.span; l++ {
				if row := nodes.Row(j*tier.span + l); l < tier.width {
					fill(row, prior.At(j, l))
				} else {
					clear(row)
				}
			}
		}
		for _, layer := range t.lanes.layers {
			if layer.lanes <= from {
				break
			}
			t.insertLayer(nodes.Slice(0, nodes.Rows, 0, min(nodes.Cols, layer.lanes-from)), layer, from, sides)
		}
		for j := range tier.width {
			logDet += logDiagonal(kernel.Matrix{Stride: 1, Data: nodes.Row(j * (tier.span + 1))}, nodes.Cols, 1)
		}
	}
	return logDet
}

func fill(x []float64, v float64) {
	x[0] = v
	for done := 1; done < len(x); done *= 2 {
		copy(x[done:], x[:done])
	}
}

// insertLayer rotates a layer's rows into the nodes of some lanes, which start at from, and passes on what is left of them.
func (t *tree) insertLayer(nodes kernel.Matrix, layer layer, from int, sides []float64) {
	tier, count, first := &t.tiers[0], nodes.Cols, layer.from+from
	work, last := t.work.Slice(0, tier.span, 0, count), tier.span-1
	if len(t.tiers) == 2 { // What is left is then in place for the root.
		if t.count+count > t.waiting.Cols {
			t.flush()
		}
		work = t.work.Slice(0, tier.span, t.count, t.count+count)
	}
	weights, right, groups := t.scratch[:count], work.Row(last), t.lanes.groups[first:][:count]
	for i, row := range t.lanes.rows[first:][:count] {
		weights[i] = t.weights[groups[i]]
		right[i] = weights[i] * sides[row]
	}
	for l := layer.pivot; l < last; l++ {
		kernel.Multiply(work.Row(l), weights, t.lanes.columns.Row(l)[first:])
	}
	for j := layer.pivot; j < tier.width; j++ {
		kernel.RotateEach(nodes.Slice(j*tier.span+j, (j+1)*tier.span, 0, count), work.Slice(j, tier.span, 0, count))
	}
	if len(t.tiers) == 2 {
		if t.count += count; t.count == t.waiting.Cols {
			t.flush()
		}
		return
	}
	row, left := t.row[:tier.span-tier.width], work.Data[tier.width*work.Stride:]
	for i, level := range t.lanes.levels[from:][:count] {
		for l := range row {
			row[l] = left[l*work.Stride+i]
		}
		t.insert(1, tier.parents[level], row)
	}
}

// solveLanes is solveEffects for the first tier, given those above.
func (t *tree) solveLanes(x, z []float64) {
	tier := &t.tiers[0]
	width, span, gamma := tier.width, tier.span, tier.span-1-t.k
	effects, z, point := x[tier.first:], z[tier.first:], append(append(t.row[:0], x[:t.k]...), -1)
	for from := 0; from < tier.Levels; from += kernel.ChunkRows {
		levels := t.lanes.levels[from:min(from+kernel.ChunkRows, tier.Levels)]
		for j := width - 1; j >= 0; j-- {
			node, known := t.nodes[0].Slice(j*span, (j+1)*span, from, from+len(levels)), t.scratch[:len(levels)]
			kernel.Combine(known, node.Slice(gamma, span, 0, len(levels)), point)
			for l := j + 1; l < width; l++ {
				for i, v := range node.Row(l) {
					known[i] += v * effects[int(levels[i])*width+l]
				}
			}
			for i := 0; gamma > width && i < len(levels); i++ {
				for l, v := range t.path(1, tier.parents[levels[i]], x, t.space)[:gamma-width] {
					known[i] += v * node.Data[(width+l)*node.Stride+i]
				}
			}
			for i, pivot := range node.Row(j) {
				at := int(levels[i])*width + j
				effects[at] = (z[at] - known[i]) / pivot
			}
		}
	}
}
