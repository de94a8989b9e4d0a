package report

import (
	"math"
	"slices"
	"strconv"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/model"
)

// output is one reported value: a quantity, or else a power of a scale.
type output struct {
	name     string
	quantity inference.Quantity
	scale    int
	power    int  // 0 for a quantity
	bounded  bool // a correlation, which has every moment
}

// scaleOutputs lists the σ's, their squares, and then the τ's and correlations.
func scaleOutputs(scales []inference.Scale) []output {
	sigmas := 0 // They come first.
	for sigmas < len(scales) && scales[sigmas].Kind == inference.Sigma {
		sigmas++
	}
	outputs := make([]output, 0, sigmas+len(scales))
	for i, scale := range scales[:sigmas] {
		outputs = append(outputs, output{name: model.ScaleName(scale, "sigma"), scale: i, power: 1})
	}
	for i, scale := range scales {
		switch name := model.ScaleName(scale, "sigma2"); {
		case i < sigmas:
			outputs = append(outputs, output{name: name, scale: i, power: 2})
		case name != "":
			outputs = append(outputs, output{name: name, scale: i, power: 1, bounded: scale.Kind == inference.Correlation})
		}
	}
	return outputs
}

// listParameters makes the outputs that are selected, of the coefficients and then the scales.
func (p *plan) listParameters(scales []output, patterns []string) error {
	chosen, err := p.choose(scales, patterns)
	if err != nil {
		return err
	}
	p.parameters = make([]output, len(chosen))
	terms := make([]expression.Term, len(chosen))
	for i, j := range chosen {
		if j >= p.coefficients {
			p.parameters[i] = scales[j-p.coefficients]
			continue
		}
		terms[i] = expression.Term{Index: j, Weight: 1}
		p.parameters[i].name, p.parameters[i].quantity.Terms = p.model.Core.Names[j], terms[i:i+1]
	}
	return nil
}

// choose returns the places of the selected parameters, in that order. Derived
// values may be named too, but they are always reported.
func (p *plan) choose(scales []output, patterns []string) (chosen []int, err error) {
	count := p.coefficients + len(scales)
	if patterns == nil {
		chosen = make([]int, count)
		for i := range chosen {
			chosen[i] = i
		}
		return chosen, nil
	}
	names := slices.Clip(p.model.Core.Names)
	for _, o := range slices.Concat(scales, p.derived) {
		names = append(names, o.name)
	}
	scope, seen, taken := expression.NewScope(names), map[string]bool{}, make([]bool, count)
	for i, pattern := range patterns {
		if seen[pattern] {
			continue
		}
		seen[pattern] = true
		indices, err := scope.Select(pattern)
		if err != nil {
			return nil, fault.At(fault.Pointer("/select", i), err)
		}
		for _, index := range indices {
			if index < count && !taken[index] {
				chosen, taken[index] = append(chosen, index), true
			}
		}
	}
	return chosen, nil
}

func predictionName(row int) string { return "y_new[" + strconv.Itoa(row+1) + "]" }

func (p *plan) readDerived(scales []output, derived Ordered[string]) error {
	if len(derived) == 0 {
		return nil
	}
	taken := map[string]bool{model.ChainColumn: true, model.IterationColumn: true}
	for _, o := range scales {
		taken[o.name] = true
	}
	for row := range p.predictions {
		taken[predictionName(row)] = true
	}
	for _, d := range derived {
		l, err := p.model.Scope.Linear(d.Value)
		if taken[d.Name] || p.model.Scope.Has(d.Name) {
			err = fault.New(fault.InvalidExpression, "", "the name %s is already in use in the reply: choose another", fault.Quote(d.Name))
		}
		if err != nil {
			return fault.At(fault.Pointer("/derived", d.Name), err)
		}
		p.derived = append(p.derived, output{name: d.Name, quantity: inference.Quantity{Linear: l}})
	}
	return nil
}

// order returns the order from which an output's moments do not exist.
func (p *plan) order(o *output) float64 {
	if o.bounded {
		return math.Inf(1)
	}
	if o.power > 0 {
		return p.posterior.ScaleOrder(o.scale) / float64(o.power)
	}
	return p.posterior.Order(o.quantity)
}

// marginal returns an output's distribution, or nil if only draws can show it.
func (p *plan) marginal(o *output) inference.Marginal {
	if o.power == 0 {
		return p.posterior.Marginal(o.quantity)
	}
	return p.scaleMarginals[o.power-1]
}
