package inference

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"credence/internal/expression"
)

// within reweights an oracle to lo ≤ β[j] ≤ hi, in the upper tail. It returns the probability of that, and the mean of β[j] there.
func (o *oracle) within(j int, lo, hi float64) (probability, mean float64) {
	for i, p := range o.points {
		centre, sd := p.mean.AtVec(j), math.Sqrt(p.covariance.At(j, j))
		a, b := (lo-centre)/sd, (hi-centre)/sd
		mass := (math.Erfc(a/math.Sqrt2) - math.Erfc(b/math.Sqrt2)) / 2
		mean += p.weight * (mass*centre + sd*(math.Exp(-a*a/2)-math.Exp(-b*b/2))/math.Sqrt(2*math.Pi))
		o.points[i].weight *= mass
		probability += o.points[i].weight
	}
	for i := range o.points {
		o.points[i].weight /= probability
	}
	return probability, mean / probability
}

// The slope is about 1, so each of these regions but the first makes σ far larger than it would be.
func TestConfinedPosteriorsMatchBruteForce(t *testing.T) {
	long(t)
	models := map[string]func() *Model{
		"t":        func() *Model { return newModel(group("", InvChi2{}, line...)) },
		"half-t":   func() *Model { return newModel(group("", HalfT{Nu: 2, Scale: 0.3}, line...)) },
		"absolute": func() *Model { return newModel(group("", InvChi2{}, line...)).withPrior(0, 2, 1).withPrior(0, 3, 0, 1) },
		"noise groups": func() *Model {
			return newModel(group("a", InvChi2{Nu: 3, Squares: 1}, line[:4]...), group("b", HalfT{Nu: 3, Scale: 1}, line[4:]...))
		},
	}
	for name, model := range models {
		for _, bounds := range [][2]float64{{1.1, 1e9}, {6, 1e9}, {20, 20.5}} {
			t.Run(fmt.Sprint(name, bounds), func(t *testing.T) {
				t.Parallel()
				m := model().withConstraints(t, fmt.Sprintf("%g <= b1 <= %g", bounds[0], bounds[1]))
				o := newOracle(m, -5, 10, 0.1)
				probability, mean := o.within(1, bounds[0], bounds[1])
				p := fit(t, m, Options{Draws: 4000})

				samplers := everySampler(t, p)
				samplers["chosen"] = p.law.newSampler
				for sampler, newSampler := range samplers {
					p.law = &confined{candidate: candidate{newSampler: newSampler}}
					draws := drawsOf(t, p, 1, 20_000)
					requireMean(t, mean, draws.Row(1), sampler)
					for g := range m.Groups {
						logs := draws.Row(2 + g)
						for i, sigma := range logs {
							logs[i] = math.Log(sigma)
						}
						requireMean(t, o.expect(func(p gridPoint) float64 { return math.Log(p.sigmas[g]) }), logs, sampler+", log sigma")
					}
				}

				want := Estimate{Log: math.Log(probability), RelError: 1e-6} // the grid's
				for label, estimate := range map[string]func() (Estimate, error){
					"chosen": func() (Estimate, error) { return p.RegionProbability(t.Context()) },
					"Chib's": func() (Estimate, error) { return byChib(t, p, p.effort(0)) },
				} {
					e, err := estimate()
					require.NoError(t, err)
					require.Less(t, e.RelError, 0.05, label)
					requireSameEstimate(t, want, e, label)
				}
			})
		}
	}
}

// A cone with its tip at the estimate says nothing of σ, however many walls it has.
func TestAConeOfManyWallsLeavesSigmaAlone(t *testing.T) {
	const walls, slope = 40, 0.05
	m := newModel(group("", InvChi2{},
		[]float64{1, 0, 0, 0}, []float64{0, 1, 0, 0}, []float64{0, 0, 1, 0}, []float64{0, 0, 0, 2}, []float64{0, 0, 0, 2}, []float64{0, 0, 0, 2}))
	for i := range walls {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / walls)
		wall := expression.Comparison{Linear: Sparse([]float64{slope, cos, sin}, 0), Relation: expression.Above}
		m.Constraints = append(m.Constraints, Constraint{Comparison: wall})
	}
	p := fit(t, m, Options{Draws: 4000})
	// 12/σ² is χ² on 3 degrees of freedom.
	precisions := drawsOf(t, p, 1, 20_000).Row(3)
	for i, sigma := range precisions {
		precisions[i] = 1 / sigma / sigma
	}
	requireMean(t, 3.0/12, precisions, "precision")

	// The cone is all but a circular one, whose share of the sphere is (1 − cos θ)/2.
	want := Estimate{Log: math.Log((1 - math.Cos(math.Atan(slope))) / 2), RelError: 0.002}
	e, err := p.RegionProbability(t.Context())
	require.NoError(t, err)
	require.Less(t, e.RelError, 0.05)
	requireSameEstimate(t, want, e, "chosen")
	e, err = byChib(t, p, p.effort(0))
	require.NoError(t, err)
	require.Less(t, e.RelError, 0.05)
	requireSameEstimate(t, want, e, "Chib's")
}

func TestTheSamplerIsTheCheapestThatApplies(t *testing.T) {
	for _, tc := range []struct {
		coefficients, draws int
		sampler             string
	}{{2, 4000, "rejection"}, {20, 100, "tilting"}, {20, 200_000, "gibbs"}} {
		p := fit(t, orderedModel(t, tc.coefficients, nil), Options{Draws: tc.draws})
		require.Equal(t, tc.sampler, p.Region.Sampler, "%v", tc)
	}
}
