package inference

import (
	"context"

	"credence/internal/inference/truncated"
)

// amongGeneral picks between discarding whole draws and a chain that stays in the region.
func (c *chooser) amongGeneral(ctx context.Context) (err error) {
	const ample = 0.15 // At this rate a chain could hardly be cheaper.
	r := newRejection(c.free, c.sys, c.inequalities)
	pilot := r.newSampler(0)
	r.rate, err = c.tryRejection(r.cost(), func(proposals int) (accepted, proposed int, err error) {
		return pilot.trial(ctx, c.rng, proposals)
	})
	if err != nil {
		return err
	}
	if r.rate > 0 {
		discarding := candidate{name: "rejection", cost: r.cost() / r.rate, newSampler: func(chain int) Sampler { return r.newSampler(chain) }}
		if r.markov {
			discarding.warmUp = 10
		}
		c.consider(discarding)
	}
	if r.rate < conflictLevel {
		if err := c.diagnoseAtTypicalScales(ctx); err != nil {
			return err
		}
	}
	if c.options.Rejection || r.rate >= ample {
		return nil
	}

	modes, err := findConfinedModes(ctx, c.sys, c.inequalities)
	if err != nil {
		return err
	}
	for _, axes := range []truncated.Axes{truncated.AlongWalls, truncated.Rounded} {
		w := newWalker(c.sys, modes, axes)
		time, err := c.tryChain(ctx, w.cost(), func(chain, steps int) Sampler { return w.newChain(chain, steps) })
		if err != nil || time < 3 {
			return err
		}
	}
	return nil
}

// diagnoseAtTypicalScales judges the region under the normal posterior that holds at the scales' mode.
func (c *chooser) diagnoseAtTypicalScales(ctx context.Context) error {
	f := c.sys.frameAt(c.free.typicalScales())
	region, _, err := c.inequalities.place(ctx, f, 1)
	if err != nil {
		return err
	}
	centre, err := region.NewCentre(ctx, 1)
	if err == nil {
		err = c.findConflicts(ctx, f, centre)
	}
	if err != nil || c.Region.Conflicts != nil {
		return err
	}
	_, estimate, err := pilotTilting(ctx, centre, truncated.Known(1), c.rng.Uint64())
	c.noteIfNarrow(estimate)
	return err
}
