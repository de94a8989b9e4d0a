package model

import (
	"slices"

	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/list"
)

// reference is the default prior on σ, p(σ²) ∝ 1/σ².
var reference = ScalePrior{Family: "inv_chi2", Nu: new(0.0), Sigma2: new(0.0)}

// addScalePriors gives each noise group its known σ or its prior.
func (m *Model) addScalePriors() error {
	prior, noise, groups := &m.spec.Prior, &m.spec.Noise, m.Core.Groups
	if prior.RelativeToSigma && (noise.Groups != "" || noise.sdColumn() != "" || noise.Covariance != nil) {
		return fault.New(fault.InvalidPrior, "/prior/relative_to_sigma",
			"relative_to_sigma needs one sigma, and this noise model has none or several: remove it, and state the sds in the coefficients' own units")
	}
	for _, name := range list.Keys(prior.GroupSigma) {
		pointer := fault.Pointer("/prior/group_sigma", name)
		if noise.Groups == "" {
			return fault.New(fault.InvalidPrior, pointer, "the model has no noise groups: name their column in noise.groups, or use prior.sigma")
		}
		if !slices.Contains(m.data.groups, name) {
			return fault.New(fault.InvalidPrior, pointer, "there is no noise group %s: %s", fault.Quote(name), fault.Suggest(name, m.data.groups))
		}
	}
	if sd, known := noise.known(); known {
		if prior.Sigma != nil {
			return fault.New(fault.InvalidPrior, "/prior/sigma",
				"the noise is known, so sigma can have no prior: remove one of them. For errors known up to a factor, use noise.weights or noise.relative_covariance")
		}
		groups[0].SD = sd
		return nil
	}

	shared := &reference
	if prior.Sigma != nil {
		shared = prior.Sigma
	}
	m.PriorUsed.Sigma, m.PriorUsed.GroupSigma = shared, prior.GroupSigma
	for g := range groups {
		stated, pointer := *shared, "/prior/sigma"
		if own, ok := prior.GroupSigma[groups[g].Name]; ok {
			stated, pointer = own, fault.Pointer("/prior/group_sigma", groups[g].Name)
		}
		var err error
		if groups[g].Prior, groups[g].SD, err = stated.compile(pointer); err != nil {
			return err
		}
	}
	return nil
}

// compile returns the prior, or the value if it is fixed. The schema has seen to each family's fields.
func (p ScalePrior) compile(pointer string) (prior inference.ScalePrior, sd float64, err error) {
	switch p.Family {
	case "inv_chi2":
		prior, err = invChi2(*p.Nu, *p.Sigma2, pointer)
		return prior, 0, err
	case "half_t":
		if err = checkScale(*p.Nu, pointer+"/nu", fault.InvalidPrior); err != nil {
			return nil, 0, err
		}
		return inference.HalfT{Nu: *p.Nu, Scale: *p.Scale}, 0, checkScale(*p.Scale, pointer+"/scale", fault.InvalidPrior)
	case "half_normal":
		return inference.HalfNormal{Scale: *p.Scale}, 0, checkScale(*p.Scale, pointer+"/scale", fault.InvalidPrior)
	case "flat":
		return inference.InvChi2{Nu: -1}, 0, nil
	case "fixed":
		return nil, *p.SD, checkScale(*p.SD, pointer+"/sd", fault.InvalidPrior)
	}
	return nil, 0, fault.New(fault.InvalidPrior, pointer+"/family", "there is no family %s: see /openapi.yaml", fault.Quote(p.Family))
}

func invChi2(nu, sigma2 float64, pointer string) (prior inference.InvChi2, err error) {
	const mostDegrees = 1e15
	switch {
	case nu < 0 && sigma2 > 0:
		err = fault.New(fault.InvalidPrior, pointer, "nu can be negative only with sigma2 = 0: make nu positive, or sigma2 0")
	case nu > mostDegrees:
		err = fault.New(fault.InvalidPrior, pointer, "nu is over %g, which leaves sigma no room: lower it, or state sigma as known", mostDegrees)
	case sigma2 != 0 && (sigma2 > largest*largest || sigma2 < 1/largest/largest):
		err = fault.New(fault.InvalidPrior, pointer, "sigma2 must be 0, or between %g and %g: rescale the model", 1/largest/largest, largest*largest)
	}
	return inference.InvChi2{Nu: nu, Squares: max(nu*sigma2, 0)}, err
}

func checkScale(value float64, pointer string, kind fault.Kind) error {
	if value >= 1/largest && value <= largest {
		return nil
	}
	return fault.New(kind, pointer, "%g is outside the workable range, %g to %g: rescale the model", value, 1/largest, largest)
}
