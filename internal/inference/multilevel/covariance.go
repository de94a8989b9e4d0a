package multilevel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"credence/internal/inference/kernel"
)

// covariance is that of one level's effects, at some φ. Its matrices are upper triangles.
type covariance struct {
	root, inverse           kernel.Matrix // the covariance is root·rootᵀ, and inverse is the prior's rows
	basisRoot, basisInverse kernel.Matrix // the same for T·u
	taus                    []float64
	logDet                  float64 // of inverse
	logShape                float64 // the log density of φ, less the priors of the τ's
	logVolume               float64 // the log Jacobian from φ to basisRoot, with its diagonal in logs
}

// termEnd returns the column after the last that column j is correlated with.
func (f *factor) termEnd(j int) int {
	for j++; j < f.width && f.Joined[j]; {
		j++
	}
	return j
}

// alone reports whether column j is correlated with no other.
func (f *factor) alone(j int) bool { return !f.Joined[j] && f.termEnd(j) == j+1 }

func (f *factor) newCovariance() covariance {
	square := func() kernel.Matrix { return kernel.NewMatrix(f.width, f.width) }
	c := covariance{basisRoot: square(), basisInverse: square(), taus: make([]float64, f.width)}
	if c.root, c.inverse = c.basisRoot, c.basisInverse; f.correlated() {
		c.root, c.inverse = square(), square()
	}
	return c
}

func (f *factor) correlated() bool { return f.to > f.scales+f.width }

// covarianceCost is roughly the nanoseconds that correlations add to logPrior.
func (f *factor) covarianceCost() float64 {
	if !f.correlated() {
		return 0
	}
	return 60 * float64(f.width*f.width)
}

// leastShare of a column's τ must be its own, given the later columns. Below it, root and inverse would round to different covariances.
const leastShare = 1e-12

// set works the covariance out. φ holds the atanh of the partial correlations
// of a C-vine, which starts from a term's last column. Under LKJ(1) these are
// independent, and those with the term's column l, from 0, are Beta((l+1)/2, (l+1)/2) on
// (−1, 1): Lewandowski, Kurowicka and Joe (2009), J. Multivariate Analysis 100, 1989–2001.
func (c *covariance) set(f *factor, phi []float64) {
	logTaus, partials := phi[f.scales:][:f.width], phi[f.scales+f.width:f.to]
	c.logDet, c.logShape, c.logVolume = 0, -f.logBetas, 0
	start := 0
	for j, logTau := range logTaus {
		if !f.Joined[j] {
			start = j
		}
		row, left := c.basisRoot.Row(j), math.Exp(logTau)
		c.taus[j], c.logDet = left, c.logDet-logTau
		for l := f.termEnd(j) - 1; l > j; l, partials = l-1, partials[1:] {
			growth := math.Exp(partials[0])
			cosh, sinh := (growth+1/growth)/2, (growth-1/growth)/2
			row[l], left = left*(sinh/cosh), left/cosh
			logCosh := math.Log(cosh)
			c.logDet, c.logVolume, logTau = c.logDet+logCosh, c.logVolume+logTau, logTau-logCosh
			c.logShape -= float64(l-start+1) * logCosh
		}
		if row[j] = left; left < leastShare*c.taus[j] {
			c.logShape = math.Inf(-1)
		}
	}
	for j := f.width - 1; j >= 0; j-- {
		row, root := c.basisInverse.Row(j), c.basisRoot.Row(j)
		row[j] = 1 / root[j]
		for l := j + 1; l < f.width; l++ {
			sum := 0.0
			for i := j + 1; i <= l; i++ {
				sum += root[i] * c.basisInverse.At(i, l)
			}
			row[l] = -sum * row[j]
		}
	}
	if f.correlated() {
		c.leaveBasis(f, logTaus)
	}
}

// leaveBasis finds the covariance of u itself. T does not change volumes, and a
// term of q columns has the density Π p(log τ)·τ^(−q−1)·(what T leaves alone) in its root's elements.
func (c *covariance) leaveBasis(f *factor, logTaus []float64) {
	multiplyUpper(c.root, f.unbasis, c.basisRoot)
	multiplyUpper(c.inverse, c.basisInverse, f.Basis)
	for start := 0; start < f.width; start = f.termEnd(start) {
		for j, end := start, f.termEnd(start); j < end-1; j++ { // T leaves the last column alone.
			c.taus[j] = math.Sqrt(dot(c.root.Row(j), c.root.Row(j)))
			c.logShape += float64(end-start+1) * (logTaus[j] - math.Log(c.taus[j]))
		}
	}
}

// sumLogBetas returns the log of the constant that normalises the partial correlations. For each, that is ∫ (1 − r²)^(shape − 1) dr over (−1, 1).
func (f *factor) sumLogBetas() (sum float64) {
	for start := 0; start < f.width; start = f.termEnd(start) {
		for l := 1; l < f.termEnd(start)-start; l++ {
			sum += float64(l) * mathext.Lbeta(0.5, float64(l+1)/2)
		}
	}
	return sum
}

// multiplyUpper sets dst to a·b, all small upper triangles.
func multiplyUpper(dst, a, b kernel.Matrix) {
	for j := range a.Rows {
		row, weights := dst.Row(j), a.Row(j)
		for l := j; l < len(row); l++ {
			sum := 0.0
			for i := j; i <= l; i++ {
				sum += weights[i] * b.Data[i*b.Stride+l]
			}
			row[l] = sum
		}
	}
}

// scales is φ, with what follows from it.
type scales struct {
	*Model
	phi         []float64
	covariances []covariance
}

func (m *Model) newScales() *scales {
	s := &scales{Model: m, phi: append([]float64(nil), m.guess...)}
	for i, f := range m.factors {
		s.covariances = append(s.covariances, f.newCovariance())
		s.covariances[i].set(f, s.phi)
	}
	return s
}

// mostLog bounds φ, so that variances and their products stay finite.
const mostLog = 240

// logPrior updates a factor's covariance, and returns the log density of its
// scales, with the normalising constant of its effects.
func (s *scales) logPrior(f *factor) float64 {
	c := &s.covariances[f.index]
	c.set(f, s.phi)
	sum := c.logShape + float64(f.Levels+f.Dense.Rows/f.width)*c.logDet
	for j, scale := range f.Scales {
		if scale.Prior != nil {
			sum += scale.Prior.LogDensity(c.taus[j])
		}
	}
	if slices.ContainsFunc(s.phi[f.scales:f.to], outOfRange) {
		return math.Inf(-1)
	}
	return sum
}

func outOfRange(phi float64) bool { return !(math.Abs(phi) < mostLog) }

// eachDenseRow passes the prior's rows over γ, each in row.
func (s *scales) eachDenseRow(row []float64, use func()) {
	weighted := func(rows kernel.Matrix, weight float64) {
		for i := range rows.Rows {
			for j, v := range rows.Row(i) {
				row[j] = weight * v
			}
			use()
		}
	}
	if s.Relative {
		weighted(s.Noise[0].Dense, math.Exp(-s.phi[0]))
	}
	for _, f := range s.factors {
		for level := 0; level < f.Dense.Rows; level += f.width {
			for j := range f.width {
				if weights := s.covariances[f.index].inverse.Row(j)[j:f.termEnd(j)]; f.alone(j) {
					weighted(f.Dense.Slice(level+j, level+j+1, 0, s.k+1), min(weights[0], f.heaviest[j]))
				} else {
					kernel.Combine(row, f.Dense.Slice(level+j, level+j+len(weights), 0, s.k+1), weights)
					use()
				}
			}
		}
	}
	weighted(s.Fixed, 1)
}

// eachIndependentRow is eachDenseRow with as many rows as their rank. It drops
// their misfit among themselves, which grows as 1/τ² and would swamp all else.
//
// It returns the log of their true normalising constant, less what logPrior and the noise's Count
// take it to be. So a pin, or a second prior on an effect, leaves the scales' marginal prior as it was stated.
func (s *scales) eachIndependentRow(row []float64, use func()) (logExcess float64) {
	if s.Overlap == nil {
		s.eachDenseRow(row, use)
		return 0
	}
	rank := len(s.Overlap)
	r, ordered := kernel.NewMatrix(rank, s.k+1), make([]float64, s.k+1)
	s.eachDenseRow(row, func() {
		kernel.AddRow(r, pick(ordered, row, s.overlapFirst))
	})
	for i := range rank {
		unpick(row, r.Row(i), s.overlapFirst)
		use()
	}
	if s.Relative {
		logExcess = float64(s.Noise[0].Dense.Rows) * s.phi[0]
	}
	for _, f := range s.factors {
		logExcess -= float64(f.Dense.Rows/f.width) * s.covariances[f.index].logDet
	}
	return logExcess + logDiagonal(r, rank, rank)
}

// report appends the unknown σ's and τ's, the correlations, and the rows of each correlated term's root.
func (s *scales) report(dst []float64) []float64 {
	for _, g := range s.unknownNoise() {
		dst = append(dst, math.Exp(s.phi[g]))
	}
	for _, f := range s.factors {
		for j, scale := range f.Scales {
			if scale.Prior != nil {
				dst = append(dst, s.covariances[f.index].taus[j])
			}
		}
	}
	for _, f := range s.factors {
		root, taus := s.covariances[f.index].root, s.covariances[f.index].taus
		for j := range f.width {
			for l := j + 1; l < f.termEnd(j); l++ {
				r := kernel.Dot(root.Row(j), root.Row(l)) / taus[j] / taus[l]
				dst = append(dst, max(-1, min(r, 1)))
			}
		}
	}
	for _, f := range s.factors {
		for j := range f.width {
			if !f.alone(j) {
				dst = append(dst, s.covariances[f.index].root.Row(j)[j:f.termEnd(j)]...)
			}
		}
	}
	return dst
}
