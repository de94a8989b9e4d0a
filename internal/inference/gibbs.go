package inference

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// warmUp is the number of sweeps discarded. Chains start near a mode, and the blocks mix in a few.
const warmUp = 100

// gibbs knows a posterior by blocked Gibbs sampling (Gelfand and Smith 1990,
// JASA 85, 398–409): all of β given the scales, then each scale given β.
//
// Those steps cannot cross between distant modes, so where there are several, each sweep
// also tries Metropolis moves with β integrated out: a jump of all the scales, and flips of a few.
type gibbs struct {
	sys       *system
	whitened  *whitened
	modes     modes
	flips     []flip         // those within a part, or all if there are no parts
	wideFlips []flip         // the others, which each cost a factorisation
	transform *kernel.Affine // from θ and the parts' coefficients to β
	collapsed *collapsed     // a quicker sampler, if there is one
	skipped   int            // sweeps between draws
	knownMass atomic.Pointer[Estimate]
}

func newGibbs(ctx context.Context, s *system) (*gibbs, error) {
	if err := s.checkDrawable(); err != nil {
		return nil, err
	}
	w := s.whitenAt(s.roughScales())
	modes, flips, err := findModes(ctx, s, 2*w.cost, w.newConditional().expect)
	if err != nil {
		return nil, err
	}
	w = s.whitenAt(modes[0].sigmas)
	g := &gibbs{sys: s, whitened: w, modes: modes, transform: w.toCoefficients(s)}
	if len(w.parts) == 0 {
		g.flips = w.withAxes(flips, w.flipAxes(flips, modes[0].sigmas))
		return g, nil
	}
	for _, f := range flips {
		f.part = slices.IndexFunc(w.parts, func(p part) bool {
			return !slices.ContainsFunc(f.blocks, func(g int) bool { return !slices.Contains(p.sources, g) })
		})
		if f.part >= 0 {
			g.flips = append(g.flips, f)
		} else {
			g.wideFlips = append(g.wideFlips, f)
		}
	}
	return g, nil
}

// roughScales are the blocks' own. That of a block which fits itself exactly is one
// residual's worth, and may be tiny by chance, so it is raised to the median.
func (s *system) roughScales() []float64 {
	own := s.ownScales()
	sorted := slices.Sorted(slices.Values(own))
	for g, b := range s.blocks {
		if b.Residual == 0 {
			own[g] = max(own[g], sorted[(len(own)-1)/2])
		}
	}
	return own
}

// thin skips sweeps where they mix slowly, as far as the cost allows. A σ's autocorrelation is about the share of its
// information that is missing without β (Liu 1994, JASA 89, 958–966), which grows with its rows' mean leverage.
func (g *gibbs) thin(draws int) {
	const aim, mostCost = 4, 2e9
	const fewRows, fewRowsSweeps, negligibleCost = 4, 8, 4e7
	state, sigmas := g.whitened.newConditional(), g.modes[0].sigmas
	expected, slowest, wanders := make([]float64, len(sigmas)), 1.0, false
	_, _ = state.expect(sigmas, expected) // It never fails.
	state.moveTo(state.zeros)
	for i, b := range g.sys.blocks {
		leverage := (expected[i] - state.squaresOf(i)) / sigmas[i] / sigmas[i] / max(b.count, 1)
		known := 2.0 // about what any prior says, in rows
		if prior, ok := b.prior.(InvChi2); ok {
			known += max(prior.Nu, 0)
		}
		if low, _ := b.prior.tails(); b.Residual == 0 && !math.IsInf(low, 1) {
			leverage *= 2 / (1 + leverage) // Little keeps this σ from 0, so it is slowest at twice the weight or more.
		}
		if time := 2*(b.count+known)/(b.count*(1-leverage)*(1-leverage)+known) - 1; time > slowest {
			slowest = time
		}
		wanders = wanders || b.count*(1-leverage)+known-2 < fewRows
	}
	_, cost := g.whitened.usualSweep()
	cost *= float64(draws + 1)
	sweeps := min(math.Round(slowest/aim), mostCost/cost)
	if wanders { // With so few rows to spare a σ strays far from the mode, to where it may be much slower.
		sweeps = max(sweeps, min(fewRowsSweeps, negligibleCost/cost))
	}
	g.skipped = int(max(sweeps, 1)) - 1
}

func (*gibbs) marginal(Quantity) dist.Continuous { return nil }

func (*gibbs) scaleMarginals() (sigma, sigma2 Marginal) { return nil, nil }

func (g *gibbs) typicalScales() []float64 { return g.modes[0].sigmas }

func (g *gibbs) newSampler(chain int) Sampler {
	if g.collapsed != nil {
		return g.collapsed.newChain(chain)
	}
	return g.newChain(chain)
}

func (g *gibbs) newChain(chain int) *gibbsChain {
	c := &gibbsChain{
		gibbs: g, state: g.whitened.newConditional(), scales: slices.Clone(g.modes[chain%len(g.modes)].sigmas),
		z: kernel.NewMatrix(tile+1, g.sys.k), thetas: kernel.NewMatrix(g.sys.k, tile),
	}
	c.state.logMarginal(c.scales) // Start at the mean.
	return c
}

type gibbsChain struct {
	*gibbs
	state     *conditional
	scales    []float64
	z, thetas kernel.Matrix
	started   bool
}

func (c *gibbsChain) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (int, error) {
	if err := c.start(ctx, rng, warmUp*(1+c.skipped)); err != nil {
		return 0, err
	}
	k, core, coefficients := c.sys.k, len(c.whitened.core), len(c.sys.names)
	for from := 0; from < dst.Cols; from += tile {
		count := min(tile, dst.Cols-from)
		rng.Normals(c.z.Data[:count*k])
		for i := range count {
			for range c.skipped {
				if err := c.advance(ctx, rng); err != nil {
					return 0, err
				}
			}
			if err := c.sweep(ctx, rng, c.z.Row(i)); err != nil {
				return 0, err
			}
			for j, v := range c.state.theta[:core] {
				c.thetas.Set(j, i, v)
			}
			for j, v := range c.state.values {
				c.thetas.Set(core+j, i, v)
			}
			for g, sigma := range c.scales {
				dst.Set(coefficients+g, from+i, sigma)
			}
		}
		c.transform.Apply(dst.Slice(0, coefficients, from, from+count), c.thetas.Slice(0, k, 0, count), nil)
	}
	return dst.Cols, nil
}

// start scatters the scales, so that R-hat has something to detect, and warms up, unless that is done.
func (c *gibbsChain) start(ctx context.Context, rng *random.Stream, sweeps int) error {
	if c.started {
		return nil
	}
	c.started = true
	for g, b := range c.sys.blocks {
		c.scales[g] *= math.Exp(2 * rng.Normal() / math.Sqrt(2*b.count+8))
	}
	for range sweeps {
		if err := c.advance(ctx, rng); err != nil {
			return err
		}
	}
	return nil
}

func (c *gibbsChain) advance(ctx context.Context, rng *random.Stream) error {
	spare := c.z.Row(tile)
	rng.Normals(spare)
	return c.sweep(ctx, rng, spare)
}

// sweep moves every parameter once, given k standard normals.
func (c *gibbsChain) sweep(ctx context.Context, rng *random.Stream, z []float64) error {
	if len(c.flips) > 0 {
		c.state.flip(rng, c.flips, c.scales, nil)
	}
	// A jump leaves no β behind, so it must be followed by a whole draw.
	jumps := len(c.modes) > 1 || len(c.wideFlips) > 0
	if jumps {
		c.jump(rng)
	}
	if scans := c.state.scans(c.scales); scans > 0 && !jumps {
		for i := range scans {
			if i > 0 {
				rng.Normals(z)
			}
			c.state.scan(func(j int, precision, slope float64) float64 { return normalStep(precision, slope, z[j]) })
		}
	} else {
		if len(c.scales) > 0 {
			c.state.given(c.scales)
		}
		c.state.moveTo(z)
	}
	if err := c.state.drawScales(rng, c.scales); err != nil {
		return err
	}
	return ctx.Err()
}

// jump tries the scales of another mode, and a few of the wide flips.
func (c *gibbsChain) jump(rng *random.Stream) {
	const mostFlips = 4
	here := c.state.logMarginal(c.scales)
	try := func(scales []float64) {
		if there := c.state.logMarginal(scales); there-here > -rng.Exponential() {
			c.scales, here = scales, there
		}
	}
	if len(c.modes) > 1 {
		if _, scales := c.modes.propose(rng, c.sys, c.scales); scales != nil {
			try(scales)
		}
	}
	for range min(mostFlips, len(c.wideFlips)) {
		f, scales := &c.wideFlips[int(rng.Uniform()*float64(len(c.wideFlips)))], slices.Clone(c.scales)
		if f.propose(rng, c.scales, scales) != 0 {
			try(scales)
		}
	}
}
