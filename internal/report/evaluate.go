package report

import (
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// evaluate returns an output's value in each draw, given each parameter's. It
// uses space unless the output is one of them. j says which shocks to draw.
func (p *plan) evaluate(o *output, parameter func(i int) []float64, space []float64, j job) []float64 {
	q := &o.quantity
	switch {
	case o.power == 1:
		return parameter(p.coefficients + o.scale)
	case o.power == 2:
		for i, sigma := range parameter(p.coefficients + o.scale) {
			space[i] = sigma * sigma
		}
		return space
	case len(q.Terms) == 1 && q.Terms[0].Weight == 1 && q.Constant == 0 && len(q.Shocks) == 0:
		return parameter(q.Terms[0].Index)
	}
	for i := range space {
		space[i] = q.Constant
	}
	for _, term := range q.Terms {
		kernel.Axpy(term.Weight, parameter(term.Index), space)
	}
	var buffer [256]float64
	for _, shock := range q.Shocks {
		rng := random.New(p.seed, inference.StreamShocks, uint64(j.chain), uint64(j.block), uint64(shock.Source))
		for from := 0; from < len(space); from += len(buffer) {
			z := buffer[:min(len(buffer), len(space)-from)]
			rng.Normals(z)
			if shock.Scale != inference.Absolute {
				kernel.Multiply(z, z, parameter(p.coefficients + shock.Scale)[from:from+len(z)])
			}
			kernel.Axpy(shock.Weight, z, space[from:from+len(z)])
		}
	}
	return space
}

// checkFinite refuses values that have overflowed.
func checkFinite(name string, values []float64) error {
	if kernel.Finite(kernel.Dot(values, values)) {
		return nil
	}
	for _, v := range values {
		if !kernel.Finite(v) {
			return errOverflow(name)
		}
	}
	return nil
}

func errOverflow(name string) error {
	return fault.New(fault.InvalidData, "",
		"the posterior of %s is beyond the range of a 64-bit number: rescale the data and priors to be nearer 1", fault.Quote(name))
}
