package inference

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/diagnostics"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

var polytopes = flag.Uint64("polytopes", 40, "how many random regions to test")

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func normals(rng *rand.Rand, count int) []float64 {
	x := make([]float64, count)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	return x
}

// awkwardModel draws a model of one of the kinds that reach different samplers.
// Its columns may be all but collinear, and are in very unequal units.
func awkwardModel(rng *rand.Rand, kind uint64, units []float64) *Model {
	k, apart := len(units), oneOf(rng, 1, 1, 0.1, 1e-4)
	data := func(name string, prior ScalePrior, sd float64) Group {
		rows := make([][]float64, k+oneOf(rng, 3, 10, 100))
		for i := range rows {
			rows[i] = normals(rng, k+1)
			rows[i][k-1] = rows[i][0] + apart*rows[i][k-1]
			floats.Div(rows[i][:k], units)
			rows[i][k] *= sd
		}
		return group(name, prior, rows...)
	}
	m := newModel(data("a", []ScalePrior{nil, InvChi2{}, HalfT{Nu: 3, Scale: 1}, InvChi2{}, InvChi2{Nu: 2, Squares: 2}}[kind], 1))
	if m.Relative = kind == 2; kind == 4 {
		m.Groups = append(m.Groups, data("b", HalfT{Nu: 3, Scale: 1}, 3))
	}
	for j := 0; j < k && (kind == 2 || kind == 3); j++ {
		m.withPrior(0, units[j]*oneOf(rng, 0.3, 10), append(make([]float64, j), 1)...)
	}
	return m
}

// withAwkwardRegion adds inequalities that one point meets, near the data or far from them.
// Some repeat, combine or nearly repeat others, and some face others across a thin gap or none.
func (m *Model) withAwkwardRegion(rng *rand.Rand, units []float64) *Model {
	k := len(units)
	point, room := normals(rng, k), oneOf(rng, 1, 1, 0.1, 1e-4)
	floats.Scale(oneOf(rng, 0.1, 0.1, 1, 10, 1000), point)
	var rows [][]float64
	add := func(row []float64, slack float64) {
		rows = append(rows, row)
		a, size := floats.DivTo(make([]float64, k), row, units), math.Pow(10, float64(rng.IntN(7)-3))
		floats.Scale(size, a)
		m.Constraints = append(m.Constraints, Constraint{Comparison: expression.Comparison{
			Linear: Sparse(a, size*(slack-floats.Dot(row, point))), Relation: expression.Above,
		}})
	}
	opening := oneOf(rng, make([]float64, k), normals(rng, k)) // Walls that face it make a cone.
	for range 1 + rng.IntN(oneOf(rng, 2, 3, 12)*k) {
		row, slack := normals(rng, k), room*(0.05+rng.Float64())
		switch style := rng.IntN(12); {
		case style < 3:
			clear(row)
			row[rng.IntN(k)] = oneOf(rng, -1.0, 1)
		case style == 3 && rows != nil:
			row = floats.AddTo(row, oneOf(rng, rows...), oneOf(rng, rows...))
		case style == 4 && rows != nil:
			row = floats.AddScaledTo(row, oneOf(rng, rows...), oneOf(rng, 0, 1e-3, 1e-6), row)
		case style == 5 && len(rows) < 2*k:
			slack *= oneOf(rng, 0, 1e-3)
			add(floats.ScaleTo(make([]float64, k), -1, row), slack)
		}
		if floats.Dot(row, opening) < 0 && slack > 1e-3*room {
			floats.Scale(-1, row)
		}
		add(row, slack)
	}
	return m
}

// everySampler returns all that apply to a posterior, whether or not it would choose them.
func everySampler(t *testing.T, p *Posterior) map[string]func(chain int) Sampler {
	t.Helper()
	ctx, samplers := t.Context(), map[string]func(int) Sampler{}
	add := func(name string, warmUp int, newSampler func(int) Sampler) {
		samplers[name] = (&confined{candidate: candidate{newSampler: newSampler, warmUp: warmUp}}).newSampler
	}
	plain := newRejection(p.free, p.sys, p.inequalities)
	accepted, proposed, err := plain.newSampler(0).trial(ctx, random.New(1), 2000)
	require.NoError(t, err)
	if plain.rate = float64(accepted) / float64(proposed); plain.rate > 0.02 {
		add("discarding", 0, func(chain int) Sampler { return plain.newSampler(chain) })
	}
	modes, err := findConfinedModes(ctx, p.sys, p.inequalities)
	require.NoError(t, err)
	walker := newWalker(p.sys, modes, truncated.Rounded)
	add("walker", 100, func(chain int) Sampler { return walker.newChain(chain, 1) })

	e, ok := p.free.(*elliptical)
	if !ok {
		return samplers
	}
	scale := e.unrestrictedScale()
	centre, f, err := p.inequalities.settle(ctx, e)
	require.NoError(t, err)
	tilting, _, err := pilotTilting(ctx, centre, scale, 1)
	require.NoError(t, err)
	if tilting != nil && tilting.Rate > 0.02 {
		finish := p.sys.completion(f.moved(tilting.Coordinates()), centre.Dims)
		add("tilting", 0, func(int) Sampler { return finish(tilting.NewSampler()) })
	}
	for name, walk := range map[string]*truncated.Chain{
		"along walls": truncated.NewChain(centre.NewWalk(truncated.AlongWalls), scale),
		"rounded":     truncated.NewChain(centre.NewWalk(truncated.Rounded), scale),
		"on orbits":   truncated.NewOrbit(ctx, random.New(1), centre, scale),
	} {
		if walk == nil {
			continue
		}
		finish := p.sys.completion(f.moved(walk.Coordinates()), centre.Dims)
		add(name, 100, func(int) Sampler { return finish(walk.NewSampler(1)) })
	}
	return samplers
}

const chainLength = 1000

var chainLengths = []int{chainLength, chainLength, chainLength, chainLength}

// feasibleDraws runs some chains, and requires each draw to be finite and to meet every constraint but for rounding.
func feasibleDraws(t *testing.T, p *Posterior, name string, newSampler func(chain int) Sampler) kernel.Matrix {
	t.Helper()
	draws := kernel.NewMatrix(len(p.sys.names)+len(p.sys.blocks), len(chainLengths)*chainLength)
	for chain := range chainLengths {
		rng := random.New(p.options.Seed, uint64(len(name)), uint64(chain))
		_, err := newSampler(chain).Fill(t.Context(), rng, draws.Slice(0, draws.Rows, chain*chainLength, (chain+1)*chainLength))
		require.NoError(t, err, name)
	}
	require.Less(t, math.Abs(floats.Sum(draws.Data)), math.Inf(1), name)
	byDraw := draws.Transpose()
	for _, c := range p.model.Constraints {
		least, terms := math.Inf(1), math.Abs(c.Constant)
		for i := range byDraw.Rows {
			least = min(least, margin(c, byDraw.Row(i)))
		}
		for _, term := range c.Terms {
			terms += math.Abs(term.Weight) * floats.Norm(draws.Row(term.Index), math.Inf(1))
		}
		require.GreaterOrEqual(t, least, -1e-10*terms, name)
	}
	return draws
}

// leastESS is the smallest effective size of any parameter that is not pinned.
func leastESS(draws kernel.Matrix) float64 {
	var workspace diagnostics.Workspace
	least := math.Inf(1)
	for i := range draws.Rows {
		if s := workspace.Chains(draws.Row(i), chainLengths, nil); !isPinned(s) {
			least = min(least, s.ESSBulk)
		}
	}
	return least
}

func isPinned(s diagnostics.Summary) bool { return s.SD <= 1e-12*math.Abs(s.Mean) }

// requireAlike compares the shares of two samplers' draws below some quantiles.
func requireAlike(t *testing.T, chosen, other []float64, label string) {
	t.Helper()
	var workspace diagnostics.Workspace
	reference := workspace.Chains(chosen, chainLengths, []float64{0.15, 0.5, 0.85})
	if isPinned(reference) {
		return
	}
	for _, cut := range slices.Clone(reference.Quantiles) {
		a, b := workspace.Chains(below(cut, chosen), chainLengths, nil), workspace.Chains(below(cut, other), chainLengths, nil)
		require.InDelta(t, a.Mean, b.Mean, maxZ*math.Hypot(a.MCSE, b.MCSE), label)
	}
}

func requireSameEstimate(t *testing.T, want, got Estimate, label string) {
	t.Helper()
	require.InDelta(t, want.Log, got.Log, maxZ*math.Hypot(want.RelError, got.RelError)+1e-9*(1-want.Log), label)
}

func TestSamplersAgreeInAwkwardRegions(t *testing.T) {
	count := *polytopes
	if testing.Short() {
		count /= 8
	}
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(seed, 3))
			units, decades := normals(rng, 2+rng.IntN(6)), oneOf(rng, 0.0, 3)
			for j, z := range units {
				units[j] = math.Pow(10, decades*z)
			}
			p := fit(t, awkwardModel(rng, seed%5, units).withAwkwardRegion(rng, units), Options{Seed: seed, Draws: 4000})
			chosen := feasibleDraws(t, p, "the chosen sampler", p.NewSampler)
			if p.Region == nil {
				return // All were pins.
			}
			require.Greater(t, leastESS(chosen), 400.0, "the chosen sampler's ESS")
			for name, newSampler := range everySampler(t, p) {
				other := feasibleDraws(t, p, name, newSampler)
				if leastESS(other) < 100 {
					continue // It shows that it has not mixed, and its error is not known.
				}
				for i := range chosen.Rows {
					requireAlike(t, chosen.Row(i), other.Row(i), fmt.Sprint(name, ", parameter ", i))
				}
			}

			estimate, err := p.RegionProbability(t.Context())
			require.NoError(t, err)
			require.Less(t, estimate.RelError, 0.05, "the probability's error")
			other, err := byChib(t, p, p.effort(3))
			require.NoError(t, err)
			requireSameEstimate(t, estimate, other, "Chib's")
		})
	}
}

// byChib weighs the region by Chib's identity, even where the posterior has a closed form.
func byChib(t *testing.T, p *Posterior, effort truncated.Effort) (Estimate, error) {
	t.Helper()
	general := *p
	if _, ok := p.free.(weighable); !ok {
		var err error
		general.free, err = newGibbs(t.Context(), p.sys)
		require.NoError(t, err)
	}
	return general.chibProbability(t.Context(), p.inequalities, effort)
}
