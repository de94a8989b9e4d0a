package multilevel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// Where effects are collinear, rounding leaves their rows a trace of the direction that the data cannot see.
// A τ of 10¹⁶ times the noise can move along that to explain any misfit, which makes a false peak.
// The true misfit levels off once the τ's dwarf the effects, so it is held there. That leaves the tails as they are.

// horizon says from where a τ is suspect.
type horizon struct {
	columns []faintColumn
	prior   float64 // the log of the widest prior sd, as it shows in the rows; a τ may gain nothing until it passes that
}

// faintColumn is a τ's place in φ, and the log norm of the least column that it governs.
type faintColumn struct {
	at      int
	logNorm float64
}

func (m *Model) newHorizon() horizon {
	norms := make([]float64, m.k)
	for j := range norms {
		norms[j] = kernel.Norm(m.Columns.Row(j))
	}
	// least lowers a norm to that by which a unit of a function of γ can move the rows.
	least := func(norm float64, function []float64) float64 {
		for j, v := range function[:m.k] {
			if v != 0 && norms[j] > 0 {
				norm = min(norm, norms[j]/math.Abs(v))
			}
		}
		return norm
	}
	h := horizon{prior: math.Inf(-1)}
	for i := range m.Fixed.Rows {
		if sd := least(math.Inf(1), m.Fixed.Row(i)); !math.IsInf(sd, 1) {
			h.prior = max(h.prior, math.Log(sd))
		}
	}
	for _, f := range m.factors {
		for j := range f.width {
			norm, squares := math.Inf(1), make([]float64, f.Levels)
			for i, level := range f.Codes {
				squares[level] += f.Z.At(j, i) * f.Z.At(j, i)
			}
			if squares = slices.DeleteFunc(squares, func(v float64) bool { return v == 0 }); len(squares) > 0 {
				norm = math.Sqrt(floats.Min(squares))
			}
			for i := j; i < f.Dense.Rows; i += f.width {
				norm = least(norm, f.Dense.Row(i))
			}
			if !math.IsInf(norm, 1) {
				h.columns = append(h.columns, faintColumn{f.scales + j, math.Log(norm)})
			}
		}
	}
	return h
}

// settledMisfit returns a floor for the misfit, or 0 if no τ is suspect. It spoils the tree.
// It widens the τ's step by step, and keeps each σ within reach of them, since a larger σ can only lower the misfit.
func (t *tree) settledMisfit(s *scales, y *response) float64 {
	const reach, step, level = 8 * math.Ln10, math.Ln10, 1e-6
	sigmas := s.phi[:len(s.Noise)]
	safe := slices.Min(sigmas) + reach
	if !slices.ContainsFunc(s.horizon.columns, func(c faintColumn) bool { return s.phi[c.at]+c.logNorm > safe+step }) ||
		slices.ContainsFunc(s.phi, outOfRange) {
		return 0
	}
	near := s.newScales()
	copy(near.phi, s.phi)
	misfit := func(widest float64) float64 {
		for _, c := range s.horizon.columns {
			near.phi[c.at] = min(s.phi[c.at], widest-c.logNorm)
		}
		if !(t.build(near, y) > math.Inf(-1)) {
			return 0
		}
		return math.Abs(t.root.At(t.k, t.k))
	}
	for widest := max(safe, slices.Max(sigmas), s.horizon.prior); ; widest += step {
		for g, sigma := range sigmas {
			near.phi[g] = max(sigma, widest-reach)
		}
		if before, after := misfit(widest), misfit(widest+step); !(before-after > level*(1+after)) {
			return after
		}
	}
}

// heaviestWeight returns a 1/τ at which a column's dense rows are as good as pins beside all others. Where rows overlap they
// go no further, since their rounding would pass for information. Their normalising constant follows them, so the tail is as it was.
func (m *Model) heaviestWeight(f *factor, column int) float64 {
	const outweigh = 1e9
	if m.Overlap == nil || f.Dense.Rows == 0 {
		return math.Inf(1)
	}
	most := math.Exp(-m.guess[f.scales+column]) // as the data see them
	meet := func(others kernel.Matrix, weight float64) {
		for j := range m.k {
			own, other := largestIn(f.Dense, column, f.width, j), largestIn(others, 0, 1, j)
			if own > 0 {
				most = max(most, weight*other/own)
			}
		}
	}
	meet(m.Fixed, 1)
	meet(m.Noise[0].Dense, math.Exp(-m.guess[0]))
	return outweigh * most
}

func largestIn(rows kernel.Matrix, first, every, column int) (largest float64) {
	for i := first; i < rows.Rows; i += every {
		largest = max(largest, math.Abs(rows.At(i, column)))
	}
	return largest
}

// dropDependentRows turns the dense rows of each uncorrelated column into independent ones, and zeros.
// Pins can make them disagree, and as τ falls, the rounding of that misfit would pass for information.
func (f *factor) dropDependentRows() {
	rows, k := f.Dense.Clone(), f.Dense.Cols-1
	for j := range f.width {
		if !f.alone(j) {
			continue
		}
		span := linear.NewEchelon(k)
		for i := j; i < rows.Rows; i += f.width {
			span.Add(append(slices.Clone(rows.Row(i)[:k]), 0))
		}
		if span.Rank()*f.width == rows.Rows {
			continue
		}
		r, order := kernel.NewMatrix(span.Rank(), k+1), slices.Concat(span.Pivots(), span.Free(), []int{k})
		for i := j; i < rows.Rows; i += f.width {
			kernel.AddRow(r, pick(make([]float64, k+1), rows.Row(i), order))
			clear(rows.Row(i))
		}
		for i := range r.Rows {
			unpick(rows.Row(i*f.width+j), r.Row(i), order)
		}
	}
	own := *f.Factor
	own.Dense, f.Factor = rows, &own
}

// pick sets dst to the elements of a row in another order, and returns it.
func pick(dst, row []float64, order []int) []float64 {
	for at, j := range order {
		dst[at] = row[j]
	}
	return dst
}

// unpick undoes that.
func unpick(row, picked []float64, order []int) {
	for at, j := range order {
		row[j] = picked[at]
	}
}
