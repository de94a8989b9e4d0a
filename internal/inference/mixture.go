package inference

import (
	"context"
	"math"
	"sync"

	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

// mixture is the posterior under one unknown σ when some rows, such as absolute
// priors, have a known variance. It is not conjugate, but one basis makes both
// kinds of row diagonal. With t = (unit/σ)², β = centre + root·φ, and given σ the
// φⱼ are independent normals of
//
//	precision λⱼ = t·dataⱼ + fixedⱼ   and   mean pullⱼ·(t − 1)/λⱼ.
//
// So p(σ | y) costs O(k) a point, and draws need no chain: σ by inversion, then β.
type mixture struct {
	sys       *system
	centre    []float64
	root      kernel.Matrix
	axes      []axis
	scale     *tabulatedScale
	transform func() *kernel.Affine
	atNodes   func() (means, variances kernel.Matrix) // of each φⱼ, at each node of σ
}

type axis struct {
	data, fixed float64 // precisions at σ = unit; they sum to 1
	pull        float64
	conflict    float64 // the squared disagreement between the two kinds of row
}

func newMixture(ctx context.Context, s *system) (m *mixture, logEvidence float64, err error) {
	// The basis is most accurate near the σ at which it is made, so follow the mode if it proves far off.
	unit := s.blocks[0].ownScale()
	for range 5 {
		if m, logEvidence, err = mixtureAround(s, unit); err != nil {
			return nil, 0, err
		}
		if unit = m.scale.typical(); math.Abs(math.Log(unit/m.scale.unit)) < 6 {
			break
		}
	}
	return m, logEvidence, ctx.Err()
}

func mixtureAround(s *system, unit float64) (*mixture, float64, error) {
	b, k := &s.blocks[0], s.k
	rows, ends := s.weightedRows([]float64{unit})
	q, r := linear.Orthonormalise(rows)
	f := newFrame(nil, r)
	for i := range q.Rows {
		q.Row(i)[k] *= r.At(k, k) // Now q is the rows over θ, with their residuals at the centre.
	}
	data, fixed := q.Slice(0, ends[0], 0, k+1), q.Slice(ends[0], q.Rows, 0, k+1)
	directions, angles, err := linear.Diagonalise(data.Slice(0, data.Rows, 0, k), fixed.Slice(0, fixed.Rows, 0, k))
	if err != nil {
		return nil, 0, err
	}
	m := &mixture{sys: s, centre: s.pins.Solution(f.centre), axes: make([]axis, k)}
	m.root = s.pins.Lift(kernel.Product(f.root, directions.Transpose()))
	m.transform = sync.OnceValue(func() *kernel.Affine { return kernel.NewAffine(m.root, m.centre) })
	m.atNodes = sync.OnceValues(m.conditionals)

	// The ranks are known exactly, and say which of the smallest sines and cosines are zero.
	dataAlong, fixedAlong := gradient(data, directions), gradient(fixed, directions)
	anchored, fixedSquares := s.tails.anchors.Rank(), squaresOfLastColumn(fixed)
	for j, angle := range angles {
		a := axis{data: angle.Cos * angle.Cos, fixed: angle.Sin * angle.Sin}
		switch {
		case j < k-b.Rank || a.data == 0:
			a = axis{fixed: 1}
		case j >= anchored || a.fixed == 0:
			a = axis{data: 1}
		default:
			// The two gradients cancel at the centre. The one from the weaker rows has the less rounding.
			if a.pull = dataAlong[j]; a.fixed < a.data {
				a.pull = -fixedAlong[j]
			}
			a.conflict = a.pull / a.data * a.pull / a.fixed
			fixedSquares -= a.conflict * a.data
		}
		m.axes[j] = a
	}

	squares := b.Residual / unit * b.Residual / unit
	m.scale, err = tabulate(s, unit, func(u, t float64) float64 {
		misfit, logDet, det := squares*t, 0.0, 1.0
		for _, a := range m.axes {
			precision := t*a.data + a.fixed
			misfit += a.conflict * t / precision
			if det *= precision; det > 1e100 || det < 1e-100 {
				logDet, det = logDet+math.Log(det), 1
			}
		}
		return -b.count*u - (misfit+logDet+math.Log(det))/2
	})
	if err != nil {
		return nil, 0, err
	}
	return m, s.logConstant - f.logDet - fixedSquares/2 - b.count*math.Log(unit) + m.scale.LogMass, nil
}

// gradient returns Xᵀy for rows [X y], along each direction.
func gradient(rows, directions kernel.Matrix) []float64 {
	k := directions.Cols
	sum, along := make([]float64, k), make([]float64, k)
	for i := range rows.Rows {
		kernel.Axpy(rows.At(i, k), rows.Row(i)[:k], sum)
	}
	for j := range along {
		along[j] = kernel.Dot(directions.Row(j), sum)
	}
	return along
}

func squaresOfLastColumn(m kernel.Matrix) float64 {
	sum := 0.0
	for i := range m.Rows {
		sum += m.At(i, m.Cols-1) * m.At(i, m.Cols-1)
	}
	return sum
}

func (m *mixture) conditionals() (means, variances kernel.Matrix) {
	means, variances = kernel.NewMatrix(len(m.axes), len(m.scale.Nodes)), kernel.NewMatrix(len(m.axes), len(m.scale.Nodes))
	for i, u := range m.scale.Nodes {
		t := math.Exp(-2 * u)
		for j, a := range m.axes {
			variance := 1 / (t*a.data + a.fixed)
			means.Set(j, i, a.pull*(t-1)*variance)
			variances.Set(j, i, variance)
		}
	}
	return means, variances
}

func (m *mixture) marginal(q Quantity) dist.Continuous {
	location, slopes := project(q, m.centre, m.root)
	if isZero(m.sys.unanchored(q.Linear)) {
		clear(slopes[m.sys.tails.anchors.Rank():]) // Rounding here would grow with σ.
	}
	axisMeans, axisVariances := m.atNodes()
	means, variances := make([]float64, len(m.scale.Nodes)), make([]float64, len(m.scale.Nodes))
	kernel.Combine(means, axisMeans, slopes)
	for j, slope := range slopes {
		slopes[j] = slope * slope
	}
	kernel.Combine(variances, axisVariances, slopes)
	return m.scale.mix(m.sys, q, location, means, variances)
}

func (m *mixture) scaleMarginals() (sigma, sigma2 Marginal) { return m.scale.marginals() }

func (m *mixture) typicalScales() []float64 { return []float64{m.scale.typical()} }

func (m *mixture) newSampler(int) Sampler {
	return &mixtureSampler{mixture: m, z: kernel.NewMatrix(len(m.axes), tile)}
}

type mixtureSampler struct {
	*mixture
	z          kernel.Matrix
	precisions [tile]float64
}

func (s *mixtureSampler) Fill(_ context.Context, rng *random.Stream, dst kernel.Matrix) (int, error) {
	k := len(s.centre)
	for from := 0; from < dst.Cols; from += tile {
		to := min(from+tile, dst.Cols)
		sigmas, precisions := dst.Row(k)[from:to], s.precisions[:to-from]
		s.scale.fill(rng, sigmas)
		for i, sigma := range sigmas {
			ratio := s.scale.unit / sigma
			precisions[i] = ratio * ratio
		}
		z := standardNormals(rng, s.z, to-from)
		for j, a := range s.axes {
			row := z.Row(j)[:len(precisions)]
			for i, t := range precisions {
				sd := 1 / math.Sqrt(t*a.data+a.fixed)
				row[i] = sd * (row[i] + a.pull*(t-1)*sd)
			}
		}
		s.transform().Apply(dst.Slice(0, k, from, to), z, nil)
	}
	return dst.Cols, nil
}
