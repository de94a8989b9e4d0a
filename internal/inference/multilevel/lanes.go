package multilevel

import (
	"slices"

	"credence/internal/inference/kernel"
)

// lanes holds a tier by column, so that many levels rotate at once. Its rows are its own, and what is left of
// those of the tier below. Each level has a lane. Those with the most rows come first, so that the levels'
// n-th rows, a layer, fill the first lanes with no gaps: Saad's (1989) jagged diagonals.
type lanes struct {
	levels, of []int32 // each lane's level, and each level's lane
	layers     []layer
	slots      []int32 // each row's place, layer after layer; its own rows come first

	// The first tier has only its own rows. By slot:
	columns      kernel.Matrix
	rows, groups []int32 // which row each is, and its noise group
}

type layer struct {
	from, lanes int
	pivot       int // its rows are zero before this column
}

// layLanes gives them to each tier of effects.
func (f *family) layLanes() {
	var left []place
	for d := range f.tiers[:len(f.tiers)-1] {
		tier := &f.tiers[d]
		places := slices.Concat(tier.places, left)
		tier.lanes, left = newLanes(tier, places), make([]place, len(places))
		for i, slot := range tier.lanes.slots {
			left[slot].level = tier.parents[places[i].level]
		}
	}
	if tier, l := &f.tiers[0], f.tiers[0].lanes; l != nil {
		l.columns, l.rows, l.groups = byLanes(tier.rows.Cols, len(l.slots)), make([]int32, len(l.slots)), make([]int32, len(l.slots))
		for g := range f.Noise {
			for i, to := tier.rowsOf(g); i < to; i++ {
				l.rows[l.slots[i]], l.groups[l.slots[i]] = int32(i), int32(g)
				for j, v := range tier.rows.Row(i) {
					l.columns.Set(j, int(l.slots[i]), v)
				}
			}
		}
	}
}

func newLanes(tier *tier, places []place) *lanes {
	l := &lanes{levels: make([]int32, tier.Levels), of: make([]int32, tier.Levels), slots: make([]int32, len(places))}
	depths, counts := make([]int, len(places)), make([]int, tier.Levels)
	for i, at := range places {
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
	for i, at := range places {
		l.slots[i] = int32(l.layers[depths[i]].from) + l.of[at.level]
	}
	return l
}

// inputValues counts what a tree holds of the rows that pass between its tiers.
func (f *family) inputValues() (values int) {
	for _, tier := range f.tiers[1:] {
		if tier.lanes != nil {
			values += tier.span * len(tier.lanes.slots)
		}
	}
	return values
}

// byLanes returns a matrix whose rows are not a power of two apart, where they would share cache sets.
func byLanes(rows, cols int) kernel.Matrix {
	return kernel.NewMatrix(rows, (cols+7)&^7|8).Slice(0, rows, 0, cols)
}

// insertLanes sets the nodes of a tier from its levels' prior and their rows. It returns the log of the pivots' product.
// Element l of a level's row j is in row j·span + l of the nodes.
func (t *tree) insertLanes(d int, prior kernel.Matrix, sides []float64) (logDet float64) {
	tier := &t.tiers[d]
	for from := 0; from < tier.Levels; from += kernel.ChunkRows {
		nodes := t.nodes[d].Slice(0, t.nodes[d].Rows, from, min(from+kernel.ChunkRows, tier.Levels))
		for j := range tier.width {
			for l := j; l < tier.span; l++ {
				if row := nodes.Row(j*tier.span + l); l < tier.width {
					fill(row, prior.At(j, l))
				} else {
					clear(row)
				}
			}
		}
		for _, layer := range tier.lanes.layers {
			if layer.lanes <= from {
				break
			}
			slot, count := layer.from+from, min(nodes.Cols, layer.lanes-from)
			var rows kernel.Matrix
			if d == 0 {
				rows = t.weighRows(slot, count, layer.pivot, sides)
			} else {
				rows = t.inputs[d].Slice(0, tier.span, slot, slot+count)
			}
			for j := layer.pivot; j < tier.width; j++ {
				kernel.RotateEach(nodes.Slice(j*tier.span+j, (j+1)*tier.span, 0, count), rows.Slice(j, tier.span, 0, count))
			}
			if d == 0 && len(t.tiers) > 2 {
				t.passOn(d, rows, slot)
			}
		}
		for j := range tier.width {
			logDet += logDiagonal(kernel.Matrix{Stride: 1, Data: nodes.Row(j * (tier.span + 1))}, nodes.Cols, 1)
		}
	}
	if d > 0 {
		t.passOn(d, t.inputs[d], 0)
	}
	return logDet
}

func fill(x []float64, v float64) {
	x[0] = v
	for done := 1; done < len(x); done *= 2 {
		copy(x[done:], x[:done])
	}
}

// weighRows returns some of the first tier's rows, over their σ's. Where the next tier is the root, their ends are waiting for it.
func (t *tree) weighRows(slot, count, pivot int, sides []float64) kernel.Matrix {
	l, last, at := t.tiers[0].lanes, t.tiers[0].span-1, 0
	if len(t.tiers) == 2 {
		if t.count+count > t.waiting.Cols {
			t.flush()
		}
		at, t.count = t.count, t.count+count
	}
	rows := t.inputs[0].Slice(0, last+1, at, at+count)
	weights, right, groups := t.scratch[:count], rows.Row(last), l.groups[slot:][:count]
	for i, row := range l.rows[slot:][:count] {
		weights[i] = t.weights[groups[i]]
		right[i] = weights[i] * sides[row]
	}
	for j := pivot; j < last; j++ {
		kernel.Multiply(rows.Row(j), weights, l.columns.Row(j)[slot:])
	}
	return rows
}

// passOn hands what is left of a tier's rows, which start at the given slot, to the next tier.
func (t *tree) passOn(d int, rows kernel.Matrix, slot int) {
	left, next := rows.Slice(t.tiers[d].width, rows.Rows, 0, rows.Cols), &t.tiers[d+1]
	if next.lanes == nil {
		for from := 0; from < left.Cols; from += kernel.ChunkRows {
			kernel.Absorb(t.root, left.Slice(0, left.Rows, from, min(from+kernel.ChunkRows, left.Cols)))
		}
		return
	}
	slots := next.lanes.slots[next.rows.Rows+slot:][:left.Cols]
	for j := range left.Rows {
		input := t.inputs[d+1].Row(j)
		for i, v := range left.Row(j) {
			input[slots[i]] = v
		}
	}
}

// solveLanes is solveEffects for one tier, given those above.
func (t *tree) solveLanes(d int, x, z []float64) {
	tier := &t.tiers[d]
	width, span, gamma := tier.width, tier.span, tier.span-1-t.k
	effects, z, point := x[tier.first:], z[tier.first:], append(append(t.row[:0], x[:t.k]...), -1)
	for from := 0; from < tier.Levels; from += kernel.ChunkRows {
		levels := tier.lanes.levels[from:min(from+kernel.ChunkRows, tier.Levels)]
		for j := width - 1; j >= 0; j-- {
			node, known := t.nodes[d].Slice(j*span, (j+1)*span, from, from+len(levels)), t.scratch[:len(levels)]
			kernel.Combine(known, node.Slice(gamma, span, 0, len(levels)), point)
			for l := j + 1; l < width; l++ {
				for i, v := range node.Row(l) {
					known[i] += v * effects[int(levels[i])*width+l]
				}
			}
			var above []float64
			for i := 0; gamma > width && i < len(levels); i++ {
				if parent := tier.parents[levels[i]]; i == 0 || parent != tier.parents[levels[i-1]] {
					above = t.path(d+1, parent, x, t.space)[:gamma-width]
				}
				for l, v := range above {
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
