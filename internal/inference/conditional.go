package inference

import (
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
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

func newWhitened(s *system, sigmas []float64) *whitened {
	w := &whitened{sys: s, frame: s.frameAt(sigmas)}
	weighted, ends := s.weightedRows(sigmas)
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

// logMarginal returns the log posterior density of the log scales, with θ
// integrated out, up to a constant. It leaves theta at its mean.
func (c *conditional) logMarginal(sigmas []float64) float64 {
	c.given(sigmas)
	clear(c.theta)
	c.moveTo(c.theta)
	sum := -linear.LogDet(c.factor, c.sys.k) - kernel.Dot(c.weights, c.squares)/2
	for g, b := range c.sys.blocks {
		sum += b.prior.logDensity(sigmas[g]) - b.count*math.Log(sigmas[g])
	}
	return sum
}
