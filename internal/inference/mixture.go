package inference

import (
	"cmp"
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"credence/internal/fault"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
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
	logMass   float64
	transform func() *kernel.Affine
	near, far func() conditionals // over σ's density, and over its far tails too
}

// conditionals has the mean and the variance of each φⱼ, at each node of σ.
type conditionals struct {
	scale            *tabulatedScale
	means, variances kernel.Matrix
}

type axis struct {
	data, fixed float64 // precisions at σ = unit; they sum to 1
	pull        float64
	conflict    float64 // the squared disagreement between the two kinds of row
}

var errOutOfRange = fault.New(fault.InvalidData, "",
	"the data and priors together are beyond the range of a 64-bit number: rescale them to be nearer 1")

func newMixture(ctx context.Context, s *system) (m *mixture, logEvidence float64, err error) {
	// The basis is most accurate near the σ at which it is made, so follow the mode if it proves far off.
	unit := s.blocks[0].ownScale()
	for range 5 {
		if m, err = mixtureAround(ctx, s, unit); err != nil {
			return nil, 0, err
		}
		if unit = m.scale.typical(); math.Abs(math.Log(unit/m.scale.unit)) < 6 {
			break
		}
	}
	return m, s.logConstant + m.logMass, ctx.Err()
}

func mixtureAround(ctx context.Context, s *system, unit float64) (*mixture, error) {
	b, k := &s.blocks[0], s.k
	rows, ends := s.weightedRows([]float64{unit})
	q, r, err := linear.Orthonormalise(ctx, rows)
	if err != nil {
		return nil, err
	}
	if !kernel.Finite(floats.Sum(r.Data) + floats.Sum(q.Data)) {
		return nil, errOutOfRange
	}
	f := newFrame(nil, r)
	for i := range q.Rows {
		q.Row(i)[k] *= r.At(k, k) // Now q is the rows over θ, with their residuals at the centre.
	}
	data, fixed := q.Slice(0, ends[0], 0, k+1), q.Slice(ends[0], q.Rows, 0, k+1)
	directions, angles, err := linear.Diagonalise(ctx, data.Slice(0, data.Rows, 0, k), fixed.Slice(0, fixed.Rows, 0, k))
	if err != nil {
		return nil, err
	}
	m := &mixture{sys: s, centre: s.pins.Solution(f.centre), axes: make([]axis, k)}
	m.root = s.pins.Lift(kernel.Product(f.root, directions.Transpose()))
	m.transform = sync.OnceValue(func() *kernel.Affine { return kernel.NewAffine(m.root, m.centre) })
	m.near = sync.OnceValue(func() conditionals { return m.conditionalsOver(m.scale) })
	m.far = sync.OnceValue(func() conditionals { return m.conditionalsOver(m.scale.far()) })

	// The ranks are known exactly, and say which of the smallest sines and cosines are zero.
	anchored, fixedSquares := s.tails.anchors.Rank(), squaresOfLastColumn(fixed)
	falling := kernel.NewMatrix(b.Rank, k)
	for j := range b.Rank {
		copy(falling.Row(j), directions.Row(k-1-j))
	}
	dataAlong, residual := residualsAlong(data, falling)
	fixedAlong, _ := residualsAlong(fixed, directions.Slice(0, anchored, 0, k))
	for j, angle := range angles {
		a := axis{data: angle.Cos * angle.Cos, fixed: angle.Sin * angle.Sin}
		// The two kinds of row pull equally at the centre. The weaker kind has the larger residual, and so the less rounding.
		switch {
		case j < k-b.Rank:
			a = axis{fixed: 1}
		case j >= anchored:
			a = axis{data: 1}
		case a.fixed < a.data:
			a.pull, a.conflict = -angle.Sin*fixedAlong[j], fixedAlong[j]*fixedAlong[j]/a.data
		default:
			z := dataAlong[k-1-j]
			a.pull, a.conflict = angle.Cos*z, z*z/a.fixed
		}
		fixedSquares -= a.conflict * a.data
		m.axes[j] = a
	}

	squares := residual * residual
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
		return nil, err
	}
	m.logMass = m.scale.LogMass - f.logDet - fixedSquares/2 - b.count*math.Log(unit)
	return m, nil
}

func (m *mixture) mass(ctx context.Context, _ truncated.Effort) (Estimate, error) {
	return Estimate{Log: m.logMass}, ctx.Err()
}

// residualsAlong resolves y, for rows [X y], along Xv for each direction v, and
// returns the norm of what is left. The Xv must be orthogonal and in falling order
// of size. One so small that it is all rounding still gets its share of y, since
// it is made orthogonal to those before it.
func residualsAlong(rows, directions kernel.Matrix) (along []float64, rest float64) {
	k, n := directions.Cols, directions.Rows
	images := kernel.NewMatrix(rows.Rows, n+1)
	kernel.NewAffine(rows.Slice(0, rows.Rows, 0, k), nil).Apply(images.Slice(0, rows.Rows, 0, n), directions.Transpose(), nil)
	r := kernel.NewMatrix(n+1, n+1)
	for i := range rows.Rows {
		images.Set(i, n, rows.At(i, k))
		kernel.AddRow(r, images.Row(i))
	}
	along = make([]float64, n)
	for j := range along {
		along[j] = r.At(j, n)
	}
	return along, r.At(n, n)
}

func squaresOfLastColumn(m kernel.Matrix) float64 {
	column := m.Slice(0, m.Rows, m.Cols-1, m.Cols).Transpose().Row(0)
	return kernel.Dot(column, column)
}

func (m *mixture) conditionalsOver(scale *tabulatedScale) conditionals {
	c := conditionals{scale, kernel.NewMatrix(len(m.axes), len(scale.Nodes)), kernel.NewMatrix(len(m.axes), len(scale.Nodes))}
	for i, u := range scale.Nodes {
		t := math.Exp(-2 * u)
		for j, a := range m.axes {
			variance := 1 / (t*a.data + a.fixed)
			c.means.Set(j, i, a.pull*(t-1)*variance)
			c.variances.Set(j, i, variance)
		}
	}
	return c
}

func (m *mixture) marginal(q Quantity) dist.Continuous {
	mix := m.marginalOver(m.near(), q)
	mix.far = sync.OnceValue(func() *normalMixture { return m.marginalOver(m.far(), q) })
	return mix
}

func (m *mixture) marginalOver(c conditionals, q Quantity) *normalMixture {
	location, slopes := project(q, m.centre, m.root)
	if isZero(m.sys.unanchored(q.Linear)) {
		clear(slopes[m.sys.tails.anchors.Rank():]) // Rounding here would grow with σ.
	}
	means, variances := make([]float64, len(c.scale.Nodes)), make([]float64, len(c.scale.Nodes))
	kernel.Combine(means, c.means, slopes)
	size := cmp.Or(kernel.Norm(slopes), 1) // keeps the squares in range
	for j, slope := range slopes {
		slopes[j] = (slope / size) * (slope / size)
	}
	kernel.Combine(variances, c.variances, slopes)
	if len(q.Shocks) > 0 {
		floats.Scale(size*size, variances)
		size = 1
	}
	mix := c.scale.mix(m.sys, q, location, means, variances)
	floats.Scale(size, mix.sds)
	return mix
}

func (m *mixture) scaleMarginals() (sigma, sigma2 Marginal) { return m.scale.marginals() }

func (m *mixture) typicalScales() []float64 { return []float64{m.scale.typical()} }

func (m *mixture) newSampler(int) Sampler {
	return &mixtureSampler{mixture: m}
}

type mixtureSampler struct {
	*mixture
	z          normalSpace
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
		z := s.z.draw(rng, len(s.axes), to-from)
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
