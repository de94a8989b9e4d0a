package inference

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// warmUp is the number of sweeps discarded. Chains start near a mode, and the blocks mix in a few.
const warmUp = 100

// gibbs knows a posterior by blocked Gibbs sampling (Gelfand and Smith 1990,
// JASA 85, 398–409): all of β given the scales, then each scale given β.
//
// Those steps cannot cross between distant modes, so where there are several,
// each sweep also tries a Metropolis jump of the scales, with β integrated out.
type gibbs struct {
	*whitened
	modes     []mode
	transform *kernel.Affine // from θ to β
}

func newGibbs(ctx context.Context, s *system) (*gibbs, error) {
	if err := s.checkDrawable(); err != nil {
		return nil, err
	}
	own := make([]float64, len(s.blocks))
	for g := range own {
		own[g] = s.blocks[g].ownScale()
	}
	g := &gibbs{whitened: newWhitened(s, own)}
	var err error
	if g.modes, err = findModes(ctx, g.whitened); err != nil {
		return nil, err
	}
	for i, sigma := range g.modes[0].sigmas {
		if math.Abs(math.Log(sigma/own[i])) > 3 {
			g.whitened = newWhitened(s, g.modes[0].sigmas)
			break
		}
	}
	g.transform = kernel.NewAffine(s.pins.Lift(g.root), s.pins.Solution(g.centre))
	return g, nil
}

func (*gibbs) marginal(Quantity) dist.Continuous { return nil }

func (*gibbs) scaleMarginals() (sigma, sigma2 Marginal) { return nil, nil }

func (g *gibbs) typicalScales() []float64 { return g.modes[0].sigmas }

func (g *gibbs) newSampler(chain int) Sampler {
	return &gibbsChain{
		gibbs: g, state: g.newConditional(), scales: slices.Clone(g.modes[chain%len(g.modes)].sigmas),
		z: kernel.NewMatrix(tile, g.sys.k), thetas: kernel.NewMatrix(g.sys.k, tile),
	}
}

type gibbsChain struct {
	*gibbs
	state     *conditional
	scales    []float64
	z, thetas kernel.Matrix
	started   bool
}

func (c *gibbsChain) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (int, error) {
	if !c.started {
		if err := c.start(ctx, rng); err != nil {
			return 0, err
		}
	}
	k, coefficients := c.sys.k, len(c.sys.names)
	for from := 0; from < dst.Cols; from += tile {
		count := min(tile, dst.Cols-from)
		rng.Normals(c.z.Data[:count*k])
		for i := range count {
			if err := c.sweep(ctx, rng, c.z.Row(i)); err != nil {
				return 0, err
			}
			for j, v := range c.state.theta[:k] {
				c.thetas.Set(j, i, v)
			}
			for g, sigma := range c.scales {
				dst.Set(coefficients+g, from+i, sigma)
			}
		}
		c.transform.Apply(dst.Slice(0, coefficients, from, from+count), c.thetas.Slice(0, k, 0, count), nil)
	}
	return dst.Cols, nil
}

// start scatters the scales, so that R-hat has something to detect, and warms up.
func (c *gibbsChain) start(ctx context.Context, rng *random.Stream) error {
	c.started = true
	for g, b := range c.sys.blocks {
		c.scales[g] *= math.Exp(2 * rng.Normal() / math.Sqrt(2*b.count+8))
	}
	c.state.given(c.scales)
	for range warmUp {
		rng.Normals(c.z.Row(0))
		if err := c.sweep(ctx, rng, c.z.Row(0)); err != nil {
			return err
		}
	}
	return nil
}

// sweep moves every parameter once, given k standard normals.
func (c *gibbsChain) sweep(ctx context.Context, rng *random.Stream, z []float64) error {
	if len(c.modes) > 1 {
		c.jump(rng)
	}
	if len(c.scales) > 0 {
		c.state.given(c.scales)
	}
	c.state.moveTo(z)
	for g := range c.scales {
		b := &c.sys.blocks[g]
		sigma := b.prior.draw(rng, b.count, c.state.squares[g]*c.sigmas[g]*c.sigmas[g])
		if !(sigma > 0 && sigma < math.MaxFloat64) {
			return errSpread(b)
		}
		c.scales[g] = sigma
	}
	return ctx.Err()
}

// jump shifts the log scales by the gap from their nearest mode to another. The
// proposal is symmetric so long as that other is then the nearest.
func (c *gibbsChain) jump(rng *random.Stream) {
	from := c.nearestMode(c.scales)
	to := (from + 1 + int(rng.Uniform()*float64(len(c.modes)-1))) % len(c.modes)
	proposal := make([]float64, len(c.scales))
	for g, sigma := range c.scales {
		proposal[g] = sigma * c.modes[to].sigmas[g] / c.modes[from].sigmas[g]
	}
	if c.nearestMode(proposal) == to && c.state.logMarginal(proposal)-c.state.logMarginal(c.scales) > -rng.Exponential() {
		c.scales = proposal
	}
}

func (c *gibbsChain) nearestMode(sigmas []float64) int {
	nearest, least := 0, math.Inf(1)
	for i, m := range c.modes {
		if d := c.sys.distance(m.sigmas, sigmas); d < least {
			nearest, least = i, d
		}
	}
	return nearest
}
