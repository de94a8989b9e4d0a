package inference

import (
	"context"
	"errors"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// Estimate is a probability found by simulation.
type Estimate = truncated.Estimate

var outOfReach = Estimate{Log: math.Inf(-1), RelError: math.Inf(1)}

// effort scales with the draws that the caller asked for.
func (p *Posterior) effort(purpose uint64) truncated.Effort {
	draws := float64(p.options.Draws)
	return truncated.Effort{
		Seed: random.New(p.options.Seed, streamProbability, purpose).Uint64(), RelError: min(0.02, 2/math.Sqrt(draws)), Cost: 4e8 + 5e4*min(draws, 4e5),
	}
}

// RegionProbability returns that of the inequalities, under the posterior without them.
func (p *Posterior) RegionProbability(ctx context.Context) (Estimate, error) {
	if p.walls != nil {
		return p.weigh(ctx, p.walls.standing, p.effort(0))
	}
	return p.probability(ctx, p.inequalities, p.effort(0))
}

// PriorProbability returns that of the inequalities under the prior, and whether that is proper.
func (p *Posterior) PriorProbability(ctx context.Context) (e Estimate, proper bool, err error) {
	prior, k := *p.model, len(p.sys.names)
	prior.Groups = noData(p.model, k)
	if p.sys.priors.Rank() < p.sys.k || slices.ContainsFunc(p.sys.blocks, func(b block) bool {
		return (b.tau > 0 || prior.Relative) && !isProper(b.prior)
	}) {
		return outOfReach, false, nil
	}
	if h, ok := p.free.(*levels); ok {
		e, err = h.priorProbability(ctx, p)
		return e, true, err
	}
	sys, err := newSystem(ctx, &prior, p.sys.pins)
	if err == nil {
		e, err = vetted(ellipticalProbability(ctx, sys, p.inequalities, p.effort(1)))
	}
	return e, true, err
}

// noData returns a noise group of no rows over k coefficients. It keeps the model's σ if the prior is relative to that.
func noData(m *Model, k int) []Group {
	group := Group{Data: linear.Rows{Matrix: kernel.NewMatrix(0, k+1), Rounding: make([]float64, k+1)}, SD: 1}
	if m.Relative {
		group.Prior, group.SD = m.Groups[0].Prior, m.Groups[0].SD
	}
	return []Group{group}
}

// JointProbability returns that of the comparisons and the model's inequalities
// all holding, under the posterior without those inequalities.
func (p *Posterior) JointProbability(ctx context.Context, comparisons []expression.Comparison) (Estimate, error) {
	var sources []Constraint
	if p.walls != nil {
		sources = slices.Clone(p.walls.standing)
	} else if p.inequalities != nil {
		sources = slices.Clone(p.inequalities.sources)
	}
	for _, c := range comparisons {
		sources = append(sources, Constraint{Comparison: c})
	}
	if _, ok := p.free.(*levels); ok {
		return p.weighUnreduced(ctx, sources, p.effort(2))
	}
	return p.weigh(ctx, sources, p.effort(2))
}

// weighUnreduced is weigh for a hierarchy's inequalities that may leave no room, or imply one another.
func (p *Posterior) weighUnreduced(ctx context.Context, sources []Constraint, effort truncated.Effort) (Estimate, error) {
	m := *p.model
	m.Constraints = slices.Concat(p.equalities, sources)
	w, reduced, err := newWalls(ctx, &m)
	if _, infeasible := errors.AsType[*fault.Error](err); infeasible || slices.ContainsFunc(reduced, func(c Constraint) bool {
		return c.Relation == expression.Equal && len(p.Simplify(c.Linear).Terms) > 0
	}) {
		return Estimate{Log: math.Inf(-1)}, nil
	}
	if err != nil || w == nil {
		return Estimate{}, err
	}
	return p.weigh(ctx, w.standing, effort)
}

// weigh returns the probability of some inequalities, under the posterior without the model's.
func (p *Posterior) weigh(ctx context.Context, sources []Constraint, effort truncated.Effort) (Estimate, error) {
	if h, ok := p.free.(*levels); ok {
		return h.probability(ctx, sources, effort)
	}
	in, err := reduce(ctx, p.sys.pins, sources)
	if err != nil || in.Clash != nil || in.Tight != nil {
		return Estimate{Log: math.Inf(-1)}, err
	}
	return p.probability(ctx, in, effort)
}

// probability returns that of a region, under the posterior without inequalities.
func (p *Posterior) probability(ctx context.Context, in *inequalities, effort truncated.Effort) (Estimate, error) {
	if p.sys.isElliptical() {
		return vetted(ellipticalProbability(ctx, p.sys, in, effort))
	}
	r := newRejection(p.free, p.sys, in)
	hits, _, err := r.newSampler(0).trial(ctx, random.New(effort.Seed, streamPilot), tile)
	if err != nil {
		return vetted(outOfReach, err)
	}
	first := func() (Estimate, error) { return vetted(countDraws(ctx, r, effort)) }
	second := func() (Estimate, error) { return vetted(p.chibProbability(ctx, in, effort)) }
	enough := effort.RelError
	if hits == 0 { // A count is then a last resort.
		first, second, enough = second, first, 0.2
	}
	e, err := first()
	if err != nil || e.RelError <= enough {
		return e, err
	}
	other, err := second()
	if other.RelError < e.RelError {
		e = other
	}
	return e, err
}

// vetted puts out of reach an estimate that is too rough, or whose simulation was refused.
func vetted(e Estimate, err error) (Estimate, error) {
	if _, improper := errors.AsType[*fault.Error](err); improper || err == nil && !(e.RelError < 0.5) {
		return outOfReach, nil
	}
	e.Log = min(e.Log, 0)
	return e, err
}

func ellipticalProbability(ctx context.Context, s *system, in *inequalities, effort truncated.Effort) (Estimate, error) {
	e, _, _, err := newElliptical(s)
	if err != nil {
		return outOfReach, err
	}
	centre, _, err := in.settle(ctx, e)
	if err != nil {
		return outOfReach, err
	}
	return truncated.Probability(ctx, centre, e.unrestrictedScale(), effort)
}

// settle returns the region's centre at the σ that is typical within it, and the frame that it is in.
func (in *inequalities) settle(ctx context.Context, e *elliptical) (*truncated.Centre, frame, error) {
	scale := e.unrestrictedScale()
	region, f, err := in.place(ctx, e.frame, scale.Mode(0, 0))
	if err != nil {
		return nil, f, err
	}
	centre, err := region.NewCentre(ctx, scale.Mode(0, 0))
	if err != nil {
		return nil, f, err
	}
	return centre, f, centre.Settle(ctx, scale)
}

// countDraws estimates a probability as the share of draws in the region, in separate chains.
// It takes a small part of the effort, since it suits only regions that are often hit.
func countDraws(ctx context.Context, r *rejection, effort truncated.Effort) (Estimate, error) {
	const chains, length = 16, 4 * tile
	effort.Cost /= 16
	return truncated.Average(ctx, effort, chains, length*r.cost(), func(rng *random.Stream) (float64, error) {
		accepted, proposed, err := r.newSampler(int(rng.Uint64()>>48)).trial(ctx, rng, length)
		return math.Log(float64(accepted) / float64(proposed)), err
	})
}
