package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// chord returns how far theta may move along an axis, back and ahead, within the inequalities.
type chord func(theta, axis []float64) (lo, hi float64)

// flip tries each flip in turn by Metropolis–Hastings, updating sigmas. within is nil where
// there are no inequalities. Where there are parts, they must be drawn afresh afterwards.
func (c *conditional) flip(rng *random.Stream, flips []flip, sigmas []float64, within chord) {
	c.weigh(sigmas)
	proposal, weights := slices.Clone(sigmas), slices.Clone(c.weights)
	theta, residuals := make([]float64, len(c.theta)), make([]float64, len(c.residuals))
	for i := range flips {
		f := &flips[i]
		way := f.propose(rng, sigmas, proposal)
		if way == 0 {
			continue
		}
		gain := 0.0
		for _, g := range f.blocks {
			b, ratio := &c.sys.blocks[g], c.sigmas[g]/proposal[g]
			gain += b.prior.LogDensity(proposal[g]) - b.prior.LogDensity(sigmas[g]) - b.count*math.Log(proposal[g]/sigmas[g])
			weights[g] = ratio * ratio
		}
		if len(c.parts) > 0 {
			gain += c.gainInPart(f, weights)
		} else {
			gain += c.gainAlongAxes(rng, f, way, weights, theta, residuals, within)
		}
		accepted := gain > -rng.Exponential()
		if accepted && len(c.parts) == 0 {
			copy(c.theta, theta)
			copy(c.residuals, residuals)
		}
		for _, g := range f.blocks {
			if accepted {
				sigmas[g], c.weights[g] = proposal[g], weights[g]
			}
			weights[g] = c.weights[g]
		}
	}
	c.measure()
}

// gainInPart is the log likelihood ratio of new weights given the core, with the flip's part integrated out.
func (c *conditional) gainInPart(f *flip, weights []float64) float64 {
	p, work := &c.parts[f.part], c.works[f.part]
	gain := p.logLikelihood(work, weights, c.theta) - p.logLikelihood(work, c.weights, c.theta)
	for _, g := range f.blocks {
		from, to := c.span(g)
		gain -= (weights[g] - c.weights[g]) * kernel.Dot(c.residuals[from:to], c.residuals[from:to]) / 2
	}
	return gain
}

// gainAlongAxes proposes theta and its residuals by a Gibbs scan of the flip's axes under the new weights.
// The way back scans them in reverse under the old. It returns the log Hastings ratio, but for the scales' own
// terms. Where the axes are independent, that is the ratio with all of them integrated out.
func (c *conditional) gainAlongAxes(rng *random.Stream, f *flip, way int, weights, theta, residuals []float64, within chord) float64 {
	copy(theta, c.theta)
	copy(residuals, c.residuals)
	before, after := c.byRow(c.repeated[0], c.weights), c.byRow(c.repeated[1], weights)
	misfit, _ := kernel.WeightedDots(residuals, residuals, before)
	gain := misfit / 2
	for i := range f.axes.Rows {
		if way < 0 {
			i = f.axes.Rows - 1 - i
		}
		axis, rates := f.axes.Row(i), f.rates.Row(i)
		lo, hi := math.Inf(-1), math.Inf(1)
		if within != nil {
			lo, hi = within(theta, axis)
		}
		under := func(weights []float64) truncated.Line {
			precision, pull := kernel.WeightedDots(rates, residuals, weights)
			return truncated.Line{Precision: precision, Slope: -pull, Lo: lo, Hi: hi}
		}
		gain += under(before).LogDensity(0)
		line := under(after)
		step := line.Draw(rng)
		gain -= line.LogDensity(step)
		kernel.Axpy(step, axis, theta)
		kernel.Axpy(step, rates, residuals)
	}
	misfit, _ = kernel.WeightedDots(residuals, residuals, after)
	return gain - misfit/2
}

// flipAxes returns, for each flip, the directions of θ that its blocks do much to hold in place. They are
// the rows' principal axes, and so independent at any weight. They are taken with every
// flip at its precise end, so that they leave alone what the other flips may be holding.
func (w *whitened) flipAxes(flips []flip, sigmas []float64) []kernel.Matrix {
	const leastLeverage = 0.05
	if len(flips) == 0 || w.sys.k == 0 {
		return make([]kernel.Matrix, len(flips))
	}
	k, c, precise := w.sys.k, w.newConditional(), slices.Clone(sigmas)
	for _, f := range flips {
		for i, g := range f.blocks {
			precise[g] = min(precise[g], f.sigmas[i], f.other[i])
		}
	}
	c.given(precise)
	root, all := kernel.InvertUpper(c.factor.Slice(0, k, 0, k)), make([]kernel.Matrix, len(flips))
	for at, f := range flips {
		var data []float64
		for _, g := range f.blocks {
			rows := c.rowsOf(g)
			for i := range rows.Rows {
				row := make([]float64, k)
				kernel.Combine(row, root, rows.Row(i))
				floats.Scale(math.Sqrt(c.weights[g]), row)
				data = append(data, row...)
			}
		}
		var svd mat.SVD
		var v mat.Dense
		if len(data) == 0 || !svd.Factorize(mat.NewDense(len(data)/k, k, data), mat.SVDThinV) {
			continue
		}
		svd.VTo(&v)
		count := floats.Count(func(value float64) bool { return value*value > leastLeverage }, svd.Values(nil))
		all[at] = kernel.Product(root, kernel.Matrix(v.RawMatrix())).Transpose().Slice(0, count, 0, k)
	}
	return all
}

// withAxes returns a copy of the flips that moves along the given axes. Those with none are left out:
// their scales hold nothing in place, so a plain sweep moves them freely.
func (w *whitened) withAxes(flips []flip, axes []kernel.Matrix) []flip {
	flips = slices.Clone(flips)
	for i := range flips {
		flips[i].axes, flips[i].rates = axes[i], kernel.Product(axes[i], w.columns.Slice(0, w.sys.k, 0, w.columns.Cols))
	}
	return slices.DeleteFunc(flips, func(f flip) bool { return f.axes.Rows == 0 })
}
