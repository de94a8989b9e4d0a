package inference

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/truncated"
)

// Evidence returns LogEvidence, and estimates it where only simulation can.
func (p *Posterior) Evidence(ctx context.Context) (float64, error) {
	g, ok := p.free.(*gibbs)
	if !ok || math.IsNaN(p.sys.logConstant) || slices.ContainsFunc(p.sys.blocks, func(b block) bool { return !isProper(b.prior) }) {
		return p.LogEvidence, nil
	}
	return g.evidence(ctx, p.effort(3))
}

func (g *gibbs) evidence(ctx context.Context, effort truncated.Effort) (float64, error) {
	peak := g.typicalScales()
	atPeak, err := ordinate(ctx, g.sys, peak, effort, g.sys.sweepCost(), func(chain int) stepper { return g.newChain(chain) })
	return g.sys.logConstant + g.sys.logMarginal(g.sys.frameAt(peak)) - atPeak.Log, err
}
