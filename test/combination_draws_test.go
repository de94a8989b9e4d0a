package test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"credence/internal/inference/diagnostics"
)

// at returns an affine function's value in a draw, and how far rounding may have moved it.
func (c *combination) at(a affine, stream *draws, i int) (value, rounding float64) {
	value, size := a.constant, math.Abs(a.constant)+c.y*c.size
	for j, name := range a.names {
		term := a.weights[j] * stream.columns[name][i]
		value, size = value+term, size+math.Abs(term)
	}
	return value, 1e3 * 0x1p-52 * size
}

// holds reports whether none of the functions is negative in a draw, by more than a share of its rounding.
func (c *combination) holds(walls []affine, stream *draws, i int, leeway float64) bool {
	return !slices.ContainsFunc(walls, func(wall affine) bool {
		value, rounding := c.at(wall, stream, i)
		return value < -leeway*rounding
	})
}

// requireLawful holds each draw to the constraints, and to its own derived values.
func (c *combination) requireLawful(tb testing.TB, stream *draws) {
	tb.Helper()
	for name, column := range stream.columns {
		if slices.ContainsFunc(column, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
			tb.Fatalf("a draw of %s is not finite", name)
		}
	}
	walls, zeros := slices.Clone(c.walls), slices.Clone(c.pins)
	for name, a := range c.derived {
		zeros = append(zeros, a.minus(c.sum(name)))
	}
	for _, zero := range zeros {
		walls = append(walls, zero, affine{}.minus(zero))
	}
	for i := range stream.columns[".chain"] {
		for _, wall := range walls {
			if value, rounding := c.at(wall, stream, i); value < -rounding {
				tb.Fatalf("in draw %d, %v is %g", i, wall, value)
			}
		}
	}
}

func ifDefined(value float64) *float64 {
	if math.IsNaN(value) {
		return nil
	}
	return &value
}

// digest summarises the draws that meet the inequalities. It returns their share too.
func (c *combination) digest(stream *draws) (o *outcome, share float64) {
	chains := stream.columns[".chain"]
	// A wall that only rounding ever crosses is no cause to discard. The others get no leeway, which would widen the region.
	crossed := slices.DeleteFunc(slices.Clone(c.walls), func(wall affine) bool {
		for i := range chains {
			if !c.holds([]affine{wall}, stream, i, 1) {
				return false
			}
		}
		return true
	})
	var kept []int
	for i := range chains {
		if c.holds(crossed, stream, i, 0) {
			kept = append(kept, i)
		}
	}
	slices.SortStableFunc(kept, func(i, j int) int { return cmp.Compare(chains[i], chains[j]) })
	o = &outcome{Draws: float64(len(kept)), figures: map[string]*figure{}, chances: map[string]chance{}, partial: true}
	if len(kept) < 8 {
		return o, o.Draws / float64(len(chains))
	}
	var workspace diagnostics.Workspace
	for _, name := range stream.names[2:] {
		values := make([]float64, len(kept))
		for at, i := range kept {
			values[at] = stream.columns[name][i] / c.of(name)
		}
		s := workspace.Chains(values, []int{len(kept)}, checkedQuantiles())
		f := &figure{MCSE: &s.MCSE, Quantiles: map[string]*float64{}}
		f.Bulk, f.Tail = ifDefined(s.ESSBulk), ifDefined(s.ESSTail)
		for at, i := range checkedRungs {
			f.Quantiles[rungKey(i)] = &s.Quantiles[at]
		}
		o.figures[name] = f
	}
	count := func(name string, walls []affine) {
		hits := 0.0
		for _, i := range kept {
			if c.holds(walls, stream, i, 0) {
				hits++
			}
		}
		o.chances[name] = chance{p: hits / o.Draws}
	}
	for h, walls := range c.hypotheses {
		count(fmt.Sprint("hypothesis ", h), walls)
	}
	for h, contender := range c.contenders {
		var leads []affine
		for _, other := range slices.Concat(c.contenders[:h], c.contenders[h+1:]) {
			leads = append(leads, contender.minus(other))
		}
		count(fmt.Sprint("contender ", h), leads)
	}
	return o, o.Draws / float64(len(chains))
}
