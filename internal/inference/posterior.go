package inference

import (
	"context"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// Method is how a posterior is computed.
type Method string

// The methods, from the most exact. Draws are independent under all but Gibbs.
const (
	Exact       Method = "exact"
	Quadrature  Method = "quadrature"
	Independent Method = "independent"
	Gibbs       Method = "gibbs"
)

// Options are a caller's say in how to draw.
type Options struct {
	Seed      uint64
	Draws     int
	Gibbs     bool // use a Markov chain, even where something better applies
	Rejection bool // meet inequalities by discarding draws, or not at all
	// Unwanted marks the coefficients that draws may leave unwritten. It is nil if all are wanted.
	Unwanted []bool
	// MostDense limits the coefficients and group effects that are held densely; 0 for no limit.
	MostDense int64
}

// Posterior is a fitted model. It is safe for concurrent use.
type Posterior struct {
	Method Method
	// LogEvidence is the log marginal likelihood without the inequalities; NaN where the prior is improper or it is not known.
	LogEvidence float64
	// Region describes the inequalities; nil where there are none.
	Region *Region

	model        *Model
	options      Options
	sys          *system
	inequalities *inequalities
	free, law    law     // without the inequalities, and with them
	moments      *system // sys, with the tails that the inequalities leave

	// In a model that package multilevel computes, sys and inequalities cover only the dense coefficients.
	layout       *layout
	walls        *walls
	equalities   []Constraint
	sparseValues float64 // what each sampler holds for the other coefficients
}

// SamplerValues is roughly the numbers that each of NewSampler's samplers holds.
func (p *Posterior) SamplerValues() float64 {
	if p.layout != nil {
		return p.sparseValues
	}
	if k := float64(len(p.model.Names)); p.Method == Gibbs {
		return 2 * k * k // A chain factorises at each step.
	}
	return 0
}

// law is one way to know a posterior.
type law interface {
	// marginal returns a quantity's distribution, or nil if only draws can show it.
	marginal(q Quantity) dist.Continuous
	// scaleMarginals returns those of the only unknown scale and its square, or nils.
	scaleMarginals() (sigma, sigma2 Marginal)
	// typicalScales returns the unknown scales near their mode.
	typicalScales() []float64
	newSampler(chain int) Sampler
}

// Sampler makes the draws of one chain. Where draws are independent it keeps
// only scratch space, and each call's draws depend on rng alone.
type Sampler interface {
	// Fill writes a draw in each column of dst: the coefficients, then the model's Scales.
	// It returns how many proposals they took.
	Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (proposals int, err error)
}

// The first step of a random stream's path says what it is for.
const (
	StreamDraws uint64 = iota
	StreamShocks
	streamPilot
	streamProbability
	StreamTies
)

// Fit returns the posterior of a model, by the most exact method that applies.
func Fit(ctx context.Context, m *Model, options Options) (*Posterior, error) {
	if len(m.Sets)+len(m.Groupings) > 0 {
		return fitHierarchy(ctx, m, options)
	}
	p, err := newPosterior(ctx, m, options)
	if err != nil {
		return nil, err
	}
	if blocks := len(p.sys.blocks); options.Gibbs || blocks > 1 || blocks == 1 && p.inequalities != nil {
		if pinned := p.withSharpPriorsPinned(m); pinned != nil {
			if sharp, err := newPosterior(ctx, pinned, options); err == nil { // Priors may disagree, as pins may not.
				p = sharp
			}
		}
	}
	return p, p.fitDense(ctx)
}

// newPosterior returns one that has its system, but no law yet.
func newPosterior(ctx context.Context, m *Model, options Options) (*Posterior, error) {
	pins, err := eliminatePins(m)
	if err != nil {
		return nil, err
	}
	in, err := reduceConstraints(ctx, pins, m.Constraints)
	if err != nil {
		return nil, err
	}
	sys, err := newSystem(ctx, m, pins)
	if err != nil {
		return nil, err
	}
	return &Posterior{model: m, options: options, sys: sys, moments: sys, inequalities: in, LogEvidence: math.NaN()}, nil
}

func (p *Posterior) fitDense(ctx context.Context) (err error) {
	switch sys := p.sys; {
	case p.options.Gibbs || len(sys.blocks) > 1:
		var g *gibbs
		if g, err = newGibbs(ctx, sys); err != nil {
			return err
		}
		if !p.options.Gibbs {
			g.collapsed = newCollapsed(g, worthyAcceptance)
		}
		if g.collapsed == nil {
			g.thin(p.options.Draws)
		}
		p.law, p.Method = g, Gibbs
	case sys.isElliptical():
		p.law, p.Method, p.LogEvidence, err = newElliptical(sys)
	default:
		p.Method = Quadrature
		p.law, p.LogEvidence, err = newMixture(ctx, sys)
	}
	if err != nil {
		return err
	}
	return p.complete(ctx)
}

// complete follows the choice of a law, and restricts it to any inequalities.
func (p *Posterior) complete(ctx context.Context) error {
	if !p.sys.hasProperPrior() {
		p.LogEvidence = math.NaN()
	}
	if p.free = p.law; p.inequalities == nil && p.walls == nil {
		return nil
	}
	return p.confine(ctx)
}

func (s *system) hasProperPrior() bool {
	return !math.IsNaN(s.logConstant) && !slices.ContainsFunc(s.blocks, func(b block) bool { return !isProper(b.prior) })
}

// Marginal returns a quantity's distribution, or nil if only draws can show it.
func (p *Posterior) Marginal(q Quantity) dist.Continuous {
	if len(q.Terms) == 0 && len(q.Shocks) == 0 {
		return Point(q.Constant)
	}
	return p.law.marginal(q)
}

// ScaleMarginals returns the distributions of the only unknown scale and its square, or nils if only draws can show them.
func (p *Posterior) ScaleMarginals() (sigma, sigma2 Marginal) { return p.law.scaleMarginals() }

// IgnoresOptions reports whether any options short of Gibbs would have given the same fit.
func (p *Posterior) IgnoresOptions() bool {
	return (p.Method == Exact || p.Method == Quadrature) && p.Region == nil && (p.layout == nil || p.options.Unwanted == nil)
}

// With returns a posterior that IgnoresOptions as if it had been fitted under these.
func (p *Posterior) With(options Options) *Posterior {
	other := *p
	other.options = options
	return &other
}

// NewSampler returns a sampler for a chain, counted from 0.
func (p *Posterior) NewSampler(chain int) Sampler { return p.law.newSampler(chain) }

// CheckDrawable refuses a posterior whose draws would overflow.
func (p *Posterior) CheckDrawable() error { return p.sys.checkDrawable() }

// Simplify rewrites a function of β so that one which the pins determine is a plain constant.
func (p *Posterior) Simplify(l expression.Linear) expression.Linear {
	if p.sys.pins.Rank() == 0 {
		return l
	}
	part, whole := p.layout.narrow(l)
	if !whole {
		return l
	}
	if row := restrict(p.sys.pins, part); isZero(row[:p.sys.k]) {
		return expression.Linear{Constant: 0 - row[p.sys.k]}
	}
	return l
}

// Order returns the order from which a quantity's moments do not exist, exactly if that is 2 or less.
func (p *Posterior) Order(q Quantity) float64 {
	if p.layout != nil {
		q = p.layout.narrowQuantity(q)
	}
	return p.moments.order(q)
}

// ScaleOrder returns the order from which an unknown σ's moments do not exist, exactly if that is 4 or less;
// or a τ's, exactly if that is 2 or less.
func (p *Posterior) ScaleOrder(scale int) float64 { return p.moments.tails.scale[scale] }

// Flat returns a basis of what the prior leaves flat.
func (p *Posterior) Flat() []expression.Linear {
	directions := p.sys.pins.Lift(p.sys.priors.NullSpace()).Transpose()
	flat := make([]expression.Linear, directions.Rows)
	for i := range flat {
		flat[i] = Sparse(directions.Row(i), 0)
		for j := 0; p.layout != nil && j < len(flat[i].Terms); j++ {
			flat[i].Terms[j].Index = p.layout.dense[flat[i].Terms[j].Index]
		}
	}
	return flat
}

// Ranks returns the rank of the prior and the number of coefficients, both after pins.
func (p *Posterior) Ranks() (prior, coefficients int) { return p.sys.priors.Rank(), p.sys.k }

// Estimate returns the augmented regression's β̂, before any inequalities, and
// the scales at which it is weighted, or nil if β̂ is the same at all.
func (p *Posterior) Estimate() (beta, sigmas []float64) {
	if h, ok := p.free.(*levels); ok {
		x, scales := h.typical()
		return h.coefficients(x), scales[:len(p.sys.blocks)]
	}
	sigmas = p.law.typicalScales()
	beta = p.sys.pins.Solution(p.sys.frameAt(sigmas).centre)
	if p.sys.isElliptical() {
		return beta, nil
	}
	return beta, sigmas
}

// Conjugate returns the posterior in the conjugate prior's terms, or nil if it is not of that form.
func (p *Posterior) Conjugate() *Conjugate {
	e, ok := p.law.(*elliptical)
	if !ok {
		return nil
	}
	scale, ok := e.scale.(conjugateScale)
	if !ok {
		return nil
	}
	return &Conjugate{Mean: e.centre, Root: e.root, Nu: scale.Nu, Sigma2: scale.Sigma2}
}

// Conjugate is β | σ² ~ N(Mean, σ²·Root·Rootᵀ), σ² ~ Inv-χ²(Nu, Sigma2).
type Conjugate struct {
	Mean       []float64
	Root       kernel.Matrix
	Nu, Sigma2 float64
}

func isZero(row []float64) bool {
	return !slices.ContainsFunc(row, func(v float64) bool { return v != 0 })
}
