package report

import (
	"context"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/limit"
)

// event is a hypothesis that only simulation can weigh: that every one of some functions is positive.
type event struct {
	comparisons []expression.Comparison
	conditions  []output // those that the pins leave open
	into        *Hypothesis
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

// weighKnown gives each hypothesis on one quantity its exact probability, and returns the others.
func (s *summarizer) weighKnown(ctx context.Context, texts []string) ([]event, error) {
	var events []event
	s.summary.Hypotheses = make([]Hypothesis, len(texts))
	for i, text := range texts {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		h := &s.summary.Hypotheses[i]
		h.Hypothesis = text
		conditions, possible := s.open(s.hypotheses[i])
		switch {
		case !possible:
		case len(conditions) == 0:
			h.Probability = 1
		default:
			mass, known := s.intervalMass(conditions)
			if h.Probability = Number(mass); !known {
				events = append(events, event{s.hypotheses[i], conditions, h})
			}
		}
	}
	return events, nil
}

// open returns the comparisons that the pins do not settle, and whether those that they do settle hold.
func (p *plan) open(comparisons []expression.Comparison) (conditions []output, possible bool) {
	for _, c := range comparisons {
		switch l := p.posterior.Simplify(c.Linear); {
		case len(l.Terms) > 0:
			conditions = append(conditions, output{name: c.Text, quantity: inference.Quantity{Linear: l}})
		case l.Constant < 0, l.Constant == 0 && c.Relation == expression.Above:
			return nil, false
		}
	}
	return conditions, true
}

// intervalMass returns the probability of conditions that all bound one quantity with a known marginal.
func (p *plan) intervalMass(conditions []output) (mass float64, known bool) {
	terms := conditions[0].quantity.Terms
	low, high := math.Inf(-1), math.Inf(1)
	for _, c := range conditions {
		if len(c.quantity.Terms) != len(terms) {
			return 0, false
		}
		ratio := c.quantity.Terms[0].Weight / terms[0].Weight
		for i, term := range c.quantity.Terms {
			if term.Index != terms[i].Index || math.Abs(term.Weight-ratio*terms[i].Weight) > 1e-14*math.Abs(term.Weight) {
				return 0, false
			}
		}
		if bound := -c.quantity.Constant / ratio; ratio > 0 {
			low = max(low, bound)
		} else {
			high = min(high, bound)
		}
	}
	marginal := p.posterior.Marginal(inference.Quantity{Linear: expression.Linear{Terms: terms}})
	if marginal == nil {
		return 0, false
	}
	// Subtract in whichever tail is small, to keep a tiny probability exact.
	if above := marginal.Survival(low); above < 0.5 {
		return max(above-marginal.Survival(high), 0), true
	}
	return max(marginal.CDF(high)-marginal.CDF(low), 0), true
}
