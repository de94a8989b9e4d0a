package multilevel

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// peak is a part of the scales' marginal posterior, as independent t's: one over most
// of them, and then one for each σ, where those are too many for their correlations to be learnt.
type peak struct {
	parts   []proposal
	inView  bool // whether they are over the view, rather than φ
	logMass float64
	phi     []float64 // a draw from it
}

// move changes some scales, in the peak's coordinates.
func (p peak) move(v *view, change func(phi []float64)) {
	if !p.inView {
		change(v.of.phi)
		return
	}
	v.take()
	change(v.phi)
	v.put()
}

func (p peak) draw(rng *random.Stream, v *view) {
	p.move(v, func(phi []float64) {
		for i := range p.parts {
			p.parts[i].draw(rng, phi)
		}
	})
}

// logDensity is that of φ, for the view's scales.
func (p peak) logDensity(v *view) (sum float64) {
	phi := v.of.phi
	if p.inView {
		v.take()
		phi, sum = v.phi, -v.logJacobian()
	}
	for i := range p.parts {
		sum += p.parts[i].logDensity(phi)
	}
	return sum
}

// peaks are those that carry any mass, the greatest first. Only a Nested model has the density to find them by.
type peaks []peak

// findPeaks is fitPeaks for a chain, which needs none for a lone summit.
func (e *explorer) findPeaks(ctx context.Context) peaks {
	if e.stand(e.summits[0].phi); len(e.summits)+len(e.shoulders) == 1 {
		return nil
	}
	return e.fitPeaks(ctx)
}

// fitPeaks fits one to each summit and shoulder that the others do not explain, and leaves the state on the greatest.
func (e *explorer) fitPeaks(ctx context.Context) (found peaks) {
	const most, negligible = 8, 8
	for _, s := range slices.Concat(e.summits, e.shoulders) {
		if e.stand(s.phi); len(found) < most && !found.explain(e.gauge, e.density()) {
			found = append(found, e.fitPeak(ctx, found))
		}
	}
	slices.SortStableFunc(found, func(a, b peak) int { return cmp.Compare(b.logMass, a.logMass) })
	e.stand(found[0].phi)
	top := found[0].logMass
	return slices.DeleteFunc(found, func(p peak) bool { return p.logMass < top-negligible })
}

// fitPeak fits one to a short chain from φ, which keeps to what the others do not explain.
func (c *climber) fitPeak(ctx context.Context, others peaks) peak {
	const width = 3 // of a slice that keeps to its peak
	density := func() float64 {
		if log := c.density(); !others.explain(c.gauge, log) {
			return log
		}
		return math.Inf(-1)
	}
	length := min(32+4*len(c.jointly), 400)
	visited, log, meanLog := kernel.NewMatrix(length, len(c.phi)), density(), 0.0
	for sweep := -length / 4; sweep < length && ctx.Err() == nil; sweep++ {
		if c.jointly != nil {
			log = c.drawJointly(density)
		}
		for _, i := range c.singly {
			log = slice(c.rng, &c.phi[i], log, width, density)
		}
		if log = c.view.slice(c.rng, c.factors, log, width, density); sweep >= 0 {
			meanLog += log / float64(length)
			copy(visited.Row(sweep), c.phi)
		}
	}
	return c.newPeak(visited, meanLog, c.singly, c.jointly)
}

// newPeak fits one to draws of φ that have the given mean log density, with a part for some elements and one for each of some others.
// The mean log ratio of the densities overstates its mass by their misfit, so the lesser estimate also picks the coordinates.
func (m *Model) newPeak(draws kernel.Matrix, meanLog float64, together, apart []int) peak {
	fit := func(points kernel.Matrix, meanLog float64, inView bool) peak {
		p := peak{parts: []proposal{newProposal(together, points)}, inView: inView, logMass: meanLog, phi: draws.Row(draws.Rows - 1)}
		for _, g := range apart {
			p.parts = append(p.parts, newProposal([]int{g}, points))
		}
		for i := range points.Rows {
			for _, part := range p.parts {
				p.logMass -= part.logDensity(points.Row(i)) / float64(points.Rows)
			}
		}
		return p
	}
	p, v := fit(draws, meanLog, false), m.newScales().newView()
	if v.mixed == nil {
		return p
	}
	viewed := kernel.NewMatrix(draws.Rows, len(v.phi))
	for i := range draws.Rows {
		copy(v.of.phi, draws.Row(i))
		v.take()
		copy(viewed.Row(i), v.phi)
		meanLog += v.logJacobian() / float64(draws.Rows)
	}
	if other := fit(viewed, meanLog, true); other.logMass < p.logMass {
		return other
	}
	return p
}

// drawJointly draws the σ's given a draw of the effects, unless the density is 0 there. It is otherwise as slice.
func (c *climber) drawJointly(density func() float64) float64 {
	before := slices.Clone(c.phi)
	c.drawEffects(c.rng, c.family)
	for _, g := range c.jointly {
		c.drawNoise(c.rng, g)
	}
	if log := density(); log > math.Inf(-1) {
		return log
	}
	copy(c.phi, before)
	return density()
}

// explain reports whether the peaks account for most of a log density at φ.
func (ps peaks) explain(v *view, log float64) bool {
	if ps == nil {
		return false
	}
	margin := 1 + math.Sqrt(float64(len(ps[0].parts)))
	return !(log > ps.logSum(func(p peak) float64 { return p.logMass + p.logDensity(v) })+margin)
}

func (ps peaks) logSum(log func(peak) float64) float64 {
	logs := make([]float64, len(ps))
	for i, p := range ps {
		logs[i] = log(p)
	}
	return floats.LogSumExp(logs)
}

// apart reports whether some scale is clearly larger on a lesser peak. Otherwise those are just the greatest's shoulders, such as a τ's tail toward 0.
func (ps peaks) apart() bool {
	const sds = 3
	sd := func(p proposal, j int) float64 { return kernel.Norm(p.root.Transpose().Row(j)) }
	return slices.ContainsFunc(ps, func(p peak) bool {
		for i, part := range p.parts {
			for j, mean := range part.mean {
				if greatest := ps[0].parts[i]; mean-greatest.mean[j] > sds*(sd(part, j)+sd(greatest, j)) {
					return true
				}
			}
		}
		return false
	})
}

// pick returns a peak, with a chance in proportion to its mass.
func (ps peaks) pick(rng *random.Stream) peak {
	waits := make([]float64, len(ps))
	for i, p := range ps {
		waits[i] = math.Log(rng.Exponential()) - p.logMass
	}
	return ps[floats.MinIdx(waits)]
}

// anyOne returns any peak alike, since their masses are rough.
func (ps peaks) anyOne(rng *random.Stream) peak { return ps[int(rng.Uniform()*float64(len(ps)))] }

// logDensity is that of a draw from anyOne.
func (ps peaks) logDensity(v *view) float64 {
	return ps.logSum(func(p peak) float64 { return p.logDensity(v) }) - math.Log(float64(len(ps)))
}

// jump is a Metropolis step to another peak, if there are several. It is otherwise as slice. It draws the first part
// afresh. Fresh draws of many σ's would never all fit, so those shift by the gap from a peak that is likely to hold φ.
func (ps peaks) jump(rng *random.Stream, v *view, current float64, density func() float64) float64 {
	if len(ps) < 2 {
		return current
	}
	holding := slices.Clone(ps)
	for i, p := range ps {
		holding[i].logMass = p.logDensity(v)
	}
	phi, before, from, to := v.of.phi, slices.Clone(v.of.phi), holding.pick(rng), ps.anyOne(rng)
	logOdds := ps.logDensity(v) // of the way back, which picks the new peak and draws the old first part
	to.move(v, func(phi []float64) { to.parts[0].draw(rng, phi) })
	for i, part := range to.parts[1:] {
		phi[part.elements[0]] += part.mean[0] - from.parts[1+i].mean[0]
		logOdds += part.logDensity(phi) - from.parts[1+i].logDensity(before)
	}
	if proposed := density(); proposed-current+logOdds-ps.logDensity(v) > -rng.Exponential() {
		return proposed
	}
	copy(phi, before)
	density()
	return current
}
