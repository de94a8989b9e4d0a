package truncated

import (
	"context"
	"errors"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// ErrStalled says that a sampler accepted far less than its pilot led it to expect.
var ErrStalled = errors.New("the sampler stopped accepting proposals")

// MostProposals caps the proposals for some draws, at a hundred times what the acceptance rate leads one to expect.
func MostProposals(draws int, rate float64) int { return int(min(100*float64(draws+10)/rate, 1e15)) }

// Rejection draws from the unrestricted distribution and keeps what falls in
// the region. A proposal costs only the constrained coordinates.
type Rejection struct {
	*Region
	scale  Scale
	values *kernel.Affine
	// Rate is the expected share of proposals accepted, which caps the loop.
	Rate float64
}

// NewRejection returns the rejection sampler of a region.
func NewRejection(r *Region, scale Scale) *Rejection {
	return &Rejection{Region: r, scale: scale, values: kernel.NewAffine(r.rows, nil)}
}

// Cost is roughly the nanoseconds that a proposal takes.
func (r *Rejection) Cost() float64 {
	return 8 + float64(r.Dims) + float64(r.rows.Rows)*(1.5+0.05*float64(r.Dims))
}

const batch = 200

// NewSampler returns a sampler, whose coordinates are z itself.
func (r *Rejection) NewSampler() Sampler { return r.newSampler() }

func (r *Rejection) newSampler() *rejectionSampler {
	return &rejectionSampler{Rejection: r, z: kernel.NewMatrix(r.Dims, batch), at: kernel.NewMatrix(r.rows.Rows, batch)}
}

// Trial returns how many of a batch or more of proposals are accepted.
func (r *Rejection) Trial(rng *random.Stream, proposals int) (accepted, proposed int) {
	s := r.newSampler()
	for ; proposed < proposals; proposed += batch {
		accepted += len(s.propose(rng))
	}
	return accepted, proposed
}

type rejectionSampler struct {
	*Rejection
	z, at  kernel.Matrix
	sigmas [batch]float64
	kept   [batch]int
}

// propose makes a batch of proposals, and lists those inside.
func (s *rejectionSampler) propose(rng *random.Stream) []int {
	s.scale.Fill(rng, s.sigmas[:])
	rng.Normals(s.z.Data)
	s.values.Apply(s.at, s.z, s.sigmas[:])
	kept := s.kept[:]
	for i := range kept {
		kept[i] = i
	}
	for row, bounds := range s.bounds {
		values, count := s.at.Row(row), 0
		for _, i := range kept {
			kept[count] = i
			count += oneIf(values[i] >= bounds.lo) & oneIf(values[i] <= bounds.hi)
		}
		kept = kept[:count]
	}
	return kept
}

// oneIf compiles to no branch, which random proposals would mispredict.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (s *rejectionSampler) Fill(ctx context.Context, rng *random.Stream, y kernel.Matrix, sigmas []float64) (proposals int, err error) {
	for done := 0; done < len(sigmas); {
		kept := s.propose(rng)
		if room := len(sigmas) - done; len(kept) >= room {
			kept = kept[:room]
			proposals -= batch - 1 - kept[room-1]
		}
		if proposals += batch; proposals > MostProposals(len(sigmas), s.Rate) {
			return 0, ErrStalled
		}
		for j := range s.Dims {
			from, to := s.z.Row(j), y.Row(j)[done:]
			for at, i := range kept {
				to[at] = from[i]
			}
		}
		for at, i := range kept {
			sigmas[done+at] = s.sigmas[i]
		}
		done += len(kept)
		if err := ctx.Err(); err != nil {
			return 0, err
		}
	}
	return proposals, nil
}
