package multilevel

import (
	"context"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/parallel"
)

// family is factors that nest, the finest first, and last γ, as a factor of one level.
type family struct {
	*Model
	tiers   []tier
	scalars *scalars // in place of lanes
	grams   kernel.Matrix
	own     []*factor // those whose scales it moves
	data    response  // with the other families' effects at 0
}

// tier is a factor's place in a family. A row from here on has the columns of
// one level, then those of each level above it, and then its right side.
type tier struct {
	*factor
	parents []int32 // each level's, in the next tier
	span    int     // the length of such a row

	// The data, reduced to echelon form within each noise group, less their right sides.
	rows   kernel.Matrix
	places []place
	ends   []int // where each noise group's rows end
	// coupling is how the other families' effects shift those rows' right sides.
	coupling sparse
	lanes    *lanes
}

type place struct{ level, pivot int32 }

// response is the right sides of a family's reduced rows.
type response struct {
	sides [][]float64 // by tier
	rest  []float64   // each noise group's sum of squares that no effect can explain
}

func (r response) clone() response {
	c := response{rest: slices.Clone(r.rest)}
	for _, side := range r.sides {
		c.sides = append(c.sides, slices.Clone(side))
	}
	return c
}

// parentsOf returns the level of coarse that each level of fine lies within, or nil if fine is not nested in it.
func parentsOf(fine, coarse *Factor) []int32 {
	parents := make([]int32, fine.Levels)
	for row, level := range fine.Codes {
		if parent := coarse.Codes[row] + 1; parents[level] == 0 {
			parents[level] = parent
		} else if parents[level] != parent {
			return nil
		}
	}
	for level, parent := range parents {
		parents[level] = max(parent-1, 0)
	}
	return parents
}

// Families covers the factors that have levels with chains, in which each is
// nested in the next. Chains may share factors, as those of a, b and a:b do.
// Only Levels and Codes are read.
func Families(factors []Factor) [][]int {
	var order []int
	for i := range factors {
		if factors[i].Levels > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return factors[b].Levels - factors[a].Levels })
	var chains [][]int
	covered := make([]bool, len(factors))
	for at, i := range order {
		if covered[i] {
			continue
		}
		chain := []int{i}
		for _, finer := range slices.Backward(order[:at]) {
			if parentsOf(&factors[finer], &factors[chain[0]]) != nil {
				chain = slices.Insert(chain, 0, finer)
			}
		}
		for _, coarser := range order[at+1:] {
			if parentsOf(&factors[chain[len(chain)-1]], &factors[coarser]) != nil {
				chain, covered[coarser] = append(chain, coarser), true
			}
		}
		chains = append(chains, chain)
	}
	return chains
}

func (m *Model) formFamilies(ctx context.Context) error {
	chains := Families(m.Factors)
	if chains == nil {
		chains = [][]int{nil}
	}
	for _, chain := range chains {
		f := &family{Model: m, tiers: make([]tier, len(chain)+1)}
		f.tiers[len(chain)] = tier{factor: &factor{Factor: &Factor{Levels: 1}, width: m.k}, span: m.k + 1, parents: []int32{0}}
		for d, i := range slices.Backward(chain) {
			t, above := &f.tiers[d], &f.tiers[d+1]
			t.factor, t.span, t.parents = m.factors[i], m.factors[i].width+above.span, make([]int32, m.factors[i].Levels)
			if d+1 < len(chain) {
				t.parents = parentsOf(t.Factor, above.Factor)
			}
			f.own = append(f.own, t.factor)
		}
		m.families = append(m.families, f)
	}
	for _, f := range m.factors {
		if f.Levels == 0 {
			m.families[0].own = append(m.families[0].own, f)
		}
	}
	return parallel.ForEach(ctx, len(chains), 1, func() func(int) error {
		return func(i int) error {
			err := m.families[i].reduce(ctx)
			if err == nil && !m.Nested() {
				m.families[i].couple()
			}
			return err
		}
	})
}

// path returns the part of x that a row of tier d covers. It uses space unless that is just γ.
func (f *family) path(d int, level int32, x, space []float64) []float64 {
	if d == len(f.tiers)-1 {
		return x[:f.k]
	}
	return f.gatherPath(d, level, x, space[:0])
}

func (f *family) gatherPath(d int, level int32, x, path []float64) []float64 {
	for ; d < len(f.tiers); d++ {
		t := &f.tiers[d]
		path, level = append(path, x[t.first+int(level)*t.width:][:t.width]...), t.parents[level]
	}
	return path
}

// add adds a multiple of a row of tier d to x.
func (f *family) add(d int, level int32, multiple float64, row, x []float64) {
	for ; d < len(f.tiers); d++ {
		t := &f.tiers[d]
		if part := x[t.first+int(level)*t.width:][:t.width]; len(part) > short {
			kernel.Axpy(multiple, row[:len(part)], part)
		} else {
			for j := range part {
				part[j] += multiple * row[j]
			}
		}
		row, level = row[t.width:], t.parents[level]
	}
}

// short is the length up to which a loop beats a call to a kernel.
const short = 8

// dot is for vectors that are mostly short. Unlike kernel.Dot, it is inlined.
func dot(x, y []float64) (sum float64) {
	y = y[:len(x)]
	for j, v := range x {
		sum += v * y[j]
	}
	return sum
}

// rowsOf returns the range of a noise group's reduced rows.
func (t *tier) rowsOf(group int) (from, to int) {
	if group > 0 {
		from = t.ends[group-1]
	}
	return from, t.ends[group]
}
