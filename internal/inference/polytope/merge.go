package polytope

import (
	"math"
	"slices"

	"credence/internal/inference/kernel"
)

// merge gathers parallel rows into slabs, or finds one or two rows that clash.
func merge(rows kernel.Matrix) (slabs []Slab, clash []int, err error) {
	byDirection := make(map[uint64][]int, rows.Rows)
	for i := range rows.Rows {
		row := rows.Row(i)
		a, b := row[:len(row)-1], row[len(row)-1]
		lead := slices.IndexFunc(a, func(v float64) bool { return v != 0 })
		if lead < 0 {
			if b > 0 {
				return nil, []int{i}, nil
			}
			continue
		}
		key := direction(a, a[lead])
		at := slices.IndexFunc(byDirection[key], func(k int) bool { return parallel(a, slabs[k].Row, lead) })
		if at < 0 {
			at = len(byDirection[key])
			byDirection[key] = append(byDirection[key], len(slabs))
			slabs = append(slabs, Slab{Row: slices.Clone(a), Lo: math.Inf(-1), Hi: math.Inf(1), LoFrom: -1, HiFrom: -1})
		}
		s := &slabs[byDirection[key][at]]
		ratio := a[lead] / s.Row[lead]
		switch bound := b / ratio; {
		case !kernel.Finite(bound) || !kernel.Finite(ratio):
			return nil, nil, errRange()
		case ratio > 0 && bound > s.Lo:
			s.Lo, s.LoFrom = bound, i
		case ratio < 0 && bound < s.Hi:
			s.Hi, s.HiFrom = bound, i
		}
		if s.Lo > s.Hi && !s.flat() {
			return nil, []int{min(s.LoFrom, s.HiFrom), i}, nil
		}
	}
	return slabs, nil, nil
}

// direction hashes a/lead, rounded to 20 bits. The rare parallel rows that
// round apart are left to the tableau, like any other dependent ones.
func direction(a []float64, lead float64) (hash uint64) {
	const prime = 1099511628211
	for j, v := range a {
		if v != 0 {
			rounded := (math.Float64bits(v/lead) + 1<<31) >> 32
			hash = (hash ^ (uint64(j)<<32 | rounded)) * prime
		}
	}
	return hash
}

// parallel reports whether a is a multiple of b, given that a[lead] is not zero.
func parallel(a, b []float64, lead int) bool {
	ratio := a[lead] / b[lead]
	for j, v := range a {
		if !(math.Abs(v-ratio*b[j]) <= cancelledBound*math.Abs(v)) {
			return false
		}
	}
	return true
}
