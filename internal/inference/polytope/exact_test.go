package polytope

import (
	"math/big"
	"slices"
)

// An exactRow is (a, b) for aᵀx ≥ b, or aᵀx > b if it is strict.
type exactRow struct {
	entries []*big.Rat
	strict  bool
}

func exact(row []float64, sign float64, strict bool) exactRow {
	r := exactRow{strict: strict}
	for _, v := range row {
		r.entries = append(r.entries, new(big.Rat).SetFloat64(sign*v))
	}
	return r
}

func exactRows(rows [][]float64, strict bool) (system []exactRow) {
	for _, row := range rows {
		system = append(system, exact(row, 1, strict))
	}
	return system
}

// feasible decides a system by Motzkin's theorem: it has no solution just when
// some y ≥ 0 and s ≥ 0 have yᵀA = 0, yᵀb = s, and s + Σ y[strict] = 1. Those are
// sought by the textbook first phase of the simplex method, with Bland's rule.
func feasible(system []exactRow) bool {
	if len(system) == 0 {
		return true
	}
	m, n := len(system), len(system[0].entries)
	table := make([][]big.Rat, n+2) // n + 1 equations, then their sum; columns y, s and the right side
	basis := make([]int, n+1)
	for r := range table {
		table[r] = make([]big.Rat, m+2)
	}
	for i, row := range system {
		for r, v := range row.entries {
			table[r][i].Set(v)
		}
		if row.strict {
			table[n][i].SetInt64(1)
		}
	}
	table[n-1][m].SetInt64(-1)
	table[n][m].SetInt64(1)
	table[n][m+1].SetInt64(1)
	total := table[n+1]
	for r := range basis {
		basis[r] = m + 1 + r
		for j := range total {
			total[j].Add(&total[j], &table[r][j])
		}
	}
	for {
		q := slices.IndexFunc(total[:m+1], func(v big.Rat) bool { return v.Sign() > 0 })
		if q < 0 {
			return total[m+1].Sign() > 0
		}
		p, least := -1, new(big.Rat)
		for r := range basis {
			if table[r][q].Sign() > 0 {
				ratio := new(big.Rat).Quo(&table[r][m+1], &table[r][q])
				if order := ratio.Cmp(least); p < 0 || order < 0 || order == 0 && basis[r] < basis[p] {
					p, least = r, ratio
				}
			}
		}
		basis[p] = q
		eliminate(table, p, q)
	}
}

// eliminate clears column q from every row but p.
func eliminate(table [][]big.Rat, p, q int) {
	var factor, term big.Rat
	for r, row := range table {
		if r != p && row[q].Sign() != 0 {
			factor.Quo(&row[q], &table[p][q])
			for j := range row {
				row[j].Sub(&row[j], term.Mul(&factor, &table[p][j]))
			}
		}
	}
}

// exactRank is the rank of the first n columns.
func exactRank(rows [][]float64, n int) (rank int) {
	table := make([][]big.Rat, len(rows))
	for i, row := range rows {
		table[i] = make([]big.Rat, n)
		for j := range n {
			table[i][j].SetFloat64(row[j])
		}
	}
	for p := range table {
		if q := slices.IndexFunc(table[p], func(v big.Rat) bool { return v.Sign() != 0 }); q >= 0 {
			eliminate(table, p, q)
			rank++
		}
	}
	return rank
}
