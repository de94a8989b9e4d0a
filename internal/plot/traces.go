package plot

import (
	"image/color"
	"strconv"

	"gonum.org/v1/plot"

	"credence/internal/report"
)

// chainColours are from Okabe and Ito's palette, which the colour-blind can tell apart.
var chainColours = []color.NRGBA{
	{0x00, 0x72, 0xb2, 0xb0}, {0xe6, 0x9f, 0x00, 0xb0}, {0x00, 0x9e, 0x73, 0xb0},
	{0xcc, 0x79, 0xa7, 0xb0}, {0x56, 0xb4, 0xe9, 0xb0}, {0xd5, 0x5e, 0x00, 0xb0},
}

// Traces draws each value's draws in order, a line for each chain.
func Traces(v *report.View) *Figure {
	const mostSteps = 250
	f, all := newFigure("Traces, by iteration", v, len(v.Series)), v.Series[0].Chains
	chains, length := min(len(all), len(chainColours)), len(all[0])
	every := (length + mostSteps - 1) / mostSteps
	if v.Method != "gibbs" {
		f.note("These draws are independent, so there is no convergence to judge.")
	}
	if every > 1 {
		f.note("Showing 1 draw in %d.", every)
	}
	if chains < len(all) {
		f.note("Showing %d of %d chains.", chains, len(all))
	}
	for chain := range chains {
		f.legend = append(f.legend, key{"chain " + strconv.Itoa(chain+1), stroke(chainColours[chain], 2)})
	}
	panels := make([]*plot.Plot, len(v.Series))
	for i, s := range v.Series {
		p, values := newPanel(s.Name), emptySpan
		for chain, draws := range s.Chains[:chains] {
			var xs, ys []float64
			for at := 0; at < len(draws); at += every {
				xs, ys = append(xs, float64(at+1)), append(ys, draws[at])
			}
			values = values.with(ys...)
			p.Add(layer(func(pen pen) { pen.line(stroke(chainColours[chain], 0.6), xs, ys) }))
		}
		span{0, float64(max(length, 4))}.scale(&p.X, 4)
		values.padded(0.05).scale(&p.Y, 4)
		panels[i] = p
	}
	f.panels(panels, 2, 135)
	return f
}
