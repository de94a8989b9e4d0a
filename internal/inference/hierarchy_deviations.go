package inference

import (
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// hierarchicalRows are the prior's rows over γ, in a system that has deviations.
type hierarchicalRows struct {
	ordinary   kernel.Matrix
	deviations []kernel.Matrix // at τ = 1
	// overlap says that together they outnumber their rank, as when an effect is pinned or has a prior of its own.
	overlap bool
}

// addDeviations joins the hierarchical rows to the prior's ordinary ones.
func (s *system) addDeviations(deviations []deviation, ordinary kernel.Matrix) {
	s.hierarchical = &hierarchicalRows{ordinary: ordinary}
	h, count := s.hierarchical, ordinary.Rows
	for _, d := range deviations {
		rows := kernel.NewMatrix(len(d.rows), s.k+1)
		for i, l := range d.rows {
			copy(rows.Row(i), restrict(s.pins, l))
		}
		h.deviations, count = append(h.deviations, rows), count+rows.Rows
	}
	s.priors = spanOf(s.priors.Clone(), h.deviations...)
	switch h.overlap = count > s.priors.Rank(); {
	case s.priors.Rank() < s.k:
		s.logConstant = math.NaN()
	case h.overlap:
		s.logConstant = 0 // The constant depends on the scales, and package multilevel has it.
	default:
		r := kernel.NewMatrix(s.k+1, s.k+1)
		for _, rows := range append(slices.Clip(h.deviations), ordinary) {
			linear.AddRows(r, rows, 1)
		}
		s.logConstant = linear.LogDet(r, s.k)
	}
}

// spanOf adds the left sides of rows to some equations, and returns those.
func spanOf(e *linear.Echelon, sets ...kernel.Matrix) *linear.Echelon {
	for _, rows := range sets {
		for i := range rows.Rows {
			row := slices.Clone(rows.Row(i))
			row[len(row)-1] = 0
			e.Add(row)
		}
	}
	return e
}

// addSpreads adds a block for each unknown τ, and returns the rows of the known ones.
func (s *system) addSpreads(m *Model, fits []linear.Fit) (known []kernel.Matrix) {
	h, noise := s.hierarchical, m.Groups[0].SD
	if len(s.blocks) > 0 {
		noise = s.blocks[0].ownScale()
	}
	sizes := make([]float64, s.k) // the data's sum of squares in each column
	for _, fit := range fits {
		for i := range fit.Rows.Rows {
			for j, v := range fit.Rows.Row(i)[:s.k] {
				sizes[j] += v * v
			}
		}
	}
	for i, d := range m.deviations {
		rows := h.deviations[i]
		if d.Prior == nil {
			known = append(known, rows)
			continue
		}
		b := block{Fit: linear.Reveal(linear.Rows{Matrix: rows, Rounding: d.rounding(rows, sizes)}), name: d.Name, count: float64(rows.Rows), prior: d.Prior}
		if h.overlap {
			// As τ grows, the normalised prior thins only in the directions that no other row holds.
			others := spanOf(linear.NewEchelon(s.k), slices.Concat(h.deviations[:i], h.deviations[i+1:], []kernel.Matrix{h.ordinary})...)
			b.count = float64(s.priors.Rank() - others.Rank())
		}
		b.count += d.sparse
		variance := noise * noise / d.information // of one effect's own estimate
		switch {
		case variance > 1e-200 && variance < 1e200:
			b.tau = d.Prior.mode(4, 4*variance)
		case isProper(d.Prior): // With no data, only it knows the units.
			b.tau = d.Prior.mode(0, 0)
		default:
			b.tau = d.Prior.mode(4, 4)
		}
		s.blocks = append(s.blocks, b)
	}
	return known
}

// rounding is what is negligible in each column of a deviation's rows. They have no units of their own
// in a column that they lack, so there it goes by the column's size in the data beside their members'.
func (d *deviation) rounding(rows kernel.Matrix, sizes []float64) []float64 {
	rounding, columns := slices.Repeat([]float64{1e-12}, rows.Cols), rows.Transpose()
	for j, size := range sizes {
		if ratio := size / d.information; ratio > 0 && ratio < math.Inf(1) && isZero(columns.Row(j)) {
			rounding[j] *= math.Sqrt(ratio)
		}
	}
	return rounding
}
