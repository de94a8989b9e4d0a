package inference

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

const (
	// Gram matrices square the condition number. In a frame near the posterior
	// that number is at most the spread of the relative weights, so up to this
	// spread they lose nothing that a draw could show.
	gramSpread = 1e8
	// mostGramValues bounds their memory.
	mostGramValues = 1 << 23
)

// whitened is a system in a frame's coordinates θ. The rows of known variance
// come last, as one more block whose relative weight is always 1.
// Where there are parts, the system and the frame are the core's alone.
type whitened struct {
	sys *system
	frame
	arrow
	rows    kernel.Matrix // every block's, in turn
	columns kernel.Matrix // the same, transposed
	ends    []int         // where each block's rows end
	grams   kernel.Matrix // each block's k×(k+1) Gram matrix, as one row; none if rotating the rows is cheaper
}

func newWhitened(s *system, f frame) *whitened {
	w := &whitened{sys: s, frame: f}
	weighted, ends := s.weightedRows(f.sigmas)
	w.rows, w.ends = w.whiten(weighted), ends
	w.columns = w.rows.Transpose()

	// A whitened row's zeros are the rotations that it is spared.
	k, size := float64(s.k), s.k*(s.k+1)
	rotations := floats.Count(func(v float64) bool { return v != 0 }, w.columns.Data[:s.k*w.rows.Rows])
	byRows, byGrams := float64(w.rows.Rows)*(20+k)+float64(rotations)*rotationCost(k), gramCost(s.k, len(s.blocks))
	w.cost = overheadCost(len(s.blocks)) + 0.1*k*float64(w.rows.Rows) + byRows
	if size > 0 && len(w.ends)*size <= mostGramValues && byGrams < byRows {
		w.cost += byGrams - byRows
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

func (w *whitened) rowsOf(block int) kernel.Matrix {
	from, to := w.span(block)
	return w.rows.Slice(from, to, 0, w.rows.Cols)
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
	row       []float64
	zeros     []float64

	works  []kernel.Matrix // each part, factored
	values []float64       // the parts' coefficients, in turn
}

func (w *whitened) newConditional() *conditional {
	k := w.sys.k
	c := &conditional{
		whitened: w, factor: kernel.NewMatrix(k+1, k+1), theta: make([]float64, k+1),
		weights: make([]float64, len(w.ends)), squares: make([]float64, len(w.ends)), residuals: make([]float64, w.rows.Rows),
	}
	c.weights[len(w.ends)-1], c.row = 1, make([]float64, k+1)
	for _, p := range w.parts {
		c.works, c.values = append(c.works, p.rows.Clone()), append(c.values, make([]float64, len(p.columns))...)
	}
	c.zeros = make([]float64, k+len(c.values))
	return c
}

// weigh sets the weights, and returns the ratio of the most to the least.
func (c *conditional) weigh(sigmas []float64) (spread float64) {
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
	return most / least
}

// given factors the distribution at the given scales.
func (c *conditional) given(sigmas []float64) {
	spread := c.weigh(sigmas)
	for i := range c.parts {
		c.parts[i].factor(c.works[i], c.weights)
	}
	if c.sys.k > 0 && (c.grams.Rows == 0 || spread >= gramSpread || !c.factorGrams()) {
		c.factorRows()
	}
}

func (c *conditional) factorGrams() (ok bool) {
	k := c.sys.k
	kernel.Combine(c.factor.Data[:k*(k+1)], c.grams, c.weights)
	for at := range c.parts {
		rest := c.parts[at].rest(c.works[at])
		for i := range rest.Rows {
			row := rest.Row(i)
			for j, v := range row[:k] {
				kernel.Axpy(v, row, c.factor.Row(j))
			}
		}
	}
	return kernel.Cholesky(c.factor.Slice(0, k, 0, k+1))
}

func (c *conditional) factorRows() {
	clear(c.factor.Data)
	triangle := c.factor.Slice(0, c.sys.k, 0, c.sys.k+1)
	add := func(rows kernel.Matrix, weight float64) {
		for i := range rows.Rows {
			kernel.AddRow(triangle, floats.ScaleTo(c.row, weight, rows.Row(i)))
		}
	}
	for g, weight := range c.weights {
		add(c.rowsOf(g), math.Sqrt(weight))
	}
	for i := range c.parts {
		add(c.parts[i].rest(c.works[i]), 1)
	}
}

// moveTo sets theta to θ̂ + U⁻¹z, and the parts likewise, which for standard normal z is a draw. It sums the residuals there.
func (c *conditional) moveTo(z []float64) {
	k := c.sys.k
	for j := range k {
		c.theta[j] = c.factor.At(j, k) + z[j]
	}
	kernel.SolveUpper(c.factor, c.theta[:k])
	c.sumSquares()
	values, z := c.values, z[k:]
	for i := range c.parts {
		p := &c.parts[i]
		size := len(p.columns)
		p.solve(c.works[i], c.theta, z, values[:size])
		p.addSquares(c.squares, c.theta, values[:size])
		values, z = values[size:], z[size:]
	}
}

// sumSquares sums the core's residuals at theta.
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
	c.moveTo(c.zeros)
	logDet := linear.LogDet(c.factor, c.sys.k)
	for i, p := range c.parts {
		logDet += linear.LogDet(c.works[i], len(p.columns))
	}
	return c.logJoint(sigmas) - logDet
}

// expect is an expectation, for findModes.
func (c *conditional) expect(sigmas, squares []float64) (float64, error) {
	k, logDensity := c.sys.k, c.logMarginal(sigmas)
	if len(squares) == 0 {
		return logDensity, nil
	}
	inverse := kernel.InvertUpper(c.factor.Slice(0, k, 0, k))
	for i := range c.parts {
		c.parts[i].addVariances(c.squares, c.works[i], inverse)
	}
	spread := kernel.Product(c.rows.Slice(0, c.rows.Rows, 0, k), inverse)
	for g := range squares {
		for i, to := c.span(g); i < to; i++ {
			c.squares[g] += kernel.Dot(spread.Row(i), spread.Row(i))
		}
		squares[g] = c.squaresOf(g)
	}
	return logDensity, nil
}

// The costs of a sweep's steps, roughly in nanoseconds.

func overheadCost(blocks int) float64 { return 100 + 35*float64(blocks) }

func rotationCost(width float64) float64 { return 20 + 0.15*width }

func gramCost(columns, blocks int) float64 {
	k := float64(columns)
	return k * (20 + k*(0.2*float64(blocks+1)+0.025*k))
}
