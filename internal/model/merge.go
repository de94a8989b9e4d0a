package model

import (
	"context"
	"maps"
	"slices"
	"strings"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/limit"
	"credence/internal/table"
)

// accumulator joins a file's chunks, folded under one Spec that does not need rows, into what
// folding them together would give. It changes no part, and is not safe for concurrent use.
type accumulator struct {
	limits  *limit.Limits
	parts   []*Data // those with rows; the first is the result of the last merge
	waiting int     // the size of the parts after the first
	empty   *Data   // stands for the parts with no rows
	dropped int
}

// newAccumulator returns an accumulator with no data.
func newAccumulator(limits *limit.Limits) *accumulator { return &accumulator{limits: limits} }

// Add takes the next part. One with no rows adds only its count of dropped ones.
func (a *accumulator) Add(ctx context.Context, part *Data) error {
	if a.dropped += part.dropped; part.cells.len() == 0 {
		a.empty = part
		return nil
	}
	if len(a.parts) > 0 {
		if err := a.parts[0].checkAlike(part); err != nil {
			return err
		}
		const overhead = 256 // of a part, however few its cells
		a.waiting += overhead + part.size()
	}
	a.parts = append(a.parts, part)

	// Waiting until the parts outweigh the last result keeps the total cost linear.
	// Small ones wait longer, since every merge rounds the spreads.
	const leastMerged = 1 << 16
	if a.waiting < max(a.parts[0].size(), leastMerged) {
		return nil
	}
	return a.merge(ctx)
}

// Data returns the parts so far, which were folded under spec, as one. More may be added after.
func (a *accumulator) Data(ctx context.Context, spec *Spec) (*Data, error) {
	if err := a.merge(ctx); err != nil {
		return nil, err
	}
	whole := a.empty
	if len(a.parts) > 0 {
		whole = a.parts[0]
	}
	if whole == nil {
		return nil, fault.New(fault.InvalidData, "/data", "there are no data: send some rows")
	}
	d, kept := *whole, whole.cells.len()
	return &d, d.countDropped(spec, kept+a.dropped, kept)
}

func (a *accumulator) merge(ctx context.Context) error {
	if len(a.parts) < 2 {
		return nil
	}
	d, err := join(ctx, a.parts, a.limits)
	if err == nil {
		a.parts, a.waiting = []*Data{d}, 0
	}
	return err
}

// size is about how many numbers' room the data take.
func (d *Data) size() int {
	text := 0
	for _, levels := range append(slices.Clip(d.levels), d.groups) {
		for _, level := range levels {
			text += len(level)
		}
	}
	return text/8 + len(d.cells.centres.Data) + len(d.cells.spreads.Data) + (4+len(d.levels))*d.cells.len() + len(d.units.precisions)
}

// checkAlike refuses a part whose cells describe other things than d's.
func (d *Data) checkAlike(part *Data) error {
	sameName := func(a, b formula.Variable) bool { return a.Name == b.Name }
	if !slices.Equal(d.names, part.names) {
		return fault.New(fault.InvalidData, "/data", "these data have the columns %s, and the earlier data have %s: send the same names, in the same order",
			fault.Quote(strings.Join(part.names, ", ")), fault.Quote(strings.Join(d.names, ", ")))
	}
	if (d.formula == nil) != (part.formula == nil) || d.formula != nil && !slices.EqualFunc(d.formula.Variables, part.formula.Variables, sameName) {
		return fault.New(fault.InvalidData, "/data", "these data have other columns than the earlier data: send the same ones, in the same order")
	}
	for v, levels := range d.levels {
		if (levels == nil) != (part.levels[v] == nil) {
			return fault.New(fault.InvalidData, "/data",
				"column %s holds numbers in one part of the data and text in another: mend the stray values, or use factor() if all are labels",
				fault.Quote(d.formula.Variables[v].Column))
		}
	}
	return nil
}

// join merges parts that are alike, and each have rows.
func join(ctx context.Context, parts []*Data, limits *limit.Limits) (_ *Data, err error) {
	d, groups := *parts[0], len(parts[0].levels)
	d.levels, d.numbered, d.units, d.cancelled = make([][]string, groups), make([]bool, groups+1), units{}, cancelled{}
	codes := make([][]int32, groups+1)
	for v := range codes {
		f := joinFactor(parts, v)
		if codes[v], d.numbered[v] = f.Codes, f.Numeric; v < groups {
			d.levels[v] = f.Levels
		} else {
			d.groups = f.Levels
		}
	}
	if err := d.checkLevels(limits); err != nil {
		return nil, err
	}

	pieces := make([]piece, 0, countCells(parts))
	for _, part := range parts {
		d.coarse = d.coarse || part.coarse
		d.units.add(part.units)
		d.cancelled.add(1, part.cancelled)
		pieces = part.cells.appendPieces(pieces)
	}
	sets := cellSets(everyRow(len(pieces)), false, codes[:groups], codes[groups])
	if d.cells, err = joinCells(ctx, pieces, sets, codes[:groups], codes[groups], limits); err != nil {
		return nil, err
	}
	return &d, limits.Hold(float64(d.size()), "values or more in its folded data", "/data")
}

func countCells(parts []*Data) (count int) {
	for _, part := range parts {
		count += part.cells.len()
	}
	return count
}

// checkLevels refuses more levels than any model may have, before the rest of the data add to them.
func (d *Data) checkLevels(limits *limit.Limits) error {
	most, setting, things := limits.Coefficients, "max-coefficients", "coefficients"
	if d.grouped() && limits.GroupEffects > most {
		most, setting, things = limits.GroupEffects, "max-group-effects", "group effects"
	}
	for v, levels := range d.levels {
		if err := limit.Check(float64(len(levels)-1), most, setting, "or more "+things+" for "+fault.Quote(d.formula.Variables[v].Name), "/formula"); err != nil {
			return err
		}
	}
	return limit.Check(float64(len(d.groups)), limits.NoiseGroups, "max-noise-groups", "or more noise groups", "/noise/groups")
}

// factor returns the cells' levels of a variable or, just past the last variable, their noise groups.
func (d *Data) factor(v int) table.Factor {
	f := table.Factor{Codes: d.cells.groups, Levels: d.groups, Numeric: d.numbered != nil && d.numbered[v]}
	if v < len(d.levels) {
		f.Codes, f.Levels = d.cells.levels[v], d.levels[v]
	}
	return f
}

// joinFactor codes the cells of all parts by the union of their levels. It is empty for a numeric variable.
func joinFactor(parts []*Data, v int) table.Factor {
	if parts[0].factor(v).Levels == nil {
		return table.Factor{}
	}
	joined, places := table.Factor{Numeric: true}, map[string]int32{}
	for _, part := range parts {
		f := part.factor(v)
		joined.Numeric = joined.Numeric && f.Numeric
		for _, level := range f.Levels {
			places[level] = 0
		}
	}
	joined.Levels = slices.SortedFunc(maps.Keys(places), func(a, b string) int { return table.CompareLevels(a, b, joined.Numeric) })
	for place, level := range joined.Levels {
		places[level] = int32(place)
	}
	joined.Codes = make([]int32, 0, countCells(parts))
	for _, part := range parts {
		f := part.factor(v)
		recoded := make([]int32, len(f.Levels))
		for code, level := range f.Levels {
			recoded[code] = places[level]
		}
		for _, code := range f.Codes {
			joined.Codes = append(joined.Codes, recoded[code])
		}
	}
	return joined
}
