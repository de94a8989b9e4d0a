package inference

import (
	"context"
	"math"
	"sync"

	"credence/internal/inference/dist"
	"credence/internal/inference/multilevel"
	"credence/internal/inference/random"
)

// givenScale is a hierarchical posterior of nested factors and at most one
// unknown scale, such as a meta-analysis. That scale's density costs one sparse
// factorisation a point, so it goes by quadrature, and draws are independent.
type givenScale struct {
	*levels
	scale   *tabulatedScale           // nil where every scale is known
	atNodes func() []multilevel.Given // nil where they would be too large, so that only draws show the marginals
}

// integrate returns the method and the log evidence.
func (h *levels) integrate(ctx context.Context) (Method, float64, error) {
	const mostValues = 3e7
	g, scratch := &givenScale{levels: h}, h.sparse.NewGiven()
	h.given, h.newSource = g, func() source { return &givenSource{scale: g.scale, Given: h.sparse.NewGiven()} }
	var logMass float64
	method, nodes := Exact, []float64{1}
	if len(h.sys.blocks) == 0 {
		logMass = scratch.Set(1)
	} else {
		var mutex sync.Mutex
		unit, fitted := h.sys.blocks[0].ownScale(), false
		scale, err := tabulateDensity(h.sys, unit, func(u float64) float64 {
			mutex.Lock()
			defer mutex.Unlock()
			if !fitted && ctx.Err() != nil {
				return math.Inf(-1)
			}
			return scratch.Set(unit * math.Exp(u))
		})
		if fitted = true; ctx.Err() != nil {
			return "", 0, ctx.Err()
		}
		if err != nil {
			return "", 0, err
		}
		g.scale, method, logMass, nodes = scale, Quadrature, scale.LogMass, scale.atNodes()
	}
	if len(nodes) > 1 && float64(len(nodes))*float64(h.sparse.Values()) > mostValues {
		return Independent, h.sys.logConstant + logMass, nil
	}
	g.atNodes = sync.OnceValue(func() []multilevel.Given {
		givens := make([]multilevel.Given, len(nodes))
		for i, sd := range nodes {
			givens[i] = h.sparse.NewGiven()
			givens[i].Set(sd)
			givens[i].Centre()
		}
		return givens
	})
	return method, h.sys.logConstant + logMass, nil
}

func (g *givenScale) marginal(q Quantity) dist.Continuous {
	if g.atNodes == nil {
		return nil
	}
	function := g.overX(q.Linear)
	means, variances := multilevel.Moments(g.atNodes(), function.Terms)
	if g.scale == nil {
		for _, shock := range q.Shocks {
			variances[0] += shock.Weight * shock.Weight
		}
		return Shifted{Location: function.Constant + means[0], Scale: math.Sqrt(variances[0]), Standard: dist.Normal{}}
	}
	q.Linear, _ = g.narrow(q.Linear)
	return g.scale.mix(g.sys, q, function.Constant, means, variances)
}

func (g *givenScale) typical() (x, scales []float64) {
	normal, sd := g.sparse.NewGiven(), 1.0
	if g.scale != nil {
		sd = g.scale.typical()
		scales = []float64{sd}
	}
	normal.Set(sd)
	return normal.Centre(), scales
}

type givenSource struct {
	scale *tabulatedScale
	multilevel.Given
	scales []float64
	set    bool
}

func (s *givenSource) Step(ctx context.Context, rng *random.Stream) (x, scales []float64, err error) {
	if s.scale != nil {
		s.scales = append(s.scales[:0], s.scale.draw(rng))
		s.Set(s.scales[0])
	} else if !s.set {
		s.Set(1)
		s.set = true
	}
	return s.Draw(rng), s.scales, ctx.Err()
}
