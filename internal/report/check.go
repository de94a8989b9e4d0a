package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"credence/internal/inference"
	"credence/internal/inference/diagnostics"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
	"credence/internal/model"
)

const defaultWorst = 5

// CheckRequest asks how well the model fits its rows.
type CheckRequest struct {
	Worst *float64 `json:"worst"` // a whole number; nil for the default
}

// FitCheck says how well the model fits its rows.
type FitCheck struct {
	R2  Marginal    `json:"r2"`
	LOO LeaveOneOut `json:"loo"`
}

// LeaveOneOut says how well each row is predicted from the others.
type LeaveOneOut struct {
	Method      string   `json:"method"`
	ELPD        Number   `json:"elpd"`
	SE          Number   `json:"se"`
	PLOO        Number   `json:"p_loo"`
	MaxParetoK  *Number  `json:"max_pareto_k,omitzero"`
	HighParetoK *int     `json:"high_pareto_k,omitzero"`
	Worst       []RowFit `json:"worst"`
}

// RowFit is one row, predicted from the others.
type RowFit struct {
	Row        int     `json:"row"`
	LogDensity Number  `json:"log_density"`
	Observed   Number  `json:"observed"`
	Expected   Number  `json:"expected"`
	ParetoK    *Number `json:"pareto_k,omitzero"`
}

// checker is a request to check the fit, with the rows that it needs.
type checker struct {
	rows  *model.UsedRows
	worst int
}

func (p *plan) readCheck(ctx context.Context, q *Query, limits *limit.Limits) error {
	if q.Check == nil {
		return nil
	}
	worst := float64(defaultWorst)
	if q.Check.Worst != nil {
		worst = min(*q.Check.Worst, p.model.N)
		if err := limit.Check(worst, limits.Predictions, "max-predictions", "rows to list", "/check/worst"); err != nil {
			return err
		}
	}
	rows, err := p.model.UsedRows(ctx, q.Rows, limits)
	p.checker = &checker{rows, int(worst)}
	return err
}

// checkerCost refuses a check that would take too much work or memory, beside the draws of every parameter.
func (p *plan) checkerCost(limits *limit.Limits) error {
	draws, exact := float64(p.draws), p.posterior.HasExactLOO()
	held := float64(p.coefficients + p.scales + len(p.model.Core.Groups))
	if !exact {
		held += float64(p.model.Core.SmoothingValues())
	}
	err := limits.Hold(draws*held, "values to hold (draws times all parameters, which check needs)", "/sampling/draws")
	if err != nil || exact && p.checker.rows.Effects == nil {
		return err
	}
	return limit.Check(draws*p.model.N, limits.StreamedValues, "max-streamed-values", "values to check (draws times rows)", "/sampling/draws")
}

// checkFit reports how well the model fits its rows, given the draws of every parameter.
func (s *summarizer) checkFit(ctx context.Context, draws kernel.Matrix) error {
	core, observations := &s.model.Core, &s.checker.rows.Observations
	r2, err := core.R2(ctx, observations, draws)
	if err != nil {
		return err
	}
	rows, err := s.posterior.LeaveOneOut(ctx, core, observations, draws)
	if err != nil {
		return err
	}
	s.summary.Check = &FitCheck{
		R2:  s.describe(s.digest(new(diagnostics.Workspace), r2, s.probabilities), math.Inf(1)),
		LOO: s.describeLeftOut(rows),
	}
	return nil
}

// describeLeftOut sums up the rows, and warns of those whose figures are missing or doubtful.
func (s *summarizer) describeLeftOut(rows []inference.LeftOut) LeaveOneOut {
	densities, gain := make([]float64, len(rows)), 0.0
	mostK, maxK := diagnostics.MostParetoK(s.draws), math.Inf(-1)
	var improper, doubtful []int
	for i, row := range rows {
		densities[i], gain = row.LogDensity, gain+row.Fitted-row.LogDensity
		if math.IsNaN(row.LogDensity) {
			improper = append(improper, i)
			continue
		}
		if maxK = max(maxK, row.ParetoK); row.ParetoK > mostK {
			doubtful = append(doubtful, i)
		}
	}
	loo := LeaveOneOut{
		Method: "exact", ELPD: Number(floats.Sum(densities)), PLOO: Number(gain),
		SE: Number(math.Sqrt(float64(len(rows)) * stat.Variance(densities, nil))), Worst: []RowFit{},
	}
	smoothed := !s.posterior.HasExactLOO()
	if smoothed {
		loo.Method, loo.MaxParetoK, loo.HighParetoK = "psis", new(Number(maxK)), new(len(doubtful))
	}
	for _, i := range lowest(densities, s.checker.worst) {
		observed := s.checker.rows.Response[i]
		fit := RowFit{Row: s.checker.rows.Number(i), LogDensity: Number(densities[i]), Observed: Number(observed), Expected: Number(observed - rows[i].Residual)}
		if smoothed {
			fit.ParetoK = new(Number(rows[i].ParetoK))
		}
		loo.Worst = append(loo.Worst, fit)
	}
	s.warnOfRows(improper, "the posterior is improper without %s, so elpd does not exist: "+
		"give proper priors (prior.default and prior.sigma), or remove the terms that rest on one row")
	s.warnOfRows(doubtful, fmt.Sprintf("Pareto k is over %.2g for %%s, so elpd may be too high: ", mostK)+
		"look there for outliers or rows of great leverage, and tighten the priors or raise sampling.draws")
	return loo
}

// lowest returns the places of the lowest values, in rising order. NaN comes first, and ties keep their order.
func lowest(values []float64, count int) []int {
	if count = min(count, len(values)); count == 0 {
		return nil
	}
	var places []int
	winnow := func() []int {
		slices.SortStableFunc(places, func(i, j int) int { return cmp.Compare(values[i], values[j]) })
		return places[:count]
	}
	for i, v := range values {
		if i < 2*count || cmp.Less(v, values[places[count-1]]) {
			places = append(places, i)
		}
		if len(places) == 2*count {
			places = winnow()
		}
	}
	return winnow()
}

// warnOfRows names the rows, if there are any, in a message.
func (s *summarizer) warnOfRows(rows []int, format string) {
	const mostNamed = 8
	if rows == nil {
		return
	}
	var names []string
	for _, i := range rows[:min(len(rows), mostNamed)] {
		names = append(names, "row "+strconv.Itoa(s.checker.rows.Number(i)))
	}
	list := strings.Join(names, ", ")
	if more := len(rows) - mostNamed; more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	s.summary.Warnings = append(s.summary.Warnings, Warning{"unreliable_loo", fmt.Sprintf(format, list)})
}
