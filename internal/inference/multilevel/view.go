package multilevel

import (
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// view shows some scales as φ would be with no Basis. The data have round contours in the one set of
// coordinates and the τ's priors in the other, so where each holds in part, moves need both.
type view struct {
	of    *scales
	phi   []float64
	mixed []plainFactor // Where there are none, the view is φ itself.
}

// plainFactor is a factor whose Basis mixes its columns, as the view has it.
type plainFactor struct {
	*factor
	covariance               // whose basisRoot is the factor's root
	turned     kernel.Matrix // and this its basisRoot
}

func (s *scales) newView() *view {
	v := &view{of: s, phi: make([]float64, len(s.phi))}
	for _, f := range s.factors {
		if f.mixed {
			v.mixed = append(v.mixed, plainFactor{f, f.newCovariance(), kernel.NewMatrix(f.width, f.width)})
		}
	}
	return v
}

// take sets the view from its scales.
func (v *view) take() {
	copy(v.phi, v.of.phi)
	for i := range v.mixed {
		f := &v.mixed[i]
		c := &v.of.covariances[f.index]
		c.set(f.factor, v.of.phi)
		f.coordinates(c.root, v.phi)
		f.set(f.factor, v.phi)
	}
}

// put sets the scales from the view.
func (v *view) put() {
	copy(v.of.phi, v.phi)
	for i := range v.mixed {
		f := &v.mixed[i]
		f.set(f.factor, v.phi)
		multiplyUpper(f.turned, f.Basis, f.basisRoot)
		f.coordinates(f.turned, v.of.phi)
	}
}

// logJacobian turns a log density of φ into one of the view. It holds after take, or after put and then the density.
func (v *view) logJacobian() (sum float64) {
	for i := range v.mixed {
		sum += v.mixed[i].logVolume - v.of.covariances[v.mixed[i].index].logVolume
	}
	return sum
}

// slice moves each of some factors' elements in the view, under a density of φ. It is otherwise as the function slice.
func (v *view) slice(rng *random.Stream, factors []*factor, current, width float64, density func() float64) float64 {
	for _, f := range factors {
		if !f.mixed {
			continue
		}
		v.take()
		inView := current + v.logJacobian()
		for _, i := range f.unknown {
			inView = slice(rng, &v.phi[i], inView, width, func() float64 {
				v.put()
				current = density()
				return current + v.logJacobian()
			})
		}
	}
	return current
}

// coordinates undoes covariance.set: it writes the unknown elements of φ that give a root.
func (f *factor) coordinates(root kernel.Matrix, phi []float64) {
	partials := phi[f.scales+f.width : f.to]
	for j := range f.width {
		row, count := root.Row(j), f.termEnd(j)-j-1
		left := row[j]
		for l := 1; l <= count; l++ {
			partials[count-l], left = math.Asinh(row[j+l]/left), math.Hypot(left, row[j+l])
		}
		if partials = partials[count:]; f.Scales[j].Prior != nil {
			phi[f.scales+j] = math.Log(left)
		}
	}
}
