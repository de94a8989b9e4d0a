package model

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/limit"
)

// joinAny merges parts that are alike. If one is sufficient statistics, so is the result.
func joinAny(ctx context.Context, parts []*Data, limits *limit.Limits) (*Data, error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	if !slices.ContainsFunc(parts, func(part *Data) bool { return part.stats != nil }) {
		return join(ctx, parts, limits)
	}
	d, width := &Data{names: parts[0].names, width: parts[0].width}, parts[0].width+1
	groups, count := make([]linear.Rows, len(parts)), 0
	for i, part := range parts {
		pooled, err := (&design{data: part, columns: plainColumns(d.width)}).groups(ctx, &Noise{}, limits)
		if err != nil {
			return nil, err
		}
		groups[i], count, d.n = pooled[0].Data, count+pooled[0].Data.Rows, d.n+pooled[0].N
		d.units.add(part.units)
	}
	d.stats = &linear.Rows{Matrix: kernel.NewMatrix(min(count, width), width), Rounding: make([]float64, width)}
	rows := kernel.NewStack(d.stats.Matrix, count)
	for _, group := range groups {
		for i := range group.Rows {
			rows.Add(group.Row(i))
		}
		for j, rounding := range group.Rounding {
			d.stats.Rounding[j] = math.Hypot(d.stats.Rounding[j], rounding)
		}
	}
	rows.Flush()
	return d, nil
}
