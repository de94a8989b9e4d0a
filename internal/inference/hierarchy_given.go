package inference

import (
	"cmp"
	"context"
	"math"
	"sync"

	"credence/internal/expression"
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
		scale, err := h.tabulate(ctx, scratch.Set)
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

// tabulate integrates a log density of the one scale, which need not be safe for concurrent use.
func (h *levels) tabulate(ctx context.Context, logDensity func(sd float64) float64) (*tabulatedScale, error) {
	var mutex sync.Mutex
	unit, fitted := h.sys.blocks[0].ownScale(), false
	scale, err := tabulateDensity(h.sys, unit, func(u float64) float64 {
		mutex.Lock()
		defer mutex.Unlock()
		if !fitted && ctx.Err() != nil {
			return math.Inf(-1)
		}
		return logDensity(unit * math.Exp(u))
	})
	fitted = true
	return scale, cmp.Or(ctx.Err(), err)
}

// probability integrates a wall's normal probability over the scale, so it holds however far the wall is from the data.
func (g *givenScale) probability(ctx context.Context, wall expression.Linear) (Estimate, error) {
	normal := g.sparse.NewGiven()
	logShare := func(scale float64) float64 {
		if !(normal.Set(scale) > math.Inf(-1)) {
			return math.Inf(-1)
		}
		normal.Centre()
		mean, sd := normal.Conditional(wall.Terms)
		return (dist.Normal{}).LogCDF((mean + wall.Constant) / sd)
	}
	// Far beyond this scale the sd is mere rounding, so the share must have settled by then.
	widest := 1e8 * g.scale.typical()
	if !(math.Abs(logShare(widest)-logShare(widest/10)) < 0.01) {
		return outOfReach, nil
	}
	inside, err := g.tabulate(ctx, func(scale float64) float64 { return logShare(min(scale, widest)) + normal.Set(scale) })
	if err != nil {
		return outOfReach, ctx.Err()
	}
	return Estimate{Log: min(inside.LogMass-g.scale.LogMass, 0)}, nil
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
