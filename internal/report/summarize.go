package report

import (
	"context"
	"math"
	"slices"

	"credence/internal/decimal"
	"credence/internal/limit"
	"credence/internal/model"
)

var (
	defaultQuantiles = []float64{0.025, 0.5, 0.975}
	defaultKeys      = quantileKeys(defaultQuantiles)
)

func quantileKeys(probabilities []float64) []string {
	keys := make([]string, len(probabilities))
	for i, p := range probabilities {
		keys[i] = decimal.String(p)
	}
	return keys
}

// summarizer fills in a Summary: in closed form where the posterior allows, and the rest from draws.
type summarizer struct {
	*plan
	summary       *Summary
	probabilities []float64
	keys          []string
}

// entry is an output, and where its description goes.
type entry struct {
	*output
	into *Marginal
}

// Summarize fits a model and describes its posterior.
func Summarize(ctx context.Context, m *model.Model, q *Query, limits *limit.Limits) (*Summary, error) {
	p, err := newPlan(ctx, m, q, limits)
	if err != nil {
		return nil, err
	}
	logEvidence, err := p.posterior.Evidence(ctx)
	if err != nil {
		return nil, err
	}
	s := &summarizer{plan: p, probabilities: defaultQuantiles, keys: defaultKeys, summary: &Summary{
		Method: string(p.posterior.Method), N: m.N, Dropped: m.Dropped,
		LogMarginalLikelihood: Number(logEvidence), Warnings: p.warnings(), omitted: p.omitted,
	}}
	if q.Quantiles != nil {
		s.probabilities, s.keys = q.Quantiles, quantileKeys(q.Quantiles)
	}
	if err := s.addNextPrior(limits.Account); err != nil {
		return nil, err
	}
	entries, err := s.describeKnown(ctx, s.layOut())
	if err != nil {
		return nil, err
	}
	events, err := s.weighKnown(ctx, q.Hypotheses)
	if err != nil {
		return nil, err
	}
	if len(entries) > 0 || p.posterior.Region != nil || p.contest != nil || p.checker != nil {
		if err := s.describeDrawn(ctx, entries, events, limits); err != nil {
			return nil, err
		}
	}
	if err := s.weighRegions(ctx, events, limits); err != nil {
		return nil, err
	}
	s.summary.PriorUsed = p.priorUsed()
	if q.Explain {
		s.summary.Explain = p.explain()
	}
	return s.summary, nil
}

// layOut makes a place in the summary for every output.
func (s *summarizer) layOut() []entry {
	entries := make([]entry, 0, len(s.parameters)+len(s.derived)+2*len(s.predictions))
	named := func(outputs []output) Ordered[Marginal] {
		places := make(Ordered[Marginal], len(outputs))
		for i := range outputs {
			places[i].Name = outputs[i].name
			entries = append(entries, entry{&outputs[i], &places[i].Value})
		}
		return places
	}
	s.summary.Parameters = named(s.parameters)
	if len(s.derived) > 0 {
		s.summary.Derived = named(s.derived)
	}
	s.summary.Predictions = make([]Prediction, len(s.predictions))
	for row, prediction := range s.predictions {
		place, name := &s.summary.Predictions[row], predictionName(row)
		entries = append(entries, entry{&output{name: name, quantity: prediction.Expected}, &place.Expected})
		if prediction.Noise != nil {
			place.Observed = new(Marginal)
			entries = append(entries, entry{&output{name: name, quantity: prediction.Observed()}, place.Observed})
		}
	}
	quantiles := slices.Repeat(s.quantiles(func(int) float64 { return 0 }), len(entries))
	for _, e := range entries {
		e.into.Quantiles, quantiles = quantiles[:len(s.keys):len(s.keys)], quantiles[len(s.keys):]
	}
	return entries
}

func (s *summarizer) quantiles(at func(i int) float64) Ordered[Number] {
	quantiles := make(Ordered[Number], len(s.keys))
	for i, key := range s.keys {
		quantiles[i] = Named[Number]{key, Number(at(i))}
	}
	return quantiles
}

var undefined = Number(math.NaN())
