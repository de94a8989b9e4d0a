package model

import (
	"context"
	"encoding/binary"
	"slices"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
	"credence/internal/table"
)

func foldTable(ctx context.Context, spec *Spec, t *table.Table, limits *limit.Limits) (*Data, error) {
	parsed, err := spec.parse(t.Names(), limits)
	if err != nil {
		return nil, err
	}
	d, err := foldChunk(ctx, spec, parsed, t, limits)
	if err != nil {
		return nil, err
	}
	return d, d.countDropped(spec, t.Len(), t.Len()-d.dropped)
}

// parse reads the formula over a table's columns, unless earlier data have settled it.
func (s *Spec) parse(columns []string, limits *limit.Limits) (*formula.Formula, error) {
	if s.settled == nil {
		return s.parseOver(columns, limits)
	}
	if slices.Equal(columns, s.settled.Columns) {
		return s.settled, nil
	}
	needed := slices.Concat(s.settled.Variables, s.settled.Offsets, []formula.Variable{s.settled.Response})
	var names []string
	for _, v := range needed {
		names = append(names, v.Columns()...)
	}
	if at := slices.Index(match(names, columns), -1); at >= 0 {
		return nil, fault.New(fault.InvalidData, "/data",
			"the model uses the column %s, which these data lack: %s", fault.Quote(names[at]), fault.Suggest(names[at], columns))
	}
	return s.settled, nil
}

func (s *Spec) parseOver(columns []string, limits *limit.Limits) (*formula.Formula, error) {
	if s.Formula == "" {
		return nil, fault.New(fault.InvalidFormula, "/formula", `a table needs a formula, such as "y ~ x1 + x2"`)
	}
	noise := &s.Noise
	parsed, err := formula.Parse(s.Formula, columns, append(noise.weightColumns(), s.by), limits)
	if err != nil {
		return nil, fault.At("/formula", err)
	}
	if parsed.Groupings != nil && noise.matrix() != nil {
		return nil, fault.New(fault.InvalidFormula, "/formula",
			"group effects cannot be combined with a noise matrix: enter the grouping column as a factor, and pool its levels with prior.hierarchical")
	}
	for i, v := range parsed.Variables {
		parsed.Variables[i].Factor = v.Factor || s.labels[v.Column] != nil
	}
	return parsed, nil
}

// foldChunk folds some of a table's rows. If they are all dropped, it only counts them.
func foldChunk(ctx context.Context, spec *Spec, parsed *formula.Formula, t *table.Table, limits *limit.Limits) (*Data, error) {
	d, r, err := readChunk(spec, parsed, t, limits)
	if err != nil || len(r.rows) == 0 && d.dropped > 0 {
		return d, err
	}
	d.noteCancelled(r, r.grossRounding)
	return d, d.foldRows(ctx, spec, &folder{r.terms, r.weights}, r.rows, r.levels, r.groups, limits)
}

// reading is what a model takes from a table.
type reading struct {
	terms   []product // the response last
	weights []float64 // nil for all ones
	rows    []int32   // those that are kept
	levels  [][]int32 // of each variable; nil where it is numeric
	groups  []int32
	gross   []float64 // the formula's Gross; nil if nothing cancels
}

// readChunk returns data that lack only their cells, and what to make those from.
func readChunk(spec *Spec, parsed *formula.Formula, t *table.Table, limits *limit.Limits) (*Data, *reading, error) {
	noise := &spec.Noise
	held := float64(t.Len()) * float64(len(parsed.Variables)+len(parsed.Offsets))
	if err := limits.Hold(held, "values in its variables", "/data"); err != nil {
		return nil, nil, err
	}
	d := &Data{formula: parsed, levels: make([][]string, len(parsed.Variables))}
	groups := len(parsed.Variables)
	isFactor := make([]bool, groups+1) // the noise groups last
	for i, v := range parsed.Variables {
		isFactor[i] = v.Factor || v.Column != "" && !t.IsNumeric(v.Column)
	}
	isFactor[groups] = noise.Groups != ""
	f := spec.frame(t)
	read := f.readVariables(parsed, noise, isFactor)
	if f.err != nil {
		return nil, nil, f.err
	}
	terms, factors, rows := d.numericTerms(&read, isFactor), read.factors, f.kept()
	if d.dropped = t.Len() - len(rows); len(rows) == 0 && d.dropped > 0 {
		return d, &reading{terms: terms}, nil
	}

	codes := make([][]int32, len(factors))
	d.numbered = make([]bool, len(factors))
	for i := range factors {
		if isFactor[i] {
			d.numbered[i], factors[i] = factors[i].Numeric, observed(factors[i], rows)
			if codes[i] = factors[i].Codes; i < groups {
				d.levels[i] = factors[i].Levels
			}
		}
	}
	d.groups = factors[groups].Levels
	r := &reading{terms: terms, weights: read.weights, rows: rows, levels: codes[:groups], groups: codes[groups]}
	if gross, sums := parsed.Gross(); sums {
		r.gross = make([]float64, t.Len())
		gross.Eval(r.gross, f.numbers, 0, t.Len())
	}
	return d, r, d.checkSize(noise, limits)
}

// checkSize refuses too many groups or coefficients before any row is folded.
func (d *Data) checkSize(noise *Noise, limits *limit.Limits) error {
	if noise.Groups != "" && len(d.groups) == 0 {
		return fault.New(fault.InvalidData, "/noise/groups", "there are no rows, and so no noise groups: add rows, or remove noise.groups")
	}
	if err := limit.Check(float64(len(d.groups)), limits.NoiseGroups, "max-noise-groups", "noise groups", "/noise/groups"); err != nil {
		return err
	}
	return limit.Check(float64(d.width), limits.Coefficients, "max-coefficients", "coefficients or more", "/formula")
}

// numericTerms lists the distinct products of numeric variables, and then the response less its offsets.
func (d *Data) numericTerms(read *variables, isFactor []bool) []product {
	terms, slots := make([]product, 0, len(d.formula.Terms)+1), map[string]int{}
	d.slots = make([]int, len(d.formula.Terms))
	for t, variables := range d.formula.Terms {
		key := make([]byte, 0, 16)
		var term product
		for _, i := range variables {
			if isFactor[i] {
				continue
			}
			if key = binary.AppendUvarint(key, uint64(i)); term == nil {
				term = read.values[i : i+1 : i+1]
			} else {
				term = append(term, read.values[i])
			}
		}
		slot, known := slots[string(key)]
		switch {
		case term == nil:
			slot = -1
		case !known:
			slot, slots[string(key)] = len(terms), len(terms)
			terms = append(terms, term)
		}
		d.slots[t] = slot
	}
	d.width = len(terms)

	response := read.response
	for _, offset := range read.offsets {
		response = slices.Clone(response)
		kernel.Axpy(-1, offset, response)
	}
	return append(terms, product{response})
}

// SimilarLevels finds two levels of one column that are probably one label, spelt in two ways.
func (m *Model) SimilarLevels() (column, a, b string, found bool) {
	if m.data == nil || m.data.formula == nil {
		return "", "", "", false
	}
	for i, v := range m.data.formula.Variables {
		if a, b, found = table.Similar(m.data.levels[i]); found {
			return v.Column, a, b, true
		}
	}
	a, b, found = table.Similar(m.data.groups)
	return m.spec.Noise.Groups, a, b, found
}

// observed drops the levels that none of the rows has.
func observed(factor table.Factor, rows []int32) table.Factor {
	seen := make([]bool, len(factor.Levels))
	for _, row := range rows {
		seen[factor.Codes[row]] = true
	}
	if len(rows) > 0 && !slices.Contains(seen, false) {
		return factor
	}
	out := table.Factor{Codes: make([]int32, len(factor.Codes)), Levels: []string{}}
	recode := make([]int32, len(seen))
	for code, level := range factor.Levels {
		if recode[code] = int32(len(out.Levels)); seen[code] {
			out.Levels = append(out.Levels, level)
		}
	}
	for _, row := range rows {
		out.Codes[row] = recode[factor.Codes[row]]
	}
	return out
}
