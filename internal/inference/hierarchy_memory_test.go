package inference

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSamplerValuesCoverAChainThatScans(t *testing.T) {
	const slack = 1.25 // for the allocator's size classes, and small slices
	s := study{rows: 3000, fixed: slices.Repeat([]float64{1}, 80), noise: scalesOf(invChi2Scale), terms: termsOf(inTurn("a", 1000, knownScale)), weighted: true}
	p := fit(t, s.simulate(t, rand.New(rand.NewPCG(3, 4))).model, Options{Draws: 100, Gibbs: true})
	require.Equal(t, "scanned", pathOf(p))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p.free.(*levels).chains.NewChain()
	runtime.ReadMemStats(&after)
	assert.Less(t, float64(after.TotalAlloc-before.TotalAlloc), slack*8*p.SamplerValues())
}
