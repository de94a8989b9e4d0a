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
