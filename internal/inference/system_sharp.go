package inference

import (
	"math"
	"slices"

	"credence/internal/inference/linear"
)

// withSharpPriorsPinned returns a model with a pin for each prior that is narrower than the rounding of its own value,
// or nil if that changes nothing. No draw could show the difference, and a chain would see only the rounding.
// The posterior's model is m, or its dense part.
func (p *Posterior) withSharpPriorsPinned(m *Model) (pinned *Model) {
	const rounding = 1e-14
	if len(m.Priors) == 0 {
		return nil
	}
	beta, unit := p.roughCoefficients(), 1.0
	if noise := m.Groups[0]; m.Relative && noise.Prior == nil {
		unit = noise.SD
	} else if m.Relative {
		unit = p.sys.blocks[0].ownScale()
	}
	for i, prior := range p.model.Priors[:len(m.Priors)] {
		size := 0.0
		for _, term := range prior.Terms {
			size += math.Abs(term.Weight * beta[term.Index])
		}
		if prior.SD > 0 && unit*prior.SD < rounding*size {
			if pinned == nil {
				pinned = new(*m)
				pinned.Priors = slices.Clone(m.Priors)
			}
			pinned.Priors[i].SD = 0
		}
	}
	return pinned
}

// roughCoefficients fits the system's rows, each at a guess of its scale.
func (p *Posterior) roughCoefficients() []float64 {
	r := p.sys.triangleAt(p.sys.ownScales())
	for i, d := range p.model.deviations {
		if d.Prior == nil {
			linear.AddRows(r, p.sys.hierarchical.deviations[i], 1/d.SD)
		}
	}
	return p.sys.pins.Solution(linear.LeastSquares(r))
}
