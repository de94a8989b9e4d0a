package inference

import (
	"context"
	"math"
	"slices"
	"sync"

	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// tile is how many draws are made at a time: few enough that their normals stay in cache.
const tile = 200

// elliptical is the posterior β = centre + σ·root·z with z ~ N(0, I), which
// holds when one σ, known or not, scales every row: the prior's too, if it has any.
type elliptical struct {
	sys      *system
	frame    frame // the same over γ, at σ = 1
	centre   []float64
	root     kernel.Matrix
	scale    scaleLaw        // nil where σ is known, and is in root
	standard dist.Continuous // of σ·z/unit
	unit     float64

	packing sync.Once // A summary seldom draws.
	packed  *kernel.Affine
}

func (e *elliptical) transform() *kernel.Affine {
	e.packing.Do(func() { e.packed = kernel.NewAffine(e.root, e.centre) })
	return e.packed
}

func (s *system) isElliptical() bool {
	if len(s.blocks) != 1 {
		return len(s.blocks) == 0
	}
	for j := range s.k {
		if s.fixed.At(j, j) != 0 {
			return false
		}
	}
	return true
}

func newElliptical(s *system) (e *elliptical, method Method, logEvidence float64, err error) {
	f := s.frameAt([]float64{1}[:len(s.blocks)])
	e = &elliptical{sys: s, frame: f, centre: s.pins.Solution(f.centre), root: s.pins.Lift(f.root), standard: dist.Normal{}, unit: 1}
	fixedResidual := s.fixed.At(s.k, s.k)
	logEvidence = s.logConstant - f.logDet - fixedResidual*fixedResidual/2
	if len(s.blocks) == 0 {
		return e, Exact, logEvidence, nil
	}

	// With γ integrated out, σ sees count − k residuals.
	b := &s.blocks[0]
	count, squares := b.count-float64(s.k), b.Residual*b.Residual
	if math.IsInf(squares, 0) {
		return nil, "", 0, errOutOfRange
	}
	if prior, ok := b.prior.(InvChi2); ok {
		nu, total := prior.Nu+count, prior.Squares+squares
		e.scale, e.standard, e.unit = conjugateScale{Nu: nu, Sigma2: total / nu}, dist.StudentT{Nu: nu}, math.Sqrt(total/nu)
		if isProper(prior) {
			logEvidence += dist.LogGammaRatio(prior.Nu/2, count/2) -
				prior.Nu/2*math.Log1p(squares/prior.Squares) - count/2*math.Log(total/2)
		}
		return e, Exact, logEvidence, nil
	}

	unit := b.ownScale()
	scale, err := tabulate(s, unit, func(u, precision float64) float64 {
		return -count*u - squares/unit/unit*precision/2
	})
	if err != nil {
		return nil, "", 0, err
	}
	standard := scale.timesNormal(s.tails.scale[0])
	standard.far = sync.OnceValue(func() *normalMixture { return scale.far().timesNormal(standard.order) })
	e.scale, e.standard = scale, standard
	return e, Quadrature, logEvidence + scale.LogMass - count*math.Log(unit), nil
}

// Inflation sums the variance inflation factors of a Conjugate posterior's free
// coefficients. Rounding their covariance matrix by a fraction ε changes the
// variance of some combination by up to about ε times this.
func (p *Posterior) Inflation() float64 {
	e, sum := p.law.(*elliptical), 0.0
	columns := e.sys.blocks[0].Rows.Transpose()
	for j := range e.sys.k {
		root := kernel.Norm(e.frame.root.Row(j)) * kernel.Norm(columns.Row(j))
		sum += root * root
	}
	return sum
}

// project returns a quantity's value at centre, and its slopes along root's columns.
func project(q Quantity, centre []float64, root kernel.Matrix) (location float64, slopes []float64) {
	slopes = make([]float64, root.Cols)
	return projectInto(slopes, q, centre, root), slopes
}

func projectInto(slopes []float64, q Quantity, centre []float64, root kernel.Matrix) (location float64) {
	location = q.Constant
	for _, term := range q.Terms {
		location += term.Weight * centre[term.Index]
		kernel.Axpy(term.Weight, root.Row(term.Index), slopes)
	}
	return location
}

func (e *elliptical) marginal(q Quantity) dist.Continuous {
	slopes := kernel.Scratch(e.root.Cols)
	location := projectInto(slopes, q, e.centre, e.root)
	scale := kernel.Norm(slopes)
	for _, shock := range q.Shocks {
		if shock.Scale == Absolute && e.scale != nil {
			return nil
		}
		scale = math.Hypot(scale, shock.Weight)
	}
	return Shifted{Location: location, Scale: scale * e.unit, Standard: e.standard}
}

func (e *elliptical) scaleMarginals() (sigma, sigma2 Marginal) {
	if e.scale == nil {
		return nil, nil
	}
	return e.scale.marginals()
}

func (e *elliptical) typicalScales() []float64 {
	if e.scale == nil {
		return nil
	}
	return []float64{e.scale.typical()}
}

func (e *elliptical) newSampler(int) Sampler {
	return &ellipticalSampler{elliptical: e}
}

type ellipticalSampler struct {
	*elliptical
	z normalSpace
}

func (s *ellipticalSampler) Fill(_ context.Context, rng *random.Stream, dst kernel.Matrix) (int, error) {
	k := len(s.centre)
	for from := 0; from < dst.Cols; from += tile {
		to := min(from+tile, dst.Cols)
		var sigmas []float64
		if s.scale != nil {
			sigmas = dst.Row(k)[from:to]
			s.scale.fill(rng, sigmas)
		}
		s.transform().Apply(dst.Slice(0, k, from, to), s.z.draw(rng, s.root.Cols, to-from), sigmas)
	}
	return dst.Cols, nil
}

// normalSpace holds standard normals. It grows as needed, since a choice takes only one draw.
type normalSpace []float64

func (z *normalSpace) draw(rng *random.Stream, rows, cols int) kernel.Matrix {
	*z = slices.Grow((*z)[:0], rows*cols)[:rows*cols]
	rng.Normals(*z)
	return kernel.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: *z}
}
