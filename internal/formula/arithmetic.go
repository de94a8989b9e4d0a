package formula

import (
	"strconv"
	"strings"

	"credence/internal/fault"
	"credence/internal/list"
)

// compiler reads arithmetic into a program, and spells its name as R deparses it:
//
//	arithmetic = product {("+" | "-") product}
//	product    = signed {("*" | "/") signed}
//	signed     = ("+" | "-") signed | atom ["^" signed]
//	atom       = number | column | [function] "(" arithmetic ")"
type compiler struct {
	*parser
	name    []byte
	program []step
}

// arithmetic reads a variable that need not be a call: a response or an argument.
func (p *parser) arithmetic() Variable {
	c := compiler{parser: p}
	c.sum()
	if len(c.program) == 1 && c.program[0].op == pushColumn {
		return bare(c.program[0].name)
	}
	return c.variable()
}

func (c *compiler) variable() Variable { return Variable{Name: string(c.name), program: c.program} }

func (c *compiler) write(text string) { c.name = append(c.name, text...) }

func (c *compiler) emit(s step) { c.program = append(c.program, s) }

// binary reads the right operand of symbol, if that is next.
func (c *compiler) binary(symbol, spelling string, op opcode, operand func()) bool {
	if !c.accept(symbol) {
		return false
	}
	c.write(spelling)
	operand()
	c.emit(step{op: op})
	return true
}

func (c *compiler) sum() {
	c.product()
	for more := true; more; {
		more = c.binary("+", " + ", add, c.product) || c.binary("-", " - ", subtract, c.product)
	}
}

func (c *compiler) product() {
	c.signed()
	for more := true; more; {
		more = c.binary("*", " * ", multiply, c.signed) || c.binary("/", "/", divide, c.signed)
	}
}

func (c *compiler) signed() {
	switch {
	case c.accept("+"):
		c.write("+")
		c.nest(c.signed)
	case c.accept("-"):
		c.write("-")
		c.nest(c.signed)
		c.emit(step{op: negate})
	default:
		c.atom()
		c.binary("^", "^", raise, func() { c.nest(c.signed) })
	}
}

func (c *compiler) atom() {
	c.countOperand()
	switch {
	case c.token.kind == numberToken:
		c.write(spellNumber(c.token.value))
		c.emit(step{op: pushNumber, value: c.token.value})
		c.advance()
	case c.token.kind == nameToken:
		column := c.column()
		c.write(column)
		c.emit(step{op: pushColumn, name: column})
	case c.token.kind == callToken:
		c.call()
	case c.at("("):
		c.argument()
	default:
		c.unexpected("a column, a number or a function")
	}
}

func (c *compiler) call() {
	name := c.token.text
	_, known := functions[name]
	switch {
	case name == "factor" || name == "offset":
		c.fail(c.token.start, "%s() must be a term of its own, on the right of '~'", name)
	case !known && name != "I":
		c.fail(c.token.start, "there is no function %s; the functions are %s, I, factor and offset",
			fault.Quote(name), strings.Join(list.Keys(functions), ", "))
	}
	c.write(name)
	c.advance()
	c.argument()
	if known {
		c.emit(step{op: apply, name: name})
	}
}

func (c *compiler) argument() {
	c.write("(")
	c.parenthesised(c.sum)
	c.write(")")
}

// spellNumber writes a number as R does: to 15 digits, with an exponent only if that is shorter.
func spellNumber(x float64) string {
	if rounded, err := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64); err == nil {
		x = rounded
	}
	fixed, scientific := strconv.FormatFloat(x, 'f', -1, 64), strconv.FormatFloat(x, 'e', -1, 64)
	if len(scientific) < len(fixed) {
		return scientific
	}
	return fixed
}
