// Package report turns a model's posterior into what a caller asked for: a
// Summary, or a Stream of draws. Both are written once, for every method.
package report

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"credence/internal/expression"
	"credence/internal/fault"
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

	draws, chains int
	seed          uint64
	coefficients  int // a draw holds these,
	scales        int // and then these
}

// output is one reported value: a quantity, or else a power of a scale.
type output struct {
	name     string
	quantity inference.Quantity
	scale    int
	power    int // 0 for a quantity
}

// newPlan finds every fault in the query before the costly part, the fit.
func newPlan(ctx context.Context, m *model.Model, q *Query, limits *limit.Limits) (*plan, error) {
	draws, chains := cmp.Or(q.Sampling.Draws, defaultDraws), cmp.Or(q.Sampling.Chains, defaultChains)
	err := cmp.Or(
		limit.Check(draws, limits.Draws, "max-draws", "draws", "/sampling/draws"),
		limit.Check(q.Sampling.Chains, limits.Chains, "max-chains", "chains", "/sampling/chains"),
		limit.Check(float64(len(q.Quantiles)), limits.Quantiles, "max-quantiles", "quantiles", "/quantiles"),
		limit.Check(float64(len(q.Derived)), limits.Predictions, "max-predictions", "derived values", "/derived"),
		limit.Check(float64(len(q.Hypotheses)), limits.Predictions, "max-predictions", "hypotheses", "/hypotheses"),
	)
	if err != nil {
		return nil, err
	}
	p := &plan{model: m, draws: int(draws), chains: int(min(chains, draws)), seed: q.Sampling.Seed, coefficients: len(m.Core.Names)}
	if q.Predict != nil {
		if p.predictions, err = m.Predict(q.Predict, q.NewLevels == "prior", limits); err != nil {
			return nil, err
		}
	}
	p.listParameters()
	if err := p.readDerived(q.Derived); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.narrow(q.Select), p.readHypotheses(q.Hypotheses, limits)); err != nil {
		return nil, err
	}

	p.posterior, err = m.Fit(ctx, inference.Options{
		Seed: p.seed, Draws: p.draws, Gibbs: q.Sampling.Method == "gibbs", Rejection: q.Sampling.Method == "rejection",
	})
	if err != nil {
		return nil, err
	}
	for _, outputs := range [][]output{p.parameters, p.derived} {
		for i := range outputs {
			outputs[i].quantity.Linear = p.posterior.Simplify(outputs[i].quantity.Linear)
		}
	}
	for i := range p.predictions {
		p.predictions[i].Expected.Linear = p.posterior.Simplify(p.predictions[i].Expected.Linear)
	}
	return p, nil
}

func (p *plan) listParameters() {
	sigmas := p.model.ScaleNames("sigma")
	p.scales = len(sigmas)
	p.parameters = make([]output, p.coefficients, p.coefficients+2*p.scales)
	terms := make([]expression.Term, p.coefficients)
	for j, name := range p.model.Core.Names {
		terms[j] = expression.Term{Index: j, Weight: 1}
		p.parameters[j].name, p.parameters[j].quantity.Terms = name, terms[j:j+1]
	}
	for i, names := range [][]string{sigmas, p.model.ScaleNames("sigma2")} {
		for scale, name := range names {
			p.parameters = append(p.parameters, output{name: name, scale: scale, power: i + 1})
		}
	}
}

func predictionName(row int) string { return "y_new[" + strconv.Itoa(row+1) + "]" }

func (p *plan) readDerived(derived Ordered[string]) error {
	if len(derived) == 0 {
		return nil
	}
	taken := map[string]bool{".chain": true, ".iteration": true}
	for _, o := range p.parameters {
		taken[o.name] = true
	}
	for row := range p.predictions {
		taken[predictionName(row)] = true
	}
	for _, d := range derived {
		l, err := p.model.Scope.Linear(d.Value)
		if taken[d.Name] {
			err = fault.New(fault.InvalidExpression, "", "the name %s is already in use in the reply: choose another", fault.Quote(d.Name))
		}
		if err != nil {
			return fault.At(fault.Pointer("/derived", d.Name), err)
		}
		p.derived = append(p.derived, output{name: d.Name, quantity: inference.Quantity{Linear: l}})
	}
	return nil
}

// narrow keeps the selected parameters, in that order. Derived values may be
// named too, but they are always reported.
func (p *plan) narrow(patterns []string) error {
	if patterns == nil {
		return nil
	}
	all := slices.Concat(p.parameters, p.derived)
	names := make([]string, len(all))
	for i, o := range all {
		names[i] = o.name
	}
	scope, seen, chosen := expression.NewScope(names), map[string]bool{}, make([]bool, len(p.parameters))
	p.parameters = nil
	for i, pattern := range patterns {
		if seen[pattern] {
			continue
		}
		seen[pattern] = true
		indices, err := scope.Select(pattern)
		if err != nil {
			return fault.At(fault.Pointer("/select", i), err)
		}
		for _, index := range indices {
			if index < len(chosen) && !chosen[index] {
				p.parameters, chosen[index] = append(p.parameters, all[index]), true
			}
		}
	}
	return nil
}

func (p *plan) readHypotheses(texts []string, limits *limit.Limits) error {
	for i, text := range texts {
		comparisons, err := p.model.Scope.Comparisons(text)
		if err == nil {
			err = limit.Check(float64(len(comparisons)), limits.Inequalities, "max-inequalities", "comparisons in a hypothesis", "")
		}
		if slices.ContainsFunc(comparisons, func(c expression.Comparison) bool { return c.Relation == expression.Equal }) {
			err = fault.New(fault.InvalidExpression, "",
				"an exact equality has probability 0 under a continuous posterior: ask about an interval, such as -0.1 < x < 0.1")
		}
		if err != nil {
			return fault.At(fault.Pointer("/hypotheses", i), err)
		}
		p.hypotheses = append(p.hypotheses, comparisons)
	}
	return nil
}
