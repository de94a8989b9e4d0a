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

func (p *plan) regionWarnings() []Warning {
	region := p.posterior.Region
	if region == nil || len(region.Conflicts) == 0 {
		return nil
	}
	var parts []string
	for _, c := range region.Conflicts {
		parts = append(parts, fmt.Sprintf("%s (probability %.2g)", fault.Quote(c.Text), c.Probability))
	}
	return []Warning{{"constraints_conflict", "the data contradict " + strings.Join(parts, ", ") +
		": check the constraint, or consider a hierarchical or more informative prior in its place"}}
}
