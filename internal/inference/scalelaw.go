package inference

import (
	"math"
	"sync"

	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/quadrature"
	"credence/internal/inference/random"
)

// scaleLaw is the marginal posterior of a model's only unknown σ.
type scaleLaw interface {
	marginals() (sigma, sigma2 Marginal)
	typical() float64
	fill(rng *random.Stream, sigmas []float64)
}

// conjugateScale is σ² ~ Inv-χ²(Nu, Sigma2).
type conjugateScale dist.InvChi2

func (c conjugateScale) marginals() (sigma, sigma2 Marginal) { return dist.InvChi(c), dist.InvChi2(c) }

func (c conjugateScale) typical() float64 { return math.Sqrt(c.Sigma2) }

func (c conjugateScale) fill(rng *random.Stream, sigmas []float64) {
	rng.Gammas(sigmas, c.Nu/2)
	kernel.OverRoots(math.Sqrt(c.Nu/2)*math.Sqrt(c.Sigma2), sigmas)
}

// tabulatedScale is σ = unit·exp(u), with the density of u known by quadrature.
type tabulatedScale struct {
	*quadrature.Density
	unit    float64
	inverse func() *quadrature.Inverse
}

// tabulate integrates the only block's prior times a likelihood, which is given
// u = log(σ/unit) and the relative precision (unit/σ)².
func tabulate(s *system, unit float64, logLikelihood func(u, precision float64) float64) (*tabulatedScale, error) {
	prior := s.blocks[0].prior
	return tabulateDensity(s, unit, func(u float64) float64 {
		ratio := math.Exp(u)
		return prior.LogDensity(unit*ratio) + logLikelihood(u, 1/(ratio*ratio))
	})
}

func tabulateDensity(s *system, unit float64, logDensity func(u float64) float64) (*tabulatedScale, error) {
	density, err := quadrature.New(logDensity, s.tails.scale[0])
	if err != nil {
		return nil, errSpread(&s.blocks[0])
	}
	return &tabulatedScale{density, unit, sync.OnceValue(density.Inverse)}, nil
}

func (t *tabulatedScale) marginals() (sigma, sigma2 Marginal) {
	return scalePower{t.Density, t.unit, 1}, scalePower{t.Density, t.unit, 2}
}

func (t *tabulatedScale) typical() float64 { return t.unit * math.Exp(t.Nodes[t.Peak]) }

func (t *tabulatedScale) fill(rng *random.Stream, sigmas []float64) {
	for i := range sigmas {
		sigmas[i] = t.draw(rng)
	}
}

func (t *tabulatedScale) draw(rng *random.Stream) float64 {
	return t.unit * math.Exp(t.inverse().At(rng.Uniform()))
}

// mix returns a quantity's marginal, given its function's mean and variance at each node. It keeps both slices.
func (t *tabulatedScale) mix(s *system, q Quantity, location float64, means, variances []float64) *normalMixture {
	mix := &normalMixture{
		density: t.Density, location: location, means: means, sds: variances, order: s.order(q), spreads: !isZero(s.unanchored(q.Linear)),
	}
	for _, shock := range q.Shocks {
		mix.spreads = mix.spreads || shock.Scale != Absolute
		for i, u := range t.Nodes {
			sd := shock.Weight
			if shock.Scale != Absolute {
				sd *= t.unit * math.Exp(u)
			}
			variances[i] += sd * sd
		}
	}
	for i, variance := range variances {
		mix.sds[i] = math.Sqrt(variance)
	}
	return mix
}

// atNodes returns σ at each node.
func (t *tabulatedScale) atNodes() []float64 {
	sigmas := make([]float64, len(t.Nodes))
	for i, u := range t.Nodes {
		sigmas[i] = t.unit * math.Exp(u)
	}
	return sigmas
}

// far returns the same law on nodes that resolve its far tails. It is not for drawing.
func (t *tabulatedScale) far() *tabulatedScale {
	return &tabulatedScale{Density: t.Far(), unit: t.unit}
}

// timesNormal returns the distribution of σ·z, whose moments end at the given order.
func (t *tabulatedScale) timesNormal(order float64) *normalMixture {
	return &normalMixture{density: t.Density, means: make([]float64, len(t.Nodes)), sds: t.atNodes(), order: order, spreads: true}
}
