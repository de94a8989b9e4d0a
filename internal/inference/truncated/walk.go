package truncated

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// Axes chooses the directions of a Walk.
type Axes int

const (
	// AlongWalls moves one basis row at a time. That is the cheapest, and
	// nearly independent where most walls press on the mass. Where walls are
	// too oblique for it, the walk is Rounded instead.
	AlongWalls Axes = iota
	// Rounded moves along the axes of the restricted distribution's own
	// covariance, so that a narrow or oblique region looks round.
	Rounded
)

// Walk is a Gibbs sampler within a region: it draws each coordinate of y in
// turn from its truncated normal conditional, where x = X + Basis·y.
type Walk struct {
	*Centre
	Basis kernel.Matrix // lower triangular

	room  []float64     // each wall's distance from the centre
	rates kernel.Matrix // row j is how those distances change with y[j],
	spans [][2]int      // and is zero outside this span
	rest  int           // the first wall that is not of the basis
}

// NewWalk returns a walk around the centre.
func (c *Centre) NewWalk(axes Axes) *Walk {
	d, basis := c.Dims, c.Spread()
	effects := kernel.Product(c.rows, basis)
	// A direction that barely moves from the centre would pass every diagnostic, so it is ruled out here.
	if axes == AlongWalls && inflation(effects.Slice(0, d, 0, d)) < mostInflation {
		steps := kernel.NewMatrix(d, d)
		for j := range d {
			steps.Set(j, j, basis.At(j, j))
		}
		basis = kernel.Product(kernel.InvertUpper(c.rows.Slice(0, d, 0, d).Transpose()).Transpose(), steps)
		effects = kernel.Product(c.rows, basis)
		for j := range d {
			copy(effects.Row(j), steps.Row(j)) // exact zeros
		}
	}
	return c.walkAlong(basis, effects)
}

// walkAlong takes a basis, and each row's change along its axes.
func (c *Centre) walkAlong(basis, effects kernel.Matrix) *Walk {
	d, w := c.Dims, &Walk{Centre: c, Basis: basis}
	rates := kernel.NewMatrix(2*len(c.gaps), d)
	for i, gap := range c.gaps {
		for side, distance := range [2]float64{-gap.lo, gap.hi} {
			if !math.IsInf(distance, 1) {
				kernel.Axpy(float64(1-2*side), effects.Row(i), rates.Row(len(w.room)))
				w.room = append(w.room, distance)
			}
		}
		if i < d {
			w.rest = len(w.room)
		}
	}
	w.rates, w.spans = rates.Slice(0, len(w.room), 0, d).Transpose(), make([][2]int, d)
	for j := range d {
		for _, run := range kernel.Runs(w.rates.Row(j), len(w.room)) {
			w.spans[j] = run
		}
	}
	return w
}

// mostInflation makes for an autocorrelation time of about 15 sweeps.
const mostInflation = 8

// inflation is the largest ratio of an element's variance to its variance given
// the others, where the covariance is L·Lᵀ for a lower triangle L.
func inflation(l kernel.Matrix) (most float64) {
	inverse := kernel.InvertUpper(l.Transpose())
	for j := range l.Rows {
		ratio := kernel.Norm(l.Row(j)) * kernel.Norm(inverse.Row(j))
		most = max(most, ratio*ratio)
	}
	return most
}

// Cost is roughly the nanoseconds that a sweep takes.
func (w *Walk) Cost() float64 {
	cost := 30.0
	for _, span := range w.spans {
		cost += 35 + 0.13*float64(w.Dims) + float64(min(span[1]-span[0], 8)) + 0.6*float64(span[1]-span[0])
	}
	return cost
}

// Coordinates are those of the chain's draws.
func (w *Walk) Coordinates() Coordinates { return Coordinates{Origin: w.Centre, Basis: &w.Basis} }

// Normal is the density exp(−‖Offset + Σ y[j]·Columns.Row(j)‖²/2σ²) that a walk restricts.
type Normal struct {
	Offset  []float64
	Columns kernel.Matrix
	axes    []axis
}

// axis has a column's norm, its reciprocal, and the column's product with the next.
type axis struct{ norm, perNorm, withNext float64 }

// Refresh must follow any change to Columns.
func (n *Normal) Refresh() {
	n.axes = n.axes[:0]
	for j := range n.Columns.Rows {
		column, next := n.Columns.Row(j), n.Columns.Row(min(j+1, n.Columns.Rows-1))
		length := kernel.Norm(column)
		n.axes = append(n.axes, axis{length, 1 / length, kernel.Dot(column, next)})
	}
}

// Position is where a walk stands.
type Position struct {
	Y        []float64
	room     []float64
	residual []float64
}

// NewPosition returns a position at the centre.
func (w *Walk) NewPosition() *Position {
	return &Position{make([]float64, w.Dims), slices.Clone(w.room), make([]float64, w.Dims)}
}

// Locate measures the distances to the walls afresh, and reports whether Y is within them.
func (w *Walk) Locate(p *Position) (inside bool) {
	kernel.Combine(p.room, w.rates, p.Y)
	kernel.Axpy(1, w.room, p.room)
	return slices.Min(p.room) >= 0
}

// Enter must follow any change to the normal, or to Y from outside.
func (p *Position) Enter(n *Normal) {
	kernel.Combine(p.residual, n.Columns, p.Y)
	kernel.Axpy(1, n.Offset, p.residual)
}

// Sweep draws each coordinate once.
func (w *Walk) Sweep(rng *random.Stream, p *Position, n *Normal, sigma float64) {
	perSigma, last := 1/sigma, len(w.spans)-1
	along := kernel.Dot(n.Columns.Row(0), p.residual)
	for j, span := range w.spans {
		rates, room, axis := w.rates.Row(j)[span[0]:span[1]], p.room[span[0]:span[1]], &n.axes[j]
		// The next product is taken early and corrected, so that one draw need not wait on another's vector work.
		tilt := -along * (perSigma * axis.perNorm)
		along = kernel.Dot(n.Columns.Row(min(j+1, last)), p.residual)
		step := reach(rates, room, axis.norm*perSigma).draw(rng, tilt) * (sigma * axis.perNorm)
		along += step * axis.withNext
		p.Y[j] += step
		kernel.Axpy(step, n.Columns.Row(j), p.residual)
		if len(rates) == 1 {
			room[0] += step * rates[0]
		} else {
			kernel.Axpy(step, rates, room)
		}
	}
}

// Step returns a change in one coordinate, whose log density has the given curvature and slope where it stands.
// It keeps Y and the distances to the walls, but knows no Normal.
func (w *Walk) Step(rng *random.Stream, p *Position, j int, precision, slope float64) float64 {
	span, root := w.spans[j], math.Sqrt(precision)
	rates, room := w.rates.Row(j)[span[0]:span[1]], p.room[span[0]:span[1]]
	step := reach(rates, room, root).draw(rng, slope/root) / root
	p.Y[j] += step
	kernel.Axpy(step, rates, room)
	return step
}

// reach returns the steps, times scale, that pass no wall.
func reach(rates, room []float64, scale float64) interval {
	if len(rates) == 1 {
		far := math.Inf(1)
		if gap := scale * math.Abs(room[0]/rates[0]); rates[0] > 0 {
			return interval{-gap, far}
		} else if rates[0] < 0 {
			return interval{-far, gap}
		}
	}
	back, ahead := kernel.Nearest(rates, room)
	return interval{-scale / back, scale / ahead}
}

// Chain is a walk under x ~ N(0, σ²·I), which also draws σ given x.
type Chain struct {
	*Walk
	scale  Scale
	normal Normal
	orbit  *orbit // if set, it moves x instead
}

// NewChain returns the chain of a walk.
func NewChain(w *Walk, scale Scale) *Chain {
	c := &Chain{Walk: w, scale: scale, normal: Normal{Offset: w.X, Columns: w.Basis.Transpose()}}
	c.normal.Refresh()
	return c
}

// Cost is roughly the nanoseconds that a step takes.
func (c *Chain) Cost() float64 {
	if c.orbit != nil {
		return c.orbit.cost()
	}
	return c.Walk.Cost()
}

// step moves x and then σ, which it returns.
func (c *Chain) step(rng *random.Stream, p *Position, sigma float64) float64 {
	if c.orbit == nil {
		c.Sweep(rng, p, &c.normal, sigma)
	} else {
		c.orbit.move(rng, p, sigma)
		p.Enter(&c.normal)
	}
	return c.scale.Draw(rng, float64(c.Dims), kernel.Dot(p.residual, p.residual))
}

// NewSampler returns a chain that starts at the centre, and takes the given number of steps for each draw.
func (c *Chain) NewSampler(steps int) Sampler {
	return &chainSampler{c, c.NewPosition(), c.Sigma, steps}
}

type chainSampler struct {
	*Chain
	position *Position
	sigma    float64
	steps    int
}

func (s *chainSampler) Fill(ctx context.Context, rng *random.Stream, y kernel.Matrix, sigmas []float64) (int, error) {
	s.Locate(s.position) // so that rounding does not build up
	s.position.Enter(&s.normal)
	for i := range sigmas {
		for range s.steps {
			s.sigma = s.step(rng, s.position, s.sigma)
			if err := ctx.Err(); err != nil {
				return 0, err
			}
		}
		sigmas[i] = s.sigma
		perSigma := 1 / s.sigma
		for j, v := range s.position.Y {
			y.Set(j, i, v*perSigma)
		}
	}
	return len(sigmas), nil
}
