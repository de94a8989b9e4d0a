package expression

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"credence/internal/fault"
)

// finish requires the end of the text, and returns the first fault.
func (p *parser) finish() error {
	if p.skipSpace() < len(p.text) {
		p.unexpected("an operator such as '+' or '*'")
	}
	return p.err
}

// failOperand explains why no operand is next.
func (p *parser) failOperand() {
	rest := p.text[p.offset:]
	if endsToken(rest) {
		p.unexpected("a name or a number")
		return
	}
	word, number := leadingWord(rest), leadingNumber(rest)
	if _, length := p.scope.match(rest[len(number):]); length > 0 || rest[len(number)] == '(' {
		p.fail(p.offset+len(number), "expected '*' after the number %s", fault.Quote(number))
		return
	}
	if stem, _, _ := strings.Cut(word, "["); stem == "sigma" || stem == "sigma2" || stem == "tau" || stem == "cor" {
		p.fail(p.offset, "%s; a scale is no coefficient, so ask for its quantiles or draws, or change its prior", p.scope.unknown(word))
		return
	}
	p.fail(p.offset, "%s", p.scope.unknown(word))
}

// leadingWord guesses how far an unknown name runs: to the end of a token outside brackets.
func leadingWord(text string) string {
	depth := 0
	for i, r := range text {
		switch {
		case i > 0 && depth == 0 && endsToken(text[i:]):
			return text[:i]
		case r == '(' || r == '[':
			depth++
		case depth > 0 && (r == ')' || r == ']'):
			depth--
		}
	}
	return text
}

// unexpected fails because what is next is not what was wanted.
func (p *parser) unexpected(wanted string) {
	start := p.skipSpace()
	switch rest := p.text[start:]; {
	case rest == "":
		p.fail(start, "expected %s", wanted)
	case endsToken(rest):
		_, size := utf8.DecodeRuneInString(rest)
		p.fail(start, "expected %s, not %s", wanted, fault.Quote(rest[:size]))
	default:
		p.fail(start, "expected %s, not %s", wanted, fault.Quote(leadingWord(rest)))
	}
}

func (p *parser) fail(offset int, format string, args ...any) {
	p.stop(fault.InvalidExpression, offset, format, args...)
}

func (p *parser) stop(kind fault.Kind, offset int, format string, args ...any) {
	if p.err == nil {
		p.err = fault.New(kind, "", "%s: %s", fault.Where(p.text, offset), fmt.Sprintf(format, args...))
		p.offset = len(p.text)
	}
}

// unknown explains that a name is not in the scope.
func (s *Scope) unknown(name string) string {
	detail := "the model has nothing named " + fault.Quote(name)
	pattern := withAnyLevels(name)
	if siblings := s.fitting(pattern); siblings != nil {
		if HasWildcard(name) && name == pattern {
			return detail + ": [*] stands for each level only in constraints, sets and select, so name one, as in " + fault.Quote(s.names[siblings[0]])
		}
		names := make([]string, len(siblings))
		for i, index := range siblings {
			names[i] = s.names[index]
		}
		if slices.ContainsFunc(names, func(sibling string) bool { return strings.EqualFold(sibling, name) }) {
			return detail + "; " + fault.Suggest(name, names)
		}
		return detail + ": it may be the reference level, whose coefficient is 0; its term has " + fault.List(names)
	}
	if levels := s.fitting(name + anyLevel); levels != nil {
		return detail + ": a factor is named with a level, as in " + fault.Quote(s.names[levels[0]])
	}
	return detail + "; " + fault.Suggest(name, s.names)
}

// withAnyLevels turns each level in a name into [*].
func withAnyLevels(name string) string {
	var pattern strings.Builder
	for {
		start := strings.IndexByte(name, '[')
		if start < 0 {
			break
		}
		length := levelLength(name[start:])
		if length == 0 {
			break
		}
		pattern.WriteString(name[:start] + anyLevel)
		name = name[start+length:]
	}
	return pattern.String() + name
}
