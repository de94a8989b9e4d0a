package inference

import (
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

const (
	// Gram matrices square the condition number. In a frame near the posterior
	// that number is at most the spread of the relative weights, so up to this
	// spread they lose nothing that a draw could show.
	gramSpread = 1e8
	// mostGramValues bounds their memory. Beyond it groups are small beside k, and rows are cheaper.
	mostGramValues = 1 << 23
)

// whitened is a system in a frame's coordinates θ. The rows of known variance
// come last, as one more block whose relative weight is always 1.
type whitened struct {
	sys *system
	frame
	rows    kernel.Matrix // every block's, in turn
	columns kernel.Matrix // the same, transposed
	ends    []int         // where each block's rows end
	grams   kernel.Matrix // each block's k×(k+1) Gram matrix, as one row; none if they would be too large
}

func newWhitened(s *system, f frame) *whitened {
	w := &whitened{sys: s, frame: f}
	weighted, ends := s.weightedRows(f.sigmas)
	w.rows, w.ends = w.whiten(weighted), ends
	w.columns = w.rows.Transpose()

	if size := s.k * (s.k + 1); size > 0 && len(w.ends)*size <= mostGramValues {
		w.grams = kernel.NewMatrix(len(w.ends), size)
		for g := range w.ends {
			from, to := w.span(g)
			gram := kernel.Matrix{Rows: s.k, Cols: s.k + 1, Stride: s.k + 1, Data: w.grams.Row(g)}
			kernel.NewAffine(w.columns.Slice(0, s.k, from, to), nil).Apply(gram, w.rows.Slice(from, to, 0, s.k+1), nil)
		}
	}
	return w
}

func (w *whitened) span(block int) (from, to int) {
	if block > 0 {
		from = w.ends[block-1]
	}
	return from, w.ends[block]
}

// conditional is the normal distribution of θ given the scales, and the space to work it out in.
// Its cost does not depend on the number of observations.
type conditional struct {
	*whitened
	// factor is [U | Uθ̂], where UᵀU is the precision and θ̂ the mean.
	factor    kernel.Matrix
	weights   []float64 // of each block, relative to the frame's
	theta     []float64 // a point, then −1
	residuals []float64
	squares   []float64 // of each block's residuals at theta, in the frame's units
}

func (w *whitened) newConditional() *conditional {
	k := w.sys.k
	c := &conditional{
		whitened: w, factor: kernel.NewMatrix(k+1, k+1), theta: make([]float64, k+1),
		weights: make([]float64, len(w.ends)), squares: make([]float64, len(w.ends)), residuals: make([]float64, w.rows.Rows),
	}
	c.weights[len(w.ends)-1] = 1
	return c
}

// given factors the distribution at the given scales.
func (c *conditional) given(sigmas []float64) {
	k := c.sys.k
	least, most := 1.0, 1.0
	for g, sigma := range sigmas {
		ratio := c.sigmas[g] / sigma
		weight := ratio * ratio
		c.weights[g] = weight
		if weight < least {
			least = weight
		} else if weight > most {
			most = weight
		}
	}
	if c.grams.Rows > 0 && most < gramSpread*least {
		kernel.Combine(c.factor.Data[:k*(k+1)], c.grams, c.weights)
		if kernel.Cholesky(c.factor.Slice(0, k, 0, k+1)) {
			return
		}
	}
	clear(c.factor.Data)
	for g, weight := range c.weights {
		from, to := c.span(g)
		linear.AddRows(c.factor, c.rows.Slice(from, to, 0, k+1), math.Sqrt(weight))
	}
}

// moveTo sets theta to θ̂ + U⁻¹z, which for standard normal z is a draw, and sums the residuals there.
func (c *conditional) moveTo(z []float64) {
	k := c.sys.k
	for j := range k {
		c.theta[j] = c.factor.At(j, k) + z[j]
	}
	kernel.SolveUpper(c.factor, c.theta[:k])
	c.sumSquares()
}

func (c *conditional) sumSquares() {
	c.theta[c.sys.k] = -1
	kernel.Combine(c.residuals, c.columns, c.theta)
	from := 0
	for g, to := range c.ends {
		c.squares[g] = kernel.Dot(c.residuals[from:to], c.residuals[from:to])
		from = to
	}
}

// squaresOf returns a block's sum of squared residuals at theta.
func (c *conditional) squaresOf(block int) float64 {
	return c.squares[block] * c.sigmas[block] * c.sigmas[block]
}

// drawScales draws each σ given theta.
func (c *conditional) drawScales(rng *random.Stream, sigmas []float64) error {
	for g := range sigmas {
		b := &c.sys.blocks[g]
		if sigmas[g] = b.prior.draw(rng, b.count, c.squaresOf(g)); !(sigmas[g] > 0 && sigmas[g] < math.MaxFloat64) {
			return errSpread(b)
		}
	}
	return nil
}

// logJoint returns the log posterior density of theta and the log scales, up to a constant that all frames share.
func (c *conditional) logJoint(sigmas []float64) float64 {
	misfit := c.squares[len(sigmas)]
	for g, sigma := range sigmas {
		misfit += c.squaresOf(g) / sigma / sigma
	}
	return c.sys.logScales(sigmas) - c.logDet - misfit/2
}

// logMarginal is the same with θ integrated out. It leaves theta at its mean.
func (c *conditional) logMarginal(sigmas []float64) float64 {
	c.given(sigmas)
	clear(c.theta)
	c.moveTo(c.theta)
	return c.logJoint(sigmas) - linear.LogDet(c.factor, c.sys.k)
}

// expect is an expectation, for findModes.
func (c *conditional) expect(sigmas, squares []float64) (float64, error) {
	k, logDensity := c.sys.k, c.logMarginal(sigmas)
	spread := kernel.Product(c.rows.Slice(0, c.rows.Rows, 0, k), kernel.InvertUpper(c.factor.Slice(0, k, 0, k)))
	for g := range squares {
		for i, to := c.span(g); i < to; i++ {
			c.squares[g] += kernel.Dot(spread.Row(i), spread.Row(i))
		}
		squares[g] = c.squaresOf(g)
	}
	return logDensity, nil
}

// sweepCost is roughly the nanoseconds that given, moveTo and drawScales take together.
func (s *system) sweepCost() float64 {
	k, blocks := float64(s.k), float64(len(s.blocks))
	return 150 + 60*blocks + k*(30+k*(0.3*(blocks+1)+0.025*k))
}
