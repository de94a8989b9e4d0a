package model

import "slices"

// partition is rows, split into sets.
type partition struct {
	rows   []int32
	starts []int32 // where each set starts among them, and then their number
}

// newPartition splits rows into the sets that agree on every code, ordered by those codes. Nil columns are passed over.
func newPartition(rows []int32, columns ...[]int32) partition {
	var codes [][]int32
	for _, column := range columns {
		if column != nil {
			codes = append(codes, column)
		}
	}
	if len(codes) == 0 && len(rows) > 0 {
		return partition{rows, []int32{0, int32(len(rows))}}
	}
	for _, column := range slices.Backward(codes) {
		rows = sortByCode(rows, column)
	}
	differs, count := make([]bool, len(rows)+1), 1
	differs[0], differs[len(rows)] = true, true
	for _, column := range codes {
		for i := 1; i < len(rows); i++ {
			if column[rows[i]] != column[rows[i-1]] && !differs[i] {
				differs[i], count = true, count+1
			}
		}
	}
	starts := make([]int32, 0, count+1)
	for i, first := range differs {
		if first {
			starts = append(starts, int32(i))
		}
	}
	return partition{rows, starts}
}

func (p partition) len() int { return len(p.starts) - 1 }

func (p partition) set(i int) []int32 { return p.rows[p.starts[i]:p.starts[i+1]] }

// firsts returns each set's first row.
func (p partition) firsts() []int32 { return pick(p.rows, p.starts[:p.len()]) }

// pick returns the values at some places, or nil for nil.
func pick(values, places []int32) []int32 {
	if values == nil {
		return nil
	}
	picked := make([]int32, len(places))
	for i, place := range places {
		picked[i] = values[place]
	}
	return picked
}

// everyRow lists the rows from 0 to n − 1.
func everyRow(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// sortByCode is a stable counting sort.
func sortByCode(rows, codes []int32) []int32 {
	if len(rows) == 0 {
		return rows
	}
	starts := make([]int32, slices.Max(codes)+2)
	for _, row := range rows {
		starts[codes[row]+1]++
	}
	for code := 1; code < len(starts); code++ {
		starts[code] += starts[code-1]
	}
	sorted := make([]int32, len(rows))
	for _, row := range rows {
		sorted[starts[codes[row]]] = row
		starts[codes[row]]++
	}
	return sorted
}
