package truncated

import (
	"context"
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// Tilting proposes each coordinate in turn from a tilted normal, truncated to
// its basis row's bounds (Botev 2017). The log weight of a proposal is concave in
// z and in r = Sigma/σ, so its tangent plane at the centre bounds it. The tilts
// cancel that plane's slopes in z, and σ's own proposal absorbs the slope in r,
// which extends Botev and L'Ecuyer's (2015) t sampler to any distribution of σ.
//
// What remains is a ratio of at most 1. Accepting with that probability gives
// exact, independent draws, and its mean gives the probability of the region.
//
// Rows beyond the basis are met by rejection. Since 1[gap ≥ 0] ≤ exp(λ·gap),
// their multipliers λ may steer the proposal too.
type Tilting struct {
	*Centre
	// Rate is the expected share of proposals accepted, which caps the loop.
	Rate float64

	logBound  float64
	drawSigma func(*random.Stream) float64
}

// NewTilting returns the tilting sampler around a settled centre.
func NewTilting(ctx context.Context, c *Centre, scale Scale) (*Tilting, error) {
	// At full weight, each row beyond the basis would cost acceptance a factor of about e.
	if rest := len(c.gaps) - c.Dims; rest > 0 {
		c = c.clone()
		if err := c.reweigh(ctx, 1, 1/float64(rest)); err != nil {
			return nil, err
		}
	}
	t := &Tilting{Centre: c}
	steering := 0.0
	for i := c.Dims; i < len(c.gaps); i++ {
		steering += t.steering(i, 0, 1)
	}
	draw, logMean, err := scale.Tilt(c.Sigma, c.confined(c.Dims)-c.squares()+steering)
	t.drawSigma, t.logBound = draw, c.LogProbability()+steering+logMean
	return t, err
}

// Exact reports whether the bound holds, which needs the centre to have converged.
func (t *Tilting) Exact() bool { return t.converged }

// Cost is roughly the nanoseconds that a proposal takes.
func (t *Tilting) Cost() float64 {
	d := float64(t.Dims)
	return 40 + d*(95+0.1*d) + float64(len(t.gaps)-t.Dims)*(8+0.15*d)
}

// Coordinates are those of the sampler's draws.
func (t *Tilting) Coordinates() Coordinates { return Coordinates{Origin: t.Centre} }

// steering returns λ·gap for a row beyond the basis, which has the given value relative to the centre.
func (t *Tilting) steering(row int, value, r float64) float64 {
	pull, wall := -t.restWeight*t.barriers[row].tilt, t.gaps[row].lo
	if pull < 0 {
		wall = t.gaps[row].hi
	}
	if math.IsInf(wall, 0) {
		return 0
	}
	return pull * (value - r*wall/t.Sigma)
}

// propose draws σ and y, where x = X + σ·y, and returns the log of the ratio.
// It gives up, with −∞, once that is under floor.
func (t *Tilting) propose(rng *random.Stream, y []float64, floor float64) (sigma, logRatio float64) {
	sigma = t.drawSigma(rng)
	r, perSigma := t.Sigma/sigma, 1/sigma
	lag := (r - 1) / t.Sigma
	for j := range y {
		b, bounds := &t.barriers[j], t.gaps[j].scaled(perSigma)
		earlier := kernel.Dot(t.rows.Row(j)[:j], y[:j])
		shift := earlier - lag*t.X[j]
		logRatio += bounds.logMass(b.tilt+shift) - shift*shift/2 - b.logMass - (1-b.variance)*(r-1)
		if !(logRatio >= floor) {
			return sigma, math.Inf(-1)
		}
		y[j] = bounds.draw(rng, b.tilt+shift) - earlier
	}
	for i := t.Dims; i < len(t.gaps); i++ {
		value := kernel.Dot(t.rows.Row(i), y)
		if logRatio -= t.steering(i, value, r); !t.gaps[i].scaled(perSigma).holds(value) || logRatio < floor {
			return sigma, math.Inf(-1)
		}
	}
	return sigma, logRatio
}

// NewSampler returns a sampler of independent draws.
func (t *Tilting) NewSampler() Sampler { return &tiltingSampler{t, make([]float64, t.Dims)} }

type tiltingSampler struct {
	*Tilting
	y []float64
}

func (s *tiltingSampler) Fill(ctx context.Context, rng *random.Stream, y kernel.Matrix, sigmas []float64) (proposals int, err error) {
	most := MostProposals(len(sigmas), s.Rate)
	for done := 0; done < len(sigmas); {
		if proposals++; proposals > most {
			return 0, ErrStalled
		}
		if sigma, logRatio := s.propose(rng, s.y, -rng.Exponential()); !math.IsInf(logRatio, -1) {
			for j, v := range s.y {
				y.Set(j, done, v)
			}
			sigmas[done] = sigma
			done++
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
	}
	return proposals, nil
}
