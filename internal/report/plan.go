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
	contest     *contest // nil where nothing is compared
	checker     *checker // nil where the fit is not checked
	omitted     int      // the outputs that a picture has no room for

	scaleMarginals [2]inference.Marginal // of the only unknown σ and its square; nil if only draws can show them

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
	power    int  // 0 for a quantity
	bounded  bool // a correlation, which has every moment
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

// scaleOutputs lists the σ's, their squares, and then the τ's and correlations.
func scaleOutputs(scales []inference.Scale) []output {
	sigmas := 0 // They come first.
	for sigmas < len(scales) && scales[sigmas].Kind == inference.Sigma {
		sigmas++
	}
	outputs := make([]output, 0, sigmas+len(scales))
	for i, scale := range scales[:sigmas] {
		outputs = append(outputs, output{name: model.ScaleName(scale, "sigma"), scale: i, power: 1})
	}
	for i, scale := range scales {
		switch name := model.ScaleName(scale, "sigma2"); {
		case i < sigmas:
			outputs = append(outputs, output{name: name, scale: i, power: 2})
		case name != "":
			outputs = append(outputs, output{name: name, scale: i, power: 1, bounded: scale.Kind == inference.Correlation})
		}
	}
	return outputs
}

// listParameters makes the outputs that are selected, of the coefficients and then the scales.
func (p *plan) listParameters(scales []output, patterns []string) error {
	chosen, err := p.choose(scales, patterns)
	if err != nil {
		return err
	}
	p.parameters = make([]output, len(chosen))
	terms := make([]expression.Term, len(chosen))
	for i, j := range chosen {
		if j >= p.coefficients {
			p.parameters[i] = scales[j-p.coefficients]
			continue
		}
		terms[i] = expression.Term{Index: j, Weight: 1}
		p.parameters[i].name, p.parameters[i].quantity.Terms = p.model.Core.Names[j], terms[i:i+1]
	}
	return nil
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

func predictionName(row int) string { return "y_new[" + strconv.Itoa(row+1) + "]" }

func (p *plan) readDerived(scales []output, derived Ordered[string]) error {
	if len(derived) == 0 {
		return nil
	}
	taken := map[string]bool{model.ChainColumn: true, model.IterationColumn: true}
	for _, o := range scales {
		taken[o.name] = true
	}
	for row := range p.predictions {
		taken[predictionName(row)] = true
	}
	for _, d := range derived {
		l, err := p.model.Scope.Linear(d.Value)
		if taken[d.Name] || p.model.Scope.Has(d.Name) {
			err = fault.New(fault.InvalidExpression, "", "the name %s is already in use in the reply: choose another", fault.Quote(d.Name))
		}
		if err != nil {
			return fault.At(fault.Pointer("/derived", d.Name), err)
		}
		p.derived = append(p.derived, output{name: d.Name, quantity: inference.Quantity{Linear: l}})
	}
	return nil
}

// choose returns the places of the selected parameters, in that order. Derived
// values may be named too, but they are always reported.
func (p *plan) choose(scales []output, patterns []string) (chosen []int, err error) {
	count := p.coefficients + len(scales)
	if patterns == nil {
		chosen = make([]int, count)
		for i := range chosen {
			chosen[i] = i
		}
		return chosen, nil
	}
	names := slices.Clip(p.model.Core.Names)
	for _, o := range slices.Concat(scales, p.derived) {
		names = append(names, o.name)
	}
	scope, seen, taken := expression.NewScope(names), map[string]bool{}, make([]bool, count)
	for i, pattern := range patterns {
		if seen[pattern] {
			continue
		}
		seen[pattern] = true
		indices, err := scope.Select(pattern)
		if err != nil {
			return nil, fault.At(fault.Pointer("/select", i), err)
		}
		for _, index := range indices {
			if index < count && !taken[index] {
				chosen, taken[index] = append(chosen, index), true
			}
		}
	}
	return chosen, nil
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
