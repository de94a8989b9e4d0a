package formula

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"credence/internal/fault"
)

type tokenKind int

const (
	endToken tokenKind = iota
	symbolToken
	numberToken
	nameToken
	callToken // a name that an opening parenthesis follows
)

type token struct {
	kind  tokenKind
	text  string // without backticks
	value float64
	start int
}

// scanner cuts a formula into tokens. It keeps the first fault and gives only
// the end from then on, so that the parser unwinds without checks.
type scanner struct {
	text   string
	offset int // of the first byte after token
	token  token
	depth  int
	err    error
}

const mostNesting = 64

var numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)

// advance moves to the next token.
func (s *scanner) advance() {
	rest := trimSpace(s.text[s.offset:])
	s.offset = len(s.text) - len(rest)
	s.token = token{start: s.offset}
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
	case first == '`':
		s.scanQuoted(rest)
	case startsNumber(rest):
		s.scanNumber(rest)
	case rest[:nameLength(rest)] == ".":
		s.take(symbolToken, ".")
	case inName(first):
		s.scanName(rest)
	case strings.HasPrefix(rest, "%in%"):
		s.take(symbolToken, "%in%")
	case strings.HasPrefix(rest, "||"):
		s.take(symbolToken, "||")
	case strings.HasPrefix(rest, "**"):
		s.take(symbolToken, "**")
		s.token.text = "^"
	default:
		s.take(symbolToken, rest[:size])
	}
}

func (s *scanner) take(kind tokenKind, text string) {
	s.token.kind, s.token.text = kind, text
	s.offset += len(text)
}

func (s *scanner) scanQuoted(rest string) {
	name, _, closed := strings.Cut(rest[1:], "`")
	if !closed || name == "" {
		s.fail(s.offset, "a backtick must be followed by a column's name and another backtick")
		return
	}
	s.take(nameToken, name)
	s.offset += len("``")
}

func (s *scanner) scanNumber(rest string) {
	number := numberPattern.FindString(rest)
	value, err := strconv.ParseFloat(number, 64)
	switch extra := nameLength(rest[len(number):]); {
	case extra > 0:
		s.fail(s.offset, "%s is not a number: if it is a column, put it in backticks", fault.Quote(rest[:len(number)+extra]))
	case err != nil:
		s.fail(s.offset, "the number %s is too large", fault.Quote(number))
	default:
		s.take(numberToken, number)
		s.token.value = value
	}
}

func (s *scanner) scanName(rest string) {
	length := nameLength(rest)
	if strings.HasPrefix(trimSpace(rest[length:]), "(") {
		s.take(callToken, rest[:length])
	} else {
		s.take(nameToken, rest[:length])
	}
}

func trimSpace(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

func startsNumber(text string) bool {
	text = strings.TrimPrefix(text, ".")
	return text != "" && '0' <= text[0] && text[0] <= '9'
}

func inName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '.' || r == '_' || r >= utf8.RuneSelf && unicode.IsMark(r)
}

func nameLength(text string) int { return len(text) - len(strings.TrimLeftFunc(text, inName)) }

// at reports whether the token is the given symbol.
func (s *scanner) at(symbol string) bool {
	return s.token.kind == symbolToken && s.token.text == symbol
}

// accept passes the given symbol, if it is next.
func (s *scanner) accept(symbol string) bool {
	found := s.at(symbol)
	if found {
		s.advance()
	}
	return found
}

// nest runs parse one level deeper.
func (s *scanner) nest(parse func()) {
	if s.depth == mostNesting {
		s.refuse(s.token.start, "the formula is nested more than %d deep: remove parentheses", mostNesting)
		return
	}
	s.depth++
	parse()
	s.depth--
}

// parenthesised runs parse between the opening parenthesis that is next and its partner.
func (s *scanner) parenthesised(parse func()) {
	s.advance()
	s.nest(parse)
	if !s.accept(")") {
		s.unexpected("an operator or ')'")
	}
}

// unexpected fails at a token that is not the one wanted.
func (s *scanner) unexpected(wanted string) {
	switch start := s.token.start; {
	case s.token.kind == endToken:
		s.fail(start, "expected %s", wanted)
	case s.at("|") || s.at("||"):
		s.fail(start, "a group term has one bar, and parentheses of its own, as in y ~ x + (1 | g)")
	case s.at(","):
		s.fail(start, "unexpected ',': a function takes one argument, and terms are joined by '+'")
	default:
		s.fail(start, "expected %s, not %s (a name with spaces or symbols goes in backticks)", wanted, fault.Quote(s.token.text))
	}
}

// fail records that the formula is invalid at an offset.
func (s *scanner) fail(offset int, format string, args ...any) {
	s.stopAt(fault.InvalidFormula, offset, format, args...)
}

// refuse records that the formula is too large at an offset.
func (s *scanner) refuse(offset int, format string, args ...any) {
	s.stopAt(fault.TooLarge, offset, format, args...)
}

func (s *scanner) stopAt(kind fault.Kind, offset int, format string, args ...any) {
	if s.err == nil {
		s.check(fault.New(kind, "", "%s: %s", fault.Where(s.text, offset), fmt.Sprintf(format, args...)))
	}
}

// check ends the scan at the first fault.
func (s *scanner) check(err error) {
	if err != nil && s.err == nil {
		s.err, s.offset, s.token = err, len(s.text), token{start: len(s.text)}
	}
}
