package inference

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// collapse makes a chain integrate the σ's out if it can, however few proposals it then accepts.
func collapse(p *Posterior) bool {
	g := p.law.(*gibbs)
	g.collapsed = newCollapsed(g, 0)
	return g.collapsed != nil
}

// With so few rows the proposal is far from the posterior, so only right weights can make up for it.
func TestCollapsedDrawsMatchBruteForce(t *testing.T) {
	long(t)
	prior := InvChi2{Nu: 3, Squares: 1}
	for name, m := range map[string]*Model{
		"flat":     newModel(group("a", prior, line[:4]...), group("b", InvChi2{Nu: 6, Squares: 0.5}, line[4:]...)),
		"absolute": newModel(group("a", prior, line[:5]...), group("b", prior, line[5:]...)).withPrior(0.8, 0.2, 0, 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := fit(t, m, Options{})
			require.True(t, collapse(p))
			newOracle(m, -4, 7, 0.1).requireDraws(t, m, p)
		})
	}
}

func TestChainsCollapseOnlyWhereProposalsAreGood(t *testing.T) {
	collapses := func(m *Model, options Options) bool { return fit(t, m, options).law.(*gibbs).collapsed != nil }
	assert.True(t, collapses(regression(300, 5, 4), Options{}))
	assert.True(t, collapses(regression(100, 60, 40), Options{}), "no group has a large share of any direction")
	assert.True(t, collapses(regression(8, 10, 300), Options{}), "the sigmas are in doubt, but their errors average out")
	assert.False(t, collapses(regression(300, 5, 4), Options{Gibbs: true}))
	assert.False(t, collapses(regression(14, 12, 4), Options{}))
}

func TestLogRatioIsExactToRounding(t *testing.T) {
	for excess := -0.2; excess < 0.2; excess += 0.0007 {
		a := 1 + excess
		assert.InEpsilon(t, math.Log1p(a-1), logRatio(a, 1), 8*0x1p-53)
	}
}
