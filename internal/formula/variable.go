package formula

import (
	"math"
	"slices"
)

// Variable is a column, or arithmetic on columns.
type Variable struct {
	Name   string // as R deparses it, without backticks: price, log(price), I(a + b); cyl for factor(cyl)
	Column string // set for a bare column, also under factor() or offset()
	Factor bool   // written under factor()

	program []step // in postfix order; nil where Column is set
}

// step is one instruction to a machine that has a stack of vectors.
type step struct {
	op    opcode
	name  string // of a column or a function
	value float64
}

type opcode uint8

const (
	pushColumn opcode = iota
	pushNumber
	negate
	apply
	add
	subtract
	multiply
	divide
	raise
)

var functions = map[string]func(float64) float64{
	"abs":   math.Abs,
	"exp":   math.Exp,
	"log":   math.Log,
	"log10": math.Log10,
	"log1p": math.Log1p,
	"log2":  math.Log2,
	"sqrt":  math.Sqrt,
}

func bare(column string) Variable { return Variable{Name: column, Column: column} }

func (v Variable) equal(w Variable) bool {
	return v.Name == w.Name && slices.Equal(v.program, w.program)
}

// Columns returns the columns that the variable reads, once each, by first appearance.
func (v Variable) Columns() []string {
	if v.Column != "" {
		return []string{v.Column}
	}
	var columns []string
	seen := map[string]bool{}
	for _, s := range v.program {
		if s.op == pushColumn && !seen[s.name] {
			seen[s.name] = true
			columns = append(columns, s.name)
		}
	}
	return columns
}

// Eval computes rows [from, to) into dst[:to-from]. The function column returns
// a whole numeric column, and is called often. A missing value (NaN) stays
// missing, and a domain error gives NaN or an infinity.
func (v Variable) Eval(dst []float64, column func(name string) []float64, from, to int) {
	if v.Column != "" {
		copy(dst, column(v.Column)[from:to])
		return
	}
	const blockRows = 256 // so that the stack stays in the first-level cache
	stack := make([][]float64, 1, 4)
	for ; from < to; from += blockRows {
		rows := min(blockRows, to-from)
		stack[0], dst = dst[:rows], dst[rows:]
		top := -1
		for _, s := range v.program {
			switch s.op {
			case pushColumn, pushNumber:
				if top++; top == len(stack) {
					stack = append(stack, make([]float64, rows))
				}
				s.load(stack[top][:rows], column, from)
			case negate, apply:
				s.transform(stack[top][:rows])
			default:
				top--
				s.combine(stack[top][:rows], stack[top+1])
			}
		}
	}
}

func (s step) load(x []float64, column func(name string) []float64, from int) {
	if s.op == pushColumn {
		copy(x, column(s.name)[from:from+len(x)])
		return
	}
	for i := range x {
		x[i] = s.value
	}
}

func (s step) transform(x []float64) {
	if s.op == negate {
		for i := range x {
			x[i] = -x[i]
		}
		return
	}
	f := functions[s.name]
	for i := range x {
		x[i] = f(x[i])
	}
}

func (s step) combine(x, y []float64) {
	y = y[:len(x)]
	switch s.op {
	case add:
		for i := range x {
			x[i] += y[i]
		}
	case subtract:
		for i := range x {
			x[i] -= y[i]
		}
	case multiply:
		for i := range x {
			x[i] *= y[i]
		}
	case divide:
		for i := range x {
			x[i] /= y[i]
		}
	default:
		for i := range x {
			if y[i] == 2 {
				x[i] *= x[i]
			} else {
				x[i] = power(x[i], y[i])
			}
		}
	}
}
