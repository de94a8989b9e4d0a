package inference

import (
	"context"
	"errors"
	"math"

	"credence/internal/fault"
	"credence/internal/inference/diagnostics"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// Costs are estimates in nanoseconds, from counts of operations and never from
// the clock, so that a seed always leads to the same sampler.
const (
	// independenceWorth is how many times cheaper a chain must be to displace independent draws.
	independenceWorth = 2.5
	mostDrawingCost   = 3e10 // of all of a request's draws
	mostTrialCost     = 1e8
)

// Region describes the inequalities of a model.
type Region struct {
	Sampler   string // "rejection", "tilting" or "gibbs"
	Conflicts []Conflict
	// Jointly says that no one of the Conflicts is improbable alone, but that together they are.
	Jointly bool
	// Narrow says that the region has a tiny probability, though the data do not contradict it.
	Narrow bool
}

// candidate is one way to draw within the region.
type candidate struct {
	name       string
	newSampler func(chain int) Sampler
	cost       float64 // of one effective draw
	warmUp     int     // draws to discard; 0 where they are independent
}

// noCandidate loses to any other.
var noCandidate = candidate{cost: math.Inf(1)}

// price is the cost of all the draws, with a chain's marked up.
func (c candidate) price(draws int) float64 {
	if c.warmUp > 0 {
		return independenceWorth * c.cost * float64(draws+200)
	}
	return c.cost * float64(draws)
}

// chooser runs the pilots that pick a sampler.
type chooser struct {
	*Posterior
	rng  *random.Stream
	best candidate
}

func (c *chooser) consider(other candidate) {
	if c.best.newSampler == nil || other.price(c.options.Draws) < c.best.price(c.options.Draws) {
		c.best = other
	}
}

// confine restricts the posterior to its inequalities, by the sampler that a seeded pilot finds cheapest.
func (p *Posterior) confine(ctx context.Context) (err error) {
	if err := p.CheckDrawable(); err != nil {
		return err
	}
	p.Region = &Region{}
	c := &chooser{Posterior: p, rng: random.New(p.options.Seed, streamPilot), best: noCandidate}
	in := p.inequalities
	switch law := p.law.(type) {
	case *elliptical:
		err = c.amongElliptical(ctx, law)
	case *levels:
		in, err = &inequalities{sources: p.walls.standing}, c.amongLevels(ctx, law)
	default:
		err = c.amongGeneral(ctx)
	}
	if err != nil {
		return err
	}
	p.Region.Sampler, p.Method = c.best.name, Independent
	if c.best.warmUp > 0 {
		p.Method = Gibbs
	}
	p.law = &confined{law: p.free, candidate: c.best, bounds: in.bounds()}
	if p.inequalities != nil {
		p.moments, err = p.inequalities.boundedSystem(ctx, p.sys)
	}
	return err
}

// tryRejection measures the acceptance rate of plain rejection, or returns 0 if it is too low to measure.
// trial makes some more proposals, each of the given cost. A caller who insists on rejection gets a longer trial.
func (c *chooser) tryRejection(cost float64, trial func(proposals int) (accepted, proposed int, err error)) (rate float64, err error) {
	const enough = 20
	accepted, proposed, err := trial(int(min(2000, mostTrialCost/cost)) + 1)
	for c.options.Rejection && err == nil && accepted < enough && float64(proposed)*cost < mostTrialCost {
		var more, tried int
		more, tried, err = trial(proposed)
		accepted, proposed = accepted+more, proposed+tried
	}
	if accepted >= enough {
		rate = float64(accepted) / float64(proposed)
	}
	if err == nil && c.options.Rejection && float64(c.options.Draws)*cost > mostDrawingCost*rate {
		err = fault.New(fault.RejectionExhausted, "/sampling/method",
			`only %d of %d trial draws met the constraints, too few for rejection: leave the method as "auto", which has stronger samplers`,
			accepted, proposed)
	}
	return rate, err
}

// tryChain considers a Markov chain that takes some steps, each of the given
// cost, for each draw. It picks that number so that draws are nearly
// independent, and returns the autocorrelation time in steps.
func (c *chooser) tryChain(ctx context.Context, stepCost float64, newSampler func(chain, steps int) Sampler) (float64, error) {
	const discarded, trusted, aim, mostPilotCost = 50, 15, 2.5, 1e9
	// The slowest of many noisy times overstates them, so the pilot grows with what is at stake.
	length := min(max(300, c.options.Draws/100), 2000)
	draws := kernel.NewMatrix(len(c.sys.names)+len(c.sys.blocks), discarded+length)
	var workspace diagnostics.Workspace
	var time float64
	steps := 1
	for {
		if _, err := newSampler(0, steps).Fill(ctx, c.rng, draws); err != nil {
			return 0, err
		}
		slowest := 1.0
		for i := range draws.Rows {
			if ess := workspace.Chains(draws.Row(i)[discarded:], []int{length}, nil).ESSBulk; float64(length)/ess > slowest {
				slowest = float64(length) / ess
			}
		}
		// A short chain understates a long time, so look again with longer strides.
		time = slowest * float64(steps)
		next := 4 * steps
		if slowest < trusted || float64(next*length)*stepCost > mostPilotCost || time*stepCost > 2*c.best.cost {
			break
		}
		steps = next
	}
	steps = int(max(1, min(math.Ceil(time/aim), mostDrawingCost/stepCost/float64(c.options.Draws))))
	c.consider(candidate{
		name: "gibbs", cost: time * stepCost, warmUp: 20 + int(min(20*time/float64(steps), 1000)),
		newSampler: func(chain int) Sampler { return newSampler(chain, steps) },
	})
	return time, nil
}

// confined is a posterior within inequalities, which only draws can show.
type confined struct {
	law
	candidate candidate
	bounds    []bound
}

func (*confined) marginal(Quantity) dist.Continuous { return nil }

func (*confined) scaleMarginals() (sigma, sigma2 Marginal) { return nil, nil }

func (c *confined) newSampler(chain int) Sampler {
	return &confinedSampler{c.candidate.newSampler(chain), c.bounds, c.candidate.warmUp}
}

type confinedSampler struct {
	Sampler
	bounds []bound
	warmUp int
}

func (s *confinedSampler) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (proposals int, err error) {
	for ; s.warmUp > 0 && err == nil; s.warmUp -= dst.Cols {
		_, err = s.Sampler.Fill(ctx, rng, dst.Slice(0, dst.Rows, 0, min(s.warmUp, dst.Cols)))
	}
	if err == nil {
		proposals, err = s.Sampler.Fill(ctx, rng, dst)
	}
	if errors.Is(err, truncated.ErrStalled) {
		err = fault.New(fault.RejectionExhausted, "/constraints", `the sampler accepted far fewer draws than its pilot did: try another seed, or "method": "gibbs"`)
	}
	// Rounding can put a draw an ulp past a bound, and a price that must be ≥ 0 should never read −1e−17.
	for _, b := range s.bounds {
		row := dst.Row(b.index)
		for i, v := range row {
			if v < b.lo {
				row[i] = b.lo
			} else if v > b.hi {
				row[i] = b.hi
			}
		}
	}
	return proposals, err
}
