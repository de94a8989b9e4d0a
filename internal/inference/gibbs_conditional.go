package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

// Gram matrices square the condition number. In a frame near the posterior
// that number is at most the spread of the relative weights, so with weights
// within this factor of 1 they lose nothing that a draw could show.
const gramReach = 1e4

// conditional is the normal distribution of θ given the scales, and the space to work it out in.
// Its cost does not depend on the number of observations.
type conditional struct {
	*whitened
	// factor is [U | Uθ̂], where UᵀU is the precision and θ̂ the mean.
	factor    kernel.Matrix
	weights   []float64 // of each block, relative to the frame's
	moderate  []float64 // the part of each that needs no rotations
	theta     []float64 // a point, then −1
	residuals []float64
	squares   []float64 // of each block's residuals at theta, in the frame's units
	row       []float64
	repeated  [2][]float64 // space for byRow
	zeros     []float64
	gammas    kernel.Matrix // drawn ahead for each conjugate block, which is quicker,
	spent     int           // and how many of each are used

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
	c.moderate, c.repeated = make([]float64, len(w.ends)), [2][]float64{slices.Clone(c.residuals), slices.Clone(c.residuals)}
	for _, p := range w.parts {
		c.works, c.values = append(c.works, p.rows.Clone()), append(c.values, make([]float64, len(p.columns))...)
	}
	c.gammas = kernel.NewMatrix(len(w.sys.blocks), 64)
	c.zeros = make([]float64, k+len(c.values))
	return c
}

// weigh sets the weights, and returns the factor within which they all are of 1.
func (c *conditional) weigh(sigmas []float64) (reach float64) {
	least, most := math.Float64bits(1), math.Float64bits(1) // Bits are in the same order, and compare without a branch.
	for g, sigma := range sigmas {
		ratio := c.sigmas[g] / sigma
		c.weights[g] = ratio * ratio
		bits := math.Float64bits(ratio * ratio)
		least, most = min(least, bits), max(most, bits)
	}
	return max(math.Float64frombits(most), 1/math.Float64frombits(least))
}

// given factors the distribution at the given scales. Rotations bear any weights, but are slow,
// so they take only what Gram matrices cannot: the excess of a heavy block, or all where one is light.
func (c *conditional) given(sigmas []float64) {
	near := c.weigh(sigmas) <= gramReach
	for i := range c.parts {
		c.parts[i].factor(c.works[i], c.weights)
	}
	if c.sys.k == 0 {
		return
	}
	quick := near || len(c.parts) == 0 && slices.Min(c.weights) >= 1/gramReach
	for g, weight := range c.weights {
		c.moderate[g] = min(weight, gramReach)
	}
	if !quick || c.sparse || !c.factorGrams() {
		clear(c.factor.Data)
		clear(c.moderate)
		for i := range c.parts {
			c.rotate(c.parts[i].rest(c.works[i]), 1)
		}
	}
	for g, weight := range c.weights {
		if excess := weight - c.moderate[g]; excess != 0 {
			c.rotate(c.rowsOf(g), math.Sqrt(excess))
		}
	}
}

func (c *conditional) factorGrams() (ok bool) {
	k := c.sys.k
	if c.grams.Rows > 0 {
		kernel.Combine(c.factor.Data, c.grams, c.moderate)
	} else {
		c.gram(c.factor, 0, c.byRow(c.repeated[0], c.moderate))
	}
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

func (c *conditional) rotate(rows kernel.Matrix, weight float64) {
	triangle := c.factor.Slice(0, c.sys.k, 0, c.sys.k+1)
	for i := range rows.Rows {
		kernel.AddRow(triangle, floats.ScaleTo(c.row, weight, rows.Row(i)))
	}
}

// moveTo sets theta to θ̂ + U⁻¹z, and the parts likewise, which for standard normal z is a draw. It sums the residuals there.
func (c *conditional) moveTo(z []float64) {
	k := c.sys.k
	for j := range k {
		c.theta[j] = c.factor.At(j, k) + z[j]
	}
	kernel.SolveUpper(c.factor, c.theta[:k])
	c.measure()
	values, z := c.values, z[k:]
	for i := range c.parts {
		p := &c.parts[i]
		size := len(p.columns)
		p.solve(c.works[i], c.theta, z, values[:size])
		p.addSquares(c.squares, c.theta, values[:size])
		values, z = values[size:], z[size:]
	}
}

// measure finds the core's residuals at theta, and sums them.
func (c *conditional) measure() {
	c.theta[c.sys.k] = -1
	kernel.Combine(c.residuals, c.columns, c.theta)
	c.sumSquares()
}

// sumSquares sums each block's residuals as they stand.
func (c *conditional) sumSquares() {
	from := 0
	for g, to := range c.ends {
		sum := 0.0
		for _, residual := range c.residuals[from:to] {
			sum += residual * residual
		}
		c.squares[g], from = sum, to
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
		if prior, ok := b.prior.(InvChi2); ok {
			if c.spent == 0 {
				rng.Gammas(c.gammas.Row(g), (prior.Nu+b.count)/2)
			}
			sigmas[g] = math.Sqrt((prior.Squares + c.squaresOf(g)) / (2 * c.gammas.At(g, c.spent)))
		} else {
			sigmas[g] = b.prior.Draw(rng, b.count, c.squaresOf(g))
		}
		if !(sigmas[g] > 0 && sigmas[g] < math.MaxFloat64) {
			return errSpread(b)
		}
	}
	c.spent = (c.spent + 1) % c.gammas.Cols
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
	toSpreads, space := kernel.NewAffine(inverse.Transpose(), nil), kernel.NewMatrix(k, min(tile, c.rows.Rows))
	variances := c.residuals // whose sums are taken
	for from := 0; from < len(variances); from += tile {
		to := min(from+tile, len(variances))
		spreads := space.Slice(0, k, 0, to-from)
		toSpreads.Apply(spreads, c.columns.Slice(0, k, from, to), nil)
		kernel.SumSquares(variances[from:to], spreads)
	}
	for g := range squares {
		from, to := c.span(g)
		c.squares[g] += floats.Sum(variances[from:to])
		squares[g] = c.squaresOf(g)
	}
	return logDensity, nil
}
