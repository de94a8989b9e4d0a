package multilevel

import (
	"math"
	"slices"

	"credence/internal/inference/random"
)

// trade is a pair of factors that nest but for a few rows, as pupils do in
// schools when some move. The data then hardly tell a coarse level's effect
// from those of its members, and drawing either given the other crawls.
// So each coarse effect is also drawn with its members' effects making up for it.
type trade struct {
	fine, coarse             *factor
	fineColumn, coarseColumn int       // which have the same values
	members                  [][]int32 // of each coarse level: the fine levels that mostly lie in it
	strays                   [][]stray // of each coarse level: the rows whose fit its trade changes
}

type stray struct {
	row, group int32
	sign       float64
}

func (m *Model) findTrades() {
	const mostStraying = 0.25
	for _, fine := range m.factors {
		for _, coarse := range m.factors {
			if coarse.Levels == 0 || coarse.Levels > fine.Levels || coarse.Levels == fine.Levels && coarse.index >= fine.index ||
				slices.ContainsFunc(m.families, func(f *family) bool { return slices.Contains(f.own, fine) && slices.Contains(f.own, coarse) }) {
				continue
			}
			parents, straying := majorities(fine, coarse)
			for j := 0; float64(straying) <= mostStraying*float64(len(fine.Codes)) && j < fine.width; j++ {
				for l := range coarse.width {
					if slices.Equal(fine.Z.Row(j), coarse.Z.Row(l)) {
						m.trades = append(m.trades, m.newTrade(trade{fine: fine, coarse: coarse, fineColumn: j, coarseColumn: l}, parents))
					}
				}
			}
		}
	}
}

// majorities returns the coarse level of most of each fine level's rows, if one
// has most (Boyer and Moore 1991), and how many rows lie elsewhere.
func majorities(fine, coarse *factor) (parents []int32, straying int) {
	parents, leads := make([]int32, fine.Levels), make([]int32, fine.Levels)
	for row, level := range fine.Codes {
		if leads[level] == 0 {
			parents[level] = coarse.Codes[row]
		}
		if leads[level]--; parents[level] == coarse.Codes[row] {
			leads[level] += 2
		}
	}
	for row, level := range fine.Codes {
		if parents[level] != coarse.Codes[row] {
			straying++
		}
	}
	return parents, straying
}

func (m *Model) newTrade(t trade, parents []int32) trade {
	t.members, t.strays = make([][]int32, t.coarse.Levels), make([][]stray, t.coarse.Levels)
	for level, parent := range parents {
		t.members[parent] = append(t.members[parent], int32(level))
	}
	for g := range m.Noise {
		for row, to := m.rowsOf(g); row < to; row++ {
			if own, parent := t.coarse.Codes[row], parents[t.fine.Codes[row]]; own != parent {
				t.strays[own] = append(t.strays[own], stray{int32(row), int32(g), 1})
				t.strays[parent] = append(t.strays[parent], stray{int32(row), int32(g), -1})
			}
		}
	}
	return t
}

// trade draws x along each trade's lines.
func (s *state) trade(rng *random.Stream) {
	var residual [1]float64
	for _, t := range s.trades {
		s.handovers = 0
		for level, members := range t.members {
			precision, pull := s.priorAlong(t.coarse, level, t.coarseColumn)
			for _, member := range members {
				more, against := s.priorAlong(t.fine, int(member), t.fineColumn)
				precision, pull = precision+more, pull-against
			}
			for _, at := range t.strays[level] {
				weight := math.Exp(-s.phi[at.group])
				slope := weight * at.sign * t.coarse.Z.At(t.coarseColumn, int(at.row))
				s.residuals(residual[:], int(at.row), s.x)
				precision, pull = precision+slope*slope, pull+slope*weight*residual[0]
			}
			step := pull/precision + rng.Normal()/math.Sqrt(precision)
			s.x[t.coarse.first+level*t.coarse.width+t.coarseColumn] += step
			for _, member := range members {
				s.x[t.fine.first+int(member)*t.fine.width+t.fineColumn] -= step
			}
		}
	}
}

// priorAlong returns the curvature and the slope of the log prior, in one effect.
func (s *state) priorAlong(f *factor, level, column int) (precision, pull float64) {
	rows, effects := s.covariances[f.index].inverse.Data, s.x[f.first+level*f.width:][:f.width]
	for range column + 1 {
		precision, pull, rows = precision+rows[column]*rows[column], pull-rows[column]*dot(effects, rows), rows[f.width:]
	}
	return precision, pull
}
