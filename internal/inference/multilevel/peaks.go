package multilevel

import (
	"context"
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

// explorer looks for peaks of a density that reads its state's φ.
type explorer struct {
	*state
	rng     *random.Stream
	density func() float64
	found   peaks
}

// explore finds the peaks, where that is possible and cheap beside the draws to come.
func (s *state) explore(ctx context.Context, rng *random.Stream, draws int, density func() float64) peaks {
	const negligibleCost, share = 2e7, 0.1
	if !s.Nested() {
		return nil
	}
	return s.findPeaks(ctx, rng, density, max(negligibleCost, share*float64(draws)*s.SweepCost())/s.families[0].cost())
}

// findPeaks starts from the state's φ, and then from each story that could explain the data otherwise:
// that the σ's are as their own rows say; that the τ's, or all the scales, are huge together, since a gap may close only if several grow;
// that this scale is larger, or huge, and takes up all the misfit; or that it is tiny and the others must.
// It stops at about the given number of calls of density, and leaves the state on the greatest peak; with too few it does nothing.
func (s *state) findPeaks(ctx context.Context, rng *random.Stream, density func() float64, calls float64) peaks {
	const most, negligible, huge = 8, 8, 20
	const firstPeak = 200 // the calls that it takes, for each scale
	if len(s.unknown) == 0 || calls < firstPeak*float64(len(s.unknown)) {
		return nil
	}
	e := &explorer{state: s, rng: rng, density: func() float64 { calls--; return density() }}
	e.add()
	tell := func(width float64, held ...int) {
		if calls > 0 && len(e.found) < most && ctx.Err() == nil && e.settle(held, width) {
			e.add()
		}
	}
	copy(s.phi, s.guess)
	tell(wide, s.unknownNoise()...)
	scales := slices.DeleteFunc(slices.Clone(s.unknown), func(i int) bool { return s.priors[i] == nil })
	taus := scales[len(s.unknownNoise()):]
	e.displace(s.guess, huge, taus...)
	tell(wide, s.unknownNoise()...)
	e.displace(s.guess, huge, scales...)
	tell(narrow, taus...)                                             // From so low a density, a wide slice would land on any peak alike.
	for told := math.Inf(-1); e.found[0].logMass > told+negligible; { // A much greater peak has stories of its own.
		told = e.found[0].logMass
		for _, by := range []float64{huge, -10, 2.5} {
			for _, i := range scales {
				e.displace(e.found[0].phi, by, i)
				tell(wide, i)
			}
		}
	}
	copy(s.phi, e.found[0].phi)
	density()
	top := e.found[0].logMass
	return slices.DeleteFunc(e.found, func(p peak) bool { return p.logMass < top-negligible })
}

// displace sets φ to a point with some of its scales moved.
func (e *explorer) displace(from []float64, distance float64, scales ...int) {
	const deepest = 1e4 // A steeper fall of its prior would leave the others' densities no digits.
	copy(e.phi, from)
	for _, i := range scales {
		prior := func(by float64) float64 { return e.priors[i].LogDensity(math.Exp(e.phi[i] + by)) }
		by := distance
		for prior(by) < prior(0)-deepest {
			by *= 0.8
		}
		e.phi[i] += by
	}
}

// settle holds some scales while the others adjust by slices of the given width, and then lets them go.
// It stops, and reports true, at a point that matters and that the peaks do not explain.
func (e *explorer) settle(held []int, width float64) bool {
	const sweeps = 3
	log, least := e.density(), e.found.logSum(e.found[0].phi)-20
	for sweep := range 3 * sweeps {
		if sweep == 2*sweeps {
			width = wide
		}
		for _, i := range e.unknown {
			if !slices.Contains(held, i) || sweep >= sweeps {
				log = slice(e.rng, &e.phi[i], log, width, e.density)
			}
			if log > least && e.unexplained(log) {
				return true
			}
		}
	}
	return false
}

// unexplained reports whether a log density at φ is well above what the peaks account for.
func (e *explorer) unexplained(log float64) bool {
	const margin = 2
	return e.found == nil || log > e.found.logSum(e.phi)+margin
}

// add fits a peak to a short chain from φ, which keeps to what is unexplained. The mean log ratio of the densities estimates its mass.
func (e *explorer) add() {
	const discarded, length = 8, 32
	density := func() float64 {
		if log := e.density(); e.unexplained(log) {
			return log
		}
		return math.Inf(-1)
	}
	visited, logs, log := kernel.NewMatrix(length, len(e.phi)), make([]float64, length), e.density()
	for sweep := -discarded; sweep < length; sweep++ {
		for _, i := range e.unknown {
			log = slice(e.rng, &e.phi[i], log, narrow, density)
		}
		if sweep >= 0 {
			logs[sweep] = log
			copy(visited.Row(sweep), e.phi)
		}
	}
	p := peak{proposal: newProposal(e.unknown, visited), phi: slices.Clone(e.phi)}
	for i, log := range logs {
		p.logMass += (log - p.logDensity(visited.Row(i))) / length
	}
	at := slices.IndexFunc(e.found, func(other peak) bool { return other.logMass < p.logMass })
	if at < 0 {
		at = len(e.found)
	}
	e.found = slices.Insert(e.found, at, p)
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
