package formula

import (
	"math"
	"slices"

	"credence/internal/fault"
	"credence/internal/limit"
)

// parser reads this grammar, which has R's precedence:
//
//	formula = arithmetic "~" sum
//	sum     = signed {("+" | "-") signed}
//	signed  = {"+" | "-"} product
//	product = power {(":" | "%in%" | "*" | "/") power}    tightest first; "*" and "/" tie
//	power   = atom ["^" number]
//	atom    = "0" | "1" | "." | column | call | "(" sum [("|" | "||") groups] ")"
//	groups  = column {(":" | "/") column}
type parser struct {
	scanner
	limits            *limit.Limits
	columns, reserved []string
	isColumn          map[string]bool
	operands          int // read so far, in terms and in arithmetic

	variables []Variable // by first appearance
	indices   map[variableKey]int
	offsets   []Variable
	dot       *node // once it has been met
	bars      []bar
	barTerms  float64 // an upper bound on their expansion
	intercept presence
	removing  bool // under an odd number of minus signs
}

// presence is what a formula says of an intercept.
type presence uint8

const (
	unstated presence = iota
	present
	absent
)

type variableKey struct {
	name, column string
	factor       bool
}

const (
	response        = 0  // its index among the parser's variables
	mostDegree      = 64 // bounds the size of a term, and the depth of a product's tree
	mostOffsets     = 64
	operandsPerTerm = 16 // bounds the text that adds no terms, such as arithmetic
)

func newParser(text string, columns, reserved []string, limits *limit.Limits) *parser {
	const usualVariables = 8
	p := &parser{
		scanner:   scanner{text: text},
		limits:    limits,
		columns:   columns,
		reserved:  reserved,
		isColumn:  make(map[string]bool, len(columns)),
		variables: make([]Variable, 0, usualVariables),
		indices:   map[variableKey]int{},
	}
	for _, column := range columns {
		p.isColumn[column] = true
	}
	p.advance()
	return p
}

// formula reads both sides, and returns the right one.
func (p *parser) formula() *node {
	const example = "as in 'y ~ x'"
	if p.at("~") || p.token.kind == endToken {
		p.fail(p.token.start, "a formula starts with its response, %s", example)
	}
	left := p.arithmetic()
	if !p.accept("~") {
		p.unexpected("'~' after the response, " + example)
	}
	if left.Column == "" && len(left.Columns()) == 0 {
		p.fail(0, "the response must use a column, %s", example)
	}
	p.intern(left, 0)
	right := p.sum()
	if p.token.kind != endToken {
		p.unexpected("an operator such as '+'")
	}
	p.keepGroupsOutOfDot()
	return right
}

func (p *parser) sum() *node {
	sum := &node{}
	for removed := false; ; p.advance() {
		sum.add(p.signed(removed), removed)
		p.checkSize(sum)
		if removed = p.at("-"); !removed && !p.at("+") {
			return sum
		}
	}
}

// signed reads an operand of a sum. As in R, a leading minus removes from
// nothing: it matters only to the intercept.
func (p *parser) signed(removed bool) *node {
	outer, negated := p.removing, false
	p.removing = outer != removed
	for ; p.at("+") || p.at("-"); p.advance() {
		if p.at("-") {
			p.removing, negated = !p.removing, true
		}
	}
	start := p.token.start
	operand := p.product(loosest)
	p.removing = outer
	if operand.apart != "" && (removed || negated) {
		p.fail(start, "%s cannot be subtracted: leave it out, or put the sign inside, as in + offset(-x)", operand.apart)
	}
	if !negated {
		return operand
	}
	nothing := &node{}
	nothing.add(operand, true)
	return nothing
}

const loosest = 1

// productOperator returns the operator that is next and how tightly it binds, or 0 if there is none.
func (p *parser) productOperator() (op operator, binding int) {
	switch {
	case p.at("*"):
		return crossOp, loosest
	case p.at("/"):
		return nestOp, loosest
	case p.at("%in%"):
		return withinOp, loosest + 1
	case p.at(":"):
		return interactOp, loosest + 2
	}
	return 0, 0
}

// product reads operands joined by operators that bind at least so tightly.
func (p *parser) product(least int) *node {
	left := p.power()
	for op, binding := p.productOperator(); binding >= least; op, binding = p.productOperator() {
		symbol := p.token
		p.advance()
		right := p.product(binding + 1)
		p.checkOperand(left, symbol)
		p.checkOperand(right, symbol)
		left = newProduct(op, left, right)
		p.checkSize(left)
	}
	return left
}

func (p *parser) power() *node {
	base, symbol := p.atom(), p.token
	if !p.accept("^") {
		return base
	}
	p.checkOperand(base, symbol)
	order := p.token.value
	if order < 1 || order != math.Trunc(order) {
		p.fail(p.token.start, "'^' crosses terms, and takes a whole number from 1; for arithmetic, write I(x^0.5)")
	}
	p.advance()
	power := newPower(base, order)
	p.checkSize(power)
	return power
}

// checkOperand refuses the products that R would silently drop.
func (p *parser) checkOperand(operand *node, symbol token) {
	switch {
	case operand.apart != "":
		p.fail(symbol.start, "'%s' cannot apply to %s: add that as a term of its own", symbol.text, operand.apart)
	case operand.terms == 0:
		p.fail(symbol.start, "'%s' combines terms, not numbers; for arithmetic, use I(), as in I(1/x)", symbol.text)
	}
}

func (p *parser) checkSize(n *node) {
	p.check(limit.Check(n.terms+p.barTerms, p.limits.Terms, "max-terms", "or more terms in its formula", ""))
	if n.degree > mostDegree {
		p.refuse(p.token.start, "an interaction has more than %d variables: use fewer", mostDegree)
	}
}

func (p *parser) countOperand() {
	p.operands++
	most := min(p.limits.Terms, math.MaxInt64/operandsPerTerm) * operandsPerTerm
	p.check(limit.Check(float64(p.operands), most, "max-terms", "or more names and numbers in its formula", ""))
}

func (p *parser) atom() *node {
	p.countOperand()
	switch first := p.token; {
	case first.kind == nameToken:
		return newLeaf(p.intern(bare(p.column()), first.start))
	case first.kind == callToken:
		return p.call()
	case p.accept("."):
		return p.otherColumns()
	case p.at("("):
		return p.parenthesisedTerms()
	case first.kind == numberToken && (first.value == 0 || first.value == 1):
		if p.intercept = absent; (first.value == 1) != p.removing {
			p.intercept = present
		}
		p.advance()
	case first.kind == numberToken:
		p.fail(first.start, "the only numbers among terms are 0 and 1, for the intercept: put arithmetic in I(), and a column's name in backticks")
	default:
		p.unexpected("a term")
	}
	return &node{}
}

// call reads a term that is a function of columns.
func (p *parser) call() *node {
	var v Variable
	start := p.token.start
	switch p.token.text {
	case "offset":
		p.advance()
		p.parenthesised(func() { v = p.arithmetic() })
		p.addOffset(v)
		return &node{apart: "an offset"}
	case "factor":
		v = p.factorCall()
	default:
		c := compiler{parser: p}
		c.call()
		v = c.variable()
	}
	return newLeaf(p.intern(v, start))
}

func (p *parser) factorCall() (v Variable) {
	start := p.token.start
	p.advance()
	p.parenthesised(func() { v = p.arithmetic() })
	if v.Factor = true; v.Column == "" {
		p.fail(start, "factor() takes the name of one column")
	}
	return v
}

// addOffset adds an offset, which counts once however often it is written.
func (p *parser) addOffset(v Variable) {
	if !slices.ContainsFunc(p.offsets, v.equal) {
		p.offsets = append(p.offsets, v)
	}
	if len(p.offsets) > mostOffsets {
		p.refuse(p.token.start, "the formula has more than %d offsets: add them up inside one", mostOffsets)
	}
}

// column reads the name of a column.
func (p *parser) column() string {
	name := p.token.text
	if !p.isColumn[name] {
		p.fail(p.token.start, "the data have no column %s; %s", fault.Quote(name), fault.Suggest(name, p.columns))
	}
	p.advance()
	return name
}

// otherColumns returns the sum that a dot stands for.
func (p *parser) otherColumns() *node {
	if p.dot != nil {
		return p.dot
	}
	excluded := map[string]bool{}
	for _, column := range append(p.variables[response].Columns(), p.reserved...) {
		excluded[column] = true
	}
	p.dot = &node{}
	for _, column := range p.columns {
		if !excluded[column] && column != "" && p.err == nil {
			p.dot.add(newLeaf(p.intern(bare(column), 0)), false)
			p.checkSize(p.dot)
		}
	}
	return p.dot
}

// intern returns the index of a variable, which it adds if it is new.
func (p *parser) intern(v Variable, start int) int {
	key := variableKey{v.Name, v.Column, v.Factor}
	index, known := p.indices[key]
	if !known {
		index = len(p.variables)
		p.indices[key] = index
		p.variables = append(p.variables, v)
	} else if !v.equal(p.variables[index]) {
		p.fail(start, "two different variables would both be named %s: rename a column", fault.Quote(v.Name))
	}
	return index
}
