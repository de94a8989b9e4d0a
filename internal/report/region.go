package report

import (
	"context"
	"math"

	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/limit"
)

// weighRegions estimates the probability of the inequalities, and of the
// events that the summary's own draws, if it has any, hit too seldom to count.
func (s *summarizer) weighRegions(ctx context.Context, events []event, limits *limit.Limits) (err error) {
	const leastHits = 100
	const farthest = -1e6 // Logs are good to about six digits, so beyond this their difference has none.
	var region inference.Estimate
	if s.posterior.Region != nil {
		if region, err = s.describeRegion(ctx); err != nil {
			return err
		}
	}
	counted := s.summary.Draws > 0
	for _, e := range events {
		h := e.into
		h.LogProbability = new(Number(math.Log(float64(h.Probability))))
		if float64(h.Probability)*float64(s.summary.Draws) >= leastHits {
			continue
		}
		joint, err := s.posterior.JointProbability(ctx, e.comparisons)
		if err != nil {
			return err
		}
		s.summary.Seed = &s.seed
		if joint.RelError == 0 && math.IsInf(joint.Log, -1) {
			h.Probability, h.MCSE = 0, new(Number(0)) // It cannot hold.
			continue
		}
		log, relError := min(logOf(joint)-logOf(region), 0), math.Hypot(joint.RelError, region.RelError)
		if math.IsNaN(log) || region.Log < farthest {
			s.summary.Warnings = append(s.summary.Warnings, outOfReachWarning(fault.Quote(h.Hypothesis)))
			if !counted {
				if err := s.describeDrawn(ctx, nil, []event{e}, limits); err != nil {
					return err
				}
				*h.LogProbability = Number(math.Log(float64(h.Probability)))
			}
			continue // The count is rough, even 0, but within a few in the draws of the truth.
		}
		h.Probability, h.LogProbability, h.MCSE = Number(math.Exp(log)), new(Number(log)), new(Number(relError*math.Exp(log)))
	}
	return nil
}

// logOf returns an estimate's log, or NaN if it is out of reach.
func logOf(e inference.Estimate) float64 {
	if math.IsInf(e.RelError, 1) {
		return math.NaN()
	}
	return e.Log
}

func (s *summarizer) describeRegion(ctx context.Context) (inference.Estimate, error) {
	region, err := s.posterior.RegionProbability(ctx)
	if err != nil {
		return region, err
	}
	prior, proper, err := s.posterior.PriorProbability(ctx)
	proposals := s.summary.Proposals
	c := &Constraints{
		Probability: Number(math.Exp(logOf(region))), LogProbability: Number(logOf(region)), ProbabilityRelError: Number(region.RelError),
		Sampler: proposals.Sampler, AcceptanceRate: Number(proposals.Accepted) / Number(proposals.Accepted+proposals.Rejected),
	}
	// The restricted prior is the whole one renormalised, so the evidence gains
	// the ratio of the two probabilities (Klugkist and Hoijtink 2007).
	logBayesFactor := Number(logOf(region) - logOf(prior))
	const rounding = 1e-9 // of each log, which a region many thousands of sds away makes vast
	if -rounding*(region.Log+prior.Log) > 0.1+1e-3*math.Abs(float64(logBayesFactor)) {
		logBayesFactor = undefined
	}
	s.summary.Constraints, s.summary.LogMarginalLikelihood = c, s.summary.LogMarginalLikelihood+logBayesFactor
	if proper {
		c.PriorProbability, c.LogBayesFactor = new(Number(math.Exp(logOf(prior)))), &logBayesFactor
	}
	if r := s.posterior.Region; !r.Narrow && r.NarrowAt(logOf(region)) { // The pilot could not tell.
		s.summary.Warnings = append(s.summary.Warnings, narrowWarning)
	}
	if math.IsNaN(logOf(region)) || proper && math.IsNaN(logOf(prior)) {
		s.summary.Warnings = append(s.summary.Warnings, outOfReachWarning("the constraints"))
	}
	return region, err
}
