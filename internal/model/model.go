// Package model turns what a caller states into what package inference needs.
//
// Fold reduces data of any form to cells that know no coding and no prior.
// Compile, a pure function, then applies the coding, the noise model, the
// priors with their defaults, and the constraints.
package model

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/limit"
)

// Model is a compiled model.
type Model struct {
	Core    inference.Model
	Scope   *expression.Scope // over the coefficients
	N       float64           // rows used
	Dropped int
	// PriorUsed has all but its flat directions, which only the fit knows.
	PriorUsed PriorUsed
	// OneSample is the prior in force in the one-sample model, and nil in a regression.
	OneSample *NormalInvChi2

	spec      *Spec
	data      *Data
	ordinary  int        // how many coefficients come before the group effects
	groupings []grouping // the coding of each of the core's
	kept      *keptFit   // nil for a model that is asked once
	nameBytes float64    // about how long the effects' names are, together
}

// Compile joins a specification to its folded data.
func Compile(ctx context.Context, spec *Spec, data *Data, limits *limit.Limits) (*Model, error) {
	design, err := newDesign(data, data.levels, limits)
	if err != nil {
		return nil, err
	}
	m := &Model{Dropped: data.dropped, spec: spec, data: data}
	m.Core.Names = slices.Clip(design.names)
	for _, step := range []func() error{
		func() error { return m.nameMeans(limits) },
		func() error { return m.addGroupings(ctx, design, limits) },
		func() error { return m.addNoiseGroups(ctx, design, limits) },
		m.addScalePriors,
		m.addScope,
		m.addSets,
		func() error { return m.addTauPriors(design) },
		m.checkScaleNames,
		func() error { return m.addCoefficientPriors(limits) },
		func() error { return m.addConstraints(ctx, limits) },
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// addNoiseGroups pools the rows of each noise group, over the ordinary coefficients.
func (m *Model) addNoiseGroups(ctx context.Context, d *design, limits *limit.Limits) (err error) {
	if m.data.grouped() {
		m.Core.Groups, err = d.poolRows(ctx, m.Core.Rows.Columns, limits)
	} else {
		m.Core.Groups, err = d.groups(ctx, &m.spec.Noise, limits)
	}
	if err != nil {
		return err
	}
	held := 0.0
	for _, group := range m.Core.Groups {
		held += float64(group.Data.Rows) * float64(m.ordinary+1)
	}
	if err := checkGroupValues(held, limits); err != nil {
		return err
	}
	for g := range m.Core.Groups {
		group := &m.Core.Groups[g]
		group.Name = m.data.groupName(g)
		d.addRounding(g, group, &m.spec.Noise)
		m.N, group.Data = m.N+group.N, widen(group.Data, m.ordinary)
	}
	return nil
}

func (m *Model) fit(ctx context.Context, options inference.Options) (*inference.Posterior, error) {
	posterior, err := inference.Fit(ctx, &m.Core, options)
	if f, ok := errors.AsType[*fault.Error](err); ok && f.Kind == fault.ImproperPosterior && m.OneSample != nil {
		return nil, errImproperSample
	}
	return posterior, err
}

// addConstraints reads the constraints, with [*] standing for each level.
func (m *Model) addConstraints(ctx context.Context, limits *limit.Limits) error {
	if len(m.spec.Constraints) == 0 {
		return nil
	}
	references, held := expression.NewScope(nil), 0.0
	if slices.ContainsFunc(m.spec.Constraints, expression.HasWildcard) {
		references = m.References()
	}
	check := func(links, terms float64) error {
		return cmp.Or(
			limit.Check(float64(len(m.Core.Constraints))+links, limits.Inequalities, "max-inequalities", "or more constraints", ""),
			limits.Hold(held+termValues*terms, "values in its constraints", ""),
		)
	}
	for i, text := range m.spec.Constraints {
		pointer := fault.Pointer("/constraints", i)
		comparisons, err := m.Scope.EachLevel(text, references, check)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return fault.At(pointer, err)
		}
		for _, c := range comparisons {
			m.Core.Constraints = append(m.Core.Constraints, inference.Constraint{Comparison: c, Pointer: pointer})
			held += termValues * float64(len(c.Terms))
		}
	}
	return nil
}
