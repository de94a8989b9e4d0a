package model

import (
	"context"
	"io"
	"slices"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/limit"
	"credence/internal/table"
)

// FoldFile folds a file chunk by chunk, in parallel, and keeps none of its rows. The chunks
// depend on the file alone and are joined in order, so the number of cores changes no digit.
func FoldFile(ctx context.Context, spec *Spec, r io.Reader, limits *limit.Limits) (*Data, error) {
	return foldFile(ctx, spec, r, nil, limits)
}

// foldFile keeps the spelling of the columns that are known to hold text, whatever this file's fields look like.
func foldFile(ctx context.Context, spec *Spec, r io.Reader, text []string, limits *limit.Limits) (*Data, error) {
	file, parsed, err := openFile(spec, r, "", limits)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	whole, uses := newAccumulator(limits), columnUses(parsed, &spec.Noise, "")
	for _, name := range text {
		if uses[name] == table.AsLabels {
			uses[name] = table.AsText
		}
	}
	err = file.Read(ctx, uses, func(chunk *table.Table) (func() error, error) {
		part, err := foldChunk(ctx, spec, parsed, chunk, limits)
		return func() error { return whole.Add(ctx, part) }, err
	})
	if err != nil {
		return nil, err
	}
	return whole.Data(ctx, spec)
}

// NeedsRows reports whether the model has a use for each row, which folding would pool.
func (s *Spec) NeedsRows() bool { return s.Noise.matrix() != nil }

// ReadFile keeps the columns of a file that a specification uses, and the column by unless that is empty.
func ReadFile(ctx context.Context, spec *Spec, r io.Reader, by string, limits *limit.Limits) (*table.Table, error) {
	file, parsed, err := openFile(spec, r, by, limits)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.ReadAll(ctx, columnUses(parsed, &spec.Noise, by))
}

// openFile reads a file's header, and the formula over its columns.
func openFile(spec *Spec, r io.Reader, by string, limits *limit.Limits) (*table.File, *formula.Formula, error) {
	if spec.Formula == "" {
		return nil, nil, fault.New(fault.InvalidFormula, "/formula", `a file needs a formula, such as "y ~ x1 + x2"`)
	}
	if err := spec.Noise.check(Source{Table: noRows}); err != nil {
		return nil, nil, err
	}
	expected := slices.Concat(formula.Names(spec.Formula), spec.Noise.weightColumns(), []string{spec.Noise.Groups, by})
	file, err := table.Open(r, slices.DeleteFunc(expected, func(name string) bool { return name == "" }), limits)
	if err != nil {
		return nil, nil, err
	}
	parsed, err := spec.parse(file.Names(), limits)
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, parsed, nil
}

// columnUses says how the model reads each column.
func columnUses(parsed *formula.Formula, noise *Noise, by string) map[string]table.Use {
	uses := map[string]table.Use{}
	add := func(use table.Use, names ...string) {
		for _, name := range names {
			uses[name] |= use
		}
	}
	for _, v := range parsed.Variables {
		switch {
		case v.Factor:
			add(table.AsLabels, v.Column)
		case v.Column == "":
			add(table.AsNumbers, v.Columns()...)
		case v.Column != by:
			add(table.AsFound, v.Column)
		}
	}
	for _, v := range append([]formula.Variable{parsed.Response}, parsed.Offsets...) {
		add(table.AsNumbers, v.Columns()...)
	}
	add(table.AsNumbers, noise.weightColumns()...)
	add(table.AsLabels, noise.Groups, by)
	return uses
}
