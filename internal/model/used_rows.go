package model

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
	"credence/internal/list"
	"credence/internal/table"
)

// UsedRows are the rows that a model was fitted to.
type UsedRows struct {
	inference.Observations
	Response []float64 // the formula's left side, offsets and all

	places []int32      // in the source
	table  *table.Table // nil for a matrix
}

// Number returns the number by which the caller knows a row.
func (u *UsedRows) Number(i int) int {
	if u.table == nil {
		return int(u.places[i]) + 1
	}
	return u.table.Row(int(u.places[i]))
}

// UsedRows codes one by one the rows that the model was folded from, so that its fit can be checked.
func (m *Model) UsedRows(ctx context.Context, source Source, limits *limit.Limits) (*UsedRows, error) {
	if source.Table == nil && source.Matrix == nil {
		return nil, fault.New(fault.InvalidData, "/check",
			"check needs the rows themselves, and these data only summarise them: send the rows, or remove check")
	}
	if m.N < 2 {
		return nil, fault.New(fault.InvalidData, "/check", "check needs at least two rows, and the model uses %g: add rows, or remove check", m.N)
	}
	const rowValues = 12 // its response, weight and the like, and then its results
	width := m.ordinary + len(m.data.levels) + rowValues
	for _, g := range m.groupings {
		width += termValues * len(g.columns)
	}
	if err := limits.Hold(m.N*float64(width), "values in its rows to check", "/check"); err != nil {
		return nil, err
	}
	n := int(m.N)
	u := &UsedRows{table: source.Table, Observations: inference.Observations{
		X: kernel.NewMatrix(n, m.ordinary), Offsets: make([]float64, n),
		Weights: slices.Repeat([]float64{1}, n), Groups: make([]int32, n), Variance: 1,
	}}
	if source.Table == nil {
		u.readMatrix(source.Matrix)
	} else if err := u.readTable(ctx, m, source.Table, limits); err != nil {
		return nil, err
	}
	u.Y = floats.SubTo(make([]float64, n), u.Response, u.Offsets)
	return u, u.readNoiseMatrix(&m.spec.Noise)
}

func (u *UsedRows) readMatrix(source *Matrix) {
	for row, x := range source.X {
		if y := source.Y[row]; !math.IsNaN(y) && !slices.ContainsFunc(x, math.IsNaN) {
			copy(u.X.Row(len(u.places)), x)
			u.places, u.Response = append(u.places, int32(row)), append(u.Response, y)
		}
	}
}

func (u *UsedRows) readTable(ctx context.Context, m *Model, t *table.Table, limits *limit.Limits) error {
	design, err := newDesign(m.data, m.data.levels, limits)
	if err != nil {
		return err
	}
	r := &newRows{frame: newFrame(t, nil), model: m}
	response, weights, groups := r.reread()
	u.places = r.kept()
	if r.err != nil || len(u.places) != u.X.Rows {
		return cmp.Or(r.err, fmt.Errorf("checking %d rows of a model of %d", len(u.places), u.X.Rows))
	}
	levels := make([][]int, len(m.groupings))
	for f := range levels {
		levels[f], _ = r.groupLevels(&m.groupings[f])
	}
	for i, place := range u.places {
		row := int(place)
		u.Response = append(u.Response, response[row])
		for _, offset := range r.offsets {
			u.Offsets[i] += offset[row]
		}
		if weights != nil {
			u.Weights[i] = weights[row]
		}
		if groups != nil {
			u.Groups[i] = int32(groups[row])
		}
		for j := range design.columns {
			u.X.Set(i, j, r.entry(&design.columns[j], design.names[j], row))
		}
		for f, g := range m.groupings {
			for j, column := range m.Core.Groupings[f].Columns {
				u.Effects = append(u.Effects, expression.Term{Index: column.First + levels[f][row], Weight: r.entry(&g.columns[j], column.Label, row)})
			}
		}
		if err := cmp.Or(r.err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// reread reads the table that the model was folded from, and skips the same rows. Weights and groups may be nil.
func (r *newRows) reread() (response, weights []float64, groups []int) {
	data := r.model.data
	read := r.readVariables(data.formula, &r.model.spec.Noise, list.Map(data.levels, func(levels []string) bool { return levels != nil }))
	r.values, r.offsets, r.codes = read.values, read.offsets, make([][]int, len(data.levels))
	for i, levels := range data.levels {
		if levels != nil {
			r.codes[i] = placesAmong(read.factors[i], levels)
		}
	}
	if data.groups != nil {
		groups = placesAmong(read.factors[len(data.levels)], data.groups)
	}
	return read.response, read.weights, groups
}

// placesAmong returns each row's place among the known levels. That of a skipped row means nothing.
func placesAmong(factor table.Factor, known []string) []int {
	recode, places := match(factor.Levels, known), make([]int, len(factor.Codes))
	for row, code := range factor.Codes {
		if code >= 0 {
			places[row] = recode[code]
		}
	}
	return places
}

func (u *UsedRows) readNoiseMatrix(noise *Noise) error {
	matrix := noise.matrix()
	if matrix == nil {
		return nil
	}
	w, _, err := noise.whitener(u.places, len(matrix))
	if err != nil {
		return err
	}
	u.Precision, u.Variance = kernel.Product(w.Transpose(), w), 0
	for _, row := range u.places {
		u.Variance += matrix[row][row] / float64(len(u.places))
	}
	return nil
}
