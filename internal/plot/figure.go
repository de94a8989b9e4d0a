// Package plot draws a report's views as SVG or PNG, with gonum/plot.
package plot

import (
	"fmt"
	"image/color"
	"io"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"credence/internal/report"
)

// The most values that a picture shows.
const (
	MostIntervals = 40
	MostPanels    = 12
)

// CanvasBytes bounds the memory that drawing the tallest figure takes.
const CanvasBytes = 16 << 20

const width, margin, lineHeight vg.Length = 640, 16, 15

var (
	ink    = color.NRGBA{0x1f, 0x29, 0x37, 0xff}
	muted  = color.NRGBA{0x5b, 0x64, 0x72, 0xff}
	faint  = color.NRGBA{0xe8, 0xea, 0xee, 0xff}
	blue   = color.NRGBA{0x1d, 0x5f, 0xb8, 0xff}
	mid    = color.NRGBA{0x9d, 0xbf, 0xea, 0xff}
	pale   = color.NRGBA{0xdf, 0xea, 0xf8, 0xff}
	orange = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
)

// Figure is a picture, ready to be written.
type Figure struct {
	title  string
	notes  []string
	legend []key
	height vg.Length // of the body
	body   func(draw.Canvas)
}

// key is an entry in a legend.
type key struct {
	label string
	line  draw.LineStyle
}

func newFigure(title string, v *report.View, shown int) *Figure {
	f := &Figure{title: title}
	if v.Omitted > 0 {
		f.note("Showing %d of %d values: choose others with select.", shown, shown+v.Omitted)
	}
	for _, w := range v.Warnings {
		f.note("Warning (%s): %s", w.Code, w.Message)
	}
	return f
}

func (f *Figure) note(format string, args ...any) {
	f.notes = append(f.notes, wrapped(fmt.Sprintf(format, args...), style(10, muted), width-2*margin)...)
}

// WriteSVG writes the figure with its text as text.
func (f *Figure) WriteSVG(w io.Writer) error {
	const family = `style="font-family:Liberation Sans` // Few readers have it, but Arial and Helvetica have its widths.
	var svg strings.Builder
	if err := f.write(&svg, vgsvg.New(width, f.fullHeight())); err != nil {
		return err
	}
	_, err := io.WriteString(w, strings.ReplaceAll(svg.String(), family, family+",Arial,Helvetica,sans-serif"))
	return err
}

// WritePNG writes the figure at two pixels to the point.
func (f *Figure) WritePNG(w io.Writer) error {
	return f.write(w, boxedCanvas{vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, f.fullHeight()), vgimg.UseDPI(144))}})
}

func (f *Figure) headHeight() vg.Length { return lineHeight * vg.Length(3+len(f.notes)) }
func (f *Figure) fullHeight() vg.Length { return f.headHeight() + f.height + 2*margin }

func (f *Figure) write(w io.Writer, canvas vg.CanvasWriterTo) error {
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Path())
	c = draw.Crop(c, margin, -margin, margin, -margin)
	at := vg.Point{X: c.Min.X, Y: c.Max.Y - lineHeight/3}
	c.FillText(style(14, ink), at, fitted(f.title, style(14, ink), c.Size().X))
	at.Y -= lineHeight * 4 / 3
	for _, note := range f.notes {
		c.FillText(style(10, muted), at, note)
		at.Y -= lineHeight
	}
	for _, k := range f.legend {
		c.StrokeLine2(k.line, at.X, at.Y, at.X+max(k.line.Width, 16), at.Y)
		at.X += 21
		c.FillText(style(10, ink), at, k.label)
		at.X += style(10, ink).Width(k.label) + 14
	}
	f.body(draw.Crop(c, 0, 0, 0, -f.headHeight()))
	_, err := canvas.WriteTo(w)
	return err
}

// panels makes the body a grid, filled row by row.
func (f *Figure) panels(panels []*plot.Plot, columns int, height vg.Length) {
	columns = min(columns, len(panels))
	tiles := draw.Tiles{Cols: columns, Rows: (len(panels) + columns - 1) / columns, PadX: 18, PadY: 12}
	f.height = height * vg.Length(tiles.Rows)
	f.body = func(c draw.Canvas) {
		for i, p := range panels {
			tile := tiles.At(c, i%columns, i/columns)
			p.Title.Text = fitted(p.Title.Text, p.Title.TextStyle, tile.Size().X)
			p.Draw(tile)
		}
	}
}

func style(size vg.Length, c color.Color) text.Style {
	return text.Style{Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, YAlign: text.YCenter, Handler: typesetter}
}

func stroke(c color.Color, width vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: width}
}
