package multilevel

import (
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// view is a factor's part of φ as it would be without its Basis. The data have round contours in
// the one set of coordinates and the τ's priors in the other, so where each holds in part, moves need both.
type view struct {
	*factor
	phi []float64
	own covariance    // whose basisRoot is the factor's root
	out kernel.Matrix // and this its basisRoot
}

// mixed reports whether the factor's basis mixes its columns.
func (f *factor) mixed() bool { return !slices.Equal(f.Basis.Data, kernel.Identity(f.width).Data) }

// newViews returns one for each mixed factor.
func (m *Model) newViews() (views []view) {
	for _, f := range m.factors {
		if f.mixed() {
			views = append(views, view{f, slices.Clone(m.guess), f.newCovariance(), kernel.NewMatrix(f.width, f.width)})
		}
	}
	return views
}

// take sets the view from some scales.
func (v *view) take(s *scales) {
	c := &s.covariances[v.index]
	c.set(v.factor, s.phi)
	v.coordinates(c.root, v.phi)
	v.own.set(v.factor, v.phi)
}

// put sets the scales from the view.
func (v *view) put(s *scales) {
	v.own.set(v.factor, v.phi)
	multiplyUpper(v.out, v.Basis, v.own.basisRoot)
	v.coordinates(v.out, s.phi)
}

// logJacobian turns a density of φ, just evaluated, into one of the view.
func (v *view) logJacobian(s *scales) float64 {
	return v.own.logVolume - s.covariances[v.index].logVolume
}

// slice moves each of the view's elements under a density of the scales. It is otherwise as the function slice.
func (v *view) slice(rng *random.Stream, s *scales, current, width float64, density func() float64) float64 {
	v.take(s)
	inView, log := current+v.logJacobian(s), current
	for i := v.scales; i < v.to; i++ {
		if v.moves(i) {
			inView = slice(rng, &v.phi[i], inView, width, func() float64 {
				v.put(s)
				log = density()
				return log + v.logJacobian(s)
			})
		}
	}
	return log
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

// moves reports whether an element of φ is the factor's, and unknown.
func (f *factor) moves(i int) bool {
	return f.scales <= i && i < f.to && (i >= f.scales+f.width || f.Scales[i-f.scales].Prior != nil)
}
