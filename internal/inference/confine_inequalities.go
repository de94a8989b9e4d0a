package inference

import (
	"context"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/polytope"
	"credence/internal/inference/truncated"
)

// inequalities are the constraints that pins do not settle, reduced to slabs over γ that leave room.
type inequalities struct {
	polytope.Reduction
	sources []Constraint // what the slabs' ends refer to
}

// reduce finds the region that some inequalities leave, under the given pins.
func reduce(ctx context.Context, pins *linear.Echelon, sources []Constraint) (*inequalities, error) {
	rows := kernel.NewMatrix(len(sources), len(pins.Free())+1)
	for i, c := range sources {
		copy(rows.Row(i), restrict(pins, c.Linear))
	}
	reduction, err := polytope.Reduce(ctx, rows)
	return &inequalities{reduction, sources}, err
}

// reduceConstraints proves the inequalities feasible, and adds to pins those
// that leave no room. It returns nil if none remain.
func reduceConstraints(ctx context.Context, pins *linear.Echelon, constraints []Constraint) (*inequalities, error) {
	sources := slices.DeleteFunc(slices.Clone(constraints), func(c Constraint) bool { return c.Relation == expression.Equal })
	if len(sources) == 0 {
		return nil, nil
	}
	for {
		in, err := reduce(ctx, pins, sources)
		if err != nil {
			return nil, err
		}
		if in.Clash != nil {
			return nil, in.errClash(in.Clash, pins.Rank() > 0)
		}
		if in.Tight == nil {
			if len(in.Slabs) == 0 {
				return nil, nil
			}
			return in, nil
		}
		rank := pins.Rank()
		for _, i := range in.Tight {
			pins.Add(dense(sources[i].Linear, pins.Unknowns())) // One that disagrees shows as a clash next time.
		}
		if pins.Rank() == rank {
			return nil, in.errClash(in.Tight, true)
		}
	}
}

func (in *inequalities) errClash(clash []int, pinned bool) error {
	texts := make([]string, len(clash))
	for i, at := range clash {
		texts[i] = in.sources[at].Text
	}
	verdict := "cannot all hold"
	if len(clash) == 1 {
		verdict = "cannot hold"
	}
	if pinned {
		verdict += ", given the equalities and pins"
	}
	return fault.New(fault.InfeasibleConstraints, in.sources[slices.Max(clash)].Pointer,
		"%s %s: remove or relax one of these", fault.List(texts), verdict)
}

// place returns the region in a frame's coordinates θ, where θ is of the order
// of sigma, and the frame rotated so that only its first axes are constrained.
func (in *inequalities) place(ctx context.Context, f frame, sigma float64) (*truncated.Region, frame, error) {
	f.root = f.root.Clone()
	region, err := truncated.NewRegion(ctx, in.Slabs, in.Rank, f.centre, f.root, sigma)
	return region, f, err
}

// moved returns a placed frame over a sampler's coordinates, which replace its first axes.
func (f frame) moved(c truncated.Coordinates) frame {
	k := len(f.centre)
	f.centre = c.Origin.Point()
	if c.Basis != nil {
		d := c.Basis.Rows
		lead := f.root.Slice(0, k, 0, d)
		f.root = f.root.Clone()
		kernel.NewAffine(lead, nil).Apply(f.root.Slice(0, k, 0, d), *c.Basis, nil)
		f.logDet -= linear.LogDet(*c.Basis, d)
	}
	return f
}

// bound is an inequality on one coefficient.
type bound struct {
	index  int
	lo, hi float64
}

func (in *inequalities) bounds() []bound {
	var bounds []bound
	for _, c := range in.sources {
		if len(c.Terms) != 1 {
			continue
		}
		b := bound{c.Terms[0].Index, 0 - c.Constant/c.Terms[0].Weight, math.Inf(1)}
		if c.Terms[0].Weight < 0 {
			b.lo, b.hi = math.Inf(-1), b.lo
		}
		bounds = append(bounds, b)
	}
	return bounds
}

// boundedSystem returns the system with the tails that it has within the region,
// where a direction that is bounded both ways no longer spreads with the scales.
func (in *inequalities) boundedSystem(ctx context.Context, s *system) (*system, error) {
	if !slices.ContainsFunc(s.tails.scale, func(index float64) bool { return index <= highestMoment }) {
		return s, nil
	}
	rows, err := polytope.Bounded(ctx, in.Slabs)
	if err != nil || len(rows) == 0 {
		return s, err
	}
	bounded, anchors := *s, s.tails.anchors.Clone()
	for _, row := range rows {
		anchors.Add(append(slices.Clip(row), 0))
	}
	bounded.tails = newTails(s.blocks, anchors)
	return &bounded, nil
}

// ends lists the inequalities that bound the slabs. They imply the others.
func (in *inequalities) ends() []int {
	var ends []int
	for _, slab := range in.Slabs {
		ends = append(ends, slab.LoFrom, slab.HiFrom)
	}
	return slices.DeleteFunc(ends, func(at int) bool { return at < 0 })
}
