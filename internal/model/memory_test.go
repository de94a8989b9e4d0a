package model

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"credence/internal/inference"
)

func TestAFitReservesForEachPairOfWalls(t *testing.T) {
	const walls = 2000
	m := Model{Core: inference.Model{Names: []string{"a", "b"}, Constraints: make([]inference.Constraint, walls)}}
	assert.Greater(t, m.FitBytes(), 8.0*walls*walls)
}

// A scan has a line for each coefficient, over all the effects, and its image over their rows and their priors'.
func TestAFitReservesForTheScansOfAWideHierarchy(t *testing.T) {
	const coefficients, levels = 100, 10_000
	m := Model{Core: inference.Model{
		Names: make([]string, coefficients+levels), Groups: make([]inference.Group, 1),
		Groupings: []inference.Grouping{{Levels: levels, Columns: make([]inference.EffectColumn, 1)}},
	}}
	const data, scans = 1, 3
	assert.Greater(t, m.FitBytes(), 8.0*(data+scans)*coefficients*levels)
}
