package inference

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"credence/internal/inference/kernel"
)

// covarianceOracle shares no code with Fit, and no method either. Given the
// scales, the further priors, y and some quantities are jointly normal. It forms
// their whole covariance, conditions on the priors and then on y, and sums over a grid of scales.
type covarianceOracle struct {
	*trial
	further []PriorRow
	// parts are the covariance's terms, each with its multiple.
	parts []covariancePart
	// offsets are the observed values less their prior means, and then the quantities' prior means.
	offsets []float64
	work    *mat.SymDense

	nodes       []oracleNode
	logEvidence float64
}

type covariancePart struct {
	matrix   []float64
	multiple func(phi []float64) float64
}

// oracleNode is one value of φ: the log σ's and τ's, and then the atanh of any correlations.
type oracleNode struct {
	phi, means, sds []float64
	weight          float64
}

// probe is a linear function of the coefficients. If it is fresh, each term adds the effect of a new level at x = (1, 2, 2).
type probe struct {
	weights []float64
	fresh   bool
}

var freshX = []float64{1, 2, 2}

// probes are the fixed coefficients, the first and last effects of each column, and predictions at known and new levels.
func (tr *trial) probes() []probe {
	size := len(tr.model.Names)
	probes := []probe{{weights: tr.design.RawRowView(1)}, {unit(size, 0), true}}
	for _, j := range []int{0, 1, len(tr.fixed) - 1} {
		probes = append(probes, probe{weights: unit(size, min(j, len(tr.fixed)-1))})
	}
	for _, g := range tr.model.Groupings {
		for _, column := range g.Columns {
			probes = append(probes, probe{weights: unit(size, column.First)}, probe{weights: unit(size, column.First+g.Levels-1)})
		}
	}
	return probes
}

func (p probe) quantity(m *Model) Quantity {
	q := quantity(p.weights...)
	for f, columns := range m.FreshEffects() {
		for j := 0; p.fresh && j < len(columns); j++ {
			for _, shock := range columns[j] {
				q.Shocks = append(q.Shocks, Shock{len(freshX)*f + shock.Source, freshX[j] * shock.Weight, shock.Scale})
			}
		}
	}
	return q
}

func newCovarianceOracle(tr *trial, probes []probe) *covarianceOracle {
	const vague = 1e4 // stands for flat: it costs 1e-8 in bias, and as much in rounding
	m := tr.model
	o := &covarianceOracle{trial: tr, further: m.Priors[len(m.Priors)-len(tr.further):]}
	seen := len(o.further) + tr.rows
	size := seen + len(probes)
	functions := mat.NewDense(size, len(m.Names), nil)
	for i, prior := range o.further {
		functions.SetRow(i, dense(prior.Linear, len(m.Names))[:len(m.Names)])
		o.offsets = append(o.offsets, -prior.Constant)
	}
	functions.Slice(len(o.further), seen, 0, len(m.Names)).(*mat.Dense).Copy(tr.design)
	for i, p := range probes {
		functions.SetRow(seen+i, p.weights)
	}
	o.offsets, o.work = slices.Concat(o.offsets, tr.y, make([]float64, len(probes))), mat.NewSymDense(size, nil)

	unknown := 0
	scale := func(s Spread) func([]float64) float64 {
		if s.Prior == nil {
			return func([]float64) float64 { return s.SD }
		}
		at := unknown
		unknown++
		return func(phi []float64) float64 { return math.Exp(phi[at]) }
	}
	add := func(a, b mat.Matrix, factors ...func([]float64) float64) {
		product := new(mat.Dense)
		product.Mul(a, b.T())
		o.parts = append(o.parts, covariancePart{product.RawMatrix().Data, func(phi []float64) float64 {
			multiple := 1.0
			for _, factor := range factors {
				multiple *= factor(phi)
			}
			return multiple
		}})
	}
	priorUnit := scale(Spread{SD: 1})
	for g, noise := range tr.noise {
		sigma, own := scale(noise), mat.NewDiagDense(size, nil)
		for i := range tr.rows {
			if tr.noiseOf(i) == g {
				own.SetDiag(len(o.further)+i, 1)
			}
		}
		if add(own, own, sigma, sigma); tr.relative {
			priorUnit = sigma
		}
	}
	for _, set := range m.Sets {
		tau, members, mu := scale(set.Spread), mat.NewDense(size, len(set.Members), nil), functions.ColView(set.Mean).(*mat.VecDense)
		for i, j := range set.Members {
			members.SetCol(i, mat.Col(nil, j, functions))
			mu.AddVec(mu, members.ColView(i))
		}
		add(members, members, tau, tau)
	}
	stated, flat := mat.NewDense(size, len(tr.fixed)+size, nil), mat.NewDense(size, len(tr.fixed), nil)
	for i, prior := range o.further {
		stated.Set(i, len(tr.fixed)+i, prior.SD)
	}
	for j, sd := range tr.fixed {
		for i := 0; sd >= 0 && i < size; i++ {
			if o.offsets[i] -= fixedMean * functions.At(i, j); sd == flatSD {
				flat.Set(i, j, vague*functions.At(i, j))
			} else {
				stated.Set(i, j, sd*functions.At(i, j))
			}
		}
	}
	add(stated, stated, priorUnit, priorUnit)
	add(flat, flat)
	for f, g := range m.Groupings {
		var taus []func([]float64) float64
		var blocks []mat.Matrix
		for j, column := range g.Columns {
			block := mat.NewDense(size, g.Levels+1, nil) // with a level that the data lack
			block.Copy(functions.Slice(0, size, column.First, column.First+g.Levels))
			for i, p := range probes {
				if p.fresh {
					block.Set(seen+i, g.Levels, freshX[j])
				}
			}
			taus, blocks = append(taus, scale(column.Spread)), append(blocks, block)
			add(block, block, taus[j], taus[j])
		}
		if tr.terms[f].correlated { // It knows one such term, of two columns.
			correlation := func(phi []float64) float64 { return math.Tanh(phi[len(phi)-1]) }
			add(blocks[0], blocks[1], taus[0], taus[1], correlation)
			add(blocks[1], blocks[0], taus[0], taus[1], correlation)
		}
	}
	o.integrate()
	return o
}

// at returns a node, whose weight is for now the log density of φ and y.
func (o *covarianceOracle) at(phi []float64) oracleNode {
	node, next := oracleNode{phi: slices.Clone(phi)}, 0
	for _, s := range slices.Concat(o.noise, o.model.Spreads()) {
		if s.Prior != nil {
			node.weight, next = node.weight+phi[next]+math.Log(priorDensity(s.Prior, math.Exp(phi[next]))), next+1
		}
	}
	for _, z := range phi[next:] {
		node.weight -= math.Log(2 * math.Cosh(z) * math.Cosh(z))
	}
	c, size, seen := o.work.RawSymmetric().Data, len(o.offsets), len(o.further)+o.rows
	clear(c)
	for _, part := range o.parts {
		floats.AddScaled(c, part.multiple(phi), part.matrix)
	}
	offsets := slices.Clone(o.offsets)
	for i := range seen { // Condition on one value after another.
		row := c[i*size:][:size]
		if !(row[i] > 0) {
			return oracleNode{weight: math.Inf(-1)}
		}
		if i >= len(o.further) {
			node.weight += distuv.Normal{Sigma: math.Sqrt(row[i])}.LogProb(offsets[i]) + math.Log(o.design.At(i-len(o.further), 0))
		}
		for j := i + 1; j < size; j++ {
			floats.AddScaled(c[j*size:][j:size], -row[j]/row[i], row[j:])
			offsets[j] -= row[j] / row[i] * offsets[i]
		}
	}
	for j := seen; j < size; j++ {
		node.means, node.sds = append(node.means, -offsets[j]), append(node.sds, math.Sqrt(max(c[j*size+j], 0)))
	}
	return node
}

// integrate is the trapezoid rule in t, where each φ is centre + width·sinh t. Scans along the axes find those.
func (o *covarianceOracle) integrate() {
	const farthest = 9
	count := len(slices.DeleteFunc(o.model.Scales(), func(s Scale) bool { return s.Kind == loading }))
	centre, width, step := make([]float64, count), make([]float64, count), []float64{1, 0.1, 0.25, 0.45}[count]
	reach := 4.0
	if o.gap != 0 {
		step, reach = step/4, 6 // There are two modes, and the scans find only one.
	}
	for i := range 2 * count {
		axis, weights := floats.Span(make([]float64, 61), -4, 3), make([]float64, 61)
		for j := range axis {
			centre[i%count] = axis[j]
			weights[j] = o.at(centre).weight
		}
		normalise(weights)
		centre[i%count], width[i%count] = stat.PopMeanStdDev(axis, weights)
	}
	var weights []float64
	var visit func(phi []float64, logCell float64)
	visit = func(phi []float64, logCell float64) {
		i := len(phi)
		if i == count {
			if node := o.at(phi); node.phi != nil || count == 0 {
				o.nodes, weights = append(o.nodes, node), append(weights, node.weight+logCell)
			}
			return
		}
		for t := -reach; t <= reach; t += step {
			if value := centre[i] + width[i]*math.Sinh(t); value < farthest && (count == 1 || value > -farthest) {
				visit(append(phi, value), logCell+math.Log(step*width[i]*math.Cosh(t)))
			}
		}
	}
	visit(nil, 0)
	o.logEvidence = normalise(weights)
	for i, weight := range weights {
		o.nodes[i].weight = weight
	}
	o.nodes = slices.DeleteFunc(o.nodes, func(n oracleNode) bool { return n.weight < 1e-15 })
}

// normalise turns logs into weights that sum to 1, and returns the log of their former sum.
func normalise(logs []float64) float64 {
	total := floats.LogSumExp(logs)
	for i, v := range logs {
		logs[i] = math.Exp(v - total)
	}
	return total
}

func (o *covarianceOracle) expect(f func(oracleNode) float64) (sum float64) {
	for _, node := range o.nodes {
		sum += node.weight * f(node)
	}
	return sum
}

func (o *covarianceOracle) moments(j int) (mean, sd float64) {
	mean = o.expect(func(n oracleNode) float64 { return n.means[j] })
	return mean, math.Sqrt(o.expect(func(n oracleNode) float64 { return n.sds[j]*n.sds[j] + (n.means[j]-mean)*(n.means[j]-mean) }))
}

func (o *covarianceOracle) cdf(j int, x float64) float64 {
	return o.expect(func(n oracleNode) float64 { return distuv.Normal{Mu: n.means[j], Sigma: n.sds[j]}.CDF(x) })
}

// valuesOf evaluates a quantity at each draw.
func valuesOf(q Quantity, m *Model, draws kernel.Matrix) []float64 {
	values := make([]float64, draws.Cols)
	for _, term := range q.Terms {
		floats.AddScaled(values, term.Weight, draws.Row(term.Index))
	}
	for _, shock := range q.Shocks {
		rng := rand.New(rand.NewPCG(5, uint64(shock.Source)))
		for i := range values {
			z := shock.Weight * rng.NormFloat64()
			if shock.Scale != Absolute {
				z *= draws.At(len(m.Names)+shock.Scale, i)
			}
			values[i] += z
		}
	}
	return values
}

// phisOf returns the draws of each element of φ.
func (tr *trial) phisOf(draws kernel.Matrix) (phis [][]float64) {
	for i, scale := range tr.model.Scales() {
		phi := slices.Clone(draws.Row(len(tr.model.Names) + i))
		for d, v := range phi {
			if phi[d] = math.Log(v); scale.Kind == Correlation {
				phi[d] = math.Atanh(v)
			}
		}
		if scale.Kind != loading {
			phis = append(phis, phi)
		}
	}
	return phis
}

// remoteness measures spread. It is smooth, for a grid's sake, and bounded, since log τ has a long left tail that would upset the batches' error.
func remoteness(gap float64) float64 { return gap * gap / (1 + gap*gap) }

func remotenessFrom(centre float64, values []float64) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = remoteness(v - centre)
	}
	return out
}

func (o *covarianceOracle) requireAgreement(t *testing.T, p *Posterior, probes []probe) {
	t.Helper()
	const tolerance = 1e-5 // of the oracle, with one scale
	count := 10_000
	if o.gap == 0 { // A gap makes a second mode, which a short chain visits too seldom for its batches to show the error.
		count = lessIfShort(count)
	}
	draws := o.fill(t, p.NewSampler(0), 1, count)
	for j, probe := range probes {
		q := probe.quantity(o.model)
		mean, sd := o.moments(j)
		values := valuesOf(q, o.model, draws)
		if len(q.Shocks) == 0 && len(p.Simplify(q.Linear).Terms) == 0 {
			assert.Less(t, sd, 1e-3)
			assert.InDeltaSlice(t, []float64{mean, mean}, []float64{slices.Min(values), slices.Max(values)}, tolerance)
			continue
		}
		requireMean(t, mean, values, "a mean")
		for _, x := range []float64{mean - sd, mean + sd} {
			requireMean(t, o.cdf(j, x), below(x, values), "a probability")
		}
		if p.Method != Gibbs {
			marginal := p.Marginal(q)
			assert.InDelta(t, mean, marginal.Mean(), tolerance*sd)
			assert.InEpsilon(t, sd, marginal.SD(), tolerance)
			for _, level := range []float64{0.025, 0.9} {
				assert.InDelta(t, level, o.cdf(j, marginal.Quantile(level)), tolerance)
			}
		}
	}
	for i, phi := range o.phisOf(draws) {
		mean := o.expect(func(n oracleNode) float64 { return n.phi[i] })
		requireMean(t, mean, phi, "a scale's mean")
		requireMean(t, o.expect(func(n oracleNode) float64 { return remoteness(n.phi[i] - mean) }), remotenessFrom(mean, phi), "a scale's spread")
	}
	if p.Method == Quadrature {
		scale, _ := p.ScaleMarginals()
		assert.InEpsilon(t, o.expect(func(n oracleNode) float64 { return math.Exp(n.phi[0]) }), scale.Mean(), tolerance)
	}

	evidence, err := p.Evidence(t.Context())
	require.NoError(t, err)
	switch improper := func(s Spread) bool { return s.Prior != nil && !isProper(s.Prior) }; {
	case slices.Contains(o.fixed, flatSD) || slices.ContainsFunc(slices.Concat(o.noise, o.model.Spreads()), improper) || strings.HasPrefix(pathOf(p), "crossed"):
		assert.True(t, math.IsNaN(evidence))
	case p.Method == Gibbs:
		assert.InDelta(t, o.logEvidence, evidence, maxZ*p.effort(0).RelError)
	default:
		assert.InDelta(t, o.logEvidence, evidence, tolerance)
	}
}
