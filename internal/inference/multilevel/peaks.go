package multilevel

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// narrow is the width of a slice that keeps to its peak.
const narrow = 3

// peak is a part of the scales' marginal posterior, as a t.
type peak struct {
	proposal
	logMass float64
	phi     []float64 // a draw from it
}

// peaks are those that carry any mass, the greatest first. Only a Nested model has the density to find them by.
type peaks []peak

// findPeaks fits a peak to each of the explorer's summits that matters, and leaves the state on the greatest.
// One summit needs none, and among very many σ's no jump would land.
func (e *explorer) findPeaks() (found peaks) {
	const most, negligible, mostNoise = 8, 8, 64
	if e.stand(e.summits[0].phi); len(e.summits) == 1 || len(e.jointly) > mostNoise {
		return nil
	}
	for _, s := range e.summits {
		if e.stand(s.phi); len(found) < most && !found.explain(e.phi, e.density()) {
			found = found.with(e.fitPeak(found))
		}
	}
	e.stand(found[0].phi)
	top := found[0].logMass
	return slices.DeleteFunc(found, func(p peak) bool { return p.logMass < top-negligible })
}

// explain reports whether the peaks account for most of a log density at φ.
func (ps peaks) explain(phi []float64, log float64) bool {
	const margin = 2
	return ps != nil && !(log > ps.logSum(phi)+margin)
}

// fitPeak fits one to a short chain from φ, which keeps to what the others do not explain. The mean log ratio of the densities estimates its mass.
func (e *explorer) fitPeak(others peaks) peak {
	discarded, length := 8+len(e.jointly), 32+4*len(e.jointly)
	density := func() float64 {
		if log := e.density(); !others.explain(e.phi, log) {
			return log
		}
		return math.Inf(-1)
	}
	visited, logs, log := kernel.NewMatrix(length, len(e.phi)), make([]float64, length), density()
	for sweep := -discarded; sweep < length; sweep++ {
		if e.jointly != nil {
			log = e.drawJointly(density)
		}
		for _, i := range e.singly {
			log = slice(e.rng, &e.phi[i], log, narrow, density)
		}
		if sweep >= 0 {
			logs[sweep] = log
			copy(visited.Row(sweep), e.phi)
		}
	}
	p := peak{proposal: newProposal(e.unknown, visited), phi: slices.Clone(e.phi)}
	for i, log := range logs {
		p.logMass += (log - p.logDensity(visited.Row(i))) / float64(length)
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

func (ps peaks) with(p peak) peaks {
	ps = append(ps, p)
	slices.SortStableFunc(ps, func(a, b peak) int { return cmp.Compare(b.logMass, a.logMass) })
	return ps
}

// logSum is the log density that the peaks account for.
func (ps peaks) logSum(phi []float64) float64 {
	logs := make([]float64, len(ps))
	for i := range ps {
		logs[i] = ps[i].logMass + ps[i].logDensity(phi)
	}
	return floats.LogSumExp(logs)
}

// apart reports whether some scale is clearly larger on a lesser peak. Otherwise those are just the greatest's shoulders, such as a τ's tail toward 0.
func (ps peaks) apart() bool {
	const sds = 3
	sd := func(p peak, j int) float64 { return kernel.Norm(p.root.Transpose().Row(j)) }
	return slices.ContainsFunc(ps, func(p peak) bool {
		for j, mean := range p.mean {
			if mean-ps[0].mean[j] > sds*(sd(p, j)+sd(ps[0], j)) {
				return true
			}
		}
		return false
	})
}

// pick returns a peak, with a chance in proportion to its mass.
func (ps peaks) pick(rng *random.Stream) peak {
	waits := make([]float64, len(ps))
	for i, p := range ps {
		waits[i] = math.Log(rng.Exponential()) - (p.logMass - ps[0].logMass)
	}
	return ps[floats.MinIdx(waits)]
}

// draw proposes from any peak alike, since their masses are rough.
func (ps peaks) draw(rng *random.Stream, phi []float64) {
	ps[int(rng.Uniform()*float64(len(ps)))].draw(rng, phi)
}

// logDensity is that of draw.
func (ps peaks) logDensity(phi []float64) float64 {
	logs := make([]float64, len(ps))
	for i := range ps {
		logs[i] = ps[i].logDensity(phi)
	}
	return floats.LogSumExp(logs) - math.Log(float64(len(ps)))
}

// jump is a Metropolis step to a draw from the peaks, if there are several. It is otherwise as slice.
func (ps peaks) jump(rng *random.Stream, phi []float64, current float64, density func() float64) float64 {
	if len(ps) < 2 {
		return current
	}
	before := slices.Clone(phi)
	ps.draw(rng, phi)
	if proposed := density(); proposed-ps.logDensity(phi)-current+ps.logDensity(before) > -rng.Exponential() {
		return proposed
	}
	copy(phi, before)
	density()
	return current
}
