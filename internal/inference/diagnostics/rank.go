package diagnostics

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"credence/internal/inference/dist"
)

// ranking is a set of values in ascending order, with the place that each came from.
type ranking struct {
	sorted, spareSorted []float64
	places, sparePlaces []uint64  // while sorting, a key stands above each place
	scores              []float64 // the normal score of each rank, kept while the size stays
}

const (
	placeBits = 31
	placeMask = 1<<placeBits - 1
	digitBits = 11
	digits    = 3 // of a key
	digitMask = 1<<digitBits - 1
)

// sort ranks x, which has no NaN and fewer than 2³¹ values. A radix sort orders
// them by their leading bits, and comparisons settle the few that share those.
func (r *ranking) sort(x []float64) {
	r.sorted, r.places, r.sparePlaces = resize(r.sorted, len(x)), resize(r.places, len(x)), resize(r.sparePlaces, len(x))
	writeKeys(r.places, x)
	r.places, r.sparePlaces = radixSort(r.places, r.sparePlaces)

	places, sorted := r.places, r.sorted
	byValue := func(a, b uint64) int { return cmp.Compare(x[a&placeMask], x[b&placeMask]) }
	for start := 0; start < len(places); {
		end := start + 1
		for end < len(places) && places[end]^places[start] <= placeMask {
			end++
		}
		if end-start > 1 {
			slices.SortFunc(places[start:end], byValue)
		}
		start = end
	}
	for i := range places {
		places[i] &= placeMask
		sorted[i] = x[places[i]]
	}
}

// writeKeys packs each value's place under a key that never falls as the value
// rises. The keys span only the values' range, so that a large offset costs no bits.
func writeKeys(keys []uint64, x []float64) {
	lo, hi := uint64(math.MaxUint64), uint64(0)
	for i, v := range x {
		b := math.Float64bits(v)
		b ^= uint64(int64(b)>>63) | 1<<63 // Unsigned order is now numeric order.
		keys[i], lo, hi = b, min(lo, b), max(hi, b)
	}
	shift := bits.LeadingZeros64(hi-lo) & 63
	for i, b := range keys {
		keys[i] = (b-lo)<<shift&^placeMask | uint64(i)
	}
}

// radixSort orders items by key. It returns the buffer that has the result, then the other.
func radixSort(items, spare []uint64) (sorted, free []uint64) {
	var counts [digits][1 << digitBits]uint32
	for _, item := range items {
		counts[0][item>>placeBits&digitMask]++
		counts[1][item>>(placeBits+digitBits)&digitMask]++
		counts[2][item>>(placeBits+2*digitBits)]++
	}
	for d := range counts {
		next, total := &counts[d], uint32(0)
		for i, count := range next {
			next[i] = total
			total += count
		}
		shift := (placeBits + d*digitBits) & 63
		for _, item := range items {
			digit := item >> shift & digitMask
			spare[next[digit]] = item
			next[digit]++
		}
		items, spare = spare, items
	}
	return items, spare
}

// keepFirst drops the values that came from place n or later.
func (r *ranking) keepFirst(n int) {
	if n == len(r.places) {
		return
	}
	kept := 0
	for i, place := range r.places {
		r.places[kept], r.sorted[kept] = place, r.sorted[i]
		kept += indicator(place < uint64(n))
	}
	r.places, r.sorted = r.places[:n], r.sorted[:n]
}

// fold replaces the values by their distances from centre. The farthest is
// always at one end or the other, so merging inwards keeps them in order.
func (r *ranking) fold(centre float64) {
	sorted, places := r.sorted, r.places
	distances, origins := resize(r.spareSorted, len(sorted)), r.sparePlaces[:len(sorted)]
	lo, hi := 0, len(sorted)-1
	for i := hi; i >= 0; i-- {
		takeLow := indicator(centre-sorted[lo] > sorted[hi]-centre)
		from := hi + (lo-hi)&-takeLow
		distances[i], origins[i] = math.Abs(sorted[from]-centre), places[from]
		lo, hi = lo+takeLow, hi+takeLow-1
	}
	r.sorted, r.spareSorted, r.places, r.sparePlaces = distances, sorted, origins, places
}

// normalScores writes the normal score of each value's rank to its place in dst.
// Ties share their average rank.
func (r *ranking) normalScores(dst []float64) {
	sorted, places, n := r.sorted, r.places, len(r.sorted)
	if len(r.scores) != n {
		r.scores = resize(r.scores, n)
		for i := range (n + 1) / 2 {
			score := normalScore(float64(i), n)
			r.scores[i], r.scores[n-1-i] = score, -score
		}
	}
	for first := 0; first < n; {
		last, score := first, r.scores[first]
		for last+1 < n && sorted[last+1] == sorted[first] {
			last++
		}
		if last > first {
			score = normalScore(float64(first+last)/2, n)
		}
		for ; first <= last; first++ {
			dst[places[first]] = score
		}
	}
}

// normalScore is Blom's (1958) score for a rank, counted from 0, among n.
func normalScore(rank float64, n int) float64 {
	return dist.Normal{}.Quantile((rank + 5.0/8) / (float64(n) + 0.25))
}
