package multilevel

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// wide is the width of a slice that can reach another mode of a log scale.
const wide = 30

// NewSampler runs a pilot chain by slice sampling, which needs no tuning, in
// windows that each move along the axes of the one before. The chains proper then
// propose from a t along those axes, at one factorisation a move. The windows
// double while the pilot mixes slowly, and the chains then take several sweeps a draw.
func (m *Model) NewSampler(ctx context.Context, rng *random.Stream, draws int) (*Sampler, error) {
	const shortest, longest, cheap, mostPilotCost, mostDrawingCost = 12, 400, 5e6, 1e9, 2e10
	const trusted, aim = 8, 4 // a window's length in autocorrelation times, and that time in draws
	s := &Sampler{Model: m, start: m.newState()}
	if err := s.search(ctx, rng); err != nil {
		return nil, err
	}
	cost := 2.5 * m.SweepCost()
	wanted := int(min(cheap/cost, longest, float64(50+draws/100)))
	for length := shortest; ; length *= 2 {
		time, err := s.window(ctx, rng, length)
		if err != nil {
			return nil, err
		}
		s.proposals = s.proposals[:0]
		for _, f := range m.families {
			s.proposals = append(s.proposals, newProposal(f.collapsed(), s.visited))
		}
		if length > max(shortest, wanted) && (float64(length) >= trusted*time*math.Sqrt(time/2) || float64(2*length)*cost > mostPilotCost || length > 1<<13) {
			s.sweeps = int(max(1, min(math.Round(time/aim+0.25), mostDrawingCost/m.SweepCost()/float64(draws))))
			return s, nil
		}
	}
}

// search looks along each scale for the dominant mode.
func (s *Sampler) search(ctx context.Context, rng *random.Stream) error {
	const sweeps, mostNoise = 3, 16
	state := s.start
	for range sweeps {
		for family, f := range s.families {
			current, elements := state.enter(family), f.collapsed()
			if noise := s.unknownNoise(); family == 0 && len(noise) <= mostNoise {
				elements = slices.Compact(slices.Sorted(slices.Values(slices.Concat(noise, elements))))
			}
			for _, i := range elements {
				current = slice(rng, &state.phi[i], current, wide, func() float64 { return state.factorise(family) })
				if err := ctx.Err(); err != nil {
					return err
				}
			}
			state.drawEffects(rng, family)
		}
		if err := state.drawScales(rng); err != nil {
			return err
		}
	}
	return nil
}

// window runs the pilot, keeps its φ's in visited, and returns the slowest
// autocorrelation time among those and a few effects of each factor.
func (s *Sampler) window(ctx context.Context, rng *random.Stream, length int) (time float64, err error) {
	const width, watchedEach = 8, 4
	var watched []int
	for _, f := range s.factors {
		for i := range min(watchedEach, f.Levels*f.width) {
			watched = append(watched, f.first+i*(f.Levels*f.width/min(watchedEach, f.Levels*f.width)))
		}
	}
	state, before := s.start, make([]float64, len(s.guess))
	visited := kernel.NewMatrix(length, len(before)+len(watched))
	for sweep := range length {
		state.trade(rng)
		for family, f := range s.families {
			current := state.enter(family)
			for axis, i := range f.collapsed() {
				if s.proposals == nil {
					current = slice(rng, &state.phi[i], current, width/2, func() float64 { return state.factorise(family) })
				} else {
					by := 0.0
					copy(before, state.phi)
					current = slice(rng, &by, current, width, func() float64 {
						s.proposals[family].shift(state.phi, before, axis, by)
						return state.factorise(family)
					})
				}
				if err := ctx.Err(); err != nil {
					return 0, err
				}
			}
			state.drawEffects(rng, family)
		}
		if err := state.drawScales(rng); err != nil {
			return 0, err
		}
		row := append(visited.Row(sweep)[:0], state.phi...)
		for _, place := range watched {
			row = append(row, state.x[place])
		}
	}
	s.visited, visited, time = visited, visited.Transpose(), 1
	for i := range visited.Rows {
		// The lag's correlation is taken less its noise, since this is the worst of many.
		draws := visited.Row(i)
		for _, lag := range []int{1, 4} {
			rho := stat.Correlation(draws[lag:], draws[:length-lag], nil)
			if rho -= 1.5 * (1 - rho*rho) / math.Sqrt(float64(length)); rho > 0.3 {
				rho = math.Pow(rho, 1/float64(lag))
				time = max(time, (1+rho)/max(1-rho, 1e-4))
			}
		}
	}
	return time, ctx.Err()
}
