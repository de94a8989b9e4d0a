package expression

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Scope holds the names that expressions may use. It is safe for concurrent use.
type Scope struct {
	names []string

	once    sync.Once // most requests have no expression, and never pay for the sort
	byName  []int
	longest int
}

// mostBareBytes bounds the cost of a match. A longer name needs backticks.
const mostBareBytes = 1024

// NewScope returns the scope of a model's names, which must not change afterwards.
func NewScope(names []string) *Scope { return &Scope{names: names} }

func (s *Scope) sort() {
	s.byName = make([]int, len(s.names))
	for i, name := range s.names {
		s.byName[i], s.longest = i, max(s.longest, len(name))
	}
	slices.SortFunc(s.byName, func(i, j int) int { return strings.Compare(s.names[i], s.names[j]) })
}

// reach is the length of the longest name that may stand without backticks.
func (s *Scope) reach() int {
	s.once.Do(s.sort)
	return min(s.longest, mostBareBytes)
}

// floor finds the last name in byte order that does not come after text.
func (s *Scope) floor(text string) (index int, found bool) {
	s.once.Do(s.sort)
	after := sort.Search(len(s.byName), func(i int) bool { return s.names[s.byName[i]] > text })
	if after == 0 {
		return 0, false
	}
	return s.byName[after-1], true
}

// Has reports whether a name is in the scope.
func (s *Scope) Has(name string) bool {
	_, found := s.find(name)
	return found
}

func (s *Scope) find(name string) (index int, found bool) {
	index, found = s.floor(name)
	return index, found && s.names[index] == name
}

// match finds the longest name that starts text and ends where a token may end.
// Its length is 0 if there is none.
func (s *Scope) match(text string) (index, length int) {
	for window := text[:min(len(text), s.reach())]; window != ""; {
		index, found := s.floor(window)
		if !found {
			break
		}
		// No name that starts the window is longer than what it shares with this one.
		name, shared := s.names[index], 0
		for shared < len(name) && name[shared] == window[shared] {
			shared++
		}
		if shared > 0 && shared == len(name) {
			if endsToken(text[shared:]) {
				return index, shared
			}
			shared--
		}
		window = window[:shared]
	}
	return 0, 0
}

// endsToken reports whether rest may follow a name or a number.
func endsToken(rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	return rest == "" || unicode.IsSpace(next) || strings.ContainsRune("+-−*/^)<>=≤≥!&|,", next)
}

// quote puts a name in backticks, and doubles any that it holds.
func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// unquote reads the quoted name that starts text. Its length there is 0 if there is none.
func unquote(text string) (name string, length int) {
	if !strings.HasPrefix(text, "`") {
		return "", 0
	}
	for i := 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], "``") {
			i++
		} else if text[i] == '`' {
			return strings.ReplaceAll(text[1:i], "``", "`"), i + 1
		}
	}
	return "", 0
}
