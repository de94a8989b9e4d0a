package model

import (
	"cmp"
	"math"
	"slices"

	"credence/internal/list"
)

// units is what the default prior on a τ needs to know of the rows. It takes no
// heed of their weights, and its parts add up over batches of rows.
type units struct {
	terms      []scatter // the response last
	precisions tally     // of the rows, where their errors are known from columns
}

// scatter is a column's count, mean and sum of squares about the mean.
type scatter struct{ n, mean, squares float64 }

func newUnits(terms []product, rows []int32) units {
	u, values := units{terms: make([]scatter, len(terms))}, make([]float64, len(rows))
	if len(rows) == 0 {
		return u
	}
	for j, term := range terms {
		term.gather(values, rows)
		s, sum := &u.terms[j], 0.0
		for _, v := range values {
			sum += v - values[0] // so that a constant has no scatter at all
		}
		s.n = float64(len(rows))
		s.mean = values[0] + sum/s.n
		for _, v := range values {
			s.squares += (v - s.mean) * (v - s.mean)
		}
	}
	return u
}

// add takes in the units of more rows.
func (u *units) add(more units) {
	if u.terms == nil && more.terms != nil {
		u.terms = make([]scatter, len(more.terms))
	}
	for j, s := range more.terms {
		u.terms[j].add(s)
	}
	if u.precisions == nil && more.precisions != nil {
		u.precisions = tally{}
	}
	for key, b := range more.precisions {
		u.precisions.addBin(key, b)
	}
}

// add takes in one row or more (Chan, Golub and LeVeque 1979).
func (s *scatter) add(more scatter) {
	difference, share := more.mean-s.mean, more.n/(s.n+more.n)
	*s = scatter{s.n + more.n, s.mean + share*difference, s.squares + more.squares + s.n*share*difference*difference}
}

// unitsOfGram reads units from the Gram matrix of [X y], which shows the means
// only if some columns add up to 1: an intercept, or the leading indicators of a
// factor. Failing that, the scatter is about 0.
func unitsOfGram(gram [][]float64, names []string, n float64) units {
	var ones []int
	covered := 0.0
	for j := max(slices.Index(names, "Intercept"), 0); j < len(names) && covered < n; j++ {
		if count := gram[j][j]; count != math.Trunc(count) || slices.ContainsFunc(ones, func(i int) bool { return gram[i][j] != 0 }) {
			break
		}
		ones, covered = append(ones, j), covered+gram[j][j]
	}
	u := units{terms: make([]scatter, len(gram))}
	for j := range gram {
		s := scatter{n: n}
		for _, i := range ones {
			if covered == n {
				s.mean += gram[i][j] / n
			}
		}
		if squares := gram[j][j] - n*s.mean*s.mean; squares > 1e-12*gram[j][j] { // Less is rounding.
			s.squares = squares
		}
		u.terms[j] = s
	}
	return u
}

// sd is the sample standard deviation, or 0 if there is none but the rounding of a constant's means.
func (s scatter) sd() float64 {
	const rounding = 1e-14
	if sd := math.Sqrt(s.squares / max(s.n-1, 1)); !(sd <= rounding*math.Abs(s.mean)) {
		return sd
	}
	return 0
}

// unit is a typical change in a column: its sd, or the size of one that never changes.
func (s scatter) unit() float64 { return cmp.Or(s.sd(), math.Abs(s.mean), 1) }

// isIndicator reports whether Σx² = Σx, as for a column of zeros and ones.
func (s scatter) isIndicator() bool {
	return math.Abs(s.squares-s.n*s.mean*(1-s.mean)) <= 1e-9*s.squares
}

// tally counts positive numbers in bins 0.006% wide, so that its size is bounded
// and its median is the same in whatever order they come.
type tally map[uint64]bin

type bin struct{ count, least float64 }

func (t tally) add(v float64) { t.addMany(v, 1) }

func (t tally) addMany(v, count float64) {
	const droppedBits = 52 - 14
	t.addBin(math.Float64bits(v)>>droppedBits, bin{count, v})
}

func (t tally) addBin(key uint64, more bin) {
	b := t[key]
	t[key] = bin{b.count + more.count, min(cmp.Or(b.least, more.least), more.least)}
}

// middle returns the two numbers nearest the middle, which are one for an odd count.
func (t tally) middle() (lower, upper float64) {
	total, below := 0.0, 0.0
	for _, b := range t {
		total += b.count
	}
	for _, key := range list.Keys(t) {
		if below < total/2 {
			lower = t[key].least
		}
		if below += t[key].count; below > total/2 {
			return lower, t[key].least
		}
	}
	return 0, 0
}

// responseUnit is sd(y), or the median of known errors if that is more.
func (m *Model) responseUnit() float64 {
	y := m.data.units.terms[m.data.width]
	return cmp.Or(max(y.sd(), m.medianError()), y.unit())
}

// medianError is 0 unless the errors are known.
func (m *Model) medianError() float64 {
	sd, known := m.spec.Noise.known()
	if !known {
		return 0
	}
	precisions := m.data.units.precisions
	if covariance := m.spec.Noise.Covariance; covariance != nil {
		precisions = tally{}
		for _, row := range m.data.rows {
			precisions.add(1 / covariance[row][row])
		}
	}
	if len(precisions) == 0 {
		return sd
	}
	lower, upper := precisions.middle()
	return sd * (1/math.Sqrt(lower) + 1/math.Sqrt(upper)) / 2
}

// slopeUnit is sd(x) for a column of group effects: that of its numeric part if it has one, and 1 for an intercept.
func (d *Data) slopeUnit(c *column) float64 {
	if c.slot >= 0 {
		return d.units.terms[c.slot].unit()
	}
	n, ones := d.units.terms[d.width].n, 0.0
	for i, count := range d.cells.n {
		if d.cells.has(i, c) {
			ones += count
		}
	}
	share := ones / cmp.Or(n, 1)
	return scatter{n, share, max(share*(n-ones), 0)}.unit()
}

// setUnit is the geometric mean of its members' sd(x). An indicator counts as 1, since its coefficient is in y's own units.
func (d *design) setUnit(members []int) float64 {
	sum := 0.0
	for _, j := range members {
		if slot := d.columns[j].slot; slot >= 0 && !d.data.units.terms[slot].isIndicator() {
			sum += math.Log(d.data.units.terms[slot].unit())
		}
	}
	return math.Exp(sum / float64(len(members)))
}
