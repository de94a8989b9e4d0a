package model

import (
	"encoding/binary"

	"credence/internal/expression"
	"credence/internal/inference"
)

// addEffects gives each new row its levels' effects. A level that the data lack
// gets fresh ones, made from the given source on, which its rows share.
func (r *newRows) addEffects(predictions []Prediction, source int) {
	m := r.model
	for f, fresh := range m.Core.FreshEffects() {
		g, core := &m.groupings[f], &m.Core.Groupings[f]
		levels, count := r.groupLevels(g)
		for row, level := range levels {
			q := &predictions[row].Expected
			for j := range g.columns {
				switch value := r.entry(&g.columns[j], core.Columns[j].Label, row); {
				case value == 0:
				case level < core.Levels:
					q.Terms = append(q.Terms, expression.Term{Index: core.Columns[j].First + level, Weight: value})
				default:
					first := source + (level-core.Levels)*len(g.columns)
					for _, shock := range fresh[j] {
						q.Shocks = append(q.Shocks, inference.Shock{Source: first + shock.Source, Weight: value * shock.Weight, Scale: shock.Scale})
					}
				}
			}
		}
		source += (count - core.Levels) * len(g.columns)
	}
}

// groupLevels returns each row's level, numbering new ones after the data's, and how many there then are.
func (r *newRows) groupLevels(g *grouping) (levels []int, count int) {
	places := make(map[string]int, len(g.levels[0]))
	var key []byte
	place := func(code func(factor int) int) int {
		key = key[:0]
		for factor := range g.factors {
			key = binary.AppendUvarint(key, uint64(code(factor)))
		}
		level, known := places[string(key)]
		if !known {
			level = len(places)
			places[string(key)] = level
		}
		return level
	}
	for level := range g.levels[0] {
		place(func(factor int) int { return int(g.levels[factor][level]) })
	}
	levels = make([]int, r.table.Len())
	for row := range levels {
		levels[row] = place(func(factor int) int { return r.codes[g.factors[factor]][row] })
	}
	return levels, len(places)
}
