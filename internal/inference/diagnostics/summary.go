// Package diagnostics summarises the draws of one quantity, and judges how far
// they can be trusted, by Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021),
// Bayesian Analysis 16(2), 667–718.
package diagnostics

import (
	"math"
	"slices"
)

// Summary describes one quantity's draws. A figure that is undefined is NaN.
type Summary struct {
	Mean, SD         float64
	Quantiles        []float64 // type 7 of Hyndman and Fan (1996), in the order asked for
	MCSE             float64   // the Monte Carlo standard error of Mean
	ESSBulk, ESSTail float64
	Rhat             float64
}

// Workspace holds buffers that one goroutine reuses from quantity to quantity.
// The zero value is ready for use.
type Workspace struct {
	values  []float64 // the draws, rearranged
	series  []float64 // the transformation of the draws that is being examined
	wanted  []int     // the order statistics that the quantiles need
	ranking ranking
	split   splitChains
}

// Independent summarises draws that are known to be independent and identically
// distributed. It does not modify them. Each of probs is in [0, 1].
func (w *Workspace) Independent(draws []float64, probs []float64) Summary {
	s, ordered := w.begin(draws, probs)
	if !ordered {
		return s
	}
	w.values = append(w.values[:0], draws...)
	w.wanted = w.wanted[:0]
	for _, p := range probs {
		lo, hi, _ := bracket(len(draws), p)
		w.wanted = append(w.wanted, lo, hi)
	}
	slices.Sort(w.wanted)
	selectRanks(w.values, w.wanted)
	for i, p := range probs {
		s.Quantiles[i] = quantile(w.values, p)
	}
	n := float64(len(draws))
	s.MCSE, s.ESSBulk, s.ESSTail = s.SD/math.Sqrt(n), n, n
	return s
}

// Chains summarises Markov chains of the given lengths, laid one after another
// in draws, which it does not modify. Each of probs is in [0, 1]. The moments and
// quantiles use every draw; the diagnostics cut the chains to the shortest.
// R-hat needs four draws a chain, and the other diagnostics six.
func (w *Workspace) Chains(draws []float64, lengths []int, probs []float64) Summary {
	s, ordered := w.begin(draws, probs)
	if !ordered {
		return s
	}
	shortest := slices.Min(lengths)
	w.arrange(draws, lengths, shortest)
	w.ranking.sort(w.values)
	for i, p := range probs {
		s.Quantiles[i] = quantile(w.ranking.sorted, p)
	}
	if shortest >= 4 && !math.IsNaN(s.SD) {
		w.diagnose(&s, len(lengths), shortest)
	}
	return s
}

// begin returns a summary with the moments filled in, and whether the draws have
// an order to examine. If they have none, the summary is complete.
func (w *Workspace) begin(draws, probs []float64) (s Summary, ordered bool) {
	nan := math.NaN()
	s = Summary{Mean: nan, SD: nan, MCSE: nan, ESSBulk: nan, ESSTail: nan, Rhat: nan}
	switch {
	case len(draws) == 0:
	case isConstant(draws):
		s.Mean, s.SD, s.MCSE = draws[0], 0, 0
	default:
		w.series = resize(w.series, len(draws))
		s.Mean, s.SD = standardise(w.series, draws)
		ordered = !math.IsNaN(s.Mean) || !slices.ContainsFunc(draws, math.IsNaN)
	}
	s.Quantiles = slices.Repeat([]float64{s.Mean}, len(probs))
	return s, ordered
}

// arrange lays out the draws so that each use of them is a prefix of w.values:
// the halves of the cut chains, then the middle draws that an odd length leaves
// between the halves, then the draws that were cut off.
func (w *Workspace) arrange(draws []float64, lengths []int, shortest int) {
	w.values = resize(w.values, len(draws))
	half := shortest / 2
	halves, middles, surplus := w.values, w.values[2*half*len(lengths):], w.values[shortest*len(lengths):]
	for _, n := range lengths {
		halves = halves[copy(halves, draws[:half]):]
		middles = middles[copy(middles, draws[half:shortest-half]):]
		halves = halves[copy(halves, draws[shortest-half:shortest]):]
		surplus = surplus[copy(surplus, draws[shortest:n]):]
		draws = draws[n:]
	}
}

// diagnose fills in the diagnostics, once the draws are arranged and ranked.
func (w *Workspace) diagnose(s *Summary, chains, length int) {
	cut, half := w.values[:chains*length], length/2
	series := w.series[:2*chains*half]

	_, sd := standardise(w.series, cut)
	w.split.load(series, half)
	s.MCSE = sd / math.Sqrt(w.split.ess())

	w.ranking.keepFirst(len(cut))
	median := quantile(w.ranking.sorted, 0.5)
	s.ESSTail = math.Inf(1)
	for _, p := range [...]float64{0.05, 0.95} {
		threshold := quantile(w.ranking.sorted, p)
		for i, x := range cut[:len(series)] {
			series[i] = float64(indicator(x <= threshold))
		}
		w.split.load(series, half)
		s.ESSTail = min(s.ESSTail, w.split.ess())
	}

	w.ranking.keepFirst(len(series))
	w.ranking.normalScores(series)
	w.split.load(series, half)
	s.ESSBulk, s.Rhat = w.split.ess(), w.split.rhat()

	w.ranking.fold(median)
	w.ranking.normalScores(series)
	w.split.load(series, half)
	s.Rhat = max(s.Rhat, w.split.rhat())
}

// resize returns a slice of n elements of any value, in buffer's storage if they fit.
func resize[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

// indicator compiles to no branch, which on random draws would be mispredicted.
func indicator(b bool) int {
	if b {
		return 1
	}
	return 0
}
