package report

import (
	"bytes"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// grid is a table of text: a row of heads, and then rows that start with a name.
type grid [][]string

// write aligns names to the left and figures to the right. It leaves out a table or a column that has only its head.
func (g grid) write(b *bytes.Buffer) {
	const widest = 60 // A longer name has a line to itself, rather than padding all the others.
	if len(g) < 2 {
		return
	}
	widths, used := make([]int, len(g[0])), make([]bool, len(g[0]))
	for i, row := range g {
		row[0] = Printable(row[0])
		for j, cell := range row {
			if used[j] = used[j] || i > 0 && cell != ""; columnsOf(cell) <= widest {
				widths[j] = max(widths[j], columnsOf(cell))
			}
		}
	}
	b.WriteByte('\n')
	for _, row := range g {
		if columnsOf(row[0]) > widest {
			b.WriteString(row[0] + "\n")
			row[0] = ""
		}
		var line strings.Builder
		for j, cell := range row {
			if padding := strings.Repeat(" ", max(widths[j]-columnsOf(cell), 0)); j == 0 {
				line.WriteString(cell + padding)
			} else if used[j] {
				line.WriteString("  " + padding + cell)
			}
		}
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// columnsOf is the room that a text takes in a terminal (Unicode Standard Annex 11).
func columnsOf(text string) (columns int) {
	for _, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns += 2
		} else if !unicode.Is(unicode.Mn, r) {
			columns++
		}
	}
	return columns
}
