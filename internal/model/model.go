// Package model turns what a caller states into what package inference needs.
//
// Fold reduces data of any form to cells that know no coding and no prior.
// Compile, a pure function, then applies the coding, the noise model, the
// priors with their defaults, and the constraints.
package model

import (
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

	spec *Spec
	data *Data
}

// Compile joins a specification to its folded data.
func Compile(ctx context.Context, spec *Spec, data *Data, limits *limit.Limits) (*Model, error) {
	design, err := newDesign(data, data.levels, limits)
	if err != nil {
		return nil, err
	}
	m := &Model{Dropped: data.dropped, spec: spec, data: data}
	m.Core.Names, m.Scope = design.names, expression.NewScope(design.names)
	if m.Core.Groups, err = design.groups(ctx, &spec.Noise, limits); err != nil {
		return nil, err
	}
	for _, group := range m.Core.Groups {
		m.N += group.N
	}
	if err := m.addScalePriors(); err != nil {
		return nil, err
	}
	if err := m.addCoefficientPriors(limits); err != nil {
		return nil, err
	}
	if err := m.addConstraints(limits); err != nil {
		return nil, err
	}
	return m, m.checkNames()
}

// Fit returns the model's posterior.
func (m *Model) Fit(ctx context.Context, options inference.Options) (*inference.Posterior, error) {
	posterior, err := inference.Fit(ctx, &m.Core, options)
	if f, ok := errors.AsType[*fault.Error](err); ok && f.Kind == fault.ImproperPosterior && m.OneSample != nil {
		return nil, errImproperSample
	}
	return posterior, err
}

// ScaleNames returns the name of each unknown scale, given the stem "sigma" or "sigma2".
func (m *Model) ScaleNames(stem string) []string {
	var names []string
	for _, group := range m.Core.Groups {
		switch {
		case group.Prior == nil:
		case group.Name == "":
			names = append(names, stem)
		default:
			names = append(names, stem+"["+group.Name+"]")
		}
	}
	return names
}

func (m *Model) addConstraints(limits *limit.Limits) error {
	for i, text := range m.spec.Constraints {
		pointer := fault.Pointer("/constraints", i)
		comparisons, err := m.Scope.Comparisons(text)
		if err != nil {
			return fault.At(pointer, err)
		}
		for _, c := range comparisons {
			m.Core.Constraints = append(m.Core.Constraints, inference.Constraint{Comparison: c, Pointer: pointer})
		}
		if err := limit.Check(float64(len(m.Core.Constraints)), limits.Inequalities, "max-inequalities", "constraints", pointer); err != nil {
			return err
		}
	}
	return nil
}

// checkNames refuses a coefficient named like a scale, or like a column that every stream has.
func (m *Model) checkNames() error {
	taken := slices.Concat(m.ScaleNames("sigma"), m.ScaleNames("sigma2"), []string{".chain", ".iteration"})
	slices.Sort(taken)
	for _, name := range m.Core.Names {
		if _, found := slices.BinarySearch(taken, name); found {
			pointer := "/formula"
			if m.data.formula == nil {
				pointer = "/data"
			}
			return fault.New(fault.InvalidFormula, pointer,
				"the coefficient %s has a name that the reply uses for something else: rename its column", fault.Quote(name))
		}
	}
	return nil
}
