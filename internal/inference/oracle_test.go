package inference

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
)

// gridPoint is one value of the scales, with the normal posterior of β there.
type gridPoint struct {
	weight     float64
	sigmas     []float64
	mean       *mat.VecDense
	covariance *mat.SymDense
}

// oracle integrates over the log scales by the trapezoid rule, solving the
// normal equations afresh at each point. It shares no code with Fit.
type oracle struct {
	points      []gridPoint
	logEvidence float64 // valid where there is one prior row for each coefficient
}

func newOracle(m *Model, from, to, step float64) *oracle {
	o := &oracle{}
	var visit func(sigmas []float64, weight float64)
	visit = func(sigmas []float64, weight float64) {
		switch g := len(sigmas); {
		case g == len(m.Groups):
			o.points = append(o.points, solveAt(m, sigmas, weight))
		case m.Groups[g].Prior == nil:
			visit(append(sigmas[:g:g], m.Groups[g].SD), weight)
		default:
			for u := from; u <= to; u += step {
				sigma := math.Exp(u)
				visit(append(sigmas[:g:g], sigma), weight*step*sigma*priorDensity(m.Groups[g].Prior, sigma))
			}
		}
	}
	visit(nil, 1)
	total := o.expect(func(gridPoint) float64 { return 1 })
	for i := range o.points {
		o.points[i].weight /= total
	}
	o.logEvidence = math.Log(total)
	return o
}

func solveAt(m *Model, sigmas []float64, weight float64) gridPoint {
	k := len(m.Names)
	gram, logDensity := mat.NewSymDense(k+1, nil), 0.0
	add := func(row []float64, sd float64) {
		gram.SymRankOne(gram, 1/(sd*sd), mat.NewVecDense(k+1, row))
		logDensity -= math.Log(sd * math.Sqrt(2*math.Pi))
	}
	for g, group := range m.Groups {
		for i := range group.Data.Rows {
			add(group.Data.Row(i), sigmas[g])
		}
	}
	for _, prior := range m.Priors {
		if m.Relative {
			prior.SD *= sigmas[0]
		}
		add(dense(prior.Linear, k), prior.SD)
	}
	var factor mat.Cholesky
	factor.Factorize(gram.SliceSym(0, k))
	p := gridPoint{sigmas: sigmas, mean: mat.NewVecDense(k, nil), covariance: mat.NewSymDense(k, nil)}
	right := mat.NewVecDense(k, mat.Col(nil, k, gram)[:k])
	_, _ = factor.SolveVecTo(p.mean, right), factor.InverseTo(p.covariance) // Errors only warn of conditioning.
	logDensity += (float64(k)*math.Log(2*math.Pi) - factor.LogDet() - gram.At(k, k) + mat.Dot(right, p.mean)) / 2
	p.weight = weight * math.Exp(logDensity)
	return p
}

func (o *oracle) expect(f func(gridPoint) float64) float64 {
	sum := 0.0
	for _, p := range o.points {
		sum += p.weight * f(p)
	}
	return sum
}

func (o *oracle) moments(j int) (mean, sd float64) {
	mean = o.expect(func(p gridPoint) float64 { return p.mean.AtVec(j) })
	return mean, math.Sqrt(o.expect(func(p gridPoint) float64 { return p.covariance.At(j, j) + math.Pow(p.mean.AtVec(j)-mean, 2) }))
}

func (o *oracle) cdf(j int, x float64) float64 {
	return o.expect(func(p gridPoint) float64 {
		return distuv.Normal{Mu: p.mean.AtVec(j), Sigma: math.Sqrt(p.covariance.At(j, j))}.CDF(x)
	})
}

// requireDraws holds draws to the oracle: each coefficient at three points of its distribution, and each log σ.
func (o *oracle) requireDraws(t *testing.T, m *Model, p *Posterior) {
	t.Helper()
	draws := drawsOf(t, p, 1, 100_000)
	for j := range m.Names {
		mean, sd := o.moments(j)
		for _, x := range []float64{mean - sd/2, mean, mean + sd/3} {
			requireMean(t, o.cdf(j, x), below(x, draws.Row(j)), m.Names[j])
		}
	}
	row := len(m.Names)
	for g, group := range m.Groups {
		if group.Prior != nil {
			logs := draws.Row(row)
			for i, sigma := range logs {
				logs[i] = math.Log(sigma)
			}
			requireMean(t, o.expect(func(p gridPoint) float64 { return math.Log(p.sigmas[g]) }), logs, "log sigma")
			row++
		}
	}
}

var line = [][]float64{{1, -2, -0.9}, {1, -1, 0.8}, {1, 0, 0.7}, {1, 0.5, 2.1}, {1, 1, 1.6}, {1, 2, 3.9}, {1, 3, 3.8}, {1, 3.5, 5.4}}

func oneScaleModels() map[string]*Model {
	relative := func(m *Model) *Model { m.Relative = true; return m }
	priors := func(m *Model) *Model { return m.withPrior(0, 2, 1).withPrior(0.3, 0.25, 0, 1) }
	return map[string]*Model{
		"conjugate":          relative(priors(newModel(group("", InvChi2{Nu: 3, Squares: 2}, line...)))),
		"relative half-t":    relative(priors(newModel(group("", HalfT{Nu: 2, Scale: 0.3}, line...)))),
		"absolute":           priors(newModel(group("", InvChi2{Nu: 3, Squares: 2}, line...))),
		"flat intercept":     newModel(group("", InvChi2{}, line...)).withPrior(0, 0.2, 0, 1),
		"flat half-normal":   newModel(group("", HalfNormal{Scale: 0.2}, line...)),
		"contrast and known": newModel(group("a", nil, line[:3]...), group("b", HalfT{Nu: 4, Scale: 1}, line[3:]...)).withPrior(0, 1, 1, -1),
		"one row":            priors(newModel(group("", InvChi2{Nu: 9, Squares: 4}, line[0]))),
		"collinear":          newModel(group("", HalfNormal{Scale: 1}, []float64{1, 2, 1}, []float64{2, 4, 3}, []float64{3, 6, 2})).withPrior(1, 1, 1).withPrior(0, 3, 0, 1),
		"two modes":          newModel(sample("", InvChi2{}, 29.2, 30.9, 30.1, 29.5, 30.4, 31.0, 29.9)).withPrior(0, 4.6, 1),
	}
}

func TestOneScaleSummariesMatchBruteForce(t *testing.T) {
	long(t)
	const tolerance = 1e-7 // The oracle's normal equations lose about half the digits at the grid's ends.
	for name, m := range oneScaleModels() {
		t.Run(name, func(t *testing.T) {
			o, p := newOracle(m, -4, 10, 0.02), fit(t, m, Options{})
			for j := range m.Names {
				a := make([]float64, j+1)
				a[j] = 1
				marginal := p.Marginal(quantity(a...))
				mean, sd := o.moments(j)
				assert.InDelta(t, mean, marginal.Mean(), tolerance*sd)
				assert.InEpsilon(t, sd, marginal.SD(), tolerance)
				for _, level := range []float64{1e-6, 0.025, 0.4, 0.99} {
					x := marginal.Quantile(level)
					assert.InEpsilon(t, level, o.cdf(j, x), 100*tolerance)
					assert.InEpsilon(t, 1-level, marginal.Survival(x), tolerance)
				}
			}
			sigma, sigma2 := p.ScaleMarginals()
			power := func(n float64) float64 {
				return o.expect(func(p gridPoint) float64 { return math.Pow(p.sigmas[len(p.sigmas)-1], n) })
			}
			assert.InEpsilon(t, power(1), sigma.Mean(), tolerance)
			assert.InEpsilon(t, math.Sqrt(power(2)-power(1)*power(1)), sigma.SD(), tolerance)
			assert.InEpsilon(t, math.Sqrt(power(4)-power(2)*power(2)), sigma2.SD(), 10*tolerance)

			if len(m.Priors) == len(m.Names) && isProper(m.Groups[len(m.Groups)-1].Prior) {
				assert.InDelta(t, o.logEvidence, p.LogEvidence, tolerance)
			} else {
				assert.True(t, math.IsNaN(p.LogEvidence))
			}
		})
	}
}

func TestOneScaleDrawsMatchBruteForce(t *testing.T) {
	long(t)
	for name, m := range oneScaleModels() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOracle(m, -4, 10, 0.05)
			o.requireDraws(t, m, fit(t, m, Options{}))
			o.requireDraws(t, m, fit(t, m, Options{Gibbs: true}))
		})
	}
}

func TestNoiseGroupsMatchBruteForce(t *testing.T) {
	long(t)
	for name, m := range map[string]*Model{
		"default priors": newModel(group("a", InvChi2{}, line[:4]...), group("b", InvChi2{}, line[4:]...)),
		"mixed priors": newModel(group("a", HalfNormal{Scale: 1}, line[:3]...), group("b", HalfT{Nu: 1, Scale: 0.1}, line[3:]...)).
			withPrior(0.5, 0.3, 0, 1),
		// Either group may be the precise one. Plain Gibbs stays with whichever it believes first.
		"groups that disagree": newModel(
			sample("a", InvChi2{}, 0.1, -0.2, 0.3, 0, -0.1, 0.2, -0.3, 0.1), sample("b", InvChi2{}, 20.1, 19.8, 20.3, 20, 19.9, 20.2, 19.7, 20.3)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := fit(t, m, Options{})
			require.Equal(t, Gibbs, p.Method)
			newOracle(m, -4, 7, 0.1).requireDraws(t, m, p)
		})
	}
}

// With flat coefficients and a flat σ the posterior is conjugate, and a half-t
// of enormous scale is the same to many digits. It must stay so at any n and in any units.
func TestQuadratureMatchesTheClosedFormAtAnySize(t *testing.T) {
	for _, n := range []float64{7, 1e3, 1e9} {
		for _, unit := range []float64{1e-40, 1, 1e40} {
			build := func(prior ScalePrior) *Model {
				g := group("", prior, []float64{math.Sqrt(n), 3 * unit * math.Sqrt(n)}, []float64{0, unit * math.Sqrt(n)})
				g.N = n
				return newModel(g)
			}
			exact := fit(t, build(InvChi2{Nu: -1}), Options{})
			for _, m := range []*Model{build(HalfT{Nu: 1, Scale: 1e15 * unit}), build(InvChi2{Nu: -1}).withPrior(0, 1e15*unit, 1)} {
				p := fit(t, m, Options{})
				require.Equal(t, Quadrature, p.Method)
				wantSigma, _ := exact.ScaleMarginals()
				gotSigma, _ := p.ScaleMarginals()
				for _, pair := range [][2]Marginal{{exact.Marginal(quantity(1)), p.Marginal(quantity(1))}, {wantSigma, gotSigma}} {
					want, got := pair[0], pair[1]
					assert.InDelta(t, want.Mean(), got.Mean(), 1e-6*want.SD())
					assert.InEpsilon(t, want.SD(), got.SD(), 1e-6)
					assert.InDelta(t, want.Quantile(0.001), got.Quantile(0.001), 1e-5*want.SD())
				}
			}
		}
	}
}

func TestATightPriorActsAsAPin(t *testing.T) {
	pinned := fit(t, newModel(group("", InvChi2{}, line...)).withPrior(40, 0, 1, 1), Options{}).Marginal(quantity(1))
	tight := fit(t, newModel(group("", InvChi2{}, line...)).withPrior(40, 1e-13, 1, 1), Options{}).Marginal(quantity(1))
	assert.InEpsilon(t, pinned.Mean(), tight.Mean(), 1e-9)
	assert.InEpsilon(t, pinned.SD(), tight.SD(), 1e-7)
}

func TestAPriorBelowRoundingActsAsAPinInAChain(t *testing.T) {
	build := func(sd float64) *Model {
		return newModel(group("a", InvChi2{}, line[:4]...), group("b", InvChi2{}, line[4:]...)).withPrior(2.2, sd, 1, 0.7)
	}
	for _, sd := range []float64{1e-25, 1e-100} {
		assert.Equal(t, drawsOf(t, fit(t, build(0), Options{}), 1, 50), drawsOf(t, fit(t, build(sd), Options{}), 1, 50))
	}
}

func TestManySmallGroupsEachLackAnSD(t *testing.T) {
	const k = 400
	groups := make([]Group, k)
	for g := range groups {
		rows := make([][]float64, 3+g%2) // Three rows give a t on 2 degrees of freedom.
		for i := range rows {
			rows[i] = make([]float64, k+1)
			rows[i][g], rows[i][k] = 1, float64(i*i)
		}
		groups[g] = group("g", InvChi2{}, rows...)
	}
	p := fit(t, newModel(groups...), Options{})
	assert.InDelta(t, 2, p.Order(quantity(1)), 0)
	assert.Greater(t, p.Order(quantity(0, 1, 0, -1)), 2.0)
	assert.InDelta(t, 2, p.Order(quantity(0, 1, 1e-3)), 0)
}
