package diagnostics

import (
	"math"
	"math/bits"
	"slices"
)

// bracket returns the ranks, from 0, of the two order statistics among n that
// the type 7 quantile lies between, and the weight of the upper one.
func bracket(n int, p float64) (lo, hi int, weight float64) {
	// Counted from 1 and not fused, so that it rounds as in R: a draw must fall on
	// the same side of a quantile for tail ESS to agree.
	rank := 1 + float64(float64(n-1)*p)
	return int(rank) - 1, int(math.Ceil(rank)) - 1, rank - math.Floor(rank)
}

// quantile needs only the two order statistics of bracket to be in place in x.
func quantile(x []float64, p float64) float64 {
	lo, hi, weight := bracket(len(x), p)
	if x[lo] == x[hi] {
		return x[lo]
	}
	return float64((1-weight)*x[lo]) + float64(weight*x[hi])
}

// selectRanks permutes x so that each of the ascending ranks holds the value that sorting would put there.
func selectRanks(x []float64, ranks []int) {
	quickselect(x, 0, len(x), ranks, 2*bits.Len(uint(len(x))))
}

// quickselect is Hoare's selection on x[lo:hi], for several ranks at once. After
// depth partitions it sorts, so that no order of the values makes it quadratic.
func quickselect(x []float64, lo, hi int, ranks []int, depth int) {
	if len(ranks) == 0 {
		return
	}
	part := x[lo:hi]
	if len(part) <= 12 || depth == 0 {
		slices.Sort(part)
		return
	}
	a, b, c := part[len(part)/4], part[len(part)/2], part[len(part)*3/4]
	pivot := max(min(a, b), min(max(a, b), c))
	mid := lo + partition(part, pivot)
	if mid == lo { // The pivot is the least value, so its copies are in order once they are first.
		mid += partition(part, math.Nextafter(pivot, math.Inf(1)))
		lo = mid
	}
	start, _ := slices.BinarySearch(ranks, lo)
	split, _ := slices.BinarySearch(ranks, mid)
	quickselect(x, lo, mid, ranks[start:split], depth-1)
	quickselect(x, mid, hi, ranks[split:], depth-1)
}

// partition moves the values below pivot to the front of x, and counts them.
func partition(x []float64, pivot float64) int {
	count := 0
	for i, v := range x {
		x[i], x[count] = x[count], v
		count += indicator(v < pivot)
	}
	return count
}
