package table

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// header is the row that names a text file's columns.
type header struct {
	delimiter byte
	names     []string
	row       int    // from 1
	body      []byte // the text below it
}

// headRows is how many rows are searched for the header, and how many below it show their shape.
const headRows = 100

// findHeader tries each delimiter on each of the first rows, and takes the earliest
// that has the most expected names. Of two that tie, a title is the one with a single cell.
func findHeader(text []byte, expected []string) (best header) {
	delimiters := []byte("\t;,|") // A lone column takes the first, and so keeps its commas.
	if line, rest, _ := bytes.Cut(text, []byte("\n")); len(line) > 4 && bytes.EqualFold(line[:4], []byte("sep=")) {
		if d := line[4]; d == '\t' || d > ' ' && d <= '~' && !strings.ContainsRune(`"+-.0123456789`, rune(d)) {
			delimiters, text = []byte{d}, rest // A spreadsheet does not show this row.
		}
	}
	places := make(map[string]int, len(expected))
	for i, name := range expected {
		places[name] = i
	}
	bestScore, found := -1, make([]bool, len(expected))
	for _, delimiter := range delimiters {
		s, rest := splitter{delimiter: delimiter}, text
		for row := 1; row <= headRows && len(rest) > 0; row++ {
			var record []byte
			if record, rest, _ = s.cut(rest); s.isBlank(record) {
				continue
			}
			clear(found)
			fields, score, filled := s.split(record), 0, 0
			for _, field := range fields {
				if i, ok := places[string(norm.NFC.Bytes(field))]; ok && !found[i] {
					found[i], score = true, score+2
				}
				filled += min(len(field), 1)
			}
			if filled > 1 && (score > 0 || row == 1 || !slices.ContainsFunc(fields, isNumber)) {
				score++
			}
			if score > bestScore || score == bestScore && row < best.row {
				bestScore, best = score, header{delimiter, columnNames(fields), row, rest}
			}
		}
	}
	if best.lacksRowNames() {
		best.names = slices.Insert(best.names, 0, "")
	}
	return best
}

func columnNames(fields [][]byte) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = norm.NFC.String(strings.ToValidUTF8(string(field), "\uFFFD"))
	}
	return names
}

// lacksRowNames reports whether the header is one short as R's write.table leaves it:
// every row has one more cell, and starts with a name of its own.
func (h *header) lacksRowNames() bool {
	s, seen, lastIsFilled := splitter{delimiter: h.delimiter}, map[string]bool{}, false
	for rest := h.body; len(rest) > 0 && len(seen) < headRows; {
		var record []byte
		if record, rest, _ = s.cut(rest); s.isBlank(record) {
			continue
		}
		fields := s.split(record)
		if len(fields) != len(h.names)+1 || seen[string(fields[0])] {
			return false
		}
		seen[string(fields[0])], lastIsFilled = true, lastIsFilled || len(fields[len(h.names)]) > 0
	}
	return lastIsFilled
}
