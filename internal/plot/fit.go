package plot

import (
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"credence/internal/report"
)

var pointColour = color.NRGBA{0x1f, 0x29, 0x37, 0x80}

// Fit draws the response against one predictor: its median, its bands, and the data.
func Fit(v *report.View) *Figure {
	const height = 360
	t := v.Transect
	f, p := newFigure(t.Response+" against "+t.Predictor, v, 0), newPanel("")
	if t.Held != nil && t.X != nil {
		f.note("The fit is for %s. The points are as observed, unadjusted.", strings.Join(t.Held, ", "))
	} else if t.Held != nil {
		f.note("The fit is for %s.", strings.Join(t.Held, ", "))
	}
	if len(t.Levels) < t.AllLevels {
		f.note("Showing %d of %d levels.", len(t.Levels), t.AllLevels)
	}
	if len(t.X) < t.Points {
		f.note("Showing %d of %d rows.", len(t.X), t.Points)
	}
	expected, observed := curvesOf(v.Expected), curvesOf(v.Observed)
	f.legend = []key{{"median", stroke(blue, 2)}, {"expected value, 95%", stroke(mid, 9)}}
	if v.Observed != nil {
		f.legend = append(f.legend, key{"new observation, 95%", stroke(pale, 9)})
	}
	p.X.Label.Text, p.Y.Label.Text = fitted(t.Predictor, p.X.Label.TextStyle, height), fitted(t.Response, p.Y.Label.TextStyle, height-60)
	emptySpan.with(slices.Concat(t.Y, expected.low, expected.high, observed.low, observed.high)...).padded(0.04).scale(&p.Y, 6)
	xs := t.X
	if t.Levels == nil {
		emptySpan.with(t.At...).with(xs...).padded(0.02).scale(&p.X, 7)
		addGrid(p, faint, faint)
		p.Add(bands(t.At, expected, observed))
	} else {
		xs = jittered(xs)
		nameLevels(&p.X, t.Levels)
		addGrid(p, color.Transparent, faint)
		for i, at := range t.At {
			p.Add(bands([]float64{at - 0.3, at + 0.3}, expected.flatAt(i), observed.flatAt(i)))
		}
	}
	p.Add(layer(func(pen pen) { pen.dots(pointColour, vg.Length(min(2.6, 1.2+12/math.Sqrt(float64(len(xs))))), xs, t.Y) }))
	f.panels([]*plot.Plot{p}, 1, height)
	return f
}

// curves are the medians and 95% bounds along a transect.
type curves struct{ low, median, high []float64 }

func curvesOf(intervals []report.Interval) (c curves) {
	for _, in := range intervals {
		c = curves{append(c.low, in.Low), append(c.median, in.Median), append(c.high, in.High)}
	}
	return c
}

// flatAt returns curves of two points that stay at the i'th values.
func (c curves) flatAt(i int) curves {
	if c.low == nil {
		return c
	}
	return curves{[]float64{c.low[i], c.low[i]}, []float64{c.median[i], c.median[i]}, []float64{c.high[i], c.high[i]}}
}

func bands(xs []float64, expected, observed curves) layer {
	return func(pen pen) {
		if observed.low != nil {
			pen.band(pale, xs, observed.low, observed.high)
		}
		pen.band(mid, xs, expected.low, expected.high)
		pen.line(stroke(blue, 2), xs, expected.median)
	}
}

// nameLevels labels an axis with levels, on end if they would not fit side by side.
func nameLevels(axis *plot.Axis, levels []string) {
	const roomOnEnd, roomToRead = 90, 70
	room, ticks := (width-120)/vg.Length(len(levels)), make(plot.ConstantTicks, len(levels))
	if room < roomToRead && slices.ContainsFunc(levels, func(level string) bool { return axis.Tick.Label.Width(level) > room }) {
		room, axis.Tick.Label.Rotation, axis.Tick.Label.XAlign, axis.Tick.Label.YAlign = roomOnEnd, math.Pi/2, -1, -0.5
	}
	for i, level := range levels {
		ticks[i] = plot.Tick{Value: float64(i), Label: fitted(level, axis.Tick.Label, room)}
	}
	axis.Min, axis.Max, axis.Tick.Marker = -0.5, float64(len(levels))-0.5, ticks
}

// jittered spreads the points of each level evenly from its middle, by steps of the golden ratio.
func jittered(xs []float64) []float64 {
	out, placed := make([]float64, len(xs)), map[float64]float64{}
	for i, x := range xs {
		out[i] = x + 0.5*math.Remainder(placed[x]*math.Phi, 1)
		placed[x]++
	}
	return out
}
