package inference

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/parallel"
)

// R2 returns each draw's Bayesian R² (Gelman, Goodrich, Gabry and Vehtari 2019, The American Statistician 73(3), 307–309):
//
//	fit/(fit + noise),   fit = Σ wᵢ(μᵢ − μ̄)²/(n − 1),   noise = Σ σ²_g(i)/n,
//
// where μ is the rows' expected response and μ̄ its weighted mean. draws is as a Sampler fills it, and there must be two rows.
func (m *Model) R2(ctx context.Context, o *Observations, draws kernel.Matrix) ([]float64, error) {
	newSquares := func() squaresAdder { return o.squaresByRow(ctx) }
	if len(o.Effects) == 0 {
		var err error
		if newSquares, err = o.squaresByTriangle(ctx); err != nil {
			return nil, err
		}
	}
	r2, sigmas, n := make([]float64, draws.Cols), m.noiseDraws(draws), float64(len(o.Y))
	return r2, parallel.ForEach(ctx, (draws.Cols+tile-1)/tile, 1, func() func(int) error {
		addSquares := newSquares()
		return func(t int) error {
			from, to := t*tile, min((t+1)*tile, draws.Cols)
			addSquares(r2[from:to], draws.Slice(0, draws.Rows, from, to))
			for d := from; d < to; d++ {
				noise := 0.0
				for g, sigma := range sigmas {
					noise += m.Groups[g].N / n * o.Variance * sigma[d] * sigma[d]
				}
				r2[d] = 1 / (1 + noise*(n-1)/r2[d])
			}
			return nil
		}
	})
}

// squaresAdder adds Σ wᵢ(μᵢ − μ̄)² to dst, for each of up to a tile of draws.
type squaresAdder func(dst []float64, draws kernel.Matrix)

// squaresByTriangle folds √w·[1 X offset]. Less its first row, the triangle stands for the centred rows, so a draw costs O(k²).
func (o *Observations) squaresByTriangle(ctx context.Context) (func() squaresAdder, error) {
	k := o.X.Cols
	r, err := o.triangle(ctx, k+2, func(dst []float64, i int) {
		dst[0], dst[k+1] = 1, o.Offsets[i]-o.Offsets[0]
		floats.SubTo(dst[1:k+1], o.X.Row(i), o.X.Row(0)) // so that a constant has no spread at all
		floats.Scale(math.Sqrt(o.Weights[i]), dst)
	})
	centred := kernel.NewAffine(r.Slice(1, k+2, 1, k+1), r.Transpose().Row(k + 1)[1:])
	return func() squaresAdder {
		space := kernel.NewMatrix(k+1, tile)
		return func(dst []float64, draws kernel.Matrix) {
			rows := space.Slice(0, k+1, 0, len(dst))
			centred.Apply(rows, draws.Slice(0, k, 0, len(dst)), nil)
			for j := range rows.Rows {
				addProducts(dst, 1, rows.Row(j), rows.Row(j))
			}
		}
	}, err
}

// squaresByRow updates the mean and the squares with each row in turn, until the context ends.
func (o *Observations) squaresByRow(ctx context.Context) squaresAdder {
	space, blocks := kernel.NewMatrix(blockRows, tile), o.blocks()
	return func(dst []float64, draws kernel.Matrix) {
		mean, total := make([]float64, len(dst)), 0.0
		for _, rows := range blocks {
			if ctx.Err() != nil {
				return
			}
			fitted := o.apply(space, rows, draws)
			for at, i := range rows {
				gap, share := fitted.Row(at), o.Weights[i]/(total+o.Weights[i])
				floats.AddConst(o.Offsets[i], gap)
				kernel.Axpy(-1, mean, gap)
				kernel.Axpy(share, gap, mean)
				addProducts(dst, share*total, gap, gap)
				total += o.Weights[i]
			}
		}
	}
}

// addProducts adds a·x[i]·y[i] to each dst[i].
func addProducts(dst []float64, a float64, x, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	for i := range dst {
		dst[i] += a * x[i] * y[i]
	}
}
