package inference

import (
	"context"
	"slices"

	"credence/internal/expression"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/multilevel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// levels is a hierarchical posterior as package multilevel computes it: over x,
// which is γ and then the sparse effects.
type levels struct {
	*layout
	sys    *system
	sparse *multilevel.Model
	turn   *multilevel.Turn // from that x to the one that sparse has
	wanted []placed         // the coefficients that a draw needs, other than the pinned ones

	newSource func() source
	chains    *multilevel.Sampler // nil where draws are independent
	given     *givenScale         // nil where they are not
}

// placed is a coefficient and its place in x.
type placed struct{ coefficient, place int32 }

// source makes one draw after another. What it returns lasts until the next.
type source interface {
	Step(ctx context.Context, rng *random.Stream) (x, scales []float64, err error)
}

// place returns a coefficient's place in x, or −1 if pins determine it from γ.
func (h *levels) place(coefficient int) int {
	at, isDense := slices.BinarySearch(h.dense, coefficient)
	if !isDense {
		f, column, level := h.locate(coefficient)
		return h.sparse.First(len(h.model.Sets)+f) + level*len(h.model.Groupings[f].Columns) + column
	}
	if place, free := slices.BinarySearch(h.sys.pins.Free(), at); free {
		return place
	}
	return -1
}

// overX restates a function of the coefficients.
func (h *levels) overX(function expression.Linear) expression.Linear {
	out, _ := h.narrow(function)
	if h.sys.pins.Rank() > 0 {
		row := restrict(h.sys.pins, out)
		out = Sparse(row[:h.sys.k], -row[h.sys.k])
	}
	for _, term := range function.Terms {
		if _, isDense := slices.BinarySearch(h.dense, term.Index); !isDense {
			out.Terms = append(out.Terms, expression.Term{Index: h.place(term.Index), Weight: term.Weight})
		}
	}
	return h.turn.Restate(out)
}

// coefficients returns all of them at x.
func (h *levels) coefficients(x []float64) []float64 {
	x = h.turn.Restore(x, new([]float64))
	beta := make([]float64, len(h.model.Names))
	for j := range beta {
		if place := h.place(j); place >= 0 {
			beta[j] = x[place]
		}
	}
	for at, v := range h.sys.pins.Solution(x) {
		beta[h.dense[at]] = v
	}
	return beta
}

func (h *levels) marginal(q Quantity) dist.Continuous {
	if h.given == nil {
		return nil
	}
	return h.given.marginal(q)
}

func (h *levels) scaleMarginals() (sigma, sigma2 Marginal) {
	if h.given == nil || h.given.scale == nil {
		return nil, nil
	}
	return h.given.scale.marginals()
}

func (h *levels) typicalScales() []float64 {
	_, scales := h.typical()
	return scales
}

// typical returns scales from the bulk of the posterior, and x's mean there.
func (h *levels) typical() (x, scales []float64) {
	if h.given != nil {
		return h.given.typical()
	}
	x, scales, _ = h.chains.Typical()
	return x, scales
}

// mass integrates the density of the scales by importance sampling. Crossed factors put it out of reach.
func (h *levels) mass(ctx context.Context, effort truncated.Effort) (Estimate, error) {
	if !h.sparse.Nested() {
		return outOfReach, nil
	}
	return h.average(ctx, effort, h.chains.NewWeigher())
}

func (h *levels) average(ctx context.Context, effort truncated.Effort, weigh multilevel.Weigher) (Estimate, error) {
	const least = 16
	cost := h.sparse.SweepCost() / 3
	size := int(max(2, min(4*effort.Cost/least/cost, 32)))
	return truncated.Average(ctx, effort, least, float64(size)*cost, func(rng *random.Stream) (float64, error) { return weigh(rng, size), nil })
}

func (h *levels) newSampler(int) Sampler { return &levelSampler{levels: h, source: h.newSource()} }

// levelSampler writes out a source's draws, less any that are outside its walls.
type levelSampler struct {
	*levels
	source source
	walls  []expression.Linear
	rate   float64 // the expected share within the walls, which caps the loop
	space  []float64
}

func (s *levelSampler) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (proposals int, err error) {
	for i := 0; i < dst.Cols; {
		x, scales, err := s.source.Step(ctx, rng)
		if err != nil {
			return 0, s.translate(err)
		}
		if proposals++; !within(s.walls, x) {
			if proposals > truncated.MostProposals(dst.Cols, s.rate) {
				return 0, truncated.ErrStalled
			}
			continue
		}
		x = s.turn.Restore(x, &s.space)
		column, stride := dst.Data[i:], dst.Stride
		for _, at := range s.wanted {
			column[int(at.coefficient)*stride] = x[at.place]
		}
		if pins := s.sys.pins; pins.Rank() > 0 {
			beta := pins.Solution(x)
			for _, at := range pins.Pivots() {
				column[s.dense[at]*stride] = beta[at]
			}
		}
		for j, scale := range scales {
			column[(len(s.model.Names)+j)*stride] = scale
		}
		i++
	}
	return proposals, nil
}

func within(walls []expression.Linear, x []float64) bool {
	return !slices.ContainsFunc(walls, func(wall expression.Linear) bool { return wall.At(x) < 0 })
}
