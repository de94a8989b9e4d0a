package multilevel

import (
	"slices"

	"credence/internal/inference/kernel"
)

// Sampler makes Markov chains. A sweep moves each family's scales with its
// effects integrated out, which neither sticks near τ = 0 nor slows as the levels
// grow; then it draws those effects; and last it draws every scale given all the effects.
type Sampler struct {
	*Model
	start      *state
	visited    kernel.Matrix // the pilot's draws of φ
	proposals  []proposal    // by family
	peaks      peaks
	sweeps     int      // for each draw
	strain     float64  // how many times its estimate a sweep was found to cost, at least 1
	weaveEvery int      // the period of the moves in the view
	scanner    *scanner // nil if every sweep is full
}

// unknownNoise lists the unknown σ's.
func (m *Model) unknownNoise() []int {
	count, _ := slices.BinarySearch(m.unknown, len(m.Noise))
	return m.unknown[:count]
}

// collapsed lists the elements of φ that a family moves. A σ is left to its
// own conditional if it is one of many, or if its rows far outnumber the effects.
func (f *family) collapsed() []int {
	const mostNoise, plenty = 2, 8
	noise := len(f.unknownNoise())
	return slices.DeleteFunc(slices.Clone(f.unknown), func(i int) bool {
		if i < len(f.Noise) {
			return noise > mostNoise || f.Noise[i].Count > plenty*float64(f.size)
		}
		return !slices.ContainsFunc(f.own, func(own *factor) bool { return own.scales <= i && i < own.to })
	})
}

// SweepCost is roughly the nanoseconds that a sweep takes.
func (m *Model) SweepCost() float64 {
	cost := m.scalesCost()
	if m.trades != nil {
		cost += float64(m.Columns.Cols*len(m.factors) + 10*m.size)
	}
	for _, f := range m.families {
		cost += float64(2+len(f.collapsed()))*f.cost() + f.couplingCost()
	}
	return cost
}

// sliceTries is about the densities that a slice takes.
const sliceTries = 4

// scalesCost is that of the slices in drawScales.
func (m *Model) scalesCost() (cost float64) {
	for _, f := range m.factors {
		each := f.covarianceCost()
		if m.Overlap != nil && f.Dense.Rows > 0 {
			each += m.priorCost()
		}
		cost += sliceTries * float64(f.to-f.scales) * each
	}
	if m.Overlap != nil && m.Relative {
		cost += sliceTries * m.priorCost()
	}
	return cost
}

func (f *family) couplingCost() (cost float64) {
	for _, tier := range f.tiers {
		cost += 0.7 * float64(len(tier.coupling.values))
	}
	return cost
}

// Cost is roughly the nanoseconds that a chain's step takes.
func (s *Sampler) Cost() float64 {
	if s.scanner != nil {
		return float64(s.sweeps) * s.scanner.cost
	}
	return float64(s.sweeps) * s.sweepCost()
}

// sweepCost is SweepCost with the moves in the view.
func (s *Sampler) sweepCost() float64 {
	cost := s.SweepCost()
	for _, f := range s.families {
		for _, own := range f.own {
			if own.mixed {
				cost += sliceTries * float64(len(own.unknown)) * f.cost() / float64(s.weaveEvery)
			}
		}
	}
	return s.strain * cost
}

// Scans reports whether most sweeps do without a factorisation.
func (s *Sampler) Scans() bool { return s.scanner != nil }

// Typical returns a state from the bulk of the posterior: x at its conditional
// mean, the scales as a chain reports them, and the triangle of γ with one family's effects integrated out.
func (s *Sampler) Typical() (x, scales []float64, root kernel.Matrix) {
	state := s.typical()
	return state.x, state.report(nil), state.trees[0].root
}

// whole fits one t to all that the pilot visited.
func (s *Sampler) whole() peak { return s.newPeak(s.visited, 0, s.unknown, nil) }

func (s *Sampler) typical() *state {
	state := s.newState()
	state.copyFrom(s.start)
	var typical peak
	if len(s.peaks) > 1 { // Their mean may lie between them.
		typical = s.peaks[0]
	} else {
		typical = s.whole()
	}
	typical.move(state.view, func(phi []float64) {
		for _, part := range typical.parts {
			for j, i := range part.elements {
				phi[i] = part.mean[j]
			}
		}
	})
	state.copyFrom(state)
	state.centre()
	return state
}
