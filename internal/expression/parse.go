package expression

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"credence/internal/fault"
)

// parser reads this grammar, where a product has at most one factor with names in it:
//
//	chain   = sum comparator sum {comparator sum}
//	sum     = product {("+" | "-") product}
//	product = factor {("*" | "/") factor}
//	factor  = {"+" | "-"} (name | number | "(" sum ")")
//
// Names may hold any symbol, so there is no separate lexer: a name is tried
// wherever a factor may start. The parser keeps its first fault and then skips
// to the end, so that it unwinds without checks.
type parser struct {
	scope       *Scope
	text        string
	offset      int
	symbolStart int // of the symbol last accepted
	depth       int
	terms       []Term     // each rule appends the terms that it reads, and returns their constant
	wildcards   *wildcards // nil where names may not have [*]
	err         error
}

const mostNesting = 64

var numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)

type comparator struct {
	symbol   string
	relation Relation
	reversed bool // the greater side is on the right
}

// comparators has each symbol ahead of its prefixes.
var comparators = []comparator{
	{">=", AtLeast, false}, {"≥", AtLeast, false}, {">", Above, false},
	{"<=", AtLeast, true}, {"≤", AtLeast, true}, {"<", Above, true},
	{"==", Equal, false}, {"=", Equal, false},
}

// chain appends the links of one chain of comparisons.
func (p *parser) chain(links []Comparison) []Comparison {
	before, leftStart := len(links), p.skipSpace()
	left := p.side()
	for c, found := p.comparator(); found; c, found = p.comparator() {
		rightStart := p.skipSpace()
		right := p.side()
		greater, lesser := left, right
		if c.reversed {
			greater, lesser = right, left
		}
		text := strings.TrimSpace(p.text[leftStart:p.offset])
		links = append(links, Comparison{p.difference(greater, lesser, leftStart), c.relation, text})
		left, leftStart = right, rightStart
	}
	if len(links) == before {
		p.unexpected("a comparison by <=, >=, <, > or =")
	}
	return links
}

func (p *parser) comparator() (comparator, bool) {
	for _, c := range comparators {
		if p.accept(c.symbol) {
			return c, true
		}
	}
	return comparator{}, false
}

// side reads a whole sum.
func (p *parser) side() Linear {
	start := p.skipSpace()
	p.terms = nil
	constant := p.sum()
	return p.collect(p.terms, constant, start)
}

func (p *parser) difference(a, b Linear, start int) Linear {
	terms := slices.Concat(a.Terms, b.Terms)
	scale(terms[len(a.Terms):], -1, 1)
	return p.collect(terms, a.Constant-b.Constant, start)
}

// collect merges terms in place into a linear form, which it checks to be finite.
func (p *parser) collect(terms []Term, constant float64, start int) Linear {
	slices.SortStableFunc(terms, func(a, b Term) int { return cmp.Compare(a.Index, b.Index) })
	merged := terms[:0]
	for _, t := range terms {
		if last := len(merged) - 1; last >= 0 && merged[last].Index == t.Index {
			merged[last].Weight += t.Weight
		} else {
			merged = append(merged, t)
		}
	}
	for _, t := range merged {
		p.checkFinite(t.Weight, start)
	}
	p.checkFinite(constant, start)
	l := Linear{Constant: constant + 0} // Adding 0 turns −0 into 0.
	if merged = slices.DeleteFunc(merged, func(t Term) bool { return t.Weight == 0 }); len(merged) > 0 {
		l.Terms = slices.Clip(merged)
	}
	return l
}

func (p *parser) checkFinite(x float64, start int) {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		p.fail(start, "a number here is too large to compute with: keep within ±1e308")
	}
}

func (p *parser) sum() float64 {
	constant := p.product(1)
	for sign := p.sign(); sign != 0; sign = p.sign() {
		constant += p.product(sign)
	}
	return constant
}

// sign reads a plus or a minus as ±1, and is 0 if neither is next.
func (p *parser) sign() float64 {
	switch {
	case p.accept("+"):
		return 1
	case p.accept("-", "−"):
		return -1
	}
	return 0
}

// product gathers its numbers into one fraction, so that its terms are scaled once.
func (p *parser) product(sign float64) float64 {
	first, start := len(p.terms), p.skipSpace()
	constant, numerator, denominator := 1.0, sign, 1.0
	for dividing := false; ; {
		before, factorStart := len(p.terms), p.skipSpace()
		value := p.factor()
		switch named := len(p.terms) > before; {
		case named && (dividing || before > first):
			p.fail(factorStart, "this is not linear: a coefficient may only be multiplied or divided by a number")
		case named:
			constant = value
		case !dividing:
			numerator *= value
		case value == 0:
			p.fail(factorStart, "this divides by zero")
		default:
			denominator *= value
		}
		if dividing = p.accept("/"); dividing {
			continue
		}
		if p.accept("^", "**") {
			p.fail(p.symbolStart, "powers are not supported, since expressions must be linear: write numbers out, as in 1e3")
		}
		if !p.accept("*") {
			break
		}
	}
	p.checkFinite(denominator, start)
	scale(p.terms[first:], numerator, denominator)
	return constant * numerator / denominator
}

func scale(terms []Term, numerator, denominator float64) {
	for i := range terms {
		terms[i].Weight = terms[i].Weight * numerator / denominator
	}
}

func (p *parser) factor() float64 {
	first, sign := len(p.terms), 1.0
	for {
		if value, found := p.operand(); found {
			scale(p.terms[first:], sign, 1)
			return sign * value
		}
		next := p.sign()
		if next == 0 {
			p.failOperand()
			return 0
		}
		sign *= next
	}
}

// operand reads a name, a number or a sum in parentheses, if one is next.
func (p *parser) operand() (constant float64, found bool) {
	start := p.skipSpace()
	rest := p.text[start:]
	if strings.HasPrefix(rest, "`") {
		p.quoted(rest)
		return 0, true
	}
	index, length := p.scope.match(rest)
	switch number := leadingNumber(rest); {
	case length > 0 && length >= len(number):
		p.offset += length
		p.terms = append(p.terms, Term{index, 1})
	case number != "" && endsToken(rest[len(number):]):
		p.offset += len(number)
		constant, _ = strconv.ParseFloat(number, 64) // Its only error is overflow, to an infinity.
		p.checkFinite(constant, start)
	case p.accept("("):
		constant = p.parenthesised()
	case p.bareWildcard(rest):
	default:
		return 0, false
	}
	return constant, true
}

func leadingNumber(text string) string {
	if text == "" || !strings.ContainsRune("0123456789.", rune(text[0])) {
		return ""
	}
	return numberPattern.FindString(text)
}

func (p *parser) quoted(rest string) {
	name, length := unquote(rest)
	switch index, found := p.scope.find(name); {
	case length == 0:
		p.fail(p.offset, "this backtick is never closed")
	case !found && p.wildcard(name, length):
	case !found:
		p.fail(p.offset, "%s", p.scope.unknown(name))
	default:
		p.offset += length
		p.terms = append(p.terms, Term{index, 1})
	}
}

func (p *parser) parenthesised() float64 {
	if p.depth == mostNesting {
		p.stop(fault.TooLarge, p.symbolStart, "the expression is nested more than %d deep: remove parentheses", mostNesting)
		return 0
	}
	p.depth++
	constant := p.sum()
	p.depth--
	if !p.accept(")") {
		p.unexpected("an operator or ')'")
	}
	return constant
}

// skipSpace returns the offset of whatever is next.
func (p *parser) skipSpace() int {
	p.offset = len(p.text) - len(strings.TrimLeftFunc(p.text[p.offset:], unicode.IsSpace))
	return p.offset
}

// accept passes the first of the symbols that is next.
func (p *parser) accept(symbols ...string) bool {
	start := p.skipSpace()
	for _, symbol := range symbols {
		if strings.HasPrefix(p.text[start:], symbol) {
			p.symbolStart, p.offset = start, start+len(symbol)
			return true
		}
	}
	return false
}
