package report

import (
	"context"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/inference/diagnostics"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
	"credence/internal/parallel"
)

// Compare asks which of some quantities is best.
type Compare struct {
	Among    []string `json:"among"`
	Baseline string   `json:"baseline"`
	Goal     string   `json:"goal"` // "max", the default, or "min"
}

// Contender is how one of them fares.
type Contender struct {
	Name                string `json:"name"`
	ProbabilityBest     Number `json:"probability_best"`
	ProbabilityBestMCSE Number `json:"probability_best_mcse"`
	ExpectedLoss        Number `json:"expected_loss"`
	ExpectedLossMCSE    Number `json:"expected_loss_mcse"`
	RelativeLift        *Lift  `json:"relative_lift,omitempty"`
}

// Lift describes (value − baseline)/|baseline|, which has no moments.
type Lift struct {
	Quantiles Ordered[Number] `json:"quantiles"`
}

// contest is a Compare, resolved.
type contest struct {
	all      []output // the contenders, and then any baseline
	count    int      // of contenders
	goalSign float64
}

func (c *contest) outputs() []output {
	if c == nil {
		return nil
	}
	return c.all
}

func (p *plan) readCompare(request *Compare, limits *limit.Limits) error {
	if request == nil {
		return nil
	}
	c := &contest{goalSign: 1}
	if request.Goal == "min" {
		c.goalSign = -1
	}
	derived, held := make(map[string]output, len(p.derived)), 0.0
	for _, o := range p.derived {
		derived[o.name] = o
	}
	references := p.model.References()
	read := func(text, pointer string) error {
		if o, ok := derived[text]; ok {
			c.all = append(c.all, o)
			return nil
		}
		copies, err := p.model.Scope.AtEachLevel(text, references, func(links, terms float64) error {
			if held += 2 * terms; float64(len(c.all))+links > float64(limits.Predictions) {
				return limit.Check(float64(len(c.all))+links, limits.Predictions, "max-predictions", "or more quantities to compare", "")
			}
			return limits.Hold(held, "values in its quantities to compare", "")
		})
		for _, one := range copies {
			c.all = append(c.all, output{name: one.Text, quantity: inference.Quantity{Linear: one.Linear}})
		}
		return fault.At(pointer, err)
	}
	for i, text := range request.Among {
		if err := read(text, fault.Pointer("/compare/among", i)); err != nil {
			return err
		}
	}
	if c.count = len(c.all); c.count < 2 {
		return fault.New(fault.InvalidExpression, "/compare/among", "there is only one quantity to compare: add another, such as 0")
	}
	if p.contest = c; request.Baseline == "" {
		return nil
	}
	if i := slices.IndexFunc(c.all, func(o output) bool { return o.name == request.Baseline }); i >= 0 {
		c.all = append(c.all, c.all[i]) // It may name a reference level, which only a pattern can spell.
	} else if err := read(request.Baseline, "/compare/baseline"); err != nil {
		return err
	}
	switch baseline := c.all[len(c.all)-1].quantity; {
	case len(c.all) != c.count+1:
		return fault.New(fault.InvalidExpression, "/compare/baseline", "the baseline must be one quantity: name a level in place of [*]")
	case len(baseline.Terms) == 0 && baseline.Constant == 0:
		return fault.New(fault.InvalidExpression, "/compare/baseline",
			"the baseline is always 0, so no lift is relative to it: compare whole means, such as 'Intercept + arm[*]'")
	}
	return nil
}

// compare describes each contender, given each parameter's draws.
func (s *summarizer) compare(ctx context.Context, parameter func(i int) []float64) error {
	c, space := s.contest, make([]float64, s.draws)
	best, ties := slices.Repeat([]float64{math.Inf(-1)}, s.draws), make([]float64, s.draws)
	order := math.Inf(1) // of the gaps between contenders, which make up the losses
	for i := range c.count {
		values := s.evaluate(&c.all[i], parameter, space, job{})
		if err := checkFinite(c.all[i].name, values); err != nil {
			return err
		}
		for d, v := range values {
			if v *= c.goalSign; v > best[d] {
				best[d], ties[d] = v, 1
			} else if v == best[d] {
				ties[d]++
			}
		}
		order = min(order, s.posterior.Order(c.gap(i, 0)))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	var baseline []float64
	if len(c.all) > c.count {
		baseline = s.evaluate(&c.all[c.count], parameter, space, job{})
	}

	s.summary.Comparison = make([]Contender, c.count)
	err := parallel.ForEach(ctx, c.count, 1, func() func(int) error {
		var workspace diagnostics.Workspace
		own := kernel.NewMatrix(3, s.draws)
		return func(i int) error {
			values, wins, losses := s.evaluate(&c.all[i], parameter, own.Row(0), job{}), own.Row(1), own.Row(2)
			for d, v := range values {
				if wins[d], losses[d] = 0, best[d]-c.goalSign*v; losses[d] == 0 {
					wins[d] = 1 / ties[d]
				}
			}
			win, loss := s.digest(&workspace, wins, nil), s.describe(s.digest(&workspace, losses, s.probabilities), order)
			s.summary.Comparison[i] = Contender{c.all[i].name, Number(win.Mean), Number(win.MCSE), loss.Mean, *loss.MCSE, nil}
			if lifts := wins; baseline != nil {
				for d, v := range values {
					lifts[d] = (v - baseline[d]) / math.Abs(baseline[d])
				}
				s.summary.Comparison[i].RelativeLift = s.lift(&workspace, lifts)
			}
			return nil
		}
	})
	if err == nil && c.count == 2 {
		s.settleDuel()
	}
	return err
}

func (s *summarizer) lift(workspace *diagnostics.Workspace, lifts []float64) *Lift {
	if checkFinite("", lifts) != nil { // The baseline is pinned at 0.
		return &Lift{s.quantiles(func(int) float64 { return math.NaN() })}
	}
	digest := workspace.Independent(lifts, s.probabilities)
	return &Lift{s.quantiles(func(i int) float64 { return digest.Quantiles[i] })}
}

// gap returns by how much contender i beats contender j.
func (c *contest) gap(i, j int) inference.Quantity {
	if c.goalSign < 0 {
		i, j = j, i
	}
	return inference.Quantity{Linear: expression.Difference(c.all[i].quantity.Linear, c.all[j].quantity.Linear)}
}

// settleDuel makes the chances of two contenders exact, where their gap has a known marginal.
func (s *summarizer) settleDuel() {
	gap := s.contest.gap(0, 1)
	if gap.Linear = s.posterior.Simplify(gap.Linear); len(gap.Terms) == 0 {
		return
	}
	if marginal := s.posterior.Marginal(gap); marginal != nil {
		first, second := &s.summary.Comparison[0], &s.summary.Comparison[1]
		first.ProbabilityBest, second.ProbabilityBest = Number(marginal.Survival(0)), Number(marginal.CDF(0))
		first.ProbabilityBestMCSE, second.ProbabilityBestMCSE = 0, 0
	}
}
