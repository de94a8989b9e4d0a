package formula

import "slices"

// Gross returns what the response less its offsets would come to if no sum in it cancelled,
// which is the size that its rounding goes by. It is of use only if there is any such sum.
func (f *Formula) Gross() (gross Variable, sums bool) {
	if f.Response.Column != "" && f.Offsets == nil {
		return f.Response, false
	}
	for i, v := range append([]Variable{f.Response}, f.Offsets...) {
		if gross.program = append(gross.program, v.gross()...); i > 0 {
			gross.program = append(gross.program, step{op: add})
		}
	}
	return gross, slices.ContainsFunc(gross.program, func(s step) bool { return s.op == add || s.op == subtract })
}

// gross returns a program that adds and multiplies the sizes of the operands. Functions, powers and divisors count as they are.
func (v Variable) gross() []step {
	size := func(steps ...step) []step { return append(slices.Clone(steps), step{op: apply, name: "abs"}) }
	if v.Column != "" {
		return size(step{op: pushColumn, name: v.Column})
	}
	type operand struct {
		start int // in the variable's program
		gross []step
	}
	var stack []operand
	for i, s := range v.program {
		if s.op == pushColumn || s.op == pushNumber {
			stack = append(stack, operand{i, size(s)})
			continue
		}
		right := stack[len(stack)-1]
		if s.op != negate && s.op != apply {
			stack = stack[:len(stack)-1]
		}
		switch left := &stack[len(stack)-1]; s.op {
		case negate:
		case add, subtract:
			left.gross = append(append(left.gross, right.gross...), step{op: add})
		case multiply:
			left.gross = append(append(left.gross, right.gross...), s)
		case divide:
			left.gross = append(append(left.gross, size(v.program[right.start:i]...)...), s)
		default:
			left.gross = size(v.program[left.start : i+1]...)
		}
	}
	return stack[0].gross
}
