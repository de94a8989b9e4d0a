package model

import (
	"context"
	"slices"

	"credence/internal/inference/kernel"
)

// marks reports whether a column is an indicator of one of a variable's levels.
func (c *column) marks(variable int) bool {
	return c.slot < 0 && len(c.levels) == 1 && c.levels[0].Variable == variable
}

// widestFactor returns the variable with the most indicators, or −1 if none has enough to be worth joinLevels.
func widestFactor(columns []column, cells []*cell) int {
	const fewest = 16
	widest, most := -1, max(fewest, len(columns)/8)
	for v := 0; len(cells) > 1 && v < len(cells[0].levels); v++ {
		count := 0
		for j := range columns {
			if columns[j].marks(v) {
				count++
			}
		}
		if count > most {
			widest, most = v, count
		}
	}
	return widest
}

// joinLevels returns a cell for each level of a variable, and columns that code those to the same effect.
// A level's indicators are constant within it, so the spread within levels is folded over the other columns
// alone, as the within estimator of panel data is. The first cell holds it for all.
func joinLevels(ctx context.Context, columns []column, cells []*cell, variable int) ([]column, []*cell, error) {
	var varying []column
	columns = slices.Clone(columns)
	for j, c := range columns {
		if !c.marks(variable) {
			columns[j], varying = column{slot: len(varying)}, append(varying, c)
		}
	}
	codes := make([]int32, len(cells))
	for i, c := range cells {
		codes[i] = int32(c.levels[variable])
	}
	sets, count := newPartition(everyRow(len(cells)), codes), 0
	members := make([][]*cell, sets.len())
	for i := range members {
		for _, at := range sets.set(i) {
			members[i] = append(members[i], cells[at])
		}
		count += centredRows(members[i])
	}

	width := len(varying) + 1
	spread := kernel.NewMatrix(min(count, width), width)
	within, joined := kernel.NewStack(spread, count), make([]*cell, len(members))
	for i, set := range members {
		c := &cell{levels: set[0].levels, centre: make([]float64, width)}
		var err error
		if c.weight, err = addSpread(ctx, within, varying, set, c.centre); err != nil {
			return nil, nil, err
		}
		joined[i] = c
	}
	within.Flush()
	joined[0].spread = spread
	return columns, joined, nil
}
