package inference

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/multilevel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// probability estimates that of some inequalities. A lone one has a normal probability given the scales, and so can be rare.
func (h *levels) probability(ctx context.Context, constraints []Constraint, effort truncated.Effort) (Estimate, error) {
	const rare = 1e-3
	walls := h.wallsOverX(constraints)
	if h.given != nil && h.given.scale != nil && len(walls) == 1 {
		if e, err := h.given.probability(ctx, walls[0]); err != nil || e != outOfReach {
			return e, err
		}
	}
	e, err := h.averageDraws(ctx, walls, effort)
	if err == nil && e.Log < math.Log(rare) && len(walls) == 1 && h.chains != nil && h.sparse.Nested() && len(h.scales) > 0 && h.chains.WallCost() < effort.Cost {
		e, err = h.weighWall(ctx, walls[0], effort)
	}
	if err == nil && !(e.RelError < 0.5) {
		return outOfReach, nil
	}
	return e, err
}

// weighWall returns the share of the scales' mass that is within a wall.
func (h *levels) weighWall(ctx context.Context, wall expression.Linear, effort truncated.Effort) (Estimate, error) {
	weigh := h.chains.NewWallWeigher(ctx, random.New(effort.Seed), wall)
	if weigh == nil {
		return outOfReach, ctx.Err()
	}
	effort.Cost /= 16
	inside, err := h.average(ctx, effort, weigh)
	if err != nil {
		return outOfReach, err
	}
	effort.Seed++
	whole, err := h.mass(ctx, effort)
	return Estimate{Log: min(inside.Log-whole.Log, 0), RelError: math.Hypot(inside.RelError, whole.RelError)}, err
}

// averageDraws takes separate runs of draws. It averages one wall's normal probability, and counts the draws within several.
// Where a few draws make up that average, greater ones have been missed, and its error cannot be told.
func (h *levels) averageDraws(ctx context.Context, walls []expression.Linear, effort truncated.Effort) (Estimate, error) {
	const runs, shortest, longest, fewest = 8, 25, 800, 20
	cost := h.drawCost()
	if len(walls) == 1 {
		cost = max(cost, h.sparse.SweepCost()) // Its normal takes a factorisation.
	}
	effort.Cost /= 8
	length := int(max(shortest, min(effort.Cost/runs/cost/2, longest)))
	var mutex sync.Mutex
	count, greatest := 0, math.Inf(-1)
	e, err := truncated.Average(ctx, effort, runs, float64(length+multilevel.WarmUp)*cost, func(rng *random.Stream) (float64, error) {
		source, logs := h.newSource(), make([]float64, length)
		for i := range logs {
			x, _, err := source.Step(ctx, rng)
			switch {
			case err != nil:
				return 0, h.translate(err)
			case len(walls) == 1:
				mean, sd := source.(conditioner).Conditional(walls[0].Terms)
				logs[i] = (dist.Normal{}).LogCDF((mean + walls[0].Constant) / sd)
			case !within(walls, x):
				logs[i] = math.Inf(-1)
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		count, greatest = count+length, max(greatest, floats.Max(logs))
		return floats.LogSumExp(logs) - math.Log(float64(length)), nil
	})
	if len(walls) == 1 && greatest-e.Log > math.Log(float64(count)/fewest) {
		return outOfReach, err
	}
	return e, err
}

// conditioner is a source that knows a function's normal distribution, given its last draw's scales.
type conditioner interface {
	Conditional(terms []expression.Term) (mean, sd float64)
}

// priorProbability fits the model to no data, and weighs the walls there.
func (h *levels) priorProbability(ctx context.Context, p *Posterior) (Estimate, error) {
	prior := *h.model
	prior.Groups, prior.Rows = noData(p.model, h.ordinary), Rows{Columns: kernel.NewMatrix(h.ordinary+1, 0), Ends: []int{0}}
	prior.Constraints, prior.Groupings = p.equalities, slices.Clone(prior.Groupings)
	for f := range prior.Groupings {
		g := &prior.Groupings[f]
		g.Codes, g.Z = nil, kernel.NewMatrix(len(g.Columns), 0)
	}
	fitted, err := Fit(ctx, &prior, Options{Seed: p.options.Seed, Gibbs: true, MostDense: p.options.MostDense})
	if err != nil {
		return outOfReach, err
	}
	return fitted.weigh(ctx, p.walls.standing, p.effort(1))
}
