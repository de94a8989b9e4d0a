package inference

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// study describes a hierarchical model, to simulate from and to fit.
// Its fixed coefficients are b0, which is the intercept, b1, …, and then a set's mu.
type study struct {
	rows     int
	fixed    []float64 // the sd of each one's prior, about fixedMean; 0 pins it
	noise    []Spread  // the groups share the rows equally
	terms    []varying
	set      *Spread // its members are the fixed coefficients that are marked inSet
	other    *Spread // a second set, whose mean comes before mu
	xMean    float64 // the slopes' columns are N(xMean + ½, 1)
	gap      float64 // is added to y, unknown to the prior
	weighted bool
	relative bool
	further  []belief
	walls    []string
	options  Options
}

const (
	fixedMean = 0.3
	flatSD    = math.MaxFloat64
	inSet     = -1
	inOther   = -2
)

// varying is a grouping whose columns are the first few fixed ones. Its effects are a[0], …, and then b1:a[0], ….
type varying struct {
	name       string
	levels     int
	level      func(row int) int // before it is wrapped to the levels
	taus       []Spread
	correlated bool
}

// belief is a further prior: the two sides of an equation differ by N(0, sd²).
type belief struct {
	equation string
	sd       float64
}

// twoSets is the fixed coefficients of a study with two sets, which have so many members in all that chains scan them.
func twoSets() []float64 {
	return slices.Concat([]float64{2}, slices.Repeat([]float64{inSet, inOther}, 12), []float64{1, 0.5})
}

func inTurn(name string, levels int, taus ...Spread) varying {
	return varying{name: name, levels: levels, level: func(row int) int { return row }, taus: taus}
}

// across is a factor b, which crosses one that takes the same number of levels in turn.
func across(levels int, taus ...Spread) varying {
	return varying{name: "b", levels: levels, level: func(row int) int { return row + row/levels*(1+row%3) }, taus: taus}
}

// nearly holds a factor that takes more levels in turn, but for some rows.
func nearly(name string, levels, finer int, taus ...Spread) varying {
	return varying{name: name, levels: levels, level: func(row int) int { return row%finer + row%6/5*(1+row/finer) }, taus: taus}
}

func (v varying) jointly() varying {
	v.correlated = true
	return v
}

// eachLevel repeats a constraint, with each level for its %d.
func eachLevel(format string, levels int) (texts []string) {
	for level := range levels {
		texts = append(texts, fmt.Sprintf(format, level))
	}
	return texts
}

// trial is a simulated study.
type trial struct {
	study
	model  *Model
	design *mat.Dense // √w·[X Z]
	y      []float64  // weighted alike
	truth  []float64  // in the order of a draw, as far as the correlations
}

// lay makes the design and the model, all but y.
func (s study) lay(tb testing.TB, rng *rand.Rand) *trial {
	tb.Helper()
	m, k := &Model{Relative: s.relative}, len(s.fixed)
	members := map[float64][]int{}
	for j, sd := range s.fixed {
		if m.Names = append(m.Names, fmt.Sprint("b", j)); sd < 0 {
			members[sd] = append(members[sd], j)
		} else if sd != flatSD {
			m.withPrior(fixedMean, sd, unit(k, j)...)
		}
	}
	if s.set != nil {
		m.Names[k-1], m.Sets = "mu", []Set{{Spread{"set", s.set.Prior, s.set.SD}, members[inSet], k - 1}}
	}
	if s.other != nil {
		m.Sets = append(m.Sets, Set{Spread{"other", s.other.Prior, s.other.SD}, members[inOther], k - 2})
	}
	for _, v := range s.terms {
		g := Grouping{Name: v.name, Levels: v.levels, Codes: make([]int32, s.rows), Z: kernel.NewMatrix(len(v.taus), s.rows)}
		for j, tau := range v.taus {
			if tau.Name = v.name; j > 0 {
				tau.Name = m.Names[j] + ":" + v.name
			}
			g.Columns = append(g.Columns, EffectColumn{Spread: tau, Label: m.Names[j], First: len(m.Names), Joined: j > 0 && v.correlated})
			m.Names = append(m.Names, eachLevel(tau.Name+"[%d]", v.levels)...)
		}
		m.Groupings = append(m.Groupings, g)
	}
	for _, b := range s.further {
		stated := (&Model{Names: m.Names}).withConstraints(tb, b.equation)
		m.Priors = append(m.Priors, PriorRow{Linear: stated.Constraints[0].Linear, SD: b.sd})
	}

	tr := &trial{study: s, model: m.withConstraints(tb, s.walls...), design: mat.NewDense(s.rows, len(m.Names), nil), y: make([]float64, s.rows)}
	for i := range s.rows {
		row := tr.design.RawRowView(i)
		if row[0] = 1; s.weighted {
			row[0] = 0.5 + 2*rng.Float64()
		}
		for j := 1; j < k-len(m.Sets); j++ {
			row[j] = row[0] * (s.xMean + 0.5 + rng.NormFloat64())
		}
		for f, g := range m.Groupings {
			g.Codes[i] = int32(s.terms[f].level(i) % g.Levels)
			for j, column := range g.Columns {
				row[column.First+int(g.Codes[i])] = row[j]
				g.Z.Set(j, i, row[j])
			}
		}
	}
	return tr
}

func (s study) noiseOf(row int) int { return row * len(s.noise) / s.rows }

// simulate draws the parameters from their prior, and then data. It leaves out the further priors and the walls.
func (s study) simulate(tb testing.TB, rng *rand.Rand) *trial {
	tb.Helper()
	tr := s.lay(tb, rng)
	var scales, correlations []float64
	draw := func(spread Spread) float64 {
		if spread.Prior == nil {
			return spread.SD
		}
		sd := 1.0
		if isProper(spread.Prior) {
			sd = drawFromPrior(rng, spread.Prior)
		}
		scales = append(scales, sd)
		return sd
	}
	var sigmas []float64
	for _, noise := range s.noise {
		sigmas = append(sigmas, draw(noise))
	}
	beta := make([]float64, len(tr.model.Names))
	for j, sd := range s.fixed {
		if sd == flatSD {
			sd = 1
		} else if s.relative {
			sd *= sigmas[0]
		}
		beta[j] = fixedMean + sd*rng.NormFloat64()
	}
	for _, set := range tr.model.Sets {
		tau := draw(set.Spread)
		for _, j := range set.Members {
			beta[j] = beta[set.Mean] + tau*rng.NormFloat64()
		}
	}
	for f, g := range tr.model.Groupings {
		root, stated := drawCorrelations(rng, len(g.Columns), s.terms[f].correlated)
		correlations = append(correlations, stated...)
		z := mat.NewDense(len(g.Columns), g.Levels, nil)
		z.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, z)
		z.Mul(root, z)
		for j, column := range g.Columns {
			floats.ScaleTo(beta[column.First:][:g.Levels], draw(column.Spread), z.RawRowView(j))
		}
	}
	for i := range tr.y {
		tr.y[i] = floats.Dot(tr.design.RawRowView(i), beta) + s.gap*tr.design.At(i, 0) + sigmas[s.noiseOf(i)]*rng.NormFloat64()
	}
	tr.truth = slices.Concat(beta, scales, correlations)
	return tr.observe()
}

// drawCorrelations draws from LKJ(1), which is uniform on the valid matrices, and returns a lower root too.
func drawCorrelations(rng *rand.Rand, size int, correlated bool) (root *mat.TriDense, correlations []float64) {
	for {
		c := mat.NewSymDense(size, nil)
		for j := range size {
			c.SetSym(j, j, 1)
			for l := j + 1; correlated && l < size; l++ {
				c.SetSym(j, l, 2*rng.Float64()-1)
				correlations = append(correlations, c.At(j, l))
			}
		}
		if factor := new(mat.Cholesky); factor.Factorize(c) {
			root = new(mat.TriDense)
			factor.LTo(root)
			return root, correlations
		}
		correlations = nil
	}
}

// observe gives the model the trial's design and y.
func (tr *trial) observe() *trial {
	m, k := tr.model, len(tr.fixed)
	rows, logWeights := make([][][]float64, len(tr.noise)), make([]float64, len(tr.noise))
	m.Groups, m.Rows = nil, Rows{Columns: kernel.NewMatrix(k+1, tr.rows), Ends: make([]int, len(tr.noise))}
	for i, y := range tr.y {
		g, row := tr.noiseOf(i), append(slices.Clone(tr.design.RawRowView(i)[:k]), y)
		rows[g], logWeights[g], m.Rows.Ends[g] = append(rows[g], row), logWeights[g]+2*math.Log(row[0]), i+1
		for j, v := range row {
			m.Rows.Columns.Set(j, i, v)
		}
	}
	for g, noise := range tr.noise {
		if m.Groups = append(m.Groups, group(fmt.Sprint(g), noise.Prior, rows[g]...)); noise.Prior == nil {
			m.Groups[g].SD = noise.SD
		}
		m.Groups[g].LogWeight = logWeights[g]
	}
	return tr
}

// fill returns a chain, with a row for each coefficient and then each of the model's Scales.
func (tr *trial) fill(tb testing.TB, sampler Sampler, seed uint64, count int) kernel.Matrix {
	tb.Helper()
	draws := kernel.NewMatrix(len(tr.model.Names)+len(tr.model.Scales()), count)
	_, err := sampler.Fill(tb.Context(), random.New(seed), draws)
	require.NoError(tb, err)
	return draws
}

// pathOf names the machinery that computes a posterior.
func pathOf(p *Posterior) string {
	h, ok := p.free.(*levels)
	switch {
	case !ok:
		return "dense " + string(p.Method)
	case h.given != nil:
		return "sparse " + string(p.Method)
	case !h.sparse.Nested() && h.chains.Scans():
		return "crossed and scanned"
	case !h.sparse.Nested():
		return "crossed"
	case h.chains.Scans():
		return "scanned"
	case len(h.dense) > h.ordinary:
		return "promoted"
	}
	return "nested"
}

// lessIfShort is a number of draws or replicates.
func lessIfShort(count int) int {
	if testing.Short() {
		return count / 10
	}
	return count
}

// Some scales for studies.
var (
	tScale       = Spread{Prior: HalfT{Nu: 4, Scale: 1}}
	normalScale  = Spread{Prior: HalfNormal{Scale: 1.2}}
	invChi2Scale = Spread{Prior: InvChi2{Nu: 6, Squares: 4}}
	logFlatScale = Spread{Prior: InvChi2{}}
	flatScale    = Spread{Prior: InvChi2{Nu: -1}}
	knownScale   = Spread{SD: 0.7}
)
