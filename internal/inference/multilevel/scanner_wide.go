package multilevel

import (
	"context"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"

	"gonum.org/v1/gonum/floats"
)

// Beside many coefficients, nearly all of a factorisation goes on γ. A scan instead draws γ along lines that make a typical
// posterior's precision the identity, with a family's effects following. Then it holds γ, and moves the scales with those effects integrated out.

const (
	fewestWide     = 12  // coefficients, for that to pay
	mostLineValues = 4e7 // in the lines and their images
)

// ScannerValues is roughly the most numbers that a sampler's scans hold beside so many coefficients and effects.
// Each family's lines cover all the effects, and their images its own: once for their priors, and once for each noise group.
func ScannerValues(coefficients, effects float64, factors, noiseGroups int) float64 {
	if coefficients < fewestWide || 2*coefficients*effects > mostLineValues {
		return 0
	}
	return min(coefficients*effects*float64(factors+1+noiseGroups), mostLineValues)
}

// newWideScanner returns nil unless scans apply, and are far cheaper than a sweep of the given cost. The state must be typical, and centred.
func (s *state) newWideScanner(ctx context.Context, sweepCost float64) (*scanner, error) {
	if !s.hasPlainSets() {
		return nil, nil
	}
	var passes []*pass
	var dense []kernel.Matrix
	cost, values := s.scalesCost(), 0
	for i, f := range s.families {
		p, rows := s.newPass(i)
		p.inner, passes, dense = f.withoutGamma(), append(passes, p), append(dense, rows)
		cost += p.lineCost(0) + f.couplingCost() + 2*sliceTries*float64(len(p.inner.collapsed()))*p.inner.cost()
		values += s.k * (p.rows + s.size)
	}
	sc := paceScans(cost, sweepCost)
	if sc == nil || values > mostLineValues {
		return nil, nil
	}
	for i, p := range passes {
		s.enter(i)
		if err := p.setLines(ctx, s.whitenedLines(ctx, i), dense[i]); err != nil {
			return nil, err
		}
		p.rates, p.spans = kernel.NewMatrix(s.k, 0), make([][2]int, s.k)
	}
	sc.passes = passes
	return sc, nil
}

// whitenedLines returns how x moves with each of γ's z's, in a family that is factorised.
func (s *state) whitenedLines(ctx context.Context, family int) kernel.Matrix {
	const far = 0x1p60 // so that the centre's digits do not count
	t, lines, centre := s.trees[family], kernel.NewMatrix(s.k, s.size), make([]float64, s.size)
	clear(s.z)
	t.solve(centre, s.z)
	for j := 0; j < s.k && ctx.Err() == nil; j++ {
		s.z[j] = far
		t.solve(lines.Row(j), s.z)
		kernel.Axpy(-1, centre, lines.Row(j))
		floats.Scale(1/far, lines.Row(j))
		s.z[j] = 0
	}
	return lines
}

// withoutGamma returns the family of the effects alone. Its right sides change with γ, as a crossed family's do.
func (f *family) withoutGamma() *family {
	m := &Model{Problem: &Problem{Noise: f.Noise}, size: f.size, unknown: f.unknown}
	inner := &family{Model: m, tiers: slices.Clone(f.tiers)}
	for d := range inner.tiers {
		t := &inner.tiers[d]
		if t.span, t.lanes = t.span-f.k, nil; d == len(f.tiers)-1 {
			*t = tier{factor: &factor{Factor: &Factor{Levels: 1}}, span: 1, parents: t.parents, ends: make([]int, len(f.Noise))}
		} else {
			t.rows, inner.own = t.rows.Slice(0, t.rows.Rows, 0, t.span-1).Clone(), append(inner.own, t.factor)
		}
	}
	if inner.scalars = inner.newScalars(); inner.scalars == nil {
		inner.layLanes()
	}
	return inner
}

// fitEffects sets the rows after those over γ to their left sides at x.
func (p *pass) fitEffects(dst, x []float64) {
	top, path := len(p.tiers)-1, make([]float64, 0, p.tiers[0].span-p.k)
	for d := range top {
		tier := &p.tiers[d]
		for i, at := range tier.places {
			row := tier.rows.Row(i)
			path = p.inner.gatherPath(d, at.level, x, path[:0])
			dst[i] = dot(path, row) + kernel.Dot(row[len(path):], x)
		}
		dst = dst[len(tier.places):]
	}
	for _, tier := range p.tiers[:top] {
		for j := range tier.width {
			for level := range tier.Levels {
				dst[level] = x[tier.first+level*tier.width+j]
			}
			dst = dst[tier.Levels:]
		}
	}
}

// innerSpace is a chain's own, for an inner family.
type innerSpace struct {
	tree       *tree
	scales     *scales // shares φ with the chain
	y          response
	moved      []int
	precisions []kernel.Matrix // of one level's effects, by tier
}

func (p *pass) newInnerSpace(s *state) *innerSpace {
	if p.inner == nil {
		return nil
	}
	space := &innerSpace{tree: p.inner.newTree(), scales: &scales{p.inner.Model, s.phi, s.covariances}, y: p.data.clone(), moved: p.inner.collapsed()}
	for _, f := range p.inner.own {
		space.precisions = append(space.precisions, kernel.NewMatrix(f.width, f.width))
	}
	return space
}

// weighEffects sets their precisions, whose diagonals are their blocks' weights.
func (p *pass) weighEffects(s *state, space *passSpace) {
	for d, first := range p.levels {
		f, precision := p.tiers[d].factor, space.precisions[d]
		c := &s.covariances[f.index]
		c.set(f, s.phi)
		clear(precision.Data)
		for j := range f.width {
			addSquare(precision.Data, c.inverse.Row(j))
			space.blockWeights[first+j] = precision.At(j, j)
		}
	}
}

// correlate adds to some weighted values what the precisions have off their diagonals, and returns what that adds to their weighted square.
func (p *pass) correlate(space *passSpace, weighted, values []float64) (square float64) {
	for d, first := range p.levels {
		for j, f := 0, p.tiers[d].factor; j < f.width; j++ {
			for l := j + 1; l < f.termEnd(j); l++ {
				a, b, weight := p.blocks[first+j], p.blocks[first+l], space.precisions[d].At(j, l)
				kernel.Axpy(weight, values[a.from:a.to], weighted[b.from:b.to])
				kernel.Axpy(weight, values[b.from:b.to], weighted[a.from:a.to])
				square += 2 * weight * kernel.Dot(values[a.from:a.to], values[b.from:b.to])
			}
		}
	}
	return square
}

// moveEffects holds γ. It moves the family's scales with its effects integrated out, and then draws those.
func (p *pass) moveEffects(rng *random.Stream, s *state, space *passSpace) {
	const width = 3
	y, outer := &space.y, &s.responses[p.index]
	copy(y.rest, outer.rest)
	for _, b := range p.blocks[len(p.factors):][:len(p.Noise)+1] {
		y.rest[b.scale] += kernel.Dot(space.residuals[b.from:b.to], space.residuals[b.from:b.to])
	}
	for d, tier := range p.tiers[:len(p.tiers)-1] {
		for i, side := range outer.sides[d] {
			y.sides[d][i] = side - kernel.Dot(tier.rows.Row(i)[tier.rows.Cols-p.k:], s.x)
		}
	}
	density := func() float64 { return space.tree.factorise(space.scales, y) }
	current := density()
	for _, i := range space.moved {
		current = slice(rng, &s.phi[i], current, width, density)
	}
	s.view.slice(rng, p.inner.own, current, width, density)
	space.tree.draw(rng, s.x, s.z)
}
