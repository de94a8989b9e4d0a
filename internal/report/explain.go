package report

import (
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/model"
)

// priorUsed returns every prior in force, and the directions left flat.
func (p *plan) priorUsed() any {
	if p.model.OneSample != nil {
		return p.model.OneSample
	}
	used, flat := p.model.PriorUsed, p.posterior.Flat()
	used.Flat = make([]string, len(flat))
	for i := range used.Flat {
		used.Flat[i] = p.model.Scope.Format(flat[i])
	}
	return &used
}

// nextPrior returns a conjugate posterior in the form that a later request takes as its prior, or nil.
func (p *plan) nextPrior() any {
	c := p.posterior.Conjugate()
	switch {
	case c == nil:
		return nil
	case p.model.OneSample != nil:
		return &model.NormalInvChi2{Mu: c.Mean[0], Kappa: p.model.OneSample.Kappa + p.model.N, Nu: c.Nu, Sigma2: c.Sigma2}
	case !p.model.Core.Relative:
		return nil
	}
	covariance := kernel.Product(c.Root, c.Root.Transpose())
	rows := make([][]float64, covariance.Rows)
	for i := range rows {
		rows[i] = covariance.Row(i)
	}
	return &Conjugate{Names: p.model.Core.Names, Mean: c.Mean, Covariance: rows, Nu: c.Nu, Sigma2: c.Sigma2}
}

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
	names := p.model.ScaleNames("sigma")
	for i, sigma := range sigmas {
		e.Sigma = append(e.Sigma, Named[Number]{names[i], Number(sigma)})
	}
	if c := p.posterior.Conjugate(); c != nil {
		d := &DegreesOfFreedom{Prior: core.Groups[0].Prior.(inference.InvChi2).Nu, Rows: p.model.N, Posterior: c.Nu}
		d.PriorRank, d.Coefficients = p.posterior.Ranks()
		e.DegreesOfFreedom = d
	}
	return e
}
