package inference

import (
	"context"
	"errors"
	"math"

	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// amongElliptical tries the samplers of package truncated, from the simplest,
// and stops once the next could not be cheaper. They draw only the constrained
// coordinates and σ; the other coordinates are then plain normals.
func (c *chooser) amongElliptical(ctx context.Context, e *elliptical) error {
	scale := e.unrestrictedScale()
	region, f, err := c.inequalities.place(ctx, e.frame, scale.Mode(0, 0))
	if err != nil {
		return err
	}
	completing := 10 + float64(c.sys.k)*(1.5+0.06*float64(len(c.sys.names)))

	rejection := truncated.NewRejection(region, scale)
	rejection.Rate, err = c.tryRejection(rejection.Cost(), func(proposals int) (accepted, proposed int, err error) {
		accepted, proposed = rejection.Trial(c.rng, proposals)
		return accepted, proposed, ctx.Err()
	})
	if err != nil {
		return err
	}
	if rejection.Rate > 0 {
		finish := c.sys.completion(f, region.Dims)
		c.consider(candidate{name: "rejection", cost: completing + rejection.Cost()/rejection.Rate,
			newSampler: func(int) Sampler { return finish(rejection.NewSampler()) }})
	}
	if rejection.Rate >= conflictLevel && (c.options.Rejection || c.best.cost < completing+100*float64(region.Dims+1)) {
		return nil
	}

	centre, err := region.NewCentre(ctx, scale.Mode(0, 0))
	if err == nil && rejection.Rate < conflictLevel {
		err = c.findConflicts(ctx, e.frame, centre)
	}
	if err != nil || c.options.Rejection {
		return err
	}
	if err := centre.Settle(ctx, scale); err != nil {
		return err
	}
	tilting, estimate, err := pilotTilting(ctx, centre, scale, c.rng.Uint64())
	if err != nil {
		return err
	}
	c.noteIfNarrow(estimate)
	if tilting != nil && tilting.Rate > 0 {
		finish := c.sys.completion(f.moved(tilting.Coordinates()), region.Dims)
		c.consider(candidate{name: "tilting", cost: completing + tilting.Cost()/tilting.Rate,
			newSampler: func(int) Sampler { return finish(tilting.NewSampler()) }})
	}

	for _, newChain := range []func() *truncated.Chain{
		func() *truncated.Chain { return truncated.NewChain(centre.NewWalk(truncated.AlongWalls), scale) },
		func() *truncated.Chain { return truncated.NewChain(centre.NewWalk(truncated.Rounded), scale) },
		func() *truncated.Chain { return truncated.NewOrbit(ctx, c.rng, centre, scale) },
	} {
		chain := newChain()
		if chain == nil || c.best.price(c.options.Draws) < (candidate{cost: completing + chain.Cost(), warmUp: 1}).price(c.options.Draws)+pilotWorth {
			break
		}
		finish := c.sys.completion(f.moved(chain.Coordinates()), region.Dims)
		time, err := c.tryChain(ctx, completing+chain.Cost(), func(_, steps int) Sampler { return finish(chain.NewSampler(steps)) })
		if err != nil || time < 3 {
			return err
		}
	}
	return ctx.Err()
}

// pilotWorth is the least saving for which another pilot is run.
const pilotWorth = 1e7

// pilotTilting returns a tried sampler, or nil if σ's tilted distribution is improper.
func pilotTilting(ctx context.Context, centre *truncated.Centre, scale truncated.Scale, seed uint64) (*truncated.Tilting, Estimate, error) {
	tilting, err := truncated.NewTilting(ctx, centre, scale)
	if _, improper := errors.AsType[*fault.Error](err); improper {
		return nil, Estimate{RelError: math.Inf(1)}, nil
	}
	if err != nil {
		return nil, outOfReach, err
	}
	estimate, err := tilting.Pilot(ctx, seed)
	return tilting, estimate, err
}

// completion returns what makes a completer of a sampler of a frame's first dims coordinates.
func (s *system) completion(f frame, dims int) func(truncated.Sampler) Sampler {
	transform := kernel.NewAffine(s.pins.Lift(f.root), s.pins.Solution(f.centre))
	return func(source truncated.Sampler) Sampler {
		return &completer{source: source, dims: dims, transform: transform, coefficients: len(s.names), z: kernel.NewMatrix(s.k, tile)}
	}
}

// completer turns draws of the constrained coordinates into whole draws.
type completer struct {
	source             truncated.Sampler
	dims, coefficients int
	transform          *kernel.Affine
	z                  kernel.Matrix
	sigmas             [tile]float64
}

func (c *completer) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (proposals int, err error) {
	for from := 0; from < dst.Cols; from += tile {
		count := min(tile, dst.Cols-from)
		z, sigmas := kernel.Matrix{Rows: c.z.Rows, Cols: count, Stride: count, Data: c.z.Data}, c.sigmas[:count]
		used, err := c.source.Fill(ctx, rng, z.Slice(0, c.dims, 0, count), sigmas)
		if err != nil {
			return 0, err
		}
		proposals += used
		rng.Normals(z.Data[c.dims*count : z.Rows*count])
		c.transform.Apply(dst.Slice(0, c.coefficients, from, from+count), z, sigmas)
		if dst.Rows > c.coefficients {
			copy(dst.Row(c.coefficients)[from:], sigmas)
		}
	}
	return proposals, nil
}

// unrestrictedScale returns σ's distribution without the inequalities.
func (e *elliptical) unrestrictedScale() truncated.Scale {
	if e.scale == nil {
		return truncated.Known(1)
	}
	b := &e.sys.blocks[0]
	return &unknownScale{e, b.prior, b.count - float64(e.sys.k), b.Residual * b.Residual}
}

// unknownScale is σ's prior, after count residuals with the given sum of squares.
type unknownScale struct {
	*elliptical
	prior          ScalePrior
	count, squares float64
}

func (s *unknownScale) Fill(rng *random.Stream, sigmas []float64) { s.scale.fill(rng, sigmas) }

func (s *unknownScale) Mode(count, squares float64) float64 {
	return s.prior.mode(s.count+count, s.squares+squares)
}

func (s *unknownScale) Draw(rng *random.Stream, count, squares float64) float64 {
	return s.prior.Draw(rng, s.count+count, s.squares+squares)
}

func (s *unknownScale) Tilt(unit, slope float64) (func(*random.Stream) float64, float64, error) {
	tilted, err := tabulate(s.sys, unit, func(u, precision float64) float64 {
		return -s.count*u - s.squares/unit/unit*precision/2 + slope*(math.Sqrt(precision)-1)
	})
	if err != nil {
		return nil, 0, err
	}
	return tilted.draw, tilted.LogMass - s.count*math.Log(unit) - logIntegral(s.prior, s.count, s.squares), nil
}
