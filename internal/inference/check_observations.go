package inference

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/parallel"
)

// Observations are a model's rows one by one, as checking its fit needs them.
type Observations struct {
	X          kernel.Matrix     // over the ordinary coefficients
	Effects    []expression.Term // for each row in turn, a term for each column of each grouping
	Y, Offsets []float64         // Y is the response less its offset
	Weights    []float64
	Groups     []int32 // each row's noise group

	// Under a noise matrix σ²Q, Precision is Q⁻¹ and Variance the mean of Q's diagonal. Otherwise it is empty and they are 1.
	Precision kernel.Matrix
	Variance  float64
}

// blockRows is how many rows are worked on at a time: few enough that their values in every draw stay in cache.
const blockRows = 32

func (o *Observations) effects(row int) []expression.Term {
	width := len(o.Effects) / len(o.Y)
	return o.Effects[row*width:][:width]
}

// blocks splits the rows in their order.
func (o *Observations) blocks() [][]int {
	rows := make([]int, len(o.Y))
	for i := range rows {
		rows[i] = i
	}
	return slices.Collect(slices.Chunk(rows, blockRows))
}

// apply returns, in space, the rows' xᵀβ for each column β of coefficients.
func (o *Observations) apply(space kernel.Matrix, rows []int, coefficients kernel.Matrix) kernel.Matrix {
	x, dst := kernel.NewMatrix(len(rows), o.X.Cols), space.Slice(0, len(rows), 0, coefficients.Cols)
	for at, i := range rows {
		copy(x.Row(at), o.X.Row(i))
	}
	kernel.NewAffine(x, nil).Apply(dst, coefficients.Slice(0, x.Cols, 0, dst.Cols), nil)
	for at, i := range rows {
		for _, term := range o.effects(i) {
			kernel.Axpy(term.Weight, coefficients.Row(term.Index), dst.Row(at))
		}
	}
	return dst
}

// residual returns a row's y − xᵀβ.
func (o *Observations) residual(row int, beta []float64) float64 {
	residual := o.Y[row] - kernel.Dot(o.X.Row(row), beta[:o.X.Cols])
	for _, term := range o.effects(row) {
		residual -= term.Weight * beta[term.Index]
	}
	return residual
}

// absolute returns a row's Σ |xⱼ·βⱼ|, which sets the rounding of xᵀβ.
func (o *Observations) absolute(row int, beta []float64) (sum float64) {
	for j, x := range o.X.Row(row) {
		sum += math.Abs(x * beta[j])
	}
	for _, term := range o.effects(row) {
		sum += math.Abs(term.Weight * beta[term.Index])
	}
	return sum
}

// conditioned returns rows whose likelihoods are those of each row given all the others. Under a noise matrix
// that is a row of Q⁻¹[X y] over Q⁻¹ᵢᵢ, with weight Q⁻¹ᵢᵢ (Bürkner, Gabry and Vehtari 2021, Computational Statistics 36).
func (o *Observations) conditioned() *Observations {
	if o.Precision.Rows == 0 {
		return o
	}
	c := *o
	c.X, c.Y, c.Weights = kernel.Product(o.Precision, o.X), make([]float64, len(o.Y)), make([]float64, len(o.Y))
	for i := range c.Y {
		c.Weights[i] = o.Precision.At(i, i)
		c.Y[i] = kernel.Dot(o.Precision.Row(i), o.Y) / c.Weights[i]
		floats.Scale(1/c.Weights[i], c.X.Row(i))
	}
	return &c
}

// leverages returns each row's weight·‖rootᵀx‖², where root·rootᵀ is the covariance of β.
// One that cannot be told from 1, for rounding, is 1.
func (o *Observations) leverages(ctx context.Context, root kernel.Matrix, weight func(row int) float64) ([]float64, error) {
	const rounding, mostRounding = 1e-11, 1e-3 // The first leaves 1 − h about four digits.
	leverages, sds, blocks := make([]float64, len(o.Y)), make([]float64, root.Rows), o.blocks()
	for j := range sds {
		sds[j] = floats.Norm(root.Row(j), 2)
	}
	return leverages, parallel.ForEach(ctx, len(blocks), 16, func() func(int) error {
		space := kernel.NewMatrix(blockRows, root.Cols)
		return func(b int) error {
			slopes := o.apply(space, blocks[b], root)
			for at, i := range blocks[b] {
				scale := math.Sqrt(weight(i))
				norm := scale * floats.Norm(slopes.Row(at), 2)
				if leverages[i] = norm * norm; 1-leverages[i] <= min(rounding*scale*o.absolute(i, sds), mostRounding) {
					leverages[i] = 1
				}
			}
			return nil
		}
	})
}

// triangle folds rows of the given width, which write fills in.
func (o *Observations) triangle(ctx context.Context, width int, write func(dst []float64, row int)) (kernel.Matrix, error) {
	r := kernel.NewMatrix(width, width)
	rows, row := kernel.NewStack(r, math.MaxInt), make([]float64, width)
	for i := 0; i < len(o.Y) && ctx.Err() == nil; i++ {
		write(row, i)
		rows.Add(row)
	}
	rows.Flush()
	return r, ctx.Err()
}

// noiseDraws returns each noise group's σ in each draw, known or not.
func (m *Model) noiseDraws(draws kernel.Matrix) [][]float64 {
	sigmas, next := make([][]float64, len(m.Groups)), len(m.Names)
	for g, group := range m.Groups {
		if group.Prior == nil {
			sigmas[g] = slices.Repeat([]float64{group.SD}, draws.Cols)
		} else {
			sigmas[g], next = draws.Row(next), next+1
		}
	}
	return sigmas
}
