package expression

import (
	"strings"

	"credence/internal/fault"
)

const anyLevel = "[*]"

// Select returns the index of one exact name or, in model order, of all that fit
// a pattern in which each [*] stands for any level, such as "price:store[*]".
func (s *Scope) Select(pattern string) ([]int, error) {
	index, found := s.find(pattern)
	if name, length := unquote(pattern); !found && length > 0 && length == len(pattern) {
		index, found = s.find(name)
	}
	if found {
		return []int{index}, nil
	}
	if indices := s.fitting(pattern); indices != nil {
		return indices, nil
	}
	return nil, fault.New(fault.InvalidExpression, "", "%s", s.unknown(pattern))
}

// Fits reports whether a name fits a pattern.
func Fits(name, pattern string) bool { return fits(name, strings.Split(pattern, anyLevel)) }

// fitting returns the indices of the names that fit a pattern.
func (s *Scope) fitting(pattern string) (indices []int) {
	literals := strings.Split(pattern, anyLevel)
	for i, name := range s.names {
		if fits(name, literals) {
			indices = append(indices, i)
		}
	}
	return indices
}

// fits reports whether name is the literals with a level between each two.
func fits(name string, literals []string) bool {
	for i, literal := range literals {
		if i > 0 {
			length := levelLength(name)
			if length == 0 {
				return false
			}
			name = name[length:]
		}
		var found bool
		if name, found = strings.CutPrefix(name, literal); !found {
			return false
		}
	}
	return name == ""
}

// levelLength measures the level in brackets that starts the rest of a name, or
// is 0. A level may hold brackets of its own, as in tau[dose[high]:site]. If they
// do not pair up, it runs up to the next variable or the end.
func levelLength(rest string) int {
	if !strings.HasPrefix(rest, "[") {
		return 0
	}
	depth := 0
	for i := range len(rest) {
		switch rest[i] {
		case '[':
			depth++
		case ']':
			if depth--; depth == 0 && (i+1 == len(rest) || rest[i+1] == ':') {
				return i + 1
			}
		}
	}
	if end := strings.Index(rest, "]:"); end >= 0 {
		return end + 1
	}
	return strings.LastIndexByte(rest, ']') + 1
}
