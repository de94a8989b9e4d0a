package inference

import (
	"math"

	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/quadrature"
)

// Marginal is what a summary needs of a distribution. A moment that does not exist is NaN.
type Marginal interface {
	Mean() float64
	SD() float64
	Quantile(p float64) float64
}

// Point is a value known exactly.
type Point float64

// Mean returns the value.
func (p Point) Mean() float64 { return float64(p) }

// SD is zero.
func (p Point) SD() float64 { return 0 }

// Quantile returns the value.
func (p Point) Quantile(float64) float64 { return float64(p) }

// CDF steps from 0 to 1 at the value.
func (p Point) CDF(x float64) float64 { return 1 - p.Survival(x) }

// Survival steps from 1 to 0 at the value.
func (p Point) Survival(x float64) float64 {
	if float64(p) > x {
		return 1
	}
	return 0
}

// Shifted is Location + Scale·x for x from Standard. All the quantities of a
// posterior share one Standard, so its quantiles need computing only once.
type Shifted struct {
	Location, Scale float64
	Standard        dist.Continuous
}

// Mean is the distribution's mean.
func (s Shifted) Mean() float64 { return s.Location + s.Scale*s.Standard.Mean() }

// SD is the distribution's standard deviation.
func (s Shifted) SD() float64 { return s.Scale * s.Standard.SD() }

// Quantile is the inverse of CDF.
func (s Shifted) Quantile(p float64) float64 { return s.Location + s.Scale*s.Standard.Quantile(p) }

// CDF is the probability of x or less.
func (s Shifted) CDF(x float64) float64 { return s.Standard.CDF((x - s.Location) / s.Scale) }

// Survival is the probability of more than x.
func (s Shifted) Survival(x float64) float64 { return s.Standard.Survival((x - s.Location) / s.Scale) }

// normalMixture is location + N(means[i], sds[i]²), mixed over the nodes of σ's density.
type normalMixture struct {
	density    *quadrature.Density
	location   float64
	means, sds []float64
	order      float64               // moments from this order do not exist
	spreads    bool                  // the sds grow with σ without end
	far        func() *normalMixture // the same over the density's far tails; nil if this is that
}

func (m *normalMixture) Mean() float64 {
	if m.order <= 1 {
		return math.NaN()
	}
	return m.location + kernel.Dot(m.density.Weights, m.means)
}

func (m *normalMixture) SD() float64 {
	if m.order <= 2 {
		return math.NaN()
	}
	mean, unit := m.typical()
	squares := make([]float64, len(m.means))
	for i := range squares {
		shift, sd := (m.means[i]-mean)/unit, m.sds[i]/unit
		squares[i] = shift*shift + sd*sd
	}
	power := 0.0
	if m.spreads {
		power = 2
	}
	return unit * math.Sqrt(m.density.Expect(squares, power))
}

// typical returns a centre and a width that exist however heavy the tails are.
func (m *normalMixture) typical() (centre, width float64) {
	return kernel.Dot(m.density.Weights, m.means), m.sds[m.density.Peak]
}

func (m *normalMixture) CDF(x float64) float64 { return m.beyond(x, 1) }

func (m *normalMixture) Survival(x float64) float64 { return m.beyond(x, -1) }

func (m *normalMixture) beyond(x, side float64) float64 {
	mass, _ := m.tail(x-m.location, side, 0)
	if mass < quadrature.FarTail && m.far != nil && !math.IsInf(x, 0) {
		return m.far().beyond(x, side)
	}
	return mass
}

// tail returns the mass below x (side 1) or above it (side −1), and the density
// at x. Nodes that weigh less than floor are left out.
func (m *normalMixture) tail(x, side, floor float64) (mass, density float64) {
	for i, w := range m.density.Weights {
		if w > floor {
			below, at := dist.Normal{}.CDFAndPDF(side * (x - m.means[i]) / m.sds[i])
			mass += w * below
			density += w * at / m.sds[i]
		}
	}
	return min(mass, 1), density
}

func (m *normalMixture) Quantile(p float64) float64 {
	z := dist.Normal{}.Quantile(p)
	side, target := 1.0, p
	if p > 0.5 {
		side, target = -1, 1-p
	}
	if target < quadrature.FarTail && m.far != nil {
		return m.far().Quantile(p)
	}
	// The mixture's quantile lies among its components'.
	floor, low, high := 1e-14*target, math.Inf(1), math.Inf(-1)
	for i, w := range m.density.Weights {
		if w > floor {
			low, high = min(low, m.means[i]+z*m.sds[i]), max(high, m.means[i]+z*m.sds[i])
		}
	}
	if low >= high {
		return m.location + high
	}
	// On this scale a power-law tail is exponential, so that Newton's steps are of a sensible size.
	centre, width := m.typical()
	warp := func(x float64) float64 { return math.Asinh((x - centre) / width) }
	guess := min(max(math.Asinh(z), warp(low)), warp(high))
	return m.location + centre + width*math.Sinh(quadrature.Solve(warp(low), warp(high), guess, func(t float64) (excess, slope float64) {
		mass, density := m.tail(centre+width*math.Sinh(t), side, floor)
		return side * math.Log(mass/target), density / mass * width * math.Cosh(t)
	}, 1e-7))
}

// scalePower is the distribution of σ^power, where log(σ/unit) has the given density.
type scalePower struct {
	density     *quadrature.Density
	unit, power float64
}

func (s scalePower) Mean() float64 {
	return math.Pow(s.unit, s.power) * s.density.Expect(s.atNodes(), s.power)
}

func (s scalePower) SD() float64 {
	values := s.atNodes()
	mean := s.density.Expect(values, s.power)
	for i, v := range values {
		values[i] = (v - mean) * (v - mean)
	}
	return math.Pow(s.unit, s.power) * math.Sqrt(s.density.Expect(values, 2*s.power))
}

func (s scalePower) Quantile(p float64) float64 {
	return math.Pow(s.unit*math.Exp(s.density.Quantile(p)), s.power)
}

func (s scalePower) atNodes() []float64 {
	values := make([]float64, len(s.density.Nodes))
	for i, u := range s.density.Nodes {
		values[i] = math.Exp(s.power * u)
	}
	return values
}
