package polytope

import "math"

// A variable is the value of a slab's row, in units that balance it with the others.
type variable struct {
	slab    int
	columns []int     // where the row is not zero
	entries []float64 // and what it is there
	unit    float64   // a power of two, by which the slab has been divided
	lo, hi  float64

	margin float64 // how far the value is to stay from each bound
	side   float64 // the bound at whose margin it rests, while it is not basic
	value  float64
}

func (v *variable) bound(side float64) float64 {
	if side == lower {
		return v.lo
	}
	return v.hi
}

// entangled returns the slabs that may depend on others, over the columns that
// they use. A row that has a column to itself can take any value whatever the
// rest do, and without it so may another: signs and orderings unravel entirely.
func entangled(slabs []Slab) (variables []variable, columns int) {
	if len(slabs) == 0 {
		return nil, 0
	}
	// Where a column has one user, the sum of its users names it.
	users, sum := make([]int, len(slabs[0].Row)), make([]int, len(slabs[0].Row))
	for i, s := range slabs {
		for j, a := range s.Row {
			if a != 0 {
				users[j]++
				sum[j] += i
			}
		}
	}
	loose, pending := make([]bool, len(slabs)), make([]int, len(users))
	for j := range pending {
		pending[j] = j
	}
	for next := 0; next < len(pending); next++ {
		if users[pending[next]] != 1 {
			continue
		}
		i := sum[pending[next]]
		loose[i] = true
		for j, a := range slabs[i].Row {
			if a != 0 {
				sum[j] -= i
				if users[j]--; users[j] == 1 {
					pending = append(pending, j)
				}
			}
		}
	}
	renumbered := make([]int, len(users))
	for j, n := range users {
		renumbered[j] = columns
		columns += min(n, 1)
	}
	for i, s := range slabs {
		if loose[i] {
			continue
		}
		v := variable{slab: i, lo: s.Lo, hi: s.Hi}
		if s.flat() {
			v.hi = v.lo
		}
		for j, a := range s.Row {
			if a != 0 {
				v.columns, v.entries = append(v.columns, renumbered[j]), append(v.entries, a)
			}
		}
		variables = append(variables, v)
	}
	return variables, columns
}

// balance scales rows and columns by powers of two, so that the entries of each
// have a geometric mean near 1 (Curtis and Reid 1972) and sizes can guide pivots.
func balance(variables []variable, columns int) {
	const passes = 30
	rowLog, columnLog := make([]float64, len(variables)), make([]float64, columns)
	excess, count := make([]float64, columns), make([]float64, columns)
	for range passes {
		clear(excess)
		clear(count)
		for i, v := range variables {
			total := 0.0
			for k, j := range v.columns {
				total += math.Logb(v.entries[k]) - columnLog[j]
			}
			rowLog[i] = total / float64(len(v.columns))
			for k, j := range v.columns {
				excess[j] += math.Logb(v.entries[k]) - columnLog[j] - rowLog[i]
				count[j]++
			}
		}
		for j := range excess {
			excess[j] /= count[j]
			columnLog[j] += excess[j]
		}
		if largest(excess) < 0.1 {
			break
		}
	}
	for i := range variables {
		v, exponent := &variables[i], int(math.Round(rowLog[i]))
		for k, j := range v.columns {
			v.entries[k] = math.Ldexp(v.entries[k], -exponent-int(math.Round(columnLog[j])))
		}
		v.unit = math.Ldexp(1, exponent)
		v.lo, v.hi = v.lo/v.unit, v.hi/v.unit
	}
}
