package multilevel

import (
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// state is a value of the unknowns, and the space to move it in.
type state struct {
	*scales
	x, z      []float64
	trees     []*tree
	responses []response
	view      *view

	// Where there are several families, each learns the residuals' sums of squares from the one before.
	squares, highest []float64 // by noise group; highest are the largest since they were summed from the rows
	entered          int       // the family whose response holds at x
	handovers        int       // left before rounding may have built up
}

func (m *Model) newState() *state {
	s := &state{scales: m.newScales(), x: make([]float64, m.size), z: make([]float64, m.size)}
	s.view = s.newView()
	s.squares, s.highest = make([]float64, len(m.Noise)), make([]float64, len(m.Noise))
	for _, f := range m.families {
		y := f.data
		if !m.Nested() {
			y = y.clone()
		}
		s.trees, s.responses = append(s.trees, f.newTree()), append(s.responses, y)
	}
	return s
}

// StateValues is roughly the numbers that newState allocates.
func (m *Model) StateValues() float64 {
	values := 2 * float64(m.size)
	for _, f := range m.families {
		values += f.treeValues()
	}
	return values
}

// treeValues is roughly the numbers in a tree and a response.
func (f *family) treeValues() float64 {
	values := float64((f.k+1)*(f.k+kernel.ChunkRows) + f.inputValues())
	for _, tier := range f.tiers[:len(f.tiers)-1] {
		each := tier.width * tier.span
		if f.scalars != nil {
			each = 3
		}
		values += float64(tier.Levels) * float64(each+2*tier.width)
	}
	return values
}

// copyFrom takes another state's value.
func (s *state) copyFrom(other *state) { s.set(other.x, other.phi) }

func (s *state) set(x, phi []float64) {
	copy(s.x, x)
	s.handovers = 0
	copy(s.phi, phi)
	for _, f := range s.factors {
		s.covariances[f.index].set(f, s.phi)
	}
}

// enter turns to a family, and returns what factorise does.
func (s *state) enter(family int) float64 {
	s.respond(family)
	return s.factorise(family)
}

// respond sets a family's response at x.
func (s *state) respond(family int) {
	if !s.Nested() {
		s.sumSquares()
		s.trees[family].respond(&s.responses[family], s.x, s.squares)
		s.entered = family
	}
}

// sumSquares sets squares at x.
func (s *state) sumSquares() {
	const mostHandovers, mostFall = 256, 1e6
	for g := 0; s.handovers > 0 && g < len(s.squares); g++ {
		s.squares[g] = s.trees[s.entered].squares(g, &s.responses[s.entered], s.x)
		if s.highest[g] = max(s.highest[g], s.squares[g]); !(s.highest[g] < mostFall*s.squares[g]) {
			s.handovers = 0
		}
	}
	if s.handovers--; s.handovers < 0 {
		for g := range s.squares {
			s.squares[g] = s.rowSquares(g, s.x)
		}
		copy(s.highest, s.squares)
		s.handovers = mostHandovers
	}
}

func (s *state) factorise(family int) float64 {
	return s.trees[family].factorise(s.scales, &s.responses[family])
}

// spent returns the estimated cost of the factorisations since it was last called.
func (s *state) spent() (cost float64) {
	for _, t := range s.trees {
		cost, t.builds = cost+float64(t.builds)*t.cost(), 0
	}
	return cost
}

// drawEffects draws a family's effects and γ from its tree.
func (s *state) drawEffects(rng *random.Stream, family int) {
	s.trees[family].draw(rng, s.x, s.z)
}

// ScaleError says that a scale has left the range of numbers, or that σ has fallen to the data's rounding.
type ScaleError struct {
	Scale int // among the unknown ones
}

func (ScaleError) Error() string { return "a scale is out of range" }

// drawScales draws each scale given x.
func (s *state) drawScales(rng *random.Stream) error {
	for g, noise := range s.Noise {
		if noise.Prior != nil {
			s.drawNoise(rng, g)
		}
	}
	for _, f := range s.factors {
		s.drawCovariance(rng, f)
	}
	unknown := 0
	for i, prior := range s.priors {
		if prior != nil {
			if outOfRange(s.phi[i]) {
				return ScaleError{unknown}
			}
			unknown++
		}
	}
	return nil
}

// logConditional is the density of a log σ, given its residuals' sum of squares.
func (n *Noise) logConditional(logSigma, squares float64) float64 {
	sigma := math.Exp(logSigma)
	return n.Prior.LogDensity(sigma) - n.Count*logSigma - squares/sigma/sigma/2
}

// drawNoise draws a σ given x. If it scales prior rows that overlap, their normalising constant calls for a slice.
func (s *state) drawNoise(rng *random.Stream, group int) {
	noise, squares := &s.Noise[group], s.trees[s.entered].squares(group, &s.responses[s.entered], s.x)
	if s.Relative && s.Overlap != nil {
		density := func() float64 {
			return noise.logConditional(s.phi[group], squares) + s.logDenseRows()
		}
		slice(rng, &s.phi[group], density(), 5/math.Sqrt(max(noise.Count, 1)), density)
		return
	}
	for i := range noise.Dense.Rows {
		residual := valueAt(noise.Dense.Row(i), s.x)
		squares += residual * residual
	}
	s.phi[group] = math.Log(noise.Prior.Draw(rng, noise.Count, squares))
}

// logDenseRows returns the log prior density of γ, less the constants that logPrior and the noise's Count have.
func (s *state) logDenseRows() float64 {
	row, squares := make([]float64, s.k+1), 0.0
	logExcess := s.eachIndependentRow(row, func() {
		residual := valueAt(row, s.x)
		squares += residual * residual
	})
	return logExcess - squares/2
}

// drawCovariance draws a factor's scales given its effects: exactly where they are independent, and else by slices.
func (s *state) drawCovariance(rng *random.Stream, f *factor) {
	scatter, count := s.scatter(f), float64(f.Levels+f.Dense.Rows/f.width)
	if !f.correlated() && (s.Overlap == nil || f.Dense.Rows == 0) {
		for j, scale := range f.Scales {
			if scale.Prior != nil {
				s.phi[f.scales+j] = math.Log(scale.Prior.Draw(rng, count, scatter.At(j, j)))
			}
		}
		s.covariances[f.index].set(f, s.phi)
		return
	}
	density := func() float64 {
		sum := s.logPrior(f)
		if s.Overlap != nil && f.Dense.Rows > 0 {
			sum += s.logDenseRows()
		}
		inverse := s.covariances[f.index].basisInverse
		for j := range f.width {
			for l, v := range inverse.Row(j) {
				sum -= v * dot(scatter.Row(l), inverse.Row(j)) / 2
			}
		}
		return sum
	}
	current, width := density(), 5/math.Sqrt(count)
	if f.mixed && rng.Uniform() < 0.5 {
		s.view.slice(rng, s.factors[f.index:f.index+1], current, width, density)
		return
	}
	for _, i := range f.unknown {
		current = slice(rng, &s.phi[i], current, width, density)
	}
}

// scatter returns Σ (T·u)(T·u)ᵀ over a factor's levels, less any dense ones that overlap.
func (s *state) scatter(f *factor) kernel.Matrix {
	q := f.width
	scatter, effects := kernel.NewMatrix(q, q), s.x[f.first:][:f.Levels*q]
	turned := s.trees[0].space[:0]
	add := func(u []float64) {
		turned = turned[:0]
		for j := range u {
			turned = append(turned, dot(u, f.Basis.Data[j*q:]))
		}
		for j, v := range turned {
			for l, w := range turned {
				scatter.Data[j*q+l] += v * w
			}
		}
	}
	if q == 1 {
		scatter.Data[0], effects = kernel.Dot(effects, effects), nil
	}
	for ; len(effects) > 0; effects = effects[q:] {
		add(effects[:q])
	}
	if s.Overlap == nil && f.Dense.Rows > 0 {
		u := make([]float64, q)
		for i := range f.Dense.Rows {
			if u[i%q] = valueAt(f.Dense.Row(i), s.x); i%q == q-1 {
				add(u)
			}
		}
	}
	return scatter
}

// slice moves *x under a density that reads it, by shrinking an interval of the
// given width (Neal 2003, Annals of Statistics 31, 705–767). It takes and returns
// the log density at *x, and its last call of density is at the value that it leaves.
func slice(rng *random.Stream, x *float64, current, width float64, density func() float64) float64 {
	const mostTries = 60 // Each halves the interval or so; beyond these it is rounding that refuses.
	return sliceWithin(mostTries, rng, x, current, width, density)
}

// sliceWithin is slice, which stays where it is if so many tries all fail.
func sliceWithin(tries int, rng *random.Stream, x *float64, current, width float64, density func() float64) float64 {
	start, level := *x, current-rng.Exponential()
	lo := start - width*rng.Uniform()
	hi := lo + width
	for range tries {
		*x = lo + (hi-lo)*rng.Uniform()
		switch log := density(); {
		case log > level:
			return log
		case *x < start:
			lo = *x
		default:
			hi = *x
		}
	}
	*x = start
	density()
	return current
}
