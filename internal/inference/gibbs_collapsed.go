package inference

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

// collapsed samples β with the σ's integrated out, which Inv-χ² priors allow:
//
//	p(θ | y) ∝ exp(−fixed squares/2) · Π (ν₀σ₀² + the block's squares)^(−(ν₀ + count)/2).
//
// Where the data settle every σ, that is nearly a t, which serves as an independent Metropolis proposal
// (Tierney 1994, Annals of Statistics 22, 1701–1728). Proposals do not wait on each other as sweeps do, so a tile
// of them takes a few matrix products. A Gibbs sweep begins each tile, so no tail can hold the chain for longer.
type collapsed struct {
	*gibbs
	nu        float64          // of the proposal
	residuals []*kernel.Affine // from θ to each block's, and then to the fixed rows'
	shapes    []float64        // (ν₀ + count)/2
	priors    []float64        // ν₀σ₀², in the frame's units
}

// worthyAcceptance is the rate at which a draw is worth about as much as a Gibbs sweep's.
const worthyAcceptance = 0.9

// newCollapsed returns nil where it does not apply, or a pilot accepts too few proposals.
func newCollapsed(g *gibbs, leastAcceptance float64) *collapsed {
	s := g.sys
	if s.k == 0 || len(g.modes) > 1 || len(g.flips)+len(g.wideFlips)+len(g.whitened.parts) > 0 {
		return nil
	}
	c := &collapsed{nu: math.Inf(1)}
	for i, b := range s.blocks {
		prior, ok := b.prior.(InvChi2)
		if !ok || prior.Nu+b.count <= float64(b.Rank) {
			return nil
		}
		sigma := g.modes[0].sigmas[i]
		c.shapes, c.priors = append(c.shapes, (prior.Nu+b.count)/2), append(c.priors, prior.Squares/sigma/sigma)
	}
	w, rng := g.whitened.widened(c.shapes), random.New(0, streamPilot)
	c.gibbs = &gibbs{sys: s, whitened: w, modes: g.modes, transform: w.toCoefficients(s)}
	for i := range w.ends {
		from, to := w.span(i)
		c.residuals = append(c.residuals, kernel.NewAffine(w.rows.Slice(from, to, 0, s.k), floats.ScaleTo(make([]float64, to-from), -1, w.columns.Row(s.k)[from:to])))
		if i < len(c.shapes) {
			c.nu = min(c.nu, 1e9, (2*c.shapes[i]-float64(s.blocks[i].Rank))/w.scanPlan().shares[i])
		}
	}
	pilot := c.newChain(0)
	pilot.propose(rng, tile)
	if !(float64(pilot.accept(rng, tile)) >= leastAcceptance*tile) {
		return nil
	}
	return c
}

// widened returns the system in a frame that allows for the doubt about the σ's. Integrating one out takes
// bbᵀ/shape from θ's precision, where b is the pull of its block's residuals at the centre. There must be no parts.
func (w *whitened) widened(shapes []float64) *whitened {
	k := w.sys.k
	precision, pull := kernel.Identity(k), make([]float64, k)
	for g, shape := range shapes {
		from, to := w.span(g)
		kernel.Combine(pull, w.rows.Slice(from, to, 0, k), w.columns.Row(k)[from:to])
		for j, v := range pull {
			kernel.Axpy(-v/shape, pull, precision.Row(j))
		}
	}
	if !kernel.Cholesky(precision) {
		return w
	}
	f := w.frame
	f.root, f.logDet = kernel.Product(f.root, kernel.InvertUpper(precision)), f.logDet+linear.LogDet(precision, k)
	wide := newWhitened(w.sys, f)
	wide.arrow = w.arrow
	return wide
}

type collapsedChain struct {
	*collapsed
	sweeper    *gibbsChain
	thetas     kernel.Matrix
	totals     kernel.Matrix // of each block's squares, with its prior's
	work       kernel.Matrix
	logWeights []float64
}

func (c *collapsed) newChain(chain int) *collapsedChain {
	sweeper := c.gibbs.newChain(chain)
	return &collapsedChain{
		collapsed: c, sweeper: sweeper, thetas: sweeper.thetas, totals: kernel.NewMatrix(len(c.residuals), tile),
		work: kernel.NewMatrix(c.sys.k+1, tile), logWeights: make([]float64, tile),
	}
}

func (c *collapsedChain) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (int, error) {
	const sweeps = 10 // A proposal that is accepted forgets the start altogether.
	if err := c.sweeper.start(ctx, rng, sweeps); err != nil {
		return 0, err
	}
	k, coefficients := c.sys.k, len(c.sys.names)
	for from := 0; from < dst.Cols; from += tile {
		count := min(tile, dst.Cols-from)
		if err := c.sweeper.advance(ctx, rng); err != nil {
			return 0, err
		}
		c.propose(rng, count)
		c.accept(rng, count)
		for g, shape := range c.shapes {
			sigmas, unit := dst.Row(coefficients + g)[from:from+count], c.whitened.sigmas[g]
			rng.Gammas(sigmas, shape)
			for i, total := range c.totals.Row(g)[:len(sigmas)] {
				sigmas[i] = unit * math.Sqrt(total/(2*sigmas[i]))
			}
			c.sweeper.scales[g] = sigmas[count-1]
		}
		for j := range k {
			c.sweeper.state.theta[j] = c.thetas.At(j, count-1)
		}
		c.sweeper.state.measure()
		c.transform.Apply(dst.Slice(0, coefficients, from, from+count), c.thetas.Slice(0, k, 0, count), nil)
	}
	return dst.Cols, nil
}

// propose fills columns of thetas, the first with the sweeper's state, and weighs each by the posterior over the proposal.
func (c *collapsedChain) propose(rng *random.Stream, count int) {
	k := c.sys.k
	thetas, weights := c.thetas.Slice(0, k, 0, count), c.logWeights[:count]
	spreads := c.work.Row(0)[:count]
	rng.Gammas(spreads, c.nu/2)
	for i, gamma := range spreads {
		spreads[i] = math.Sqrt(c.nu / (2 * gamma))
	}
	for j := range k {
		row := thetas.Row(j)
		rng.Normals(row)
		kernel.Multiply(row, row, spreads)
		row[0] = c.sweeper.state.theta[j]
	}
	kernel.SumSquares(weights, thetas)
	for i, squares := range weights {
		weights[i] = (c.nu + float64(k)) / 2 * logRatio(c.nu+squares, c.nu)
	}
	for g, toResiduals := range c.residuals {
		from, to := c.whitened.span(g)
		residuals, totals := c.work.Slice(0, to-from, 0, count), c.totals.Row(g)[:count]
		toResiduals.Apply(residuals, thetas, nil)
		if kernel.SumSquares(totals, residuals); g == len(c.shapes) {
			kernel.Axpy(-0.5, totals, weights)
			break
		}
		floats.AddConst(c.priors[g], totals)
		for i, shape := 0, c.shapes[g]; i < len(totals); i++ {
			weights[i] -= shape * logRatio(totals[i], 2*shape)
		}
	}
}

// accept runs the chain along the columns, replacing each one that it rejects by the one before. It counts the others.
func (c *collapsedChain) accept(rng *random.Stream, count int) (accepted int) {
	weights := c.logWeights
	for i := 1; i < count; i++ {
		// 1 + x ≤ eˣ, which spares nearly every exponential.
		if u, gain := rng.Uniform(), weights[i]-weights[i-1]; u < 1+gain || u < math.Exp(gain) {
			accepted++
			continue
		}
		weights[i] = weights[i-1]
		for _, m := range []*kernel.Matrix{&c.thetas, &c.totals} {
			for j := range m.Rows {
				m.Set(j, i, m.At(j, i-1))
			}
		}
	}
	return accepted
}

// logRatio returns log(a/b). Near 1, five terms of 2·artanh((a − b)/(a + b)) are exact, and quicker.
func logRatio(a, b float64) float64 {
	s := (a - b) / (a + b)
	if t := s * s; t < 1.0/2048 {
		return s * (2 + t*(2.0/3+t*(2.0/5+t*(2.0/7+t*(2.0/9)))))
	}
	return math.Log(a / b)
}
