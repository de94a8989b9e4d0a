package inference

import (
	"context"
	"math"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// Region describes the inequalities of a model.
type Region struct {
	Sampler   string
	Conflicts []Conflict
}

// Conflict is an inequality that the data contradict.
type Conflict struct {
	Text        string
	Probability float64 // that it holds, without the inequalities
}

// restrict confines the posterior to the inequalities among the constraints.
func (p *Posterior) restrict(ctx context.Context, constraints []Constraint, options Options) error {
	var inequalities []Constraint
	for _, c := range constraints {
		if c.Relation == expression.Equal {
			continue
		}
		if l := p.Simplify(c.Linear); len(l.Terms) > 0 {
			inequalities = append(inequalities, c)
		} else if l.Constant < 0 {
			return fault.New(fault.InfeasibleConstraints, c.Pointer,
				"%s cannot hold, given the values that are pinned: remove or change it, or the pin", fault.Quote(c.Text))
		}
	}
	if len(inequalities) == 0 {
		return nil
	}
	if err := p.CheckDrawable(); err != nil {
		return err
	}
	k := len(p.sys.names)
	rows, offsets := kernel.NewMatrix(len(inequalities), k), make([]float64, len(inequalities))
	for i, c := range inequalities {
		copy(rows.Row(i), dense(c.Linear, k))
		offsets[i] = c.Constant
	}
	r := &rejection{law: p.law, slacks: kernel.NewAffine(rows, offsets), inequalities: len(inequalities),
		coefficients: k, scales: len(p.sys.blocks), markov: p.Method == Gibbs}
	p.Region = &Region{Sampler: "rejection"}
	if err := r.pilot(ctx, inequalities, options, p.Region); err != nil {
		return err
	}
	p.law, p.LogEvidence = r, math.NaN()
	if p.Method != Gibbs {
		p.Method = Independent
	}
	return nil
}

// rejection restricts a posterior to a region by discarding whole draws. A
// Markov chain watched only while it is in the region is again a Markov chain,
// whose stationary distribution is the restricted one.
type rejection struct {
	law
	slacks                             *kernel.Affine
	inequalities, coefficients, scales int
	markov                             bool
}

func (*rejection) marginal(Quantity) dist.Continuous { return nil }

func (*rejection) scaleMarginals() (sigma, sigma2 Marginal) { return nil, nil }

// pilot refuses a region that rejection cannot reach promptly, and notes the inequalities that are seldom met.
func (r *rejection) pilot(ctx context.Context, inequalities []Constraint, options Options, region *Region) error {
	const enough, mostProposals = 50, 2e8
	s, rng := r.newSampler(0).(*rejectionSampler), random.New(options.Seed, streamPilot)
	met, proposed, accepted := make([]float64, len(inequalities)), 0.0, 0.0
	for budget := 4e6 / float64(r.coefficients+r.inequalities); proposed < 2000 || accepted < enough && proposed < budget; {
		if err := s.propose(ctx, rng); err != nil {
			return err
		}
		proposed += tile
		for j := range tile {
			if s.inside(j) {
				accepted++
			}
			for i := range met {
				if s.slack.At(i, j) >= 0 {
					met[i]++
				}
			}
		}
	}
	if accepted < enough || float64(options.Draws)*proposed/accepted > mostProposals {
		return fault.New(fault.RejectionExhausted, "/constraints",
			"only %.0f of %.0f trial draws met the constraints, too few for rejection: relax them, or give a prior that agrees with them",
			accepted, proposed)
	}
	for i, c := range inequalities {
		if met[i] < 0.01*proposed {
			region.Conflicts = append(region.Conflicts, Conflict{c.Text, met[i] / proposed})
		}
	}
	return nil
}

func (r *rejection) newSampler(chain int) Sampler {
	return &rejectionSampler{
		rejection: r, source: r.law.newSampler(chain), next: tile,
		proposals: kernel.NewMatrix(r.coefficients+r.scales, tile), slack: kernel.NewMatrix(r.inequalities, tile),
	}
}

type rejectionSampler struct {
	*rejection
	source           Sampler
	proposals, slack kernel.Matrix
	next             int // the first proposal not yet looked at
}

func (s *rejectionSampler) propose(ctx context.Context, rng *random.Stream) error {
	if _, err := s.source.Fill(ctx, rng, s.proposals); err != nil {
		return err
	}
	s.slacks.Apply(s.slack, s.proposals.Slice(0, s.coefficients, 0, tile), nil)
	s.next = 0
	return ctx.Err()
}

func (s *rejectionSampler) inside(j int) bool {
	for i := range s.inequalities {
		if s.slack.At(i, j) < 0 {
			return false
		}
	}
	return true
}

func (s *rejectionSampler) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (proposals int, err error) {
	if !s.markov {
		s.next = tile // A chain must go on from where it stopped; independent draws must depend on rng alone.
	}
	for kept := 0; kept < dst.Cols; s.next++ {
		if s.next == tile {
			if err := s.propose(ctx, rng); err != nil {
				return 0, err
			}
		}
		proposals++
		if s.inside(s.next) {
			for i := range dst.Rows {
				dst.Set(i, kept, s.proposals.At(i, s.next))
			}
			kept++
		}
	}
	return proposals, nil
}
