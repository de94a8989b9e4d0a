package plot

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"credence/internal/report"
)

const densityBins = 200

var priorLine, posteriorLine = draw.LineStyle{Color: orange, Width: 1.4, Dashes: []vg.Length{4, 2}}, stroke(blue, 1.4)

// Densities draws each value's posterior, and its prior on the same scale where that is known.
func Densities(v *report.View) *Figure {
	f := newFigure("Posterior densities", v, len(v.Series))
	f.legend = []key{{"posterior", posteriorLine}}
	if slices.ContainsFunc(v.Series, func(s report.Series) bool { return s.Prior != nil }) {
		f.title, f.legend = "Prior and posterior densities", append(f.legend, key{"prior", priorLine})
		if v.Constrained {
			f.legend[1].label = "prior, before the constraints"
		}
	}
	if slices.ContainsFunc(v.Series, func(s report.Series) bool { return s.Prior == nil }) {
		f.note("A prior that is improper, or that comes from a hierarchy, is not drawn.")
	}
	panels := make([]*plot.Plot, len(v.Series))
	for i, s := range v.Series {
		panels[i] = densityPanel(s)
	}
	if len(panels) <= 4 {
		f.panels(panels, 2, 180)
	} else {
		f.panels(panels, 3, 140)
	}
	return f
}

func densityPanel(s report.Series) *plot.Plot {
	p, sorted := newPanel(s.Name), slices.Concat(s.Chains...)
	slices.Sort(sorted)
	p.HideY()
	p.Y.Min, p.Y.Max = 0, 1
	tail := len(sorted) / 400
	bulk := emptySpan.with(sorted[tail], sorted[len(sorted)-1-tail])
	if bulk.isPoint() {
		bulk.padded(0).scale(&p.X, 4)
		p.Add(layer(func(pen pen) { pen.line(posteriorLine, []float64{bulk.low, bulk.low}, []float64{0, 0.95}) }))
		return p
	}
	shown := withPrior(bulk, s.Prior).padded(0.08)
	shown.scale(&p.X, 4)
	edges := floats.Span(make([]float64, densityBins+1), shown.low, shown.high)
	xs := floats.Span(make([]float64, densityBins), (edges[0]+edges[1])/2, (edges[densityBins-1]+edges[densityBins])/2)
	posterior, prior := masses(s.Posterior, edges), masses(s.Prior, edges)
	if posterior == nil {
		posterior = smoothed(sorted, edges)
	}
	p.Y.Max = 1.05 * emptySpan.with(1e-9).with(posterior...).with(prior...).high
	p.Add(layer(func(pen pen) {
		pen.band(pale, xs, make([]float64, len(xs)), posterior)
		if pen.line(posteriorLine, xs, posterior); prior != nil {
			pen.line(priorLine, xs, prior)
		}
	}))
	return p
}

// withPrior widens a posterior's span towards the bulk of its prior, but not so far that it becomes a spike.
func withPrior(s span, cdf func(float64) float64) span {
	const steps, reach, tail = 16, 2, 0.02
	step := reach * (s.high - s.low) / steps
	for i := 0; cdf != nil && i < steps; i++ {
		if cdf(s.low) > tail {
			s.low -= step
		}
		if cdf(s.high) < 1-tail {
			s.high += step
		}
	}
	return s
}

// masses returns the probability of each bin, or nil if the distribution is unknown.
func masses(cdf func(float64) float64, edges []float64) []float64 {
	if cdf == nil {
		return nil
	}
	below := make([]float64, len(edges))
	for i, edge := range edges {
		below[i] = cdf(edge)
	}
	return floats.SubTo(make([]float64, len(edges)-1), below[1:], below[:len(edges)-1])
}

// smoothed estimates the probability of each bin from sorted draws, with a normal kernel of about Silverman's
// width (1986, section 3.4.2). It is reflected at the extreme draws, so that no mass crosses a constraint.
func smoothed(sorted, edges []float64) []float64 {
	n, bins := len(sorted), len(edges)-1
	step := (edges[bins] - edges[0]) / float64(bins)
	bin := func(x float64) int {
		return int(math.Floor(min(max((x-edges[0])/step, -4*densityBins), 5*densityBins)))
	}
	counts, out := make([]float64, bins), make([]float64, bins)
	for _, x := range sorted {
		if i := bin(x); i >= 0 && i < bins {
			counts[i]++
		}
	}
	bandwidth := max((sorted[3*n/4]-sorted[n/4])*math.Pow(float64(n), -0.2)/step, 1)
	first, last := bin(sorted[0]), bin(sorted[n-1])
	for i := max(first, 0); i <= min(last, bins-1); i++ {
		for j, count := range counts {
			for _, image := range [...]int{j, 2*first - 1 - j, 2*last + 1 - j} {
				z := float64(i-image) / bandwidth
				out[i] += count * math.Exp(-z*z/2)
			}
		}
	}
	floats.Scale(1/(float64(n)*bandwidth*math.Sqrt(2*math.Pi)), out)
	return out
}
