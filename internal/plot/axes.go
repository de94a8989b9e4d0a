package plot

import (
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func newPanel(title string) *plot.Plot {
	p := plot.New()
	p.BackgroundColor, p.Title.TextStyle.Handler = nil, typesetter
	p.Title.Text, p.Title.Padding = title, 4
	p.Title.TextStyle.Font, p.Title.TextStyle.Color = style(11, ink).Font, ink
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = style(11, ink).Font, ink, 6
		axis.Tick.Label.Font, axis.Tick.Label.Color = style(9, muted).Font, muted
		axis.Label.TextStyle.Handler, axis.Tick.Label.Handler = typesetter, typesetter
		axis.LineStyle, axis.Tick.LineStyle = stroke(muted, 0.5), stroke(muted, 0.5)
		axis.Tick.Length, axis.Padding = 3, 0
	}
	return p
}

func addGrid(p *plot.Plot, vertical, horizontal color.Color) {
	p.Add(&plotter.Grid{Vertical: stroke(vertical, 0.7), Horizontal: stroke(horizontal, 0.7)})
}

// span is a range of values.
type span struct{ low, high float64 }

var emptySpan = span{math.Inf(1), math.Inf(-1)}

// farthest keeps the difference of any two values that are drawn finite.
const farthest = 1e300

// with widens the span to hold the values, less any that cannot be drawn.
func (s span) with(values ...float64) span {
	for _, v := range values {
		if math.Abs(v) <= farthest {
			s = span{min(s.low, v), max(s.high, v)}
		}
	}
	return s
}

// padded adds a share of its length to each end, and gives a length to a span that has none.
func (s span) padded(share float64) span {
	if s == emptySpan {
		return span{-1, 1}
	}
	pad := share * (s.high - s.low)
	if s.isPoint() {
		if pad = math.Abs(s.low) / 10; pad < 1/farthest {
			pad = 1
		}
	}
	return span{s.low - pad, s.high + pad}
}

// isPoint reports whether only rounding parts the ends.
func (s span) isPoint() bool { return s.high-s.low <= max(1e-13*math.Abs(s.low), 1/farthest) }

// scale sets an axis to the span, with ticks at round numbers: about count, or fewer if their labels are long.
func (s span) scale(axis *plot.Axis, count float64) {
	const longLabel = 7
	ticks := s.ticks(count)
	if len(ticks) > 2 && len(ticks[1].Label) > longLabel {
		ticks = s.ticks(max(count/2, 2.5))
	}
	axis.Min, axis.Max, axis.Tick.Marker = s.low, s.high, ticks
}

func (s span) ticks(count float64) (ticks plot.ConstantTicks) {
	rough := (s.high - s.low) / count
	power := math.Floor(math.Log10(rough))
	step := math.Pow(10, power)
	for _, multiple := range []float64{1, 2, 5, 10} {
		if multiple*step >= rough/1.25 {
			step *= multiple
			break
		}
	}
	size := max(-s.low, s.high)
	digits := int(math.Floor(math.Log10(size))-power) + 1
	for i := range int(2*count) + 1 {
		v := (math.Ceil(s.low/step) + float64(i)) * step
		if v > s.high {
			break
		}
		label := strconv.FormatFloat(v, 'g', digits, 64)
		if rounded, _ := strconv.ParseFloat(label, 64); size > 1e-4 && size < 1e7 {
			label = strconv.FormatFloat(rounded, 'f', -1, 64)
		}
		ticks = append(ticks, plot.Tick{Value: v, Label: label})
	}
	return ticks
}

// pen draws in a panel's own units.
type pen struct {
	draw.Canvas
	p *plot.Plot
}

// layer is something drawn in a panel, whose axes are set apart from it.
type layer func(pen)

// Plot makes a layer a plot.Plotter.
func (l layer) Plot(c draw.Canvas, p *plot.Plot) { l(pen{c, p}) }

// points places values on the canvas, and those beyond an axis at its end.
func (p pen) points(xs, ys []float64) []vg.Point {
	within := func(share float64) float64 {
		if share > 0 {
			return min(share, 1)
		}
		return 0
	}
	points := make([]vg.Point, len(xs))
	for i := range xs {
		points[i] = vg.Point{X: p.X(within(p.p.X.Norm(xs[i]))), Y: p.Y(within(p.p.Y.Norm(ys[i])))}
	}
	return points
}

func (p pen) line(s draw.LineStyle, xs, ys []float64) { p.StrokeLines(s, p.points(xs, ys)) }

// band fills the space between two curves.
func (p pen) band(c color.Color, xs, lows, highs []float64) {
	outline, top := p.points(xs, lows), p.points(xs, highs)
	for i := range top {
		outline = append(outline, top[len(top)-1-i])
	}
	p.FillPolygon(c, outline)
}

func (p pen) dots(c color.Color, radius vg.Length, xs, ys []float64) {
	for _, point := range p.points(xs, ys) {
		p.DrawGlyphNoClip(draw.GlyphStyle{Color: c, Radius: radius, Shape: draw.CircleGlyph{}}, point)
	}
}
