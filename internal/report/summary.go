package report

import "credence/internal/inference/kernel"

// Summary is a posterior in figures, as the summary routes return it. WriteJSON gives its names there.
type Summary struct {
	Method                string
	N                     float64
	Dropped               int
	Seed                  *uint64 // where anything was drawn
	Draws                 int     // how many, where anything was drawn
	Parameters            Ordered[Marginal]
	Derived               Ordered[Marginal]
	Hypotheses            []Hypothesis
	Predictions           []Prediction
	Comparison            []Contender
	Check                 *FitCheck
	Constraints           *Constraints
	LogMarginalLikelihood Number
	Posterior             any // *model.NormalInvChi2 or *Conjugate
	PriorUsed             any // *model.NormalInvChi2 or *model.PriorUsed
	Explain               *Explanation
	Warnings              []Warning
	Proposals             Proposals

	omitted int // the values that a picture has no room for
}

// Number is a figure that may not exist. NaN and the infinities are written as null.
type Number float64

// Marginal describes one quantity.
type Marginal struct {
	Mean         Number
	SD           Number
	Quantiles    Ordered[Number]
	Distribution Distribution // with no Family where there is no closed form
	MCSE         *Number
	ESSBulk      *Number
	ESSTail      *Number
	Rhat         *Number
}

// Distribution is a marginal in closed form: normal (mean, sd), student_t (nu,
// location, scale), inv_chi2 (nu, sigma2), its root inv_chi (nu, sigma2), or point (value).
type Distribution struct {
	Family     string
	Parameters [3]Named[float64] // those that it lacks have no name
}

// Hypothesis is a statement's posterior probability.
type Hypothesis struct {
	Hypothesis     string  `json:"hypothesis"`
	Probability    Number  `json:"probability"`
	LogProbability *Number `json:"log_probability,omitzero"` // where it is estimated
	MCSE           *Number `json:"mcse,omitzero"`            // where the probability is estimated
}

// Prediction describes a new row's mean response, and the response with its noise.
type Prediction struct {
	Expected Marginal
	Observed *Marginal
}

// Constraints describes the region that the inequalities leave.
type Constraints struct {
	Probability         Number  `json:"probability"`
	LogProbability      Number  `json:"log_probability"`
	ProbabilityRelError Number  `json:"probability_rel_error"`
	PriorProbability    *Number `json:"prior_probability,omitzero"` // where the prior is proper
	LogBayesFactor      *Number `json:"log_bayes_factor,omitzero"`
	Sampler             string  `json:"sampler"`
	AcceptanceRate      Number  `json:"acceptance_rate"`
}

// Conjugate is the posterior β | σ² ~ N(Mean, σ²·Covariance), σ² ~ Inv-χ²(Nu, Sigma2).
type Conjugate struct {
	Names      []string
	Mean       []float64
	Covariance kernel.Matrix
	Nu         float64
	Sigma2     float64
}

// Explanation shows the prior as extra rows of the regression.
type Explanation struct {
	Names            []string          `json:"names"`
	X                [][]float64       `json:"x"`        // X*, a row for each prior row
	Y                []float64         `json:"y"`        // y*
	Variance         []float64         `json:"variance"` // the diagonal of Σ*; 0 for a pin
	BetaHat          []float64         `json:"beta_hat"`
	Sigma            Ordered[Number]   `json:"at_sigma,omitzero"` // the scales that β̂ is conditional on, where it depends on them
	DegreesOfFreedom *DegreesOfFreedom `json:"degrees_of_freedom,omitempty"`
}

// DegreesOfFreedom shows how νₙ = ν₀ + n + r − k adds up, where the model is conjugate.
type DegreesOfFreedom struct {
	Prior        float64 `json:"prior"`
	Rows         float64 `json:"rows"`
	PriorRank    int     `json:"prior_rank"`
	Coefficients int     `json:"coefficients"`
	Posterior    float64 `json:"posterior"`
}

// Warning marks a result as usable but doubtful.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Proposals counts what a sampler under inequalities kept and discarded.
// Sampler is empty where there are none.
type Proposals struct {
	Sampler            string
	Accepted, Rejected int64
}
