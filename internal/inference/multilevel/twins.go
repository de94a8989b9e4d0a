package multilevel

import (
	"math"
	"slices"

	"credence/internal/inference/random"
)

// column is one of a factor's.
type column struct {
	*factor
	at int
}

// findTwins pairs the columns of crossed factors that have the same values, as their intercepts do.
func (m *Model) findTwins() {
	var columns []column
	for _, f := range m.factors {
		for j := 0; !m.Nested() && f.Levels > 0 && f.Dense.Rows == 0 && j < f.width; j++ {
			if f.Scales[j].Prior == nil {
				continue
			}
			for _, other := range columns {
				if other.factor != f && slices.Equal(other.Z.Row(other.at), f.Z.Row(j)) {
					m.twins = append(m.twins, [2]column{other, {f, j}})
				}
			}
			columns = append(columns, column{f, j})
		}
	}
}

// swapMeans proposes that twins exchange their mean effects, which leaves the fit alone, with each τ kept in
// proportion to its effects. That is its own inverse and keeps volumes, so the priors' ratio decides.
func (s *state) swapMeans(rng *random.Stream) {
	for _, pair := range s.twins {
		var means, variances [2]float64
		for i, c := range pair {
			means[i], variances[i] = c.moments(s.x)
		}
		if least := min(variances[0], variances[1]); least == 0 || max(means[0]*means[0], means[1]*means[1]) < least {
			continue // No gap is being taken up.
		}
		move := func(sign float64) (logPrior float64) {
			for i, c := range pair {
				own, other := means[i], means[1-i]
				s.phi[c.scales+c.at] += sign * math.Log((variances[i]+other*other)/(variances[i]+own*own)) / 2
				logPrior += s.logPrior(c.factor)
				for level := range c.Levels {
					s.x[c.first+level*c.width+c.at] += sign * (other - own)
					logPrior -= s.priorSquares(c.factor, level) / 2
				}
			}
			return logPrior
		}
		if current := move(0); move(1)-current > -rng.Exponential() {
			s.handovers = 0
		} else {
			move(-1)
		}
	}
}

// priorSquares returns the squared length of a level's effects, whitened by their prior.
func (s *state) priorSquares(f *factor, level int) (sum float64) {
	for j := range f.width {
		z := dot(s.x[f.first+level*f.width:][:f.width], s.covariances[f.index].inverse.Row(j))
		sum += z * z
	}
	return sum
}

// moments returns the mean and variance of a column's effects.
func (c column) moments(x []float64) (mean, variance float64) {
	effects, width, count := x[c.first:][:c.Levels*c.width], c.width, float64(c.Levels)
	var sum, squares float64 // about the first effect, so that one pass keeps its digits
	for i, origin := c.at, effects[c.at]; i < len(effects); i += width {
		gap := effects[i] - origin
		sum, squares = sum+gap, squares+gap*gap
	}
	return effects[c.at] + sum/count, max(squares-sum*sum/count, 0) / count
}
