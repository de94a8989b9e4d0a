// Package report turns a model's posterior into what a caller asked for: a
// Summary, or a Stream of draws. Both are written once, for every method.
package report

import (
	"cmp"
	"context"
	"slices"

	"credence/internal/expression"
	"credence/internal/inference"
	"credence/internal/limit"
	"credence/internal/model"
)

const defaultDraws, defaultChains = 4000, 4

// plan is a query, checked and resolved against a fitted model.
type plan struct {
	model       *model.Model
	posterior   *inference.Posterior
	parameters  []output
	derived     []output
	predictions []model.Prediction
	hypotheses  [][]expression.Comparison
	contest     *contest // nil where nothing is compared
	checker     *checker // nil where the fit is not checked
	omitted     int      // the outputs that a picture has no room for

	scaleMarginals [2]inference.Marginal // of the only unknown σ and its square; nil if only draws can show them

	draws, chains int
	seed          uint64
	coefficients  int // a draw holds these,
	scales        int // and then these
}

// newPlan finds every fault in the query before the costly part, the fit.
func newPlan(ctx context.Context, m *model.Model, q *Query, limits *limit.Limits) (*plan, error) {
	p, err := resolve(m, q, limits)
	if err == nil {
		err = p.readCheck(ctx, q, limits)
	}
	if err == nil {
		err = p.reserveFit(len(q.Quantiles), limits.Account)
	}
	if err != nil {
		return nil, err
	}
	p.posterior, err = m.Fit(ctx, inference.Options{
		Seed: p.seed, Draws: p.draws, Gibbs: q.Sampling.Method == "gibbs", Rejection: q.Sampling.Method == "rejection",
		Unwanted: p.unwanted(), MostDense: limits.Coefficients,
	})
	if err != nil {
		return nil, err
	}
	p.scaleMarginals[0], p.scaleMarginals[1] = p.posterior.ScaleMarginals()
	for _, outputs := range [][]output{p.parameters, p.derived, p.contest.outputs()} {
		for i := 0; i < len(outputs) && ctx.Err() == nil; i++ {
			outputs[i].quantity.Linear = p.posterior.Simplify(outputs[i].quantity.Linear)
		}
	}
	for i := 0; i < len(p.predictions) && ctx.Err() == nil; i++ {
		p.predictions[i].Expected.Linear = p.posterior.Simplify(p.predictions[i].Expected.Linear)
	}
	return p, ctx.Err()
}

// resolve returns a plan that lacks only its posterior.
func resolve(m *model.Model, q *Query, limits *limit.Limits) (*plan, error) {
	draws, chains := cmp.Or(q.Sampling.Draws, defaultDraws), cmp.Or(q.Sampling.Chains, defaultChains)
	err := cmp.Or(
		limit.Check(draws, limits.Draws, "max-draws", "draws", "/sampling/draws"),
		limit.Check(q.Sampling.Chains, limits.Chains, "max-chains", "chains", "/sampling/chains"),
		limit.Check(float64(len(q.Quantiles)), limits.Quantiles, "max-quantiles", "quantiles", "/quantiles"),
		limit.Check(float64(len(q.Derived)), limits.Predictions, "max-predictions", "derived values", "/derived"),
		limit.Check(float64(len(q.Hypotheses)), limits.Predictions, "max-predictions", "hypotheses", "/hypotheses"),
	)
	if err == nil && q.Explain {
		values := float64(len(m.Core.Priors)) * float64(len(m.Core.Names))
		err = limits.Hold(values, "values in the prior's rows to explain", "/explain")
	}
	if err != nil {
		return nil, err
	}
	p := &plan{model: m, draws: int(draws), chains: int(min(chains, draws)), seed: q.Sampling.Seed, coefficients: len(m.Core.Names)}
	if q.Predict != nil {
		if p.predictions, err = m.Predict(q.Predict, q.NewLevels == "prior", limits); err != nil {
			return nil, err
		}
	}
	all := m.Core.Scales()
	p.scales = len(all)
	scales := scaleOutputs(all)
	if err := p.readDerived(scales, q.Derived); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.listParameters(scales, q.Select), p.readHypotheses(q.Hypotheses, limits), p.readCompare(q.Compare, limits)); err != nil {
		return nil, err
	}
	if q.room > 0 {
		p.makeRoom(q)
	}
	return p, nil
}

// unwanted marks the coefficients that no output is made from.
func (p *plan) unwanted() []bool {
	unwanted := slices.Repeat([]bool{true}, p.coefficients)
	want := func(l expression.Linear) {
		for _, term := range l.Terms {
			unwanted[term.Index] = false
		}
	}
	for _, outputs := range [][]output{p.parameters, p.derived, p.contest.outputs()} {
		for i := range outputs {
			want(outputs[i].quantity.Linear)
		}
	}
	for i := range p.predictions {
		want(p.predictions[i].Expected.Linear)
	}
	for _, comparisons := range p.hypotheses {
		for _, c := range comparisons {
			want(c.Linear)
		}
	}
	if p.checker != nil || !slices.Contains(unwanted, true) {
		return nil
	}
	return unwanted
}
