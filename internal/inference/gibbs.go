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
	modes     modes
	transform *kernel.Affine // from θ to β
}

func newGibbs(ctx context.Context, s *system) (*gibbs, error) {
	if err := s.checkDrawable(); err != nil {
		return nil, err
	}
	own := s.ownScales()
	g := &gibbs{whitened: newWhitened(s, s.frameAt(own))}
	var err error
	if g.modes, err = findModes(ctx, s, g.newConditional().expect); err != nil {
		return nil, err
	}
	for i, sigma := range g.modes[0].sigmas {
		if math.Abs(math.Log(sigma/own[i])) > 3 {
			g.whitened = newWhitened(s, s.frameAt(g.modes[0].sigmas))
			break
		}
	}
	g.transform = kernel.NewAffine(s.pins.Lift(g.root), s.pins.Solution(g.centre))
	return g, nil
}

func (*gibbs) marginal(Quantity) dist.Continuous { return nil }

func (*gibbs) scaleMarginals() (sigma, sigma2 Marginal) { return nil, nil }

func (g *gibbs) typicalScales() []float64 { return g.modes[0].sigmas }

func (g *gibbs) newSampler(chain int) Sampler { return g.newChain(chain) }

func (g *gibbs) newChain(chain int) *gibbsChain {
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
		if _, err := c.advance(ctx, rng); err != nil {
			return err
		}
	}
	return nil
}

func (c *gibbsChain) advance(ctx context.Context, rng *random.Stream) (*conditional, error) {
	rng.Normals(c.z.Row(0))
	return c.state, c.sweep(ctx, rng, c.z.Row(0))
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
	if err := c.state.drawScales(rng, c.scales); err != nil {
		return err
	}
	return ctx.Err()
}

// jump tries the scales of another mode.
func (c *gibbsChain) jump(rng *random.Stream) {
	_, scales := c.modes.propose(rng, c.sys, c.scales)
	if scales != nil && c.state.logMarginal(scales)-c.state.logMarginal(c.scales) > -rng.Exponential() {
		c.scales = scales
	}
}
