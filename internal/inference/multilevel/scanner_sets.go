package multilevel

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

// hasOnlySets reports whether the model is all γ, and its scans can stretch each set's deviations together with its τ.
func (m *Model) hasOnlySets() bool { return m.size == m.k && m.hasPlainSets() }

// newSetScanner returns nil unless scans are far cheaper than a sweep of the given cost. The state must be typical,
// and factorised. along has lines that suit the walls, if there are any.
func (s *state) newSetScanner(ctx context.Context, sweepCost float64, walls []expression.Linear, along kernel.Matrix) (*scanner, error) {
	p, rows := s.newPass(0)
	sc, deviations := paceScans(p.lineCost(len(walls)), sweepCost), p.blocks[len(s.factors)].from
	if sc == nil || deviations == 0 {
		return nil, nil
	}
	lines, err := p.findLines(ctx, s, rows.Slice(0, deviations, 0, s.k), along)
	if lines.Rows == 0 {
		return nil, err
	}
	if err := p.setLines(ctx, lines, rows); err != nil {
		return nil, err
	}
	sc.passes, p.rates, p.spans = []*pass{p}, kernel.NewMatrix(lines.Rows, len(walls)), make([][2]int, lines.Rows-deviations)
	rates := make([]float64, p.lines.Rows)
	for w, wall := range walls {
		for i := range rates {
			rates[i] = expression.Linear{Terms: wall.Terms}.At(p.lines.Row(i))
			p.rates.Set(i, w, rates[i])
		}
		rounding := 1e-13 * floats.Norm(rates[:along.Rows], math.Inf(1))
		for i := range p.spans {
			if math.Abs(rates[i]) > rounding {
				if p.spans[i][1] == 0 {
					p.spans[i][0] = w
				}
				p.spans[i][1] = w + 1
			}
		}
	}
	return sc, nil
}

// findLines takes those that make a typical posterior's precision diagonal, and the deviations' part in it too, so that they
// suit other τ's as well. Within walls it keeps only those that move no deviation. Last comes, for each deviation, a line that moves
// no other. There are none if rounding forbids it.
func (p *pass) findLines(ctx context.Context, s *state, deviations, along kernel.Matrix) (lines kernel.Matrix, err error) {
	count, weighted := deviations.Rows, deviations.Clone()
	for _, block := range p.blocks[:len(s.factors)] {
		floats.Scale(math.Exp(-s.phi[block.scale]), weighted.Data[block.from*s.k:block.to*s.k])
	}
	spread := kernel.InvertUpper(s.trees[0].root.Slice(0, s.k, 0, s.k))
	axes, values, err := linear.RightSingular(ctx, kernel.Product(weighted, spread))
	if err != nil {
		return lines, err
	}
	lines = kernel.Product(axes, spread.Transpose())

	// The pseudo-inverse moves one deviation, and the rest of γ by its regression on that.
	moving := lines.Slice(0, count, 0, s.k)
	shares := kernel.Product(weighted, moving.Transpose())
	for _, block := range p.blocks[:len(s.factors)] {
		for i := block.from; i < block.to; i++ {
			for j, value := range values[:count] {
				shares.Row(i)[j] *= math.Exp(-s.phi[block.scale]) / (value * value)
			}
		}
	}
	singles := kernel.Product(shares, moving)
	miss := kernel.Product(singles, deviations.Transpose())
	for i := range count {
		miss.Row(i)[i]--
	}
	if along.Rows > 0 {
		lines.Rows, lines.Data = along.Rows+s.k-count, append(along.Clone().Data, lines.Data[count*s.k:]...)
	}
	if !(kernel.Norm(miss.Data) < 1e-8) {
		return kernel.Matrix{}, nil
	}
	return kernel.Matrix{Rows: lines.Rows + count, Cols: s.k, Stride: s.k, Data: append(lines.Data, singles.Data...)}, nil
}

func (p *pass) stretchSets(rng *random.Stream, s *state, space *passSpace, room []float64) {
	for _, set := range p.blocks[:len(s.factors)] {
		if s.priors[set.scale] != nil {
			p.stretch(rng, s, space, room, set)
		}
	}
}

// stretch multiplies a set's τ and its deviations alike, which only the other rows and the walls resist.
func (p *pass) stretch(rng *random.Stream, s *state, space *passSpace, room []float64, set block) {
	const width = 4
	along := func(dst []float64, m kernel.Matrix) {
		kernel.Combine(dst, m.Slice(len(p.spans)+set.from, len(p.spans)+set.to, 0, m.Cols), space.residuals[set.from:set.to])
	}
	along(space.move, p.lines)
	along(space.image, p.images)
	along(space.rates, p.rates)
	clear(space.image[:p.images.Rows-len(p.spans)]) // No later stretch reads this set's deviations.
	kernel.Multiply(space.pulls, space.image, space.weights)
	slope, curvature := kernel.Dot(space.pulls, space.residuals), kernel.Dot(space.pulls, space.image)
	reach := reachOf(space.rates, room)
	logTau, from, step := &s.phi[set.scale], s.phi[set.scale], 0.0
	density := func() float64 {
		if step = math.Expm1(*logTau - from); max(-step*reach.back, step*reach.ahead) > 1 || outOfRange(*logTau) {
			return math.Inf(-1)
		}
		return s.priors[set.scale].LogDensity(math.Exp(*logTau)) - step*(slope+step*curvature/2)
	}
	slice(rng, logTau, density(), width, density)
	kernel.Axpy(step, space.move, s.x)
	kernel.Axpy(step, space.image, space.residuals)
	kernel.Axpy(step, space.rates, room)
}
