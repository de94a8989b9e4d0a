package report

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"credence/internal/inference/kernel"
)

// WriteText writes the summary as aligned tables, for a person to read.
func (s *Summary) WriteText(b *bytes.Buffer) error {
	fmt.Fprintf(b, "method: %s, n: %s", s.Method, strconv.FormatFloat(s.N, 'f', -1, 64))
	if s.Dropped > 0 {
		fmt.Fprintf(b, ", dropped: %d", s.Dropped)
	}
	if s.Seed != nil {
		fmt.Fprintf(b, ", draws: %d, seed: %d", s.Draws, *s.Seed)
	}
	if s.LogMarginalLikelihood.exists() {
		fmt.Fprintf(b, ", log marginal likelihood: %.2f", s.LogMarginalLikelihood)
	}
	b.WriteByte('\n')
	var predictions Ordered[Marginal]
	for row, p := range s.Predictions {
		if predictions = append(predictions, Named[Marginal]{fmt.Sprint(row+1, " expected"), p.Expected}); p.Observed != nil {
			predictions = append(predictions, Named[Marginal]{fmt.Sprint(row+1, " observed"), *p.Observed})
		}
	}
	for _, g := range slices.Concat([]grid{
		marginalsGrid("parameter", s.Parameters), marginalsGrid("derived", s.Derived), hypothesesGrid(s.Hypotheses),
		marginalsGrid("prediction", predictions), comparisonGrid(s.Comparison), s.Constraints.grid(),
	}, s.Check.grids()) {
		g.write(b)
	}
	for _, warning := range s.Warnings {
		fmt.Fprintf(b, "\nwarning (%s): %s\n", warning.Code, Printable(warning.Message))
	}
	return nil
}

func marginalsGrid(title string, marginals Ordered[Marginal]) grid {
	if len(marginals) == 0 {
		return nil
	}
	g := grid{slices.Concat([]string{title, "mean", "sd"}, percents("", marginals[0].Value.Quantiles), []string{"mcse", "ess_bulk", "ess_tail", "rhat"})}
	for _, named := range marginals {
		m := &named.Value
		row := []string{named.Name, m.Mean.beside(m.SD), m.SD.text(4)}
		for _, q := range m.Quantiles {
			row = append(row, q.Value.beside(m.SD))
		}
		g = append(g, append(row, m.MCSE.text(2), m.ESSBulk.fixed(0), m.ESSTail.fixed(0), m.Rhat.fixed(3)))
	}
	return g
}

// percents heads the columns of some quantiles.
func percents(prefix string, quantiles Ordered[Number]) (heads []string) {
	for _, q := range quantiles {
		p, _ := strconv.ParseFloat(q.Name, 64) // The name was made from the number.
		heads = append(heads, fmt.Sprintf("%s%.12g%%", prefix, 100*p))
	}
	return heads
}

func hypothesesGrid(hypotheses []Hypothesis) grid {
	g := grid{{"hypothesis", "probability", "mcse"}}
	for _, h := range hypotheses {
		g = append(g, []string{h.Hypothesis, h.Probability.text(4), h.MCSE.text(2)})
	}
	return g
}

func comparisonGrid(contenders []Contender) grid {
	g := grid{{"comparison", "probability_best", "mcse", "expected_loss", "mcse"}}
	for _, c := range contenders {
		row := []string{c.Name, c.ProbabilityBest.text(4), c.ProbabilityBestMCSE.text(2), c.ExpectedLoss.text(4), c.ExpectedLossMCSE.text(2)}
		if c.RelativeLift != nil {
			g[0] = append(g[0][:len(row)], percents("lift ", c.RelativeLift.Quantiles)...)
			for _, q := range c.RelativeLift.Quantiles {
				row = append(row, q.Value.text(4))
			}
		}
		g = append(g, row)
	}
	return g
}

func (c *Constraints) grid() grid {
	if c == nil {
		return nil
	}
	return grid{
		{"constraints", "probability", "log_probability", "prior_probability", "log_bayes_factor", "acceptance_rate"},
		{c.Sampler, c.Probability.text(4), c.LogProbability.text(4), c.PriorProbability.text(4), c.LogBayesFactor.text(4), c.AcceptanceRate.text(3)},
	}
}

func (c *FitCheck) grids() []grid {
	if c == nil {
		return nil
	}
	loo, high := &c.LOO, ""
	if loo.HighParetoK != nil {
		high = strconv.Itoa(*loo.HighParetoK)
	}
	worst := grid{{"worst row", "observed", "expected", "log_density", "pareto_k"}}
	for _, r := range loo.Worst {
		worst = append(worst, []string{strconv.Itoa(r.Row), r.Observed.text(6), r.Expected.text(6), r.LogDensity.fixed(2), r.ParetoK.fixed(2)})
	}
	return []grid{marginalsGrid("check", Ordered[Marginal]{{"r2", c.R2}}), {
		{"leave-one-out", "elpd", "se", "p_loo", "max_pareto_k", "high_pareto_k"},
		{loo.Method, loo.ELPD.fixed(1), loo.SE.fixed(1), loo.PLOO.fixed(1), loo.MaxParetoK.fixed(2), high},
	}, worst}
}

func (n *Number) exists() bool { return kernel.Finite(float64(*n)) }

// spelt is empty for a figure that does not apply, and a dash for one that does not exist.
func (n *Number) spelt(format string, precision int) string {
	switch {
	case n == nil:
		return ""
	case !n.exists():
		return "-"
	}
	return fmt.Sprintf(format, precision, float64(*n))
}

func (n *Number) fixed(decimals int) string { return n.spelt("%.*f", decimals) }

// text gives so many significant digits, and no exponent to a number of an everyday size.
func (n *Number) text(digits int) string {
	if n != nil {
		if size := math.Abs(float64(*n)); size == 0 || size >= math.Pow10(digits)-0.5 && size < 1e12 {
			return n.fixed(0)
		}
	}
	return strings.TrimSuffix(n.spelt("%#.*g", digits), ".")
}

// beside gives four significant digits, or as many more as it takes to show two of an sd.
func (n *Number) beside(sd Number) string {
	digits := 4
	if ratio := math.Abs(float64(*n / sd)); ratio > 100 && sd > 0 {
		digits = 3 + int(min(math.Log10(ratio), 14))
	}
	return n.text(digits)
}
