package fault

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Where points at a byte offset of a caller's text, for the start of a message.
func Where(text string, offset int) string {
	if offset >= len(text) {
		return "at the end of " + Quote(text)
	}
	return fmt.Sprintf("at character %d of %s", utf8.RuneCountInString(text[:offset])+1, Quote(text))
}

// Suggest returns a phrase that helps to mend an unknown name: the known name
// that it most resembles, or else the first few. Its cost is bounded.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return "there are no names to choose from"
	}
	if near, ok := Nearest(name, known); ok {
		return "did you mean " + Quote(near) + "?"
	}
	return "the names are " + List(known)
}

// Nearest finds the known name that is the fewest slips away, case aside,
// allowing one slip in every three characters.
func Nearest(name string, known []string) (near string, ok bool) {
	const mostBytes, mostNames, mostSlips = 64, 5000, 3
	if len(name) > mostBytes {
		return "", false
	}
	typed := []rune(strings.ToLower(name))
	allowed := min(len(typed)/3, mostSlips)
	for _, candidate := range known[:min(len(known), mostNames)] {
		if len(candidate) > mostBytes {
			continue
		}
		if slips := editDistance(typed, []rune(strings.ToLower(candidate))); slips <= allowed {
			near, ok, allowed = candidate, true, slips-1
		}
	}
	return near, ok
}

// editDistance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b (the optimal string alignment distance).
func editDistance(a, b []rune) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	older, above, row := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			slips := above[j]
			if a[i] != b[j] {
				slips = 1 + min(slips, above[j+1], row[j])
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				slips = min(slips, older[j-1]+1)
			}
			row[j+1] = slips
		}
	}
	return row[len(b)]
}
