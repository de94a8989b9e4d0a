package inference

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
)

// LeftOut is how well the other rows predict a row. Its figures are NaN where those leave the posterior improper.
type LeftOut struct {
	LogDensity float64 // log p(yᵢ | y₋ᵢ)
	Fitted     float64 // log p(yᵢ | y)
	Residual   float64 // yᵢ − E(yᵢ | y₋ᵢ)
	ParetoK    float64 // of the importance ratios; NaN in closed form
}

const residualRounding = 1e-13 // of a residual or a sum of squares, with room to spare

var unpredictable = LeftOut{math.NaN(), math.NaN(), math.NaN(), math.NaN()}

// HasExactLOO reports whether LeaveOneOut is in closed form, and so needs no draws.
func (p *Posterior) HasExactLOO() bool {
	e, ok := p.law.(*elliptical)
	return ok && p.Method == Exact && (e.scale == nil || len(p.model.Groups) == 1)
}

// LeaveOneOut predicts each row of the model m from the others. draws is as a Sampler fills it.
func (p *Posterior) LeaveOneOut(ctx context.Context, m *Model, o *Observations, draws kernel.Matrix) ([]LeftOut, error) {
	if p.HasExactLOO() {
		return p.law.(*elliptical).leaveOneOut(ctx, m, o.conditioned())
	}
	rows, err := m.smoothedLeaveOneOut(ctx, o.conditioned(), draws)
	if err != nil {
		return nil, err
	}
	return rows, p.markImproper(ctx, m, o, rows)
}

// leaveOneOut takes each row back out of the posterior. With residual e and leverage h, the other rows miss it
// by e/(1 − h), with variance σ²/w(1 − h). An unknown σ² loses a degree of freedom, and we²/(1 − h) of its squares.
func (e *elliptical) leaveOneOut(ctx context.Context, m *Model, o *Observations) ([]LeftOut, error) {
	const cancelled = 1e-6
	precision := func(i int) float64 {
		if sd := m.Groups[o.Groups[i]].SD; e.scale == nil {
			return o.Weights[i] / sd / sd
		}
		return o.Weights[i]
	}
	leverages, err := o.leverages(ctx, e.root, precision)
	if err != nil {
		return nil, err
	}
	scale, _ := e.scale.(conjugateScale)
	squares := scale.Nu * scale.Sigma2
	all, others := newPredictive(scale.Nu), newPredictive(scale.Nu-1)
	rows := make([]LeftOut, len(o.Y))
	for i, h := range leverages {
		residual := o.residual(i, e.centre)
		w, row := precision(i), LeftOut{Residual: residual / (1 - h), ParetoK: math.NaN()}
		rest := squares - w*residual*row.Residual
		doubt := residualRounding * (squares/(1-h) + w*math.Abs(row.Residual)*(math.Abs(o.Y[i])+o.absolute(i, e.centre))/10)
		if e.scale != nil && h < 1 && rest < cancelled*squares && e.priorsAgree(m) {
			rest, doubt = e.squaresWithout(m, o, i, row.Residual)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch {
		case h == 1, e.scale != nil && (scale.Nu <= 1 || rest <= doubt):
			row = unpredictable
		case e.scale == nil:
			row.LogDensity, row.Fitted = logNormal(row.Residual, w*(1-h)), logNormal(residual, w/(1+h))
		default:
			row.LogDensity, row.Fitted = others(row.Residual, w*(1-h)/rest), all(residual, w/(1+h)/squares)
			if scale.Nu <= 2 {
				row.Residual = math.NaN() // A t with one degree of freedom has no mean.
			}
		}
		rows[i] = row
	}
	return rows, nil
}

// priorsAgree reports whether the prior's rows are no more than their rank, and so have no misfit among themselves.
func (e *elliptical) priorsAgree(m *Model) bool {
	return len(slices.DeleteFunc(slices.Clone(m.Priors), func(p PriorRow) bool { return p.SD == 0 })) == e.sys.priors.Rank()
}

// squaresWithout sums νₙsₙ² afresh without a row, which the others miss by so much that
// subtracting its share would leave only rounding. A sum under doubt cannot be told from 0.
func (e *elliptical) squaresWithout(m *Model, o *Observations, row int, missed float64) (squares, doubt float64) {
	slopes, beta := o.apply(kernel.NewMatrix(1, e.root.Cols), []int{row}, e.root).Row(0), slices.Clone(e.centre)
	for j := range beta {
		beta[j] -= o.Weights[row] * missed * kernel.Dot(e.root.Row(j), slopes)
	}
	squares = e.sys.blocks[0].prior.(InvChi2).Squares
	for _, prior := range m.Priors {
		if prior.SD > 0 {
			z := prior.At(beta) / prior.SD
			squares += z * z
		}
	}
	for i, w := range o.Weights {
		if i != row {
			residual, rounding := o.residual(i, beta), residualRounding*(math.Abs(o.Y[i])+o.absolute(i, e.centre))
			squares, doubt = squares+w*residual*residual, doubt+w*rounding*rounding
		}
	}
	return squares, doubt
}

func logNormal(x, precision float64) float64 {
	return (math.Log(precision/(2*math.Pi)) - precision*x*x) / 2
}

// newPredictive returns the log density of a t with ν degrees of freedom, given 1/(ν·scale²).
func newPredictive(nu float64) func(x, precision float64) float64 {
	if nu <= 0 {
		return nil
	}
	constant := dist.LogGammaRatio(nu/2, 0.5)
	return func(x, precision float64) float64 {
		return constant + (math.Log(precision/math.Pi)-(nu+1)*math.Log1p(precision*x*x))/2
	}
}

// markImproper blanks the rows that the posterior cannot do without, for which importance sampling gives a finite
// but meaningless figure: those that alone bear on a flat direction, and those whose σ has no row to spare.
func (p *Posterior) markImproper(ctx context.Context, m *Model, o *Observations, rows []LeftOut) error {
	leverages, err := o.flatLeverages(ctx, p.sys.pins.Lift(p.sys.priors.NullSpace()))
	if err != nil {
		return err
	}
	scarce, next := make([]bool, len(m.Groups)), 0
	for g, group := range m.Groups {
		if group.Prior != nil {
			b := &p.sys.blocks[next]
			low, _ := b.prior.tails()
			scarce[g], next = p.ScaleOrder(next) <= 1 || low <= 0 && b.count-1 <= float64(b.Rank), next+1
		}
	}
	for i, h := range leverages {
		if h == 1 || scarce[o.Groups[i]] {
			rows[i] = unpredictable
		}
	}
	return nil
}

// flatLeverages returns the rows' leverages, unweighted, within the given directions. No group effect has a part in those.
func (o *Observations) flatLeverages(ctx context.Context, flat kernel.Matrix) ([]float64, error) {
	if flat.Cols == 0 {
		return make([]float64, len(o.Y)), nil
	}
	flat, fixed := flat.Slice(0, o.X.Cols, 0, flat.Cols), &Observations{X: o.X, Y: o.Y}
	r, err := o.triangle(ctx, flat.Cols, func(dst []float64, i int) { kernel.Combine(dst, flat, o.X.Row(i)) })
	if err != nil {
		return nil, err
	}
	return fixed.leverages(ctx, kernel.Product(flat, kernel.InvertUpper(r)), func(int) float64 { return 1 })
}
