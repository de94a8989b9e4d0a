package report

import (
	"credence/internal/inference/kernel"
	"credence/internal/limit"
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

// mostInflation is the collinearity at which a covariance matrix, in float64,
// still gives the variance of every combination to about five digits. Far past
// it the matrix reads back as singular, which would pin what the data left open.
const mostInflation = 1e11

// addNextPrior gives a conjugate posterior in the form that a later request takes as its prior.
// It refuses one that cannot be written in finite numbers, and warns where it leaves one out.
func (s *summarizer) addNextPrior(account *limit.Account) error {
	c := s.posterior.Conjugate()
	switch {
	case c == nil:
		return nil
	case !kernel.Finite(c.Sigma2):
		return errOverflow("sigma2")
	case !s.model.Core.Relative:
		return nil
	}
	for j, name := range s.model.Core.Names {
		if sd := kernel.Norm(c.Root.Row(j)); !kernel.Finite(c.Mean[j]) || sd != 0 && !(sd > 1e-150 && sd < 1e150) {
			return errOverflow(name)
		}
	}
	switch {
	case s.model.OneSample != nil:
		s.summary.Posterior = &model.NormalInvChi2{Mu: c.Mean[0], Kappa: s.model.OneSample.Kappa + s.model.N, Nu: c.Nu, Sigma2: c.Sigma2}
	case s.posterior.Inflation() > mostInflation:
		s.summary.Warnings = append(s.summary.Warnings, Warning{"posterior_omitted",
			"the summary is sound, but 'posterior' is left out: the coefficients are so nearly collinear that their covariance matrix, " +
				"sent back as a prior, would give a wrong answer. Subtract a typical value from any column that is large beside its spread, such as a timestamp"})
	default:
		if err := s.reserveCovariance(account); err != nil {
			return err
		}
		s.summary.Posterior = &Conjugate{Names: s.model.Core.Names, Mean: c.Mean, Covariance: kernel.Product(c.Root, c.Root.Transpose()), Nu: c.Nu, Sigma2: c.Sigma2}
	}
	return nil
}
