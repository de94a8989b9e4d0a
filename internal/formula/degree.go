package formula

// Nonlinear is the degree of whatever is neither constant nor linear.
const Nonlinear = 2

// Degree says how the variable depends on the columns that vary: 0 if not at all, 1 if linearly, or else Nonlinear.
func (v Variable) Degree(varies func(column string) bool) int {
	program := v.program
	if v.Column != "" {
		program = []step{{op: pushColumn, name: v.Column}}
	}
	var stack []int
	for _, s := range program {
		top := len(stack) - 1
		switch {
		case s.op == pushColumn && varies(s.name):
			stack = append(stack, 1)
		case s.op == pushColumn, s.op == pushNumber:
			stack = append(stack, 0)
		case s.op == apply:
			stack[top] = min(Nonlinear*stack[top], Nonlinear)
		case s.op != negate:
			stack = append(stack[:top-1], min(s.degree(stack[top-1], stack[top]), Nonlinear))
		}
	}
	return stack[0]
}

func (s step) degree(left, right int) int {
	switch s.op {
	case add, subtract:
		return max(left, right)
	case multiply:
		return left + right
	case divide:
		return left + Nonlinear*right
	default:
		return Nonlinear * (left + right)
	}
}
