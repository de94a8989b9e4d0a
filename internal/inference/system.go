package inference

import (
	"cmp"
	"context"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// system is a model with its pins eliminated, as rows over the free coefficients γ.
// The joint density of the data and γ, given the unknown scales, is (2π)^(−k/2) times
//
//	exp(logConstant − ‖fixed·(γ, −1)‖²/2) · Π σ^(−count)·exp(−‖rows·(γ, −1)‖²/2σ²)
//
// with one factor for each block. Priors and data differ only in where their rows go.
type system struct {
	names       []string
	pins        *linear.Echelon // β in terms of γ
	k           int             // the length of γ
	priors      *linear.Echelon // over γ; what it leaves free is flat
	fixed       kernel.Matrix   // a triangle for the rows of known variance
	blocks      []block
	logConstant float64 // NaN where a direction is flat
	tails       tails

	hierarchical *hierarchicalRows // nil where there are none
}

// block is the rows that one unknown scale governs.
type block struct {
	linear.Fit
	name  string
	count float64
	prior ScalePrior
	tau   float64 // a guess at the scale if it is a τ, and 0 if it is a σ
}

// label names the block's scale in a message.
func (b *block) label() string {
	switch {
	case b.tau > 0:
		return fault.Quote("tau[" + b.name + "]")
	case b.name == "":
		return "sigma"
	}
	return fault.Quote("sigma[" + b.name + "]")
}

// newSystem reduces a model under the given pins, and refuses it if its posterior is improper.
func newSystem(ctx context.Context, m *Model, pins *linear.Echelon) (*system, error) {
	s := &system{names: m.Names, pins: pins, k: len(pins.Free())}
	s.fixed = kernel.NewMatrix(s.k+1, s.k+1)
	priorRows := s.addPriors(m.Priors)
	ordinary := s.priors
	if m.deviations != nil {
		s.addDeviations(m.deviations, priorRows)
	}
	if err := cmp.Or(ctx.Err(), s.checkEmpty(m.Groups)); err != nil {
		return nil, err
	}

	fits := make([]linear.Fit, len(m.Groups))
	for g, group := range m.Groups {
		fits[g] = linear.Reveal(pins.Restrict(group.Data))
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(s.checkIdentified(fits), ctx.Err()); err != nil {
		return nil, err
	}

	var measured []linear.Rows // with known noise
	for g, group := range m.Groups {
		b := block{Fit: fits[g], name: group.Name, count: group.N, prior: group.Prior}
		if m.Relative {
			b.Fit = withPriorRows(b.Fit, priorRows, m.deviations != nil)
			b.count += float64(priorRows.Rows)
		}
		s.logConstant += (group.LogWeight - group.N*math.Log(2*math.Pi)) / 2
		if b.prior != nil {
			s.blocks = append(s.blocks, b)
			continue
		}
		linear.AddRows(s.fixed, b.Rows.Matrix, 1/group.SD)
		s.logConstant -= b.count * math.Log(group.SD)
		measured = append(measured, fits[g].Rows)
	}
	if !m.Relative {
		linear.AddRows(s.fixed, priorRows, 1)
	} else if measured == nil {
		ordinary = linear.NewEchelon(s.k)
	}
	if err := cmp.Or(s.checkExactFits(), ctx.Err()); err != nil {
		return nil, err
	}
	var known []kernel.Matrix
	if m.deviations != nil {
		known = s.addSpreads(m, fits)
	}
	if len(s.blocks) == 0 {
		return s, nil
	}
	// Rows of known variance anchor their directions. The others spread with the unknown scales.
	if known != nil || measured != nil {
		ordinary = spanOf(ordinary.Clone(), known...)
		ordinary.AddSpan(measured)
	}
	s.tails = newTails(s.blocks, ordinary)
	return s, s.tails.check(s.blocks)
}

// eliminatePins gathers the prior rows with no spread and the equality constraints.
func eliminatePins(m *Model) (*linear.Echelon, error) {
	k := len(m.Names)
	pins := linear.NewEchelon(k)
	for _, row := range m.Priors {
		if row.SD == 0 && !pins.Add(dense(row.Linear, k)) {
			return nil, fault.New(fault.InvalidPrior, row.Pointer,
				"this prior pins a value that other priors with sd 0 pin elsewhere: remove one, or give it a positive sd")
		}
	}
	for _, c := range m.Constraints {
		if c.Relation == expression.Equal && !pins.Add(dense(c.Linear, k)) {
			return nil, fault.New(fault.InfeasibleConstraints, c.Pointer,
				"%s contradicts the equalities before it, or a prior with sd 0: remove or change one of them", fault.Quote(c.Text))
		}
	}
	return pins, nil
}

// restrict returns "l = 0" as a row over γ.
func restrict(pins *linear.Echelon, l expression.Linear) []float64 {
	row := dense(l, pins.Unknowns())
	pins.Eliminate(row)
	return pins.Compact(row)
}

// addPriors multiplies the prior rows into one normalised density, and returns
// rows for it. Rows that outnumber their rank disagree among themselves; that
// misfit belongs to the normalising constant, not to the evidence about σ.
func (s *system) addPriors(priors []PriorRow) kernel.Matrix {
	s.priors = linear.NewEchelon(s.k)
	rows, count := kernel.NewMatrix(len(priors), s.k+1), 0
	for _, prior := range priors {
		if prior.SD == 0 {
			continue
		}
		row := restrict(s.pins, prior.Linear)
		for j, v := range row {
			rows.Set(count, j, v/prior.SD)
		}
		count++
		row[s.k] = 0
		s.priors.Add(row)
	}
	rows = rows.Slice(0, count, 0, s.k+1)

	rank := s.priors.Rank()
	if rank < s.k {
		s.logConstant = math.NaN()
		if count == rank {
			return rows
		}
	}
	// Factor with the independent columns first: the leading rows are then the whole density.
	order := slices.Concat(s.priors.Pivots(), s.priors.Free(), []int{s.k})
	slices.Sort(order[:rank])
	r := kernel.NewMatrix(s.k+1, s.k+1)
	for i := range count {
		kernel.AddRow(r, pick(rows.Row(i), order))
	}
	s.logConstant += linear.LogDet(r, rank)
	return linear.Root{U: r.Slice(0, rank, 0, s.k+1), Order: order}.Rows()
}

// withPriorRows adds the rows of a prior that is relative to σ to the data that σ governs.
// Together they have full rank, unless a hierarchy has a part in that.
func withPriorRows(data linear.Fit, priorRows kernel.Matrix, hierarchical bool) linear.Fit {
	rank, k := priorRows.Rows, priorRows.Cols-1
	switch {
	case rank == 0:
		return data
	case hierarchical:
		return linear.Reveal(linear.Stack(data.Rows, linear.Rows{Matrix: priorRows, Rounding: make([]float64, k+1)}))
	}
	r := kernel.NewMatrix(k+1, k+1)
	linear.AddRows(r, data.Rows.Matrix, 1)
	linear.AddRows(r, priorRows, 1)
	fit := linear.Fit{Rows: linear.Rows{Matrix: r, Rounding: data.Rows.Rounding}, Rank: k, Residual: math.Abs(r.At(k, k))}
	if data.Residual == 0 {
		// The data alone are fitted exactly. So is the whole, if the prior agrees with them.
		tolerance := data.Rows.Rounding[k]
		for j, v := range linear.LeastSquares(r) {
			tolerance += math.Abs(v) * data.Rows.Rounding[j]
		}
		if fit.Residual <= tolerance || data.Rank+rank == k {
			fit.Residual = 0
			r.Set(k, k, 0)
		}
	}
	return fit
}

// logScales is the part of the joint log density, in the log scales, that does not involve γ.
func (s *system) logScales(sigmas []float64) float64 {
	sum := 0.0
	for g, b := range s.blocks {
		sum += b.prior.LogDensity(sigmas[g]) - b.count*math.Log(sigmas[g])
	}
	return sum
}

func (s *system) ownScales() []float64 {
	own := make([]float64, len(s.blocks))
	for g := range own {
		own[g] = s.blocks[g].ownScale()
	}
	return own
}

// ownScale guesses a block's σ from its own rows alone.
func (b *block) ownScale() float64 {
	if b.tau > 0 {
		return b.tau
	}
	squares := b.Residual * b.Residual
	for i := 0; squares == 0 && i < b.Rows.Rows; i++ {
		y := b.Rows.At(b.Rows.Rows-1-i, b.Rows.Cols-1)
		squares = y * y
	}
	if squares == 0 {
		squares = 1
	}
	return b.prior.mode(max(b.count-float64(b.Rank), 3), squares)
}
