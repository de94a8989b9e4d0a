package plot

import (
	"fmt"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"credence/internal/report"
)

// Intervals draws each value's median and intervals on one axis, with its figures beside it.
func Intervals(v *report.View) *Figure {
	const rowHeight, axisHeight, nameRoom, figuresRoom = 22, 24, 190, 170
	count := len(v.Intervals)
	f, p := newFigure("Posterior intervals", v, count), newPanel("")
	thin, thick, small := stroke(blue, 1.2), stroke(mid, 7), style(9, muted)
	f.legend = []key{{"50% interval", thick}, {"95% interval, with a dot at the median", thin}}
	values, names := axisSpan(v.Intervals), make(plot.ConstantTicks, count)
	p.Y.Tick.Label.Font, p.Y.Tick.Label.Color = style(10, ink).Font, ink
	for i, named := range v.Intervals {
		names[i] = plot.Tick{Value: float64(-i), Label: fitted(named.Name, p.Y.Tick.Label, nameRoom)}
	}
	values.padded(0.05).scale(&p.X, 6)
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker, p.Y.Width, p.Y.Tick.Width = 0.4-float64(count), 0.6, names, 0, 0
	addGrid(p, faint, color.Transparent)
	p.Add(layer(func(pen pen) {
		if p.X.Min < 0 && p.X.Max > 0 {
			pen.line(draw.LineStyle{Color: muted, Width: 0.7, Dashes: []vg.Length{3, 3}}, []float64{0, 0}, []float64{p.Y.Min, p.Y.Max})
		}
		for i, named := range v.Intervals {
			in, y := named.Value, []float64{float64(-i), float64(-i)}
			ends := pen.points([]float64{p.X.Min, p.X.Max}, y)
			pen.FillText(small, ends[1].Add(vg.Point{X: 14, Y: 1}), fitted(figures(in), small, figuresRoom-14))
			switch {
			case in.Low > p.X.Max:
				pen.FillText(small, ends[1].Add(vg.Point{X: -small.Width("off the scale →"), Y: 1}), "off the scale →")
			case in.High < p.X.Min:
				pen.FillText(small, ends[0].Add(vg.Point{Y: 1}), "← off the scale")
			default:
				pen.line(thick, []float64{in.Lower, in.Upper}, y)
				pen.line(thin, []float64{in.Low, in.High}, y)
				pen.dots(blue, 2.6, []float64{in.Median}, y)
			}
		}
	}))
	f.height = vg.Length(rowHeight*count + axisHeight)
	f.body = func(c draw.Canvas) { p.Draw(draw.Crop(c, 0, -figuresRoom, 0, 0)) }
	return f
}

// axisSpan holds every interval, except that of an intercept so far off that it would squeeze the others.
func axisSpan(intervals report.Ordered[report.Interval]) span {
	others, intercept := emptySpan, emptySpan
	for _, named := range intervals {
		if named.Name == "Intercept" {
			intercept = intercept.with(named.Value.Low, named.Value.High)
		} else {
			others = others.with(named.Value.Low, named.Value.High)
		}
	}
	if near := others.padded(1); len(intervals) > 2 && (intercept.low > near.high || intercept.high < near.low) {
		return others
	}
	return others.with(intercept.low, intercept.high)
}

// figures gives a median and its 95% interval, with enough digits to tell them apart.
func figures(in report.Interval) string {
	if in.Low == in.High {
		return fmt.Sprintf("%.6g", in.Median)
	}
	digits := 3
	if ratio := math.Abs(in.Median) / (in.High - in.Low); ratio > 1 && ratio < 1e12 {
		digits += int(math.Log10(ratio) + 0.5)
	}
	if size := max(-in.Low, in.High); size >= 1000 && size < 1e7 {
		digits = max(digits, int(math.Log10(size))+1)
	}
	spelt := func(x float64) string { return strings.TrimSuffix(fmt.Sprintf("%#.*g", digits, x), ".") }
	return fmt.Sprintf("%s  [%s, %s]", spelt(in.Median), spelt(in.Low), spelt(in.High))
}
