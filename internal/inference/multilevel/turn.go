package multilevel

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// Turn makes a set's members sparse. Their deviations are independent and alike, and so are any rotation's of them.
// Along the singular vectors of their columns each meets the data in one row, as the effect of a level does.
// A nil Turn changes nothing.
type Turn struct {
	kept, members []int         // places in the original γ
	basis         kernel.Matrix // the members are offsets + Σ x[i]·basis.Row(i)
	offsets       []float64
}

// Turned returns the same model with its largest set turned, or itself if none can be.
func (m *Model) Turned(ctx context.Context) (*Model, *Turn, error) {
	set, members := m.largestSet()
	if members == nil {
		return m, nil, nil
	}
	t, count, deviations := &Turn{members: members}, len(members), m.Factors[set].Dense
	for j := range m.k {
		if !slices.Contains(members, j) {
			t.kept = append(t.kept, j)
		}
	}
	k, ends := len(t.kept), append(slices.Clone(t.kept), m.k)
	own := pickRows(m.Columns, members)
	axes, _, err := linear.RightSingular(ctx, own.Transpose())
	if err != nil {
		return nil, nil, err
	}
	ties := pickRows(deviations.Transpose(), ends)
	t.basis, t.offsets = kernel.NewMatrix(m.k, count), ties.Row(k)
	kernel.Axpy(-1, ties.Data[:k*count], t.basis.Data)
	copy(t.basis.Data[k*count:], axes.Data)

	// The turned columns come first, so that their triangle is diagonal but for rounding.
	columns, noise := kernel.NewMatrix(m.k+1, own.Cols), m.Noise[0]
	copy(columns.Data, kernel.Product(axes, own).Data)
	rounding := pickRows(kernel.Matrix{Rows: m.k + 1, Cols: 1, Stride: 1, Data: noise.Rounding}, members).Data
	noise.Rounding = nil
	for j, at := range ends {
		column, blur := columns.Row(count+j), m.Noise[0].Rounding[at]
		copy(column, m.Columns.Row(at))
		for i, tie := range ties.Row(j) {
			kernel.Axpy(-tie, own.Row(i), column)
			blur += math.Abs(tie) * rounding[i]
		}
		noise.Rounding = append(noise.Rounding, blur)
	}
	r := kernel.NewMatrix(m.k+1, m.k+1)
	kernel.Absorb(r, columns)

	narrow := func(rows kernel.Matrix) kernel.Matrix {
		if rows.Rows == 0 {
			return rows
		}
		return pickRows(rows.Transpose(), ends).Transpose()
	}
	noise.End, noise.Dense = r.Rows, narrow(noise.Dense)
	p := &Problem{
		Columns: r.Slice(0, r.Rows, count, r.Cols).Transpose(), Noise: []Noise{noise},
		Fixed: narrow(m.Fixed), Factors: slices.Clone(m.Factors), Relative: m.Relative,
	}
	for i := range p.Factors {
		p.Factors[i].Dense = narrow(p.Factors[i].Dense)
	}
	f, blur := &p.Factors[set], floats.Norm(rounding, 2)
	f.Levels, f.Codes, f.Z, f.Dense = count, make([]int32, r.Rows), kernel.NewMatrix(1, r.Rows), kernel.Matrix{}
	for i := range count {
		if f.Codes[i] = int32(i); r.At(i, i) > blur {
			f.Z.Data[i] = r.At(i, i)
		}
	}
	turned, err := New(ctx, p)
	return turned, t, err
}

// largestSet returns the factor with the most members that can be turned, and their places.
// One rotation suits only one noise group, and no other effects.
func (m *Model) largestSet() (set int, members []int) {
	if len(m.Noise) > 1 || m.size > m.k || m.Overlap != nil || m.Columns.Cols == 0 {
		return 0, nil
	}
	priors, row := make([]int, m.k), make([]float64, m.k+1) // how many rows each element of γ is in
	m.newScales().eachDenseRow(row, func() {
		for j, v := range row[:m.k] {
			if v != 0 {
				priors[j]++
			}
		}
	})
	all := 0
	for i, f := range m.factors {
		if own := m.membersOf(f, priors); len(own) > len(members) {
			set, members = i, own
		}
		all += f.Dense.Rows
	}
	if 4*len(members) < 3*all {
		return 0, nil // What stayed dense would cost more than scans of it all.
	}
	return set, members
}

// membersOf returns for each of a factor's dense rows an element of γ that has no other prior, or nil if one lacks it.
// A rotation rounds every column as it does the largest, so their sizes must also be within reach of one another.
func (m *Model) membersOf(f *factor, priors []int) (members []int) {
	const reach = 1e6
	least, most := math.Inf(1), 0.0
	for i := range f.Dense.Rows {
		row, j := f.Dense.Row(i), 0
		for j < m.k && (row[j] != 1 || priors[j] > 1) {
			j++
		}
		if j == m.k {
			return nil
		}
		if size := floats.Norm(m.Columns.Row(j), 2); size > 0 {
			least, most = min(least, size), max(most, size)
		}
		members = append(members, j)
	}
	if f.width > 1 || most > reach*least {
		return nil
	}
	return members
}

func pickRows(m kernel.Matrix, rows []int) kernel.Matrix {
	picked := kernel.NewMatrix(len(rows), m.Cols)
	for i, at := range rows {
		copy(picked.Row(i), m.Row(at))
	}
	return picked
}

// Restore returns the original x, in space of its own that it keeps for the next call.
func (t *Turn) Restore(x []float64, space *[]float64) []float64 {
	if t == nil {
		return x
	}
	*space = slices.Grow((*space)[:0], 2*len(x))[:2*len(x)]
	original, members := (*space)[:len(x)], (*space)[len(x):]
	kernel.Combine(members, t.basis, x)
	for j, at := range t.kept {
		original[at] = x[j]
	}
	for i, at := range t.members {
		original[at] = t.offsets[i] + members[i]
	}
	return original
}

// Restate rewrites a function of the original x.
func (t *Turn) Restate(function expression.Linear) expression.Linear {
	if t == nil {
		return function
	}
	out, weights := expression.Linear{Constant: function.Constant}, make([]float64, t.basis.Rows)
	for _, term := range function.Terms {
		if j, kept := slices.BinarySearch(t.kept, term.Index); kept {
			weights[j] += term.Weight
			continue
		}
		i := slices.Index(t.members, term.Index)
		out.Constant += term.Weight * t.offsets[i]
		for j := range weights {
			weights[j] += term.Weight * t.basis.At(j, i)
		}
	}
	for j, weight := range weights {
		if weight != 0 {
			out.Terms = append(out.Terms, expression.Term{Index: j, Weight: weight})
		}
	}
	return out
}
