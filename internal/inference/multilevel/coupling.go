package multilevel

import "slices"

// sparse is a matrix over x, stored by rows.
type sparse struct {
	starts  []int32
	columns []int32
	values  []float64
	common  []float64 // each row's one value, or 0 if it has several. Crossed intercepts mostly have one, which spares reading values.
}

// entry is an element of a sparse matrix.
type entry struct {
	row, column int32
	value       float64
}

func newSparse(rows int, entries []entry) sparse {
	s := sparse{columns: make([]int32, len(entries)), values: make([]float64, len(entries))}
	s.starts = sortInto(rows, len(entries), func(i int) int32 { return entries[i].row }, func(i int, at int32) {
		s.columns[at], s.values[at] = entries[i].column, entries[i].value
	})
	s.common = make([]float64, rows)
	for row := range rows {
		if values := s.values[s.starts[row]:s.starts[row+1]]; len(values) > 0 && slices.Min(values) == slices.Max(values) {
			s.common[row] = values[0]
		}
	}
	return s
}

// sortInto is a stable counting sort. It gives each item its place, and returns where each key's items start and the last end.
func sortInto(keys, items int, key func(i int) int32, place func(i int, at int32)) []int32 {
	starts := make([]int32, keys+2)
	for i := range items {
		starts[key(i)+2]++
	}
	for k := 2; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	for i := range items {
		next := &starts[key(i)+1]
		place(i, *next)
		*next++
	}
	return starts[:keys+1]
}

// subtractFrom sets dst to y − s·x.
func (s *sparse) subtractFrom(dst, y, x []float64) {
	for row := range dst {
		columns := s.columns[s.starts[row]:s.starts[row+1]]
		var even, odd float64
		if common := s.common[row]; common != 0 {
			for ; len(columns) > 3; columns = columns[4:] {
				even, odd = even+(x[columns[0]]+x[columns[1]]), odd+(x[columns[2]]+x[columns[3]])
			}
			for _, column := range columns {
				even += x[column]
			}
			dst[row] = y[row] - common*(even+odd)
			continue
		}
		values := s.values[s.starts[row]:][:len(columns)]
		for ; len(columns) > 3 && len(values) > 3; columns, values = columns[4:], values[4:] {
			even += values[0]*x[columns[0]] + values[1]*x[columns[1]]
			odd += values[2]*x[columns[2]] + values[3]*x[columns[3]]
		}
		for i, column := range columns {
			even += values[i] * x[column]
		}
		dst[row] = y[row] - (even + odd)
	}
}

// coupler rotates the other families' columns as the family's own were.
type coupler struct {
	*family
	gradient []float64 // over x; zero between columns
	rowAt    []int32   // over x: the reduced row of the noise group that has its pivot there, plus 1
	touched  [][]int32 // levels, by tier
	seen     []bool    // over x, at each touched level's first place
	entries  [][]entry // by tier
}

// couple sets each tier's coupling to Qᵀ·Z of the other families, where Q·(reduced rows) is the family's part of the data.
func (f *family) couple() {
	c := &coupler{
		family: f, gradient: make([]float64, f.size), rowAt: make([]int32, f.size), seen: make([]bool, f.size),
		touched: make([][]int32, len(f.tiers)), entries: make([][]entry, len(f.tiers)),
	}
	c.entries[0] = make([]entry, 0, f.Columns.Cols)
	for _, other := range f.factors {
		if other.Levels == 0 || slices.Contains(f.own, other) {
			continue
		}
		for g := range f.Noise {
			c.markRows(g, 1)
			from, to := f.rowsOf(g)
			rows := make([]int32, to-from)
			starts := sortInto(other.Levels, len(rows), func(i int) int32 { return other.Codes[from+i] }, func(i int, at int32) { rows[at] = int32(from + i) })
			for level := range other.Levels {
				for j := 0; j < other.width && starts[level] < starts[level+1]; j++ {
					c.rotate(other.first+level*other.width+j, rows[starts[level]:starts[level+1]], other.Z.Row(j))
				}
			}
			c.markRows(g, 0)
		}
	}
	for d := range f.tiers {
		f.tiers[d].coupling = newSparse(f.tiers[d].rows.Rows, c.entries[d])
	}
}

func (c *coupler) markRows(group int, on int32) {
	for _, tier := range c.tiers {
		for i, to := tier.rowsOf(group); i < to; i++ {
			at := tier.places[i]
			c.rowAt[tier.first+int(at.level)*tier.width+int(at.pivot)] = on * int32(i+1)
		}
	}
}

// rotate takes the column that has z's values in the given rows. Qᵀ·column is R⁻ᵀ·Aᵀ·column, by forward substitution.
func (c *coupler) rotate(column int, rows []int32, z []float64) {
	top := len(c.tiers) - 1
	for d := range top {
		tier := &c.tiers[d]
		for _, row := range rows {
			at := tier.first + int(tier.Codes[row])*tier.width
			if !c.seen[at] {
				c.seen[at], c.touched[d] = true, append(c.touched[d], tier.Codes[row])
			}
			for j := range tier.width {
				c.gradient[at+j] += z[row] * tier.Z.Data[j*tier.Z.Stride+int(row)]
			}
		}
	}
	for j := range c.k {
		values := c.Columns.Row(j)
		for _, row := range rows {
			c.gradient[j] += z[row] * values[row]
		}
	}
	c.touched[top] = append(c.touched[top], 0)
	for d := range c.tiers {
		tier := &c.tiers[d]
		for _, level := range c.touched[d] {
			at := tier.first + int(level)*tier.width
			for j := range tier.width {
				if i := c.rowAt[at+j] - 1; i >= 0 && c.gradient[at+j] != 0 {
					row := tier.rows.Data[int(i)*tier.rows.Stride:]
					value := c.gradient[at+j] / row[j]
					c.add(d, level, -value, row, c.gradient)
					c.entries[d] = append(c.entries[d], entry{i, int32(column), value})
				}
				c.gradient[at+j] = 0
			}
			c.seen[at] = false
		}
		c.touched[d] = c.touched[d][:0]
	}
}
