package report

import (
	"runtime"

	"credence/internal/inference"
	"credence/internal/limit"
)

// These estimates, in numbers of eight bytes, are of the space to work in. They go to the budget alone.

// reserveFit reserves for the fit, and for a summary with so many quantiles.
func (p *plan) reserveFit(quantiles int, account *limit.Account) error {
	const perFigure, figures, fewWalls = 10, 12, 8
	core := &p.model.Core
	outputs := len(p.parameters) + len(p.derived) + len(p.predictions)
	summary := perFigure * (float64(outputs)*figures + float64(outputs+len(p.predictions))*float64(quantiles)) // A prediction has two sets.
	if err := account.Reserve(p.model.FitBytes()+8*summary, "fit", ""); err != nil || len(core.Groupings) == 0 && len(core.Constraints) <= fewWalls {
		return err
	}
	return account.Heavy()
}

// reserveCovariance reserves for a conjugate posterior's covariance matrix, as numbers and as text.
func (p *plan) reserveCovariance(account *limit.Account) error {
	return account.Reserve((2*8+numberBytes)*float64(p.coefficients)*float64(p.coefficients), "covariance", "")
}

// reserveDraws reserves for the chains, and for each worker's block of outputs as numbers and as text.
func (p *plan) reserveDraws(outputs int, account *limit.Account) error {
	const perValue, mostLightValues = 8, 250_000
	blocks, _ := p.jobs()
	workers, width := min(runtime.GOMAXPROCS(0), blocks), float64(max(outputs, p.coefficients+p.scales))
	samplers := workers
	if p.posterior.Method == inference.Gibbs {
		samplers = p.chains
	}
	values := perValue*float64(workers*p.blockRows())*width + float64(samplers)*p.posterior.SamplerValues()
	if err := account.Reserve(8*values, "samplers", "/sampling"); err != nil || float64(p.draws)*width <= mostLightValues {
		return err
	}
	return account.Heavy()
}

// ReserveText reserves for a format that repeats so many bytes in every draw.
func (s *Stream) ReserveText(bytes int, account *limit.Account) error {
	const slack = 3 // of buffers that grow
	blocks, _ := s.plan.jobs()
	return account.Reserve(slack*float64(min(runtime.GOMAXPROCS(0), blocks)*s.plan.blockRows())*float64(bytes), "repeated text", "")
}

// reserveDigests reserves for each worker's copies of one output's draws, which chains need more of for their diagnostics.
func (p *plan) reserveDigests(outputs int, account *limit.Account) error {
	copies := 3.0
	if p.posterior.Method == inference.Gibbs {
		copies = 10
	}
	return account.Reserve(8*copies*float64(p.draws)*float64(min(runtime.GOMAXPROCS(0), outputs)), "digests", "/sampling/draws")
}
