package plot

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"

	"credence/internal/report"
)

// lacks reports whether the font has no shape for a letter.
func lacks(face font.Face, r rune) bool {
	glyph, err := face.Face.GlyphIndex(nil, r)
	return err != nil || glyph == 0
}

// anyScript lays out text with an em for each letter that the font lacks, since a browser will find it in another.
type anyScript struct{ text.Handler }

var typesetter = anyScript{plot.DefaultTextHandler}

// Box measures a line.
func (h anyScript) Box(line string, f font.Font) (width, height, depth vg.Length) {
	face, foreign := h.Cache().Lookup(f, f.Size), vg.Length(0)
	width, height, depth = h.Handler.Box(strings.Map(func(r rune) rune {
		if !lacks(face, r) {
			return r
		}
		if !unicode.Is(unicode.Mn, r) {
			foreign++
		}
		return -1
	}, line), f)
	return width + foreign*f.Size, height, depth
}

// Draw aligns a line by the width that Box gives.
func (h anyScript) Draw(c vg.Canvas, line string, s text.Style, at vg.Point) {
	shift := vg.Length(s.XAlign) * s.Width(line)
	sin, cos := math.Sincos(s.Rotation)
	s.XAlign = text.XLeft
	h.Handler.Draw(c, line, s, at.Add(vg.Point{X: shift * vg.Length(cos), Y: shift * vg.Length(sin)}))
}

// boxedCanvas shows a box for each letter that the font lacks, where a PNG would have nothing.
type boxedCanvas struct{ vgimg.PngCanvas }

// FillString draws a line.
func (c boxedCanvas) FillString(face font.Face, at vg.Point, line string) {
	c.PngCanvas.FillString(face, at, strings.Map(func(r rune) rune {
		if lacks(face, r) {
			return '□'
		}
		return r
	}, line))
}

// mostRunes is more than any line has room for, and bounds the cost of measuring one.
const mostRunes = 200

func fits(line string, s text.Style, room vg.Length) bool {
	return utf8.RuneCountInString(line) <= mostRunes && s.Width(line) <= room
}

// fitted makes a caller's text printable, and cuts out as much of its middle as it must to fit the room.
func fitted(label string, s text.Style, room vg.Length) string {
	runes := []rune(report.Printable(label))
	if fits(string(runes), s, room) {
		return string(runes)
	}
	for kept := min(len(runes), mostRunes); ; kept-- {
		tail := min(kept/3, 12)
		if label = strings.TrimSpace(string(runes[:kept-tail])) + "…" + string(runes[len(runes)-tail:]); kept == 0 || s.Width(label) <= room {
			return label
		}
	}
}

// wrapped breaks a text between words into a few lines that fit the room. The last takes all that remains.
func wrapped(note string, s text.Style, room vg.Length) (lines []string) {
	const mostLines = 4
	words := strings.SplitN(note, " ", mostLines*mostRunes)
	for len(words) > 0 {
		count := 1
		if len(lines) == mostLines-1 {
			count = len(words)
		}
		for count < len(words) && fits(report.Printable(strings.Join(words[:count+1], " ")), s, room) {
			count++
		}
		lines, words = append(lines, fitted(strings.Join(words[:count], " "), s, room)), words[count:]
	}
	return lines
}
