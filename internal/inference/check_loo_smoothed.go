package inference

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/diagnostics"
	"credence/internal/inference/kernel"
	"credence/internal/parallel"
)

// SmoothingValues is the memory, in values for each draw, that a worker of LeaveOneOut needs where it is not in closed form.
func (m *Model) SmoothingValues() int {
	width := 1
	for _, g := range m.Groupings {
		width = max(width, len(g.Columns))
	}
	return blockRows + (width+2)*(width+2)
}

// smoothedLeaveOneOut reweights the draws by 1/p(yᵢ | θ), Pareto-smoothed, to stand for the posterior
// without row i (Vehtari, Gelman and Gabry 2017, Statistics and Computing 27, 1413–1432).
func (m *Model) smoothedLeaveOneOut(ctx context.Context, o *Observations, draws kernel.Matrix) ([]LeftOut, error) {
	out, sigmas := make([]LeftOut, len(o.Y)), m.noiseDraws(draws)
	pool := m.finestPool(o)
	blocks := pool.pack(len(o.Y))
	const sharedValues = 1 << 24 // Workers after the first must fit in this.
	workers := 1 + sharedValues/(m.SmoothingValues()*draws.Cols)
	return out, parallel.ForEach(ctx, len(blocks), (len(blocks)+workers-1)/workers, func() func(int) error {
		space, sds := kernel.NewMatrix(min(len(o.Y), blockRows), draws.Cols), make([]float64, draws.Cols)
		sdsOf := func(i int) []float64 { return floats.ScaleTo(sds, 1/math.Sqrt(o.Weights[i]), sigmas[o.Groups[i]]) }
		w, own := newWeigher(draws.Cols), pool.newIntegral(draws)
		return func(b int) error {
			rows := blocks[b].rows
			residuals := o.apply(space, rows, draws)
			for at, i := range rows {
				floats.Scale(-1, residuals.Row(at))
				floats.AddConst(o.Y[i], residuals.Row(at))
				out[i].Fitted = w.logMeanDensity(residuals.Row(at), sdsOf(i))
			}
			at := 0
			for _, u := range blocks[b].units {
				own.gather(u, residuals.Slice(at, at+len(u.rows), 0, draws.Cols), sdsOf)
				for _, i := range u.rows {
					own.leaveOut(i, residuals.Row(at), sdsOf(i))
					w.leaveOut(&out[i], residuals.Row(at), sds)
					at++
				}
			}
			for ; at < len(rows); at++ {
				w.leaveOut(&out[rows[at]], residuals.Row(at), sdsOf(rows[at]))
			}
			return nil
		}
	})
}

// weigher averages over the draws the normal densities of one row's residuals.
type weigher struct {
	smoother        diagnostics.Smoother
	ratios, weights []float64
}

func newWeigher(draws int) *weigher {
	return &weigher{ratios: make([]float64, draws), weights: make([]float64, draws)}
}

const logRootTwoPi = 0.9189385332046728

// halfSquares sets ratios to z²/2, and returns their range.
func (w *weigher) halfSquares(residuals, sds []float64) (least, most float64) {
	least = math.Inf(1)
	for d, residual := range residuals {
		z := residual / sds[d]
		half := z * z / 2
		if w.ratios[d] = half; half < least {
			least = half
		}
		if half > most {
			most = half
		}
	}
	return least, most
}

func (w *weigher) logMeanDensity(residuals, sds []float64) float64 {
	least, _ := w.halfSquares(residuals, sds)
	sum := 0.0
	for d, half := range w.ratios {
		sum += math.Exp(least-half) / sds[d]
	}
	return math.Log(sum/float64(len(sds))) - least - logRootTwoPi
}

// leaveOut sets all of a row's figures but Fitted.
func (w *weigher) leaveOut(row *LeftOut, residuals, sds []float64) {
	_, most := w.halfSquares(residuals, sds)
	for d, half := range w.ratios {
		w.ratios[d] = math.Exp(half-most) * sds[d]
	}
	if sum := floats.Sum(w.ratios); !(sum > 0 && sum < math.Inf(1)) {
		*row = unpredictable
		return
	}
	copy(w.weights, w.ratios)
	row.ParetoK = w.smoother.Smooth(w.weights)
	// A weight times its density is 1, unless it was smoothed.
	densities, total := float64(len(sds)), floats.Sum(w.weights)
	for d, weight := range w.weights {
		if weight != w.ratios[d] {
			densities += weight/max(w.ratios[d], 1e-300*total) - 1
		}
	}
	row.LogDensity = math.Log(densities/total) - most - logRootTwoPi
	row.Residual = kernel.Dot(w.weights, residuals) / total
}
