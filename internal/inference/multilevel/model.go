// Package multilevel computes with normal linear models whose effects vary by
// level, in time and space that are linear in the rows and the levels.
//
// The unknowns are x, which is a few dense coefficients γ and then each
// factor's effects, level by level, and the scales φ. Factors that nest in one
// another form a family, whose effects and γ have a sparse triangular factor, a
// tree. It gives their joint normal given the other families, and the density
// of φ with them integrated out. A Chain visits the families in turn: the
// collapsed Gibbs sampler of Papaspiliopoulos, Roberts and Zanella (2020),
// Biometrika 107, 25–40.
package multilevel

import (
	"context"
	"math"
	"slices"

	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// Prior is the prior of a standard deviation.
type Prior interface {
	// LogDensity is the density of its log.
	LogDensity(sd float64) float64
	// Draw samples it, given count normal residuals with that sum of squares.
	Draw(rng *random.Stream, count, squares float64) float64
}

// Scale is a standard deviation.
type Scale struct {
	Prior Prior   // nil where it is known
	SD    float64 // its value, or else a guess
}

// Noise is the rows that share a σ.
type Noise struct {
	Scale
	Count float64       // of the residuals that it governs
	End   int           // where its rows end among the Problem's
	Dense kernel.Matrix // more of its rows, over γ alone
	// Rounding is that of each of the Problem's Columns within its rows, in norm.
	Rounding []float64
}

// Factor is effects that are independent between levels, and alike.
type Factor struct {
	Scales []Scale // of each column
	Joined []bool  // whether each column is correlated with the one before
	// Basis is a unit upper triangle T, zero between terms, such that Z·T⁻¹ has nearly orthogonal columns.
	// φ describes the covariance of T·u, since that of an intercept and the slope on a year has a narrow, curved ridge.
	Basis kernel.Matrix

	Levels int
	Codes  []int32       // the level of each of the Problem's rows
	Z      kernel.Matrix // each column's values in those rows

	// Dense has further levels, whose effects are functions of γ: a row (a, b) for each, meaning aᵀγ − b.
	Dense kernel.Matrix
}

// Problem is a model in numbers. Every row over γ ends with its right side.
type Problem struct {
	Columns kernel.Matrix // the data: a row for each element of γ, and then y
	Noise   []Noise
	Fixed   kernel.Matrix // prior rows over γ, of unit variance
	Factors []Factor

	// Relative says that the Dense rows of the only Noise are prior rows.
	Relative bool
	// Overlap is set if the prior rows over γ outnumber their rank, so that their
	// normalising constant depends on φ. It lists independent columns of them.
	Overlap []int
}

// Model is a problem, prepared. It is safe for concurrent use.
type Model struct {
	*Problem
	k, size  int // the lengths of γ and of x
	factors  []*factor
	families []*family
	trades   []trade
	twins    [][2]column
	horizon  horizon
	priors   []Prior   // of each element of φ; nil for a known scale or a correlation
	guess    []float64 // φ: each log σ, then each factor's log τ's and correlations
	unknown  []int     // the elements of φ that are

	overlapFirst []int // the columns of a row over γ, with the Overlap's first
}

// factor is a Factor with its places.
type factor struct {
	*Factor
	index      int
	width      int           // its columns
	first      int           // in x
	scales, to int           // its part of φ
	unbasis    kernel.Matrix // T⁻¹
	mixed      bool          // whether T mixes its columns
	unknown    []int         // its elements of φ that are
	heaviest   []float64     // by column; see heaviestWeight
	logBetas   float64       // see sumLogBetas
}

// New prepares a problem, which must not change afterwards.
func New(ctx context.Context, p *Problem) (*Model, error) {
	m := &Model{Problem: p, k: p.Columns.Rows - 1, size: p.Columns.Rows - 1}
	add := func(s Scale, unknown bool) {
		if unknown {
			m.unknown = append(m.unknown, len(m.guess))
		}
		m.priors, m.guess = append(m.priors, s.Prior), append(m.guess, math.Log(s.SD))
	}
	for _, noise := range p.Noise {
		add(noise.Scale, noise.Prior != nil)
	}
	for i := range p.Factors {
		f := &factor{Factor: &p.Factors[i], index: i, width: len(p.Factors[i].Scales), first: m.size, scales: len(m.guess)}
		f.unbasis, f.logBetas = kernel.InvertUpper(f.Basis), f.sumLogBetas()
		for _, s := range f.Scales {
			add(s, s.Prior != nil)
		}
		for j := range f.width {
			for range f.termEnd(j) - j - 1 {
				add(Scale{SD: 1}, true)
			}
		}
		first, _ := slices.BinarySearch(m.unknown, f.scales)
		f.unknown, f.mixed = slices.Clone(m.unknown[first:]), !slices.Equal(f.Basis.Data, kernel.Identity(f.width).Data)
		f.to, m.size, m.factors = len(m.guess), m.size+f.Levels*f.width, append(m.factors, f)
	}
	for i, guess := range m.guess {
		const room = 25 // for an unknown scale to move in
		if outOfRange(guess) || m.priors[i] != nil && outOfRange(math.Abs(guess)+room) {
			return nil, fault.New(fault.InvalidData, "/data",
				"a sigma or tau near %.0e is too far from 1 for a hierarchy: rescale the columns, or the scale's prior", math.Exp(guess))
		}
	}
	m.overlapFirst = slices.Clone(p.Overlap)
	for j := 0; p.Overlap != nil && j <= m.k; j++ {
		if !slices.Contains(p.Overlap, j) {
			m.overlapFirst = append(m.overlapFirst, j)
		}
	}
	for _, f := range m.factors {
		if p.Overlap != nil && f.Dense.Rows > 0 {
			f.dropDependentRows()
		}
		for j := range f.width {
			f.heaviest = append(f.heaviest, m.heaviestWeight(f, j))
		}
	}
	m.horizon = m.newHorizon()
	err := m.formFamilies(ctx)
	m.findTrades()
	m.findTwins()
	return m, err
}

// First returns where a factor's effects start in x.
func (m *Model) First(factor int) int { return m.factors[factor].first }

// Nested reports whether all the effects are in one family, so that the scales' marginal density is at hand.
func (m *Model) Nested() bool { return len(m.families) == 1 }

// rowsOf returns the range of a noise group's rows.
func (p *Problem) rowsOf(group int) (from, to int) {
	if group > 0 {
		from = p.Noise[group-1].End
	}
	return from, p.Noise[group].End
}
