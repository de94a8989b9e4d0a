package report

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/model"
)

// explain shows the prior as the rows that it adds to the regression.
func (p *plan) explain() *Explanation {
	core := &p.model.Core
	e := &Explanation{Names: core.Names}
	for _, prior := range core.Priors {
		row := make([]float64, len(core.Names))
		for _, term := range prior.Terms {
			row[term.Index] = term.Weight
		}
		e.X, e.Y, e.Variance = append(e.X, row), append(e.Y, 0-prior.Constant), append(e.Variance, prior.SD*prior.SD)
	}
	var sigmas []float64
	e.BetaHat, sigmas = p.posterior.Estimate()
	scales := core.Scales()
	for i, sigma := range sigmas {
		e.Sigma = append(e.Sigma, Named[Number]{model.ScaleName(scales[i], "sigma"), Number(sigma)})
	}
	if c := p.posterior.Conjugate(); c != nil {
		d := &DegreesOfFreedom{Prior: core.Groups[0].Prior.(inference.InvChi2).Nu, Rows: p.model.N, Posterior: c.Nu}
		d.PriorRank, d.Coefficients = p.posterior.Ranks()
		e.DegreesOfFreedom = d
	}
	return e
}

// MarshalJSONTo writes the explanation. It shows every coefficient and prior,
// selected or not, so it can hold an overflow that no marginal has revealed.
func (e *Explanation) MarshalJSONTo(enc *jsontext.Encoder) error {
	for _, row := range append([][]float64{e.BetaHat, e.Y}, e.X...) {
		if slices.ContainsFunc(row, func(v float64) bool { return !kernel.Finite(v) }) {
			return fault.New(fault.InvalidData, "/explain",
				"the explanation holds a value beyond the range of a 64-bit number: rescale the data and priors to be nearer 1")
		}
	}
	type plain Explanation
	return json.MarshalEncode(enc, (*plain)(e))
}
