package model

import (
	"math"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/inference/kernel"
	"credence/internal/list"
	"credence/internal/table"
)

// frame reads a formula's variables from a table, for fitting or for predicting.
// The first fault sticks, and later reads return harmless values.
type frame struct {
	table *table.Table
	// onMissing is told of each missing value, and may refuse it. Otherwise its row is skipped.
	onMissing func(pointer, name string, row int) error
	earlier   map[string][]string // the levels in rows before these
	skipped   []bool
	checked   map[string][]float64
	err       error
}

func newFrame(t *table.Table, onMissing func(pointer, name string, row int) error) *frame {
	return &frame{table: t, onMissing: onMissing, skipped: make([]bool, t.Len()), checked: map[string][]float64{}}
}

// frame reads the data, and treats their missing values as the specification says.
func (s *Spec) frame(t *table.Table) *frame {
	f := newFrame(t, errMissing)
	if f.earlier = s.earlier; s.Missing == "drop" {
		f.onMissing = nil
	}
	return f
}

// kept lists the rows that are not skipped.
func (f *frame) kept() []int32 {
	rows := make([]int32, 0, len(f.skipped))
	for row, skipped := range f.skipped {
		if !skipped {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func (f *frame) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

// require refuses a column that the table lacks.
func (f *frame) require(name, pointer string) {
	if !f.table.Has(name) {
		f.fail(fault.New(fault.InvalidData, pointer, "there is no column %s: %s", fault.Quote(name), fault.Suggest(name, f.table.Names())))
	}
}

func (f *frame) missing(name string, row int) {
	if f.skipped[row] = true; f.onMissing != nil && f.err == nil {
		f.err = f.onMissing(f.table.Pointer(name, row), name, f.table.Row(row)-1)
	}
}

// numbers reads a numeric column.
func (f *frame) numbers(name string) []float64 {
	if values, ok := f.checked[name]; ok {
		return values
	}
	values, err := f.table.Numbers(name)
	if err != nil {
		f.fail(err)
		values = make([]float64, f.table.Len())
	}
	if !allUsable(values) {
		for row, v := range values {
			if math.IsNaN(v) {
				f.missing(name, row)
			}
		}
	}
	f.checked[name] = values
	return values
}

// factor reads a column as labels.
func (f *frame) factor(name string) table.Factor {
	factor, err := f.table.FactorAfter(name, f.earlier[name])
	f.fail(err)
	for row, code := range factor.Codes {
		if code < 0 {
			f.missing(name, row)
		}
	}
	return factor
}

// load reads the columns under numeric variables, so that all missing values are known before any is evaluated.
func (f *frame) load(variables ...formula.Variable) {
	for _, v := range variables {
		for _, name := range v.Columns() {
			f.numbers(name)
		}
	}
}

// evaluate returns a numeric variable's values, which must be usable in every row that is not skipped.
func (f *frame) evaluate(v formula.Variable) []float64 {
	var values []float64
	if v.Column != "" {
		values = f.numbers(v.Column)
	} else {
		values = make([]float64, f.table.Len())
		v.Eval(values, f.numbers, 0, len(values))
	}
	if allUsable(values) {
		return values
	}
	for row, value := range values {
		if !(math.Abs(value) <= largest) && !f.skipped[row] && f.err == nil {
			pointer := "/formula"
			if columns := v.Columns(); len(columns) > 0 {
				pointer = f.table.Pointer(columns[0], row)
			}
			f.err = errUnusable(pointer, v.Name, f.table.Row(row)-1, value)
		}
	}
	return values
}

// allUsable is a quick proof that no value is missing or too large.
func allUsable(values []float64) bool { return kernel.Dot(values, values) < largest*largest }

// positive refuses values of a weight or an sd that are not positive and of a workable size.
func (f *frame) positive(name string, values []float64) {
	for row, v := range values {
		if (v < 1/largest || v > largest) && !f.skipped[row] && f.err == nil {
			f.err = fault.New(fault.InvalidData, f.table.Pointer(name, row),
				"%s is %g in row %d, but a weight or an sd must be positive, between %g and %g: mend or remove the row",
				fault.Quote(name), v, f.table.Row(row), 1/largest, largest)
		}
	}
}

// variables are all that a model takes from a table.
type variables struct {
	values   [][]float64    // of each of the formula's variables; nil for a factor
	factors  []table.Factor // of each, and last the noise groups; with no codes where it is numeric, or there are none
	response []float64
	offsets  [][]float64
	weights  []float64 // nil for all ones
}

// readVariables first finds the rows that are left out, so that nothing in them is judged.
func (f *frame) readVariables(parsed *formula.Formula, noise *Noise, isFactor []bool) variables {
	count := len(parsed.Variables)
	read := variables{values: make([][]float64, count), factors: make([]table.Factor, count+1)}
	f.load(parsed.Response)
	f.load(parsed.Offsets...)
	for i, v := range parsed.Variables {
		if isFactor[i] {
			read.factors[i] = f.factor(v.Column)
		} else {
			f.load(v)
		}
	}
	if noise.Groups != "" {
		f.require(noise.Groups, "/noise/groups")
		read.factors[count] = f.factor(noise.Groups)
	}
	read.weights = noise.readWeights(f)
	for i, v := range parsed.Variables {
		if !isFactor[i] {
			read.values[i] = f.evaluate(v)
		}
	}
	read.response, read.offsets = f.evaluate(parsed.Response), list.Map(parsed.Offsets, f.evaluate)
	return read
}
