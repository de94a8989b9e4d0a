package report

import (
	"fmt"
	"slices"
	"strings"

	"credence/internal/fault"
)

// convergenceWarnings names the outputs whose chains fail the thresholds of
// Vehtari and others (2021), Bayesian Analysis 16, 667–718, or are too short to judge.
func convergenceWarnings(entries []entry) []Warning {
	const mostRhat, leastESS = 1.01, 400
	var poor []string
	for _, e := range entries {
		if m := e.into; m.Rhat != nil && !(*m.Rhat <= mostRhat && *m.ESSBulk >= leastESS && *m.ESSTail >= leastESS) {
			poor = append(poor, e.name)
		}
	}
	if poor == nil {
		return nil
	}
	return []Warning{{"poor_convergence", fmt.Sprintf(
		"the chains have an R-hat over %g, or an effective sample size under %d, for %s: raise sampling.draws before relying on these figures",
		mostRhat, leastESS, fault.List(slices.Compact(poor)))}}
}

// warnings are those that are known before any draw.
func (p *plan) warnings() []Warning {
	warnings := p.regionWarnings()
	if column, a, b, found := p.model.SimilarLevels(); found {
		warnings = append(warnings, Warning{"similar_levels", fmt.Sprintf(
			"column %s has the levels %s and %s, which differ only in case, spacing, a full stop or encoding, and are fitted apart: if they are one, spell them alike",
			fault.Quote(column), fault.Quote(a), fault.Quote(b))})
	}
	if column, rows := p.model.Unplaced(); rows > 0 {
		warnings = append(warnings, Warning{"rows_without_level", fmt.Sprintf(
			"%s is missing in %.0f of the rows, which are in no level's model and no level's count of dropped rows: fill it in, or give them a level of their own",
			fault.Quote(column), rows)})
	}
	return warnings
}

var narrowWarning = Warning{"constraints_narrow", "the constraints leave under a millionth of the posterior, though the data do not contradict them: " +
	"the answer is sound, but it owes much to the constraints"}

func (p *plan) regionWarnings() []Warning {
	const mostNamed = 8
	region := p.posterior.Region
	switch {
	case region == nil:
		return nil
	case region.Narrow:
		return []Warning{narrowWarning}
	case region.Conflicts == nil:
		return nil
	}
	var parts []string
	for _, c := range region.Conflicts[:min(len(region.Conflicts), mostNamed)] {
		if part := fault.Quote(c.Text); c.Shortfall > 0 {
			parts = append(parts, fmt.Sprintf("%s (missed by %.3g, or %.1f standard errors)", part, c.Shortfall, c.SDs))
		} else {
			parts = append(parts, part)
		}
	}
	message := "the data contradict " + strings.Join(parts, ", ")
	if more := len(region.Conflicts) - mostNamed; more > 0 {
		message += fmt.Sprintf(" and %d more", more)
	}
	if region.Jointly {
		message += ", taken together"
	}
	return []Warning{{"constraints_conflict", message +
		". The answer obeys the constraints, but the model is in doubt: check them, or use a hierarchical or more informative prior in their place"}}
}

func outOfReachWarning(what string) Warning {
	return Warning{"probability_out_of_reach", "the probability of " + what + " could not be estimated with the effort that these draws allow: raise sampling.draws"}
}
