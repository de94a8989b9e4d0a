package model

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/limit"
	"credence/internal/list"
)

// Start returns a model with no data. Check it once it has any first batch.
func (def Definition) Start() (*Running, error) {
	if def.Noise.matrix() != nil {
		return nil, fault.New(fault.InvalidData, "/noise",
			"a noise matrix ties rows together, so they cannot be added in batches: use noise.weights or noise.sd, or send the whole model to /v1/regression")
	}
	for _, column := range list.Keys(def.Levels) {
		pointer := fault.Pointer("/levels", column)
		if level, found := repeated(def.Levels[column]); found {
			return nil, fault.New(fault.InvalidData, pointer, "the level %s is declared twice: give it once", fault.Quote(level))
		}
		if names := formula.Names(def.Formula); column == "" || column != def.Noise.Groups && !slices.Contains(names, column) && !formula.HasDot(def.Formula) {
			return nil, fault.New(fault.InvalidData, pointer, "the model does not use the column %s: %s", fault.Quote(column), fault.Suggest(column, names))
		}
	}
	if def.Missing == "error" {
		def.Missing = "" // so that equal definitions are spelt alike
	}
	if def.Formula == "" {
		return newRunning(def, nil, 0), def.Noise.check(Source{})
	}
	return newRunning(def, nil, 0), def.Noise.check(Source{Table: noRows})
}

// Check finds the faults of a definition that no later data could mend.
func (r *Running) Check(ctx context.Context, limits *limit.Limits) error {
	if r.data != nil && r.data.formula != nil {
		for v, variable := range r.data.formula.Variables {
			if r.Levels[variable.Column] != nil && r.data.levels[v] == nil {
				return fault.New(fault.InvalidData, fault.Pointer("/levels", variable.Column),
					"the data so far have %s as a number, which cannot become a factor: remove its levels, or reset the model", fault.Quote(variable.Column))
			}
		}
	}
	spec, constraints := r.withoutLevels()
	m, err := r.compile(ctx, spec, nil, limits)
	if err == nil {
		return r.checkDeclared(m.data.formula)
	}
	if errors.Is(err, errNoColumns) && r.Formula != "" {
		_, err = r.parse(append(formula.Names(r.Formula), "?"), limits) // Some column stands for the dot.
	}
	if errors.Is(err, errNoColumns) {
		return nil
	}
	if f, ok := errors.AsType[*fault.Error](err); ok {
		if index, found := strings.CutPrefix(f.Pointer, "/constraints/"); found {
			i, _ := strconv.Atoi(index) // It was written from a number.
			return fault.New(f.Kind, fault.Pointer("/constraints", constraints[i]), "%s", f.Detail)
		}
	}
	return err
}

// checkDeclared refuses levels that would have no effect.
func (r *Running) checkDeclared(parsed *formula.Formula) error {
	for _, column := range list.Keys(r.Levels) {
		if column != r.Noise.Groups && !slices.ContainsFunc(parsed.Variables, func(v formula.Variable) bool { return v.Column == column }) {
			return fault.New(fault.InvalidData, fault.Pointer("/levels", column),
				"the model has no factor %s: give levels only for a predictor that stands untransformed, a grouping or the noise groups", fault.Quote(column))
		}
	}
	return nil
}

// withoutLevels leaves out what names a level, which may yet arrive. It also returns the places of the constraints that stay.
func (r *Running) withoutLevels() (_ *Spec, constraints []int) {
	spec, prior := r.Spec, r.Prior
	namesLevel := func(text string) bool { return strings.Contains(text, "[") }
	spec.Constraints = nil
	for i, text := range r.Constraints {
		if !namesLevel(text) {
			spec.Constraints, constraints = append(spec.Constraints, text), append(constraints, i)
		}
	}
	prior.Coefficients, prior.Hierarchical, prior.Tau = maps.Clone(prior.Coefficients), maps.Clone(prior.Hierarchical), maps.Clone(prior.Tau)
	maps.DeleteFunc(prior.Coefficients, func(text string, _ NormalPrior) bool { return namesLevel(text) })
	maps.DeleteFunc(prior.Tau, func(name string, _ ScalePrior) bool { return namesLevel(name) })
	for name, set := range prior.Hierarchical {
		if slices.ContainsFunc(set.Coefficients, namesLevel) {
			delete(prior.Hierarchical, name)
			delete(prior.Tau, name)
		}
	}
	if prior.Joint != nil && slices.ContainsFunc(prior.Joint.Names, namesLevel) {
		prior.Joint = nil
	}
	if spec.Noise.Groups != "" {
		prior.GroupSigma = nil
	}
	spec.Prior = prior
	return &spec, constraints
}

// declared returns a copy of the data with a definition's levels, which come before the others. Noise groups keep their own order.
func (d *Data) declared(def *Definition) *Data {
	out := *d
	if len(def.Levels) == 0 || d.formula == nil {
		return &out
	}
	recoded := func(codes []int32, from, to []string) []int32 {
		places, out := match(from, to), make([]int32, len(codes))
		for i, code := range codes {
			out[i] = int32(places[code])
		}
		return out
	}
	out.levels, out.cells.levels = slices.Clone(d.levels), slices.Clone(d.cells.levels)
	for v, variable := range d.formula.Variables {
		if first := def.Levels[variable.Column]; first != nil {
			out.levels[v] = union(first, d.levels[v])
			out.cells.levels[v] = recoded(d.cells.levels[v], d.levels[v], out.levels[v])
		}
	}
	if more := def.Levels[def.Noise.Groups]; more != nil {
		out.groups = union(d.groups, more)
		out.cells.groups = recoded(d.cells.groups, d.groups, out.groups)
	}
	return &out
}

// union lists the first levels, and then those of the rest that they lack.
func union(first, rest []string) []string {
	all := slices.Clip(first)
	for i, place := range match(rest, first) {
		if place < 0 {
			all = append(all, rest[i])
		}
	}
	return all
}
