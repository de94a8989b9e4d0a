package diagnostics

import (
	"math"
	"slices"
)

// Smoother does Pareto-smoothed importance sampling, by Vehtari, Simpson, Gelman, Yao and
// Gabry (2024), JMLR 25(72). It holds one goroutine's buffers. The zero value is ready for use.
type Smoother struct {
	values, profile []float64
	tail            []draw
}

type draw struct {
	ratio float64
	index int
}

// MostParetoK is the shape over which an estimate from so many draws is unreliable.
func MostParetoK(draws int) float64 { return min(max(1-1/math.Log10(float64(draws)), 0), 0.7) }

// Smooth replaces the largest importance ratios, which must be finite, by the quantiles of
// a generalised Pareto distribution fitted to them, and returns its shape k. It leaves
// them as they are where they are all alike (k = −∞), or too few or too tied to fit (k = +∞).
func (s *Smoother) Smooth(ratios []float64) (k float64) {
	const fewest, rounding = 5, 1e-12
	n := len(ratios)
	size := int(math.Ceil(min(float64(n)/5, 3*math.Sqrt(float64(n)))))
	if size < fewest {
		return math.Inf(1)
	}
	cutoff := s.findTail(ratios, size)
	largest := s.tail[size-1].ratio
	if largest-cutoff <= rounding*largest {
		return math.Inf(-1)
	}
	excesses := s.values[:size]
	for i, d := range s.tail {
		excesses[i] = d.ratio - cutoff
	}
	k, scale := s.fitPareto(excesses)
	if !(scale > 0) {
		return math.Inf(1)
	}
	k = (k*float64(size) + 0.5*10) / (float64(size) + 10) // The paper's weak prior: ten draws' worth of 0.5.
	for i, d := range s.tail {
		exponential := -math.Log(1 - (float64(i)+0.5)/float64(size))
		ratios[d.index] = min(cutoff+scale*math.Expm1(k*exponential)/k, largest)
	}
	return k
}

// findTail sets tail to the largest ratios, in rising order, and returns the next below them.
func (s *Smoother) findTail(ratios []float64, size int) (cutoff float64) {
	rank := len(ratios) - size - 1
	s.values, s.tail = append(s.values[:0], ratios...), s.tail[:0]
	selectRanks(s.values, []int{rank})
	cutoff = s.values[rank]
	for i, ratio := range ratios {
		if ratio > cutoff {
			s.tail = append(s.tail, draw{ratio, i})
		}
	}
	for i := 0; len(s.tail) < size; i++ {
		if ratios[i] == cutoff {
			s.tail = append(s.tail, draw{cutoff, i})
		}
	}
	slices.SortFunc(s.tail, func(a, b draw) int { return indicator(a.ratio > b.ratio) - indicator(a.ratio < b.ratio) })
	return cutoff
}

// fitPareto estimates a generalised Pareto distribution from a sorted sample, by Zhang and Stephens (2009),
// Technometrics 51(3), 316–325: θ = −k/scale is averaged over a grid, weighted by its profile likelihood.
// The scale is NaN where a quarter of the sample is 0.
func (s *Smoother) fitPareto(x []float64) (k, scale float64) {
	n := float64(len(x))
	points, quartile := 30+int(math.Sqrt(n)), x[int(n/4+0.5)-1]
	grid := func(j int) float64 {
		return 1/x[len(x)-1] + (1-math.Sqrt(float64(points)/(float64(j)+0.5)))/(3*quartile)
	}
	s.profile = s.profile[:0]
	for j := range points {
		theta := grid(j)
		k := shapeGiven(theta, x)
		s.profile = append(s.profile, n*(math.Log(-theta/k)-k-1))
	}
	top, theta, total := slices.Max(s.profile), 0.0, 0.0
	for j, logLikelihood := range s.profile {
		weight := math.Exp(logLikelihood - top)
		theta, total = theta+weight*grid(j), total+weight
	}
	theta /= total
	k = shapeGiven(theta, x)
	return k, -k / theta
}

// shapeGiven is the mean of log(1 − θx). Taking logs of products spares nearly all of them.
func shapeGiven(theta float64, x []float64) float64 {
	sum, product := 0.0, 1.0
	for _, v := range x {
		if product *= 1 - theta*v; product > 1e50 || product < 1e-50 {
			sum, product = sum+math.Log(product), 1
		}
	}
	return (sum + math.Log(product)) / float64(len(x))
}
