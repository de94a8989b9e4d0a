package schema

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/limit"
)

// scanner steps through JSON and checks its syntax, several times as fast as a jsontext.Decoder.
// It gives the same verdict, but no reason: syntaxFault asks the decoder for that.
type scanner struct {
	json  []byte
	at    int
	depth int
	names [][][]byte // at each depth, those of the latest object
}

var errSyntax = errors.New("the scanner refuses JSON that the decoder accepts")

// deepest is the decoder's own limit on nesting.
const deepest = 10_000

// peek moves past space, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.json); s.at++ {
		if c := s.json[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(mark byte) bool {
	if s.peek() != mark {
		return false
	}
	s.at++
	return true
}

// skip moves past the next value.
func (s *scanner) skip() error {
	switch s.peek() {
	case '{':
		return s.object(func([]byte) error { return s.skip() })
	case '[':
		return s.array(func() error {
			s.skipNumbers()
			return s.skip()
		})
	case '"':
		_, err := s.text()
		return err
	case 'n':
		return s.word("null")
	case 't':
		return s.word("true")
	case 'f':
		return s.word("false")
	}
	return s.number()
}

// array has each item read, of the array that peek found.
func (s *scanner) array(item func() error) error { return s.list(']', item) }

func (s *scanner) list(closing byte, item func() error) error {
	if s.at, s.depth = s.at+1, s.depth+1; s.depth > deepest {
		return errSyntax
	}
	for first := true; !s.accept(closing); first = false {
		if !first && !s.accept(',') {
			return errSyntax
		}
		if err := item(); err != nil {
			return err
		}
	}
	s.depth--
	return nil
}

// object has each member's value read, of the object that peek found. It refuses a name that is repeated.
func (s *scanner) object(member func(name []byte) error) error {
	for len(s.names) <= s.depth {
		s.names = append(s.names, nil)
	}
	depth, count := s.depth, 0
	var index map[string]bool
	return s.list('}', func() error {
		if s.peek() != '"' {
			return errSyntax
		}
		name, err := s.text()
		if err != nil || !s.accept(':') {
			return errSyntax
		}
		// Rows mostly start with the names of the row before, which are known to differ.
		if names := s.names[depth]; count == len(names) || !bytes.Equal(name, names[count]) {
			clear(names[count:])
			if isAmong(name, names[:count], &index) {
				return errSyntax
			}
			s.names[depth] = append(names[:count], name)
		}
		count++
		return member(name)
	})
}

// isAmong searches a list that only grows, and keeps an index of it once it is long.
func isAmong(name []byte, names [][]byte, index *map[string]bool) bool {
	const few = 32
	if len(names) <= few {
		return slices.ContainsFunc(names, func(other []byte) bool { return bytes.Equal(name, other) })
	}
	if *index == nil {
		*index = map[string]bool{}
	}
	for _, other := range names[len(*index):] {
		(*index)[string(other)] = true
	}
	return (*index)[string(name)]
}

// forget drops every reference to the JSON, and the room that only a body too deep to be accepted took.
func (s *scanner) forget() {
	if len(s.names) > limit.MaxNesting {
		s.names = nil
	}
	for depth, names := range s.names {
		clear(names)
		s.names[depth] = names[:0]
	}
	*s = scanner{names: s.names}
}

// text reads the string that peek found.
func (s *scanner) text() ([]byte, error) {
	json, start, escaped, bits := s.json, s.at, false, byte(0)
	for at := start + 1; at < len(json) && json[at] >= ' '; at++ {
		switch c := json[at]; {
		case c == '\\':
			escaped = true
			at++
		case c != '"':
			bits |= c
		case escaped:
			s.at = at + 1
			text, err := jsontext.AppendUnquote(nil, json[start:s.at])
			if err != nil {
				return nil, errSyntax
			}
			return text, nil
		case bits < utf8.RuneSelf || utf8.Valid(json[start:at]):
			s.at = at + 1
			return json[start+1 : at], nil
		default:
			return nil, errSyntax
		}
	}
	return nil, errSyntax
}

func (s *scanner) word(word string) error {
	if !bytes.HasPrefix(s.json[s.at:], []byte(word)) {
		return errSyntax
	}
	s.at += len(word)
	return nil
}
