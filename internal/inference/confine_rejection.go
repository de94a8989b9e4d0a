package inference

import (
	"context"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// rejection restricts any posterior to a region by discarding whole draws. A
// Markov chain watched only while it is in the region is again a Markov chain,
// whose stationary distribution is the restricted one.
type rejection struct {
	source       law
	sys          *system
	margins      *kernel.Affine // by how much a draw meets each inequality
	inequalities int
	markov       bool
	rate         float64 // the expected share accepted, which caps the loop
}

func newRejection(source law, s *system, in *inequalities) *rejection {
	// Only the slabs' own ends are tested: an inequality that the pins settle may fail by rounding.
	k := len(s.names)
	rows := kernel.NewMatrix(2*len(in.Slabs), k)
	var offsets []float64
	for _, at := range in.ends() {
		copy(rows.Row(len(offsets)), dense(in.sources[at].Linear, k))
		offsets = append(offsets, in.sources[at].Constant)
	}
	_, markov := source.(*gibbs)
	return &rejection{source: source, sys: s, margins: kernel.NewAffine(rows.Slice(0, len(offsets), 0, k), offsets), inequalities: len(offsets), markov: markov}
}

// cost is that of a proposal.
func (r *rejection) cost() float64 {
	k := float64(len(r.sys.names))
	testing := float64(r.inequalities) * (1 + 0.05*k)
	if g, ok := r.source.(*gibbs); ok {
		_, sweep := g.whitened.usualSweep()
		return testing + float64(1+g.skipped)*sweep
	}
	return testing + 40 + k*(8+0.06*k)
}

func (r *rejection) newSampler(chain int) *rejectionSampler {
	return &rejectionSampler{
		rejection: r, sampler: r.source.newSampler(chain), next: tile,
		proposals: kernel.NewMatrix(len(r.sys.names)+len(r.sys.blocks), tile), margin: kernel.NewMatrix(r.inequalities, tile),
	}
}

type rejectionSampler struct {
	*rejection
	sampler           Sampler
	proposals, margin kernel.Matrix
	next              int // the first proposal not yet looked at
}

func (s *rejectionSampler) propose(ctx context.Context, rng *random.Stream) error {
	if _, err := s.sampler.Fill(ctx, rng, s.proposals); err != nil {
		return err
	}
	s.margins.Apply(s.margin, s.proposals.Slice(0, len(s.sys.names), 0, tile), nil)
	s.next = 0
	return ctx.Err()
}

func (s *rejectionSampler) inside(j int) bool {
	for i := range s.inequalities {
		if s.margin.At(i, j) < 0 {
			return false
		}
	}
	return true
}

// trial counts the accepted among at least some proposals.
func (s *rejectionSampler) trial(ctx context.Context, rng *random.Stream, proposals int) (accepted, proposed int, err error) {
	for ; proposed < proposals; proposed += tile {
		if err := s.propose(ctx, rng); err != nil {
			return 0, 0, err
		}
		for j := range tile {
			if s.inside(j) {
				accepted++
			}
		}
	}
	return accepted, proposed, nil
}

func (s *rejectionSampler) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (proposals int, err error) {
	if !s.markov {
		s.next = tile // A chain must go on from where it stopped; independent draws must depend on rng alone.
	}
	most := truncated.MostProposals(dst.Cols, s.rate)
	for kept := 0; kept < dst.Cols; s.next++ {
		if s.next == tile {
			if err := s.propose(ctx, rng); err != nil {
				return 0, err
			}
		}
		if proposals++; proposals > most {
			return 0, truncated.ErrStalled
		}
		if s.inside(s.next) {
			for i := range dst.Rows {
				dst.Set(i, kept, s.proposals.At(i, s.next))
			}
			kept++
		}
	}
	return proposals, nil
}
