// Package quadrature integrates, inverts and samples a density on the line
// that is known only through its logarithm, up to a constant.
//
// It is made for the posterior of u = log(σ/σ₀): smooth on a scale of about 1,
// but with peaks that may be very narrow or several, and with tails that may
// fall as slowly as a small power of σ.
package quadrature

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/integrate/quad"

	"credence/internal/inference/kernel"
)

const (
	reach      = 120 // |u| at most; e^(4·reach) is still a float64
	negligible = 50  // a panel this far below the peak, in logs, is left out
	order      = 8   // Gauss–Legendre nodes a panel
	deepest    = 700 // how far below the peak, in logs, a weight is still a normal float64
)

// FarTail is the probability under which a tail needs a Density's Far.
const FarTail = 1e-10

// errSpread marks a density with real mass beyond the range that floats can cover.
var errSpread = errors.New("the density is spread over too many orders of magnitude")

// The Gauss–Legendre rule on [0, 1], in ascending order.
var abscissas, weights = func() (x, w [order]float64) {
	quad.Legendre{}.FixedLocations(x[:], w[:], 0, 1)
	if x[0] > x[1] {
		slices.Reverse(x[:])
	}
	return x, w
}()

// Density is a normalised density, cut into panels over each of which a
// Gauss–Legendre rule is accurate.
type Density struct {
	Nodes, Weights []float64 // Σ Weights[i]·f(Nodes[i]) is E f(u)
	Peak           int       // the node nearest the mode
	LogMass        float64   // the log of the integral before normalising

	log    func(u float64) float64
	tail   float64
	panels []panel
	far    func() *Density // nil if this is one
}

type panel struct {
	from, to           float64
	below, mass, above float64
}

// point is a place and the log density there.
type point struct{ u, log float64 }

// New tabulates exp(logDensity), which must fall as exp(−tail·u) or faster as u
// grows. Expectations are accurate for functions that grow up to exp(4u), where they exist.
func New(logDensity func(u float64) float64, tail float64) (*Density, error) {
	d := &Density{log: logDensity, tail: tail}
	points := d.survey()
	d.far = sync.OnceValue(func() *Density {
		far := &Density{log: logDensity, tail: tail}
		_ = far.tabulate(points, deepest) // It has the same ends and the same mass, so it fails only where d did.
		return far
	})
	return d, d.tabulate(points, 0)
}

// Far returns the same density on many more nodes, which resolve tails as small as a float64 can hold.
func (d *Density) Far() *Density { return d.far() }

// tabulate lays panels between surveyed points, at their finest down to the given depth below the peak.
func (d *Density) tabulate(points []point, fine float64) error {
	power := 0.0
	for _, p := range []float64{1, 2, 4} {
		if p < d.tail {
			power = p
		}
	}
	mode, top, tiltedTop := 0.0, math.Inf(-1), math.Inf(-1)
	for _, p := range points {
		if p.log > top {
			top, mode = p.log, p.u
		}
		tiltedTop = max(tiltedTop, p.log+power*p.u)
	}
	if ends := max(points[0].log, points[len(points)-1].log); !(ends < top-16) {
		return errSpread
	}
	depth := func(p point) float64 { return max(0, min(top-p.log, tiltedTop-p.log-power*p.u)-fine) }

	var cover func(left, right point, splits int)
	cover = func(left, right point, splits int) {
		shallowest := min(depth(left), depth(right))
		if shallowest > negligible {
			return
		}
		// Deep panels carry little, so they may span more.
		if math.Abs(left.log-right.log) > 4+shallowest/2 && splits < 60 {
			middle := d.at((left.u + right.u) / 2)
			cover(left, middle, splits+1)
			cover(middle, right, splits+1)
			return
		}
		p := panel{from: left.u, to: right.u}
		for i, x := range abscissas {
			u := p.from + x*(p.to-p.from)
			weight := weights[i] * (p.to - p.from) * math.Exp(d.log(u)-top)
			d.Nodes, d.Weights = append(d.Nodes, u), append(d.Weights, weight)
			p.mass += weight
		}
		d.panels = append(d.panels, p)
	}
	for i := range len(points) - 1 {
		cover(points[i], points[i+1], 0)
	}
	d.normalise(top)
	d.Peak, _ = slices.BinarySearch(d.Nodes, mode)
	if !kernel.Finite(d.LogMass) {
		return errSpread
	}
	return nil
}

func (d *Density) at(u float64) point { return point{u, d.log(u)} }

// survey returns points between which the density is monotone: a grid, and each peak that it shows.
func (d *Density) survey() []point {
	points := make([]point, 0, 192)
	for u := float64(-reach); u <= reach; {
		points = append(points, d.at(u))
		switch {
		case u >= -8 && u < 8:
			u += 0.25
		case u >= -32 && u < 32:
			u++
		default:
			u += 4
		}
	}
	for i := range len(points) - 2 {
		if left, middle, right := points[i], points[i+1], points[i+2]; middle.log > left.log && middle.log >= right.log {
			if peak := d.climb(left, middle, right); peak.u != middle.u {
				points = append(points, peak)
			}
		}
	}
	slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.u, b.u) })
	return points
}

// climb narrows a bracket around a peak by golden sections, until it is nearly level.
func (d *Density) climb(left, best, right point) point {
	const golden = 2 - math.Phi
	for range 100 {
		if best.log-min(left.log, right.log) < 0.1 {
			break
		}
		far, near := &left, &right
		if right.u-best.u > best.u-left.u {
			far, near = near, far
		}
		if trial := d.at(best.u + golden*(far.u-best.u)); trial.log > best.log {
			*near, best = best, trial
		} else {
			*far = trial
		}
	}
	return best
}

func (d *Density) normalise(top float64) {
	total := 0.0
	for _, p := range d.panels {
		total += p.mass
	}
	d.LogMass = top + math.Log(total)
	for i := range d.Weights {
		d.Weights[i] /= total
	}
	below, above := 0.0, 0.0
	for i := range d.panels {
		d.panels[i].mass /= total
		d.panels[i].below = below
		below += d.panels[i].mass
	}
	for i := range slices.Backward(d.panels) {
		d.panels[i].above = above
		above += d.panels[i].mass
	}
}

// Expect returns E f(u) from f's values at the Nodes. Beyond them f must grow
// as exp(power·u); the result is NaN where the tail is too heavy for that.
func (d *Density) Expect(values []float64, power float64) float64 {
	if power >= d.tail {
		return math.NaN()
	}
	sum := 0.0
	for i, w := range d.Weights {
		sum += w * values[i]
	}
	// Where the moment only just exists, much of it lies past the last panel.
	if last := len(values) - 1; power > 0 && d.panels[len(d.panels)-1].to == reach {
		sum += values[last] * math.Exp(power*(reach-d.Nodes[last])) * d.pdf(reach) / (d.tail - power)
	}
	return sum
}

func (d *Density) pdf(u float64) float64 { return math.Exp(d.log(u) - d.LogMass) }

// integrate returns the mass between two points of one panel.
func (d *Density) integrate(from, to float64) float64 {
	sum := 0.0
	for i, x := range abscissas {
		sum += weights[i] * d.pdf(from+x*(to-from))
	}
	return sum * (to - from)
}

// outside returns the mass past an end of the reach, where the density falls exponentially, and the rate of that fall.
func (d *Density) outside(end float64) (mass, rate float64) {
	if rate = d.log(end-math.Copysign(1, end)) - d.log(end); !(rate > 0) {
		return 0, 0
	}
	return d.pdf(end) / rate, rate
}

// Quantile returns the u below which lies the fraction p of the mass.
func (d *Density) Quantile(p float64) float64 {
	if min(p, 1-p) < FarTail && d.far != nil {
		return d.far().Quantile(p)
	}
	end, rest := -float64(reach), p
	if p >= 0.5 {
		end, rest = reach, 1-p
	}
	outside, rate := d.outside(end)
	if rest <= outside {
		return end + math.Copysign(math.Log(outside/rest)/rate, end)
	}
	rest -= outside
	// Each half is measured from its own end, to keep small tails exact.
	at := slices.IndexFunc(d.panels, func(in panel) bool {
		if p < 0.5 {
			return in.below+in.mass >= rest
		}
		return in.above < rest
	})
	in := d.panels[at]
	return Solve(in.from, in.to, (in.from+in.to)/2, func(u float64) (excess, slope float64) {
		if p < 0.5 {
			return in.below + d.integrate(in.from, u) - rest, d.pdf(u)
		}
		return rest - in.above - d.integrate(u, in.to), d.pdf(u)
	}, 1e-9*(in.to-in.from))
}

// Solve finds the root of an increasing function between low and high by
// Newton's method, bisecting wherever a step would leave the bracket or stall.
// It stops at a step under tolerance.
func Solve(low, high, guess float64, f func(x float64) (value, slope float64), tolerance float64) float64 {
	x, stride := guess, high-low
	for range 2000 {
		value, slope := f(x)
		if value == 0 {
			break
		}
		if value < 0 {
			low = x
		} else {
			high = x
		}
		next := x - value/slope
		if !(next >= low && next <= high && math.Abs(next-x) <= stride/2) {
			next = low + (high-low)/2
		}
		x, stride = next, math.Abs(next-x)
		if stride <= tolerance+4e-16*math.Abs(x) {
			break
		}
	}
	return x
}
