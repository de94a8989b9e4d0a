package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
)

// A level with few rows follows each of them so closely that no reweighting can take one out. So its effects are
// integrated out first, given the rest of the draw, which is exact and leaves ratios that vary far less
// (Vehtari, Mononen, Tolvanen, Sivula and Winther 2016, JMLR 17(103)).

// pooled is a grouping or a set: levels whose coefficients are independent given the rest, each N(mean, LLᵀ).
type pooled struct {
	units  []poolUnit
	mean   int       // a coefficient, or −1 for 0
	shocks [][]Shock // the rows of L
	scales int       // where a draw's Scales start
	z      func(row, column int) float64
}

// poolUnit is one level's coefficients, and all the rows that bear on them.
type poolUnit struct{ coefficients, rows []int }

// finestPool returns the grouping or set with the most levels that can be integrated out: those
// that fit in a block, and that no other prior or constraint names. There may be none.
func (m *Model) finestPool(o *Observations) *pooled {
	best := &pooled{}
	if o.Precision.Rows > 0 {
		return best
	}
	named := make([]bool, len(m.Names))
	mark := func(l expression.Linear) {
		for _, term := range l.Terms {
			named[term.Index] = true
		}
	}
	for _, prior := range m.Priors {
		mark(prior.Linear)
	}
	for _, c := range m.Constraints {
		mark(c.Linear)
	}
	for _, p := range append(m.groupingPools(o), m.setPools(o)...) {
		p.scales, p.units = len(m.Names), slices.DeleteFunc(p.units, func(u poolUnit) bool {
			return len(u.rows) == 0 || len(u.rows) > blockRows || slices.ContainsFunc(u.coefficients, func(j int) bool { return named[j] })
		})
		if len(p.units) > len(best.units) {
			best = p
		}
	}
	return best
}

func (m *Model) groupingPools(o *Observations) (pools []*pooled) {
	next := 0
	for f, shocks := range m.FreshEffects() {
		g, first := &m.Groupings[f], next
		p := &pooled{units: make([]poolUnit, g.Levels), mean: -1, shocks: shocks}
		p.z = func(row, column int) float64 { return o.effects(row)[first+column].Weight }
		for level := range p.units {
			for _, column := range g.Columns {
				p.units[level].coefficients = append(p.units[level].coefficients, column.First+level)
			}
		}
		for i := range o.Y {
			u := &p.units[o.effects(i)[first].Index-g.Columns[0].First]
			u.rows = append(u.rows, i)
		}
		pools, next = append(pools, p), next+len(g.Columns)
	}
	return pools
}

// setPools leaves out the members that share a row with another.
func (m *Model) setPools(o *Observations) (pools []*pooled) {
	for s, set := range m.Sets {
		p := &pooled{units: make([]poolUnit, len(set.Members)), mean: set.Mean, shocks: [][]Shock{{m.SetShock(s)}}}
		z, shared := make([]float64, len(o.Y)), make([]bool, len(o.Y))
		p.z = func(row, _ int) float64 { return z[row] }
		for i := range o.Y {
			for at, j := range set.Members {
				if u := &p.units[at]; o.X.At(i, j) != 0 {
					z[i], shared[i], u.coefficients = o.X.At(i, j), z[i] != 0, set.Members[at:at+1]
					if len(u.rows) <= blockRows {
						u.rows = append(u.rows, i)
					}
				}
			}
		}
		p.units = slices.DeleteFunc(p.units, func(u poolUnit) bool { return slices.ContainsFunc(u.rows, func(i int) bool { return shared[i] }) })
		pools = append(pools, p)
	}
	return pools
}

// rowBlock is the rows of some units, in their order, and then rows that are in none.
type rowBlock struct {
	units []poolUnit
	rows  []int
}

// pack puts each of n rows in a block, and keeps every unit whole.
func (p *pooled) pack(n int) (blocks []rowBlock) {
	add := func(rows ...int) *rowBlock {
		if blocks == nil || len(blocks[len(blocks)-1].rows)+len(rows) > blockRows {
			blocks = append(blocks, rowBlock{})
		}
		b := &blocks[len(blocks)-1]
		b.rows = append(b.rows, rows...)
		return b
	}
	packed := make([]bool, n)
	for _, u := range p.units {
		b := add(u.rows...)
		b.units = append(b.units, u)
		for _, i := range u.rows {
			packed[i] = true
		}
	}
	for i := range n {
		if !packed[i] {
			add(i)
		}
	}
	return blocks
}

// integral is one unit's regression in every draw at once. Its coefficients are mean + L·v with v ~ N(0, I),
// and its rows over v are t = [Lᵀz, residual]/sd. Each number of the algebra is a vector over the draws.
type integral struct {
	*pooled
	draws  kernel.Matrix
	factor []kernel.Matrix // the rows of [U | Uv̂], where UᵀU = I + Σ ttᵀ
	t      kernel.Matrix
	free   []float64 // 1 − a row's leverage
}

func (p *pooled) newIntegral(draws kernel.Matrix) *integral {
	q := len(p.shocks)
	g := &integral{pooled: p, draws: draws, t: kernel.NewMatrix(q+1, draws.Cols), free: make([]float64, draws.Cols)}
	for range q {
		g.factor = append(g.factor, kernel.NewMatrix(q+1, draws.Cols))
	}
	return g
}

// gather factors a unit's regression, and restates its rows' residuals with its coefficients at their prior mean.
func (g *integral) gather(u poolUnit, residuals kernel.Matrix, sds func(row int) []float64) {
	q := len(g.factor)
	for j, row := range g.factor {
		clear(row.Data)
		floats.AddConst(1, row.Row(j))
	}
	for at, i := range u.rows {
		for column, j := range u.coefficients {
			if kernel.Axpy(g.z(i, column), g.draws.Row(j), residuals.Row(at)); g.mean >= 0 {
				kernel.Axpy(-g.z(i, column), g.draws.Row(g.mean), residuals.Row(at))
			}
		}
		g.load(i, residuals.Row(at), sds(i))
		g.addOuter(1, g.t, 0)
	}
	for j, row := range g.factor {
		pivots := row.Row(j)
		for d, pivot := range pivots {
			pivots[d] = math.Sqrt(pivot)
		}
		for l := j + 1; l <= q; l++ {
			floats.Div(row.Row(l), pivots)
		}
		g.addOuter(-1, row, j+1)
	}
}

// addOuter adds sign·vvᵀ to the factor's upper triangle, from a row on.
func (g *integral) addOuter(sign float64, v kernel.Matrix, from int) {
	for j := from; j < len(g.factor); j++ {
		for l := j; l < v.Rows; l++ {
			addProducts(g.factor[j].Row(l), sign, v.Row(j), v.Row(l))
		}
	}
}

// load sets t to a row's.
func (g *integral) load(row int, residuals, sds []float64) {
	clear(g.t.Data)
	copy(g.t.Row(len(g.factor)), residuals)
	for column, shocks := range g.shocks {
		for _, shock := range shocks {
			if weight := g.z(row, column) * shock.Weight; shock.Scale == Absolute {
				floats.AddConst(weight, g.t.Row(shock.Source))
			} else {
				kernel.Axpy(weight, g.draws.Row(g.scales+shock.Scale), g.t.Row(shock.Source))
			}
		}
	}
	for j := range g.t.Rows {
		floats.Div(g.t.Row(j), sds)
	}
}

// leaveOut turns a gathered row's residuals and sds into those of its prediction from the unit's other rows.
func (g *integral) leaveOut(row int, residuals, sds []float64) {
	const leastFree = 1e-13 // Less is rounding.
	q := len(g.factor)
	g.load(row, residuals, sds)
	clear(g.free)
	floats.AddConst(1, g.free)
	for j, u := range g.factor {
		t := g.t.Row(j)
		floats.Div(t, u.Row(j))
		addProducts(g.free, -1, t, t)
		for l := j + 1; l <= q; l++ {
			addProducts(g.t.Row(l), -1, t, u.Row(l))
		}
	}
	for d, z := range g.t.Row(q) {
		free := max(g.free[d], leastFree)
		residuals[d], sds[d] = z*sds[d]/free, sds[d]/math.Sqrt(free)
	}
}
