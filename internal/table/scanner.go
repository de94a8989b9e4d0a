package table

import (
	"bytes"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/decimal"
	"credence/internal/fault"
	"credence/internal/limit"
)

// scanner steps through JSON that is known to be valid. Having no syntax to
// check, it is several times faster than a decoder's tokens.
type scanner struct {
	json     []byte
	at       int
	unquoted []byte
}

// peek moves past space and separators, and returns the byte that starts the next token.
func (s *scanner) peek() byte {
	for {
		if c := s.json[s.at]; c > ' ' && c != ',' && c != ':' {
			return c
		}
		s.at++
	}
}

// enter moves into an array or object if the next token is its opening.
func (s *scanner) enter(opening byte) bool {
	if s.peek() != opening {
		return false
	}
	s.at++
	return true
}

// more reports whether the current array or object has more in it, and leaves it if not.
func (s *scanner) more() bool {
	if c := s.peek(); c != ']' && c != '}' {
		return true
	}
	s.at++
	return false
}

// lengthHint is the length of the array just entered, if that holds only numbers.
func (s *scanner) lengthHint() int {
	rest := s.json[s.at:]
	return bytes.Count(rest[:bytes.IndexByte(rest, ']')], []byte(",")) + 1
}

func startsNumber(c byte) bool { return c-'-' <= '9'-'-' }

// number reads the number that peek found.
func (s *scanner) number() (value float64, literal []byte) {
	start := s.at
	value, s.at = decimal.JSON(s.json, start)
	return value, s.json[start:s.at]
}

// plainNumbers appends, within capacity, the short decimals that come next in an array, which mostly leaves little for slower readers.
func (s *scanner) plainNumbers(values []float64) []float64 {
	if !startsNumber(s.peek()) {
		return values
	}
	count, next, _ := decimal.Run(values[len(values):cap(values)], s.json, s.at, '.', ',')
	s.at = next
	return values[:len(values)+count]
}

// text reads the string that peek found. The result lasts until the next call.
func (s *scanner) text() []byte {
	start, escaped := s.at, false
	for s.at++; s.json[s.at] != '"'; s.at++ {
		if s.json[s.at] == '\\' {
			escaped = true
			s.at++
		}
	}
	s.at++
	if !escaped {
		return s.json[start+1 : s.at-1]
	}
	s.unquoted, _ = jsontext.AppendUnquote(s.unquoted[:0], s.json[start:s.at]) // It is valid.
	return s.unquoted
}

// cell reads any value that stands within depth arrays and objects. Its errors have no pointer.
func (s *scanner) cell(words *vocabulary, depth int) (cell, error) {
	switch c := s.peek(); {
	case startsNumber(c):
		value, literal := s.number()
		if math.IsInf(value, 0) {
			return cell{}, limit.RangeError("")
		}
		return words.numberCell(value, literal), nil
	case c == '"':
		return words.textCell(s.text()), nil
	case c == 'n':
		s.at += len("null")
		return missingCell, nil
	case c == 't':
		s.at += len("true")
		return booleanCell(true), nil
	case c == 'f':
		s.at += len("false")
		return booleanCell(false), nil
	case depth >= limit.MaxNesting:
		return cell{}, limit.NestingError("")
	}
	for s.at++; s.more(); {
		if _, err := s.cell(words, depth+1); err != nil {
			return cell{}, err
		}
	}
	return cell{nested, math.NaN(), wordNested}, nil
}

// unexpected refuses the next value for not being what is wanted.
func (s *scanner) unexpected(pointer, wanted string) error {
	found := "a number"
	switch s.peek() {
	case '"':
		found = "a string"
	case 'n':
		found = "null"
	case 't', 'f':
		found = "a boolean"
	case '[':
		found = "an array"
	case '{':
		found = "an object"
	}
	return fault.New(fault.InvalidRequest, pointer, "%s must be %s, not %s", fault.Quote(pointer), wanted, found)
}
