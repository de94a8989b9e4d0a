package expression

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Format returns text that reads back as l, with backticks only where they are needed.
func (s *Scope) Format(l Linear) string {
	w := backwardWriter{scope: s}
	weight, started := l.Constant, l.Constant != 0 || len(l.Terms) == 0
	if started {
		w.number(math.Abs(weight))
	}
	for _, t := range slices.Backward(l.Terms) {
		if started {
			w.sign(weight)
		}
		weight, started = t.Weight, true
		w.name(t.Index)
		if math.Abs(weight) != 1 {
			w.prepend(" * ")
			w.number(math.Abs(weight))
		}
	}
	if weight < 0 {
		w.leadingMinus()
	}
	slices.Reverse(w.pieces)
	return strings.Join(w.pieces, "")
}

// backwardWriter writes from right to left, because whether a piece would be
// taken for the start of a longer name depends on what follows it.
type backwardWriter struct {
	scope  *Scope
	pieces []string
	head   string // as much of the text so far as a match can look at
}

func (w *backwardWriter) prepend(piece string) {
	w.pieces = append(w.pieces, piece)
	w.head = piece + w.head[:min(len(w.head), w.scope.reach()+utf8.UTFMax)]
}

// matchLength measures the name that the parser would find if piece were prepended.
func (w *backwardWriter) matchLength(piece string) int {
	_, length := w.scope.match(piece + w.head)
	return length
}

func (w *backwardWriter) name(index int) {
	name := w.scope.names[index]
	first, _ := utf8.DecodeRuneInString(name)
	if name == "" || first == '`' || unicode.IsSpace(first) || w.matchLength(name) != len(name) {
		name = quote(name)
	}
	w.prepend(name)
}

// number adds leading zeros for as long as x would be taken for a name.
func (w *backwardWriter) number(x float64) {
	text := strconv.FormatFloat(x, 'g', -1, 64)
	for w.matchLength(text) >= len(text) {
		text = "0" + text
	}
	w.prepend(text)
}

func (w *backwardWriter) sign(weight float64) {
	if weight < 0 {
		w.prepend(" - ")
	} else {
		w.prepend(" + ")
	}
}

func (w *backwardWriter) leadingMinus() {
	if w.matchLength("-") == 0 {
		w.prepend("-")
		return
	}
	w.sign(-1)
	w.number(0)
}
