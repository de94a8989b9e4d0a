package truncated

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"credence/internal/inference/kernel"
	"credence/internal/inference/polytope"
	"credence/internal/inference/random"
)

// problem is N(0, I) within rows (a, b) that state aᵀγ ≥ b, with answers known by other means.
type problem struct {
	rows           [][]float64
	logProbability float64
	meanOfLast     float64
}

// difference states γ[up] − γ[down] ≥ b; an index of −1 leaves that term out.
func difference(d, up, down int, b float64) []float64 {
	row := make([]float64, d+2)
	row[up+1], row[down+1], row[d+1] = 1, -1, b
	return row[1:]
}

func logFactorial(n int) float64 {
	log, _ := math.Lgamma(float64(n + 1))
	return log
}

// meanOfLargest integrates x·n·φ(x)·Φ(x)ⁿ⁻¹, for the largest of n standard normals.
func meanOfLargest(n int) (mean float64) {
	const step = 0.01
	for x := -10.0; x < 10; x += step {
		mean += step * x * float64(n) * invSqrt2Pi * math.Exp(-x*x/2) * math.Pow(math.Erfc(-x/math.Sqrt2)/2, float64(n-1))
	}
	return mean
}

func ordering(d int) problem {
	p := problem{logProbability: -logFactorial(d), meanOfLast: meanOfLargest(d)}
	for j := range d - 1 {
		p.rows = append(p.rows, difference(d, j+1, j, 0))
	}
	return p
}

// layers puts each of the last n above each of the first n: n² rows, none redundant.
func layers(n int) problem {
	p := problem{logProbability: 2*logFactorial(n) - logFactorial(2*n)}
	for i := range n * n {
		p.rows = append(p.rows, difference(2*n, n+i/n, i%n, 0))
	}
	// The last is any one of the upper half: one with at least n of the other 2n − 1 below it.
	const step = 0.01
	for x := -8.0; x < 8; x += step {
		below, above := math.Erfc(-x/math.Sqrt2)/2, math.Erfc(x/math.Sqrt2)/2
		for count := n; count < 2*n; count++ {
			ways := math.Exp(logFactorial(2*n-1) - logFactorial(count) - logFactorial(2*n-1-count))
			p.meanOfLast += 2 * step * x * invSqrt2Pi * math.Exp(-x*x/2) * ways * math.Pow(below, float64(count)) * math.Pow(above, float64(2*n-1-count))
		}
	}
	return p
}

func tails(d int, from float64) problem {
	area := math.Erfc(from/math.Sqrt2) / 2
	p := problem{logProbability: float64(d) * math.Log(area), meanOfLast: invSqrt2Pi * math.Exp(-from*from/2) / area}
	for j := range d {
		p.rows = append(p.rows, difference(d, j, -1, from))
	}
	return p
}

// wedge is the sector within an angle of the last axis, on either side.
func wedge(angle float64) problem {
	sin, cos := math.Sincos(angle)
	return problem{[][]float64{{cos, sin, 0}, {-cos, sin, 0}}, math.Log(angle / math.Pi), math.Sqrt(math.Pi/2) * sin / angle}
}

var problems = map[string]problem{
	"short ordering": ordering(4), "long ordering": ordering(30), "layers": layers(4),
	"tails": tails(3, 0.3), "far tails": tails(4, 20), "thin wedge": wedge(1e-5), "all but a half-plane": wedge(math.Pi/2 - 1e-4),
}

// centre returns the problem's, and the weights of x in the last element of γ.
func (p problem) centre(t *testing.T) (c *Centre, last []float64) {
	t.Helper()
	d := len(p.rows[0]) - 1
	rows, root := kernel.NewMatrix(len(p.rows), d+1), kernel.NewMatrix(d, d)
	for i, row := range p.rows {
		copy(rows.Row(i), row)
	}
	for j := range d {
		root.Set(j, j, 1)
	}
	reduced, err := polytope.Reduce(t.Context(), rows)
	require.NoError(t, err)
	region, err := NewRegion(t.Context(), reduced.Slabs, reduced.Rank, make([]float64, d), root, 1)
	require.NoError(t, err)
	c, err = region.NewCentre(t.Context(), 1)
	require.NoError(t, err)
	return c, root.Row(d - 1)[:region.Dims]
}

// requireMoments holds a sampler to the means of γ's last element and of ‖x‖², with errors estimated from batches.
func (p problem) requireMoments(t *testing.T, last []float64, s Sampler, at Coordinates, label string) {
	t.Helper()
	const batches, size = 50, 1000
	rng, y := random.New(2), kernel.NewMatrix(len(last), size)
	means, squares := make([]float64, batches), make([]float64, batches)
	for b := range batches {
		_, err := s.Fill(t.Context(), rng, y, make([]float64, size))
		require.NoError(t, err, label)
		x := y
		if at.Basis != nil {
			x = kernel.Product(*at.Basis, y)
		}
		for j, weight := range last {
			if at.Origin != nil {
				floats.AddConst(at.Origin.X[j], x.Row(j))
			}
			means[b] += weight * floats.Sum(x.Row(j)) / size
			squares[b] += kernel.Dot(x.Row(j), x.Row(j)) / size
		}
	}
	check := func(want float64, values []float64) {
		mean, sd := stat.MeanStdDev(values, nil)
		require.InDelta(t, want, mean, maxZ*sd/math.Sqrt(batches), label)
	}
	check(p.meanOfLast, means)
	// A cone leaves ‖x‖² a χ², and a tail from b adds b times its mean.
	check(float64(len(last))*(1+p.rows[0][len(p.rows[0])-1]*p.meanOfLast), squares)
}

func TestSamplersMatchKnownMoments(t *testing.T) {
	for name, p := range problems {
		t.Run(name, func(t *testing.T) {
			c, last := p.centre(t)
			if rejection := NewRejection(c.Region, Known(1)); p.logProbability > -5 {
				rejection.Rate = math.Exp(p.logProbability)
				p.requireMoments(t, last, rejection.NewSampler(), Coordinates{}, "rejection")
			}
			tilting, err := NewTilting(t.Context(), c, Known(1))
			require.NoError(t, err)
			_, err = tilting.Pilot(t.Context(), 1)
			require.NoError(t, err)
			p.requireMoments(t, last, tilting.NewSampler(), tilting.Coordinates(), "tilting")
			for axes, label := range map[Axes]string{AlongWalls: "along walls", Rounded: "rounded"} {
				chain := NewChain(c.NewWalk(axes), Known(1))
				p.requireMoments(t, last, chain.NewSampler(1), chain.Coordinates(), label)
			}
			chain := NewOrbit(t.Context(), random.New(1), c, Known(1))
			if require.Equal(t, name == "thin wedge", chain == nil); chain != nil {
				p.requireMoments(t, last, chain.NewSampler(1), chain.Coordinates(), "orbits")
			}
		})
	}
}

func TestProbabilitiesMatchKnownOnes(t *testing.T) {
	effort := Effort{Seed: 1, RelError: 0.02, Cost: 1e9}
	check := func(name string, p problem, e Estimate, err error) {
		require.NoError(t, err, name)
		assert.LessOrEqual(t, e.RelError, effort.RelError, name)
		assert.InDelta(t, p.logProbability, e.Log, maxZ*e.RelError+1e-7, name)
	}
	for name, p := range problems {
		c, _ := p.centre(t)
		e, err := Probability(t.Context(), c, Known(1), effort)
		check(name, p, e, err)
	}
	c, _ := layers(5).centre(t)
	e, err := splitting(t.Context(), c, Known(1), effort)
	check("splitting", layers(5), e, err)
}

func TestASamplerThatAcceptsNothingStops(t *testing.T) {
	c, _ := tails(4, 20).centre(t)
	rejection := NewRejection(c.Region, Known(1))
	rejection.Rate = 0.5
	_, err := rejection.NewSampler().Fill(t.Context(), random.New(1), kernel.NewMatrix(4, 10), make([]float64, 10))
	require.ErrorIs(t, err, ErrStalled)
}
