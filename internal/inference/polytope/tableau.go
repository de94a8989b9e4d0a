package polytope

import (
	"context"
	"iter"
	"math"
	"slices"

	"credence/internal/inference/kernel"
)

// A tableau gives the basic variables as combinations of the nonbasic ones,
// whose rows are linearly independent.
type tableau struct {
	variables []variable
	unknowns  int
	basic     []equation
	nonbasic  []int

	eliminated []elimination
	stale      bool // whether there have been pivots since it was built
	work       int  // entries visited so far
}

// An equation states that a variable is Σ weights[j]·nonbasic[j].
type equation struct {
	variable int
	weights  []float64
	terms    []float64 // the largest term that has gone into each weight
}

// An elimination put a variable in the place of an unknown, which is weights
// times what the columns held after it.
type elimination struct {
	unknown, variable int
	weights           []float64
}

// newTableau relates those of the slabs that may depend on each other.
func newTableau(ctx context.Context, slabs []Slab) (*tableau, error) {
	t := new(tableau)
	t.variables, t.unknowns = entangled(slabs)
	balance(t.variables, t.unknowns)
	return t, t.build(ctx)
}

// build starts from the original rows and eliminates the unknowns, with partial
// pivoting. Variables that were nonbasic stay so, as far as they are independent.
func (t *tableau) build(ctx context.Context) error {
	preferred := make([]bool, len(t.variables))
	for _, i := range t.nonbasic {
		preferred[i] = true
	}
	t.basic, t.eliminated, t.nonbasic = nil, nil, slices.Repeat([]int{-1}, t.unknowns)
	for i, v := range t.variables {
		e := equation{i, make([]float64, t.unknowns), make([]float64, t.unknowns)}
		for k, j := range v.columns {
			e.weights[j], e.terms[j] = v.entries[k], math.Abs(v.entries[k])
		}
		t.basic = append(t.basic, e)
	}
	for q := range t.unknowns {
		if err := ctx.Err(); err != nil {
			return err
		}
		p, best, keeps := -1, 0.0, false
		for i, e := range t.basic {
			size, keep := math.Abs(e.weights[q]), preferred[e.variable]
			if size > 0 && (keep && !keeps || keep == keeps && size > best) {
				p, best, keeps = i, size, keep
			}
		}
		if p >= 0 {
			t.pivot(p, q)
			t.eliminated = append(t.eliminated, elimination{q, t.nonbasic[q], t.basic[p].weights})
			t.basic = slices.Delete(t.basic, p, p+1)
		}
	}
	rank := len(t.eliminated)
	for i, e := range t.basic {
		for j, step := range t.eliminated {
			e.weights[j], e.terms[j] = e.weights[step.unknown], e.terms[step.unknown]
		}
		t.basic[i] = equation{e.variable, e.weights[:rank], e.terms[:rank]}
	}
	t.nonbasic, t.stale = slices.DeleteFunc(t.nonbasic, func(i int) bool { return i < 0 }), false
	return nil
}

// pivot exchanges the variables of equation p and column q.
func (t *tableau) pivot(p, q int) {
	solved := &t.basic[p]
	solved.variable, t.nonbasic[q] = t.nonbasic[q], solved.variable
	divisor := -solved.weights[q]
	solved.weights[q] = -1
	const gap = 16 // zeros that are quicker to add than to skip
	runs := kernel.Runs(solved.weights, gap)
	for j, w := range solved.weights {
		if w != 0 {
			solved.weights[j], solved.terms[j] = w/divisor, math.Abs(w/divisor)
		}
	}
	for i, e := range t.basic {
		if factor := e.weights[q]; factor != 0 && i != p {
			e.weights[q], e.terms[q] = 0, 0
			for _, run := range runs {
				kernel.AxpyCancelling(factor, solved.weights[run[0]:run[1]], e.weights[run[0]:], e.terms[run[0]:], cancelled)
				t.work += 2 + (run[1]-run[0])/4
			}
		}
	}
	t.stale = true
}

// holds reports whether the original rows bear an equation out, each column to
// within a fraction of its terms.
func (t *tableau) holds(e equation, tolerance float64) bool {
	sums, terms := make([]float64, t.unknowns), make([]float64, t.unknowns)
	for v, weight := range t.members(e) {
		for k, j := range v.columns {
			sums[j] += weight * v.entries[k]
			terms[j] += math.Abs(weight * v.entries[k])
		}
		t.work += len(v.columns)
	}
	for j, sum := range sums {
		if !(math.Abs(sum) <= tolerance*terms[j]) {
			return false
		}
	}
	return true
}

// members yields the variables of an equation, written as Σ weight·variable = 0.
func (t *tableau) members(e equation) iter.Seq2[*variable, float64] {
	return func(yield func(*variable, float64) bool) {
		more := yield(&t.variables[e.variable], -1)
		for j := 0; more && j < len(e.weights); j++ {
			more = e.weights[j] == 0 || yield(&t.variables[t.nonbasic[j]], e.weights[j])
		}
	}
}

// scrub zeroes an equation's faint weights if it holds without them: they are
// rounding errors that came by way of other entries.
func (t *tableau) scrub(e equation) {
	const faint = 1e-7
	floor := faint * max(1, largest(e.weights))
	if !slices.ContainsFunc(e.weights, func(w float64) bool { return w != 0 && math.Abs(w) < floor }) {
		return
	}
	clean := equation{variable: e.variable, weights: slices.Clone(e.weights)}
	for j, w := range e.weights {
		if math.Abs(w) < floor {
			clean.weights[j] = 0
		}
	}
	if t.holds(clean, cancelled) {
		copy(e.weights, clean.weights)
	}
}

// attained reports whether there is an x at which the original rows take the
// variables' values, to within a small part of their margins or to rounding.
func (t *tableau) attained() bool {
	// An unknown that cancels to nothing still carries the rounding of the largest term behind it.
	x, sizes := make([]float64, t.unknowns), make([]float64, t.unknowns)
	for _, step := range t.eliminated {
		value := t.variables[step.variable].value
		x[step.unknown], sizes[step.unknown] = value, math.Abs(value)
	}
	for _, step := range slices.Backward(t.eliminated) {
		size := 0.0
		for j, weight := range step.weights {
			size = max(size, math.Abs(weight)*sizes[j])
		}
		x[step.unknown], sizes[step.unknown] = kernel.Dot(step.weights, x), size
	}
	for _, v := range t.variables {
		miss, terms := v.value, 0.0
		for k, j := range v.columns {
			miss -= v.entries[k] * x[j]
			terms += math.Abs(v.entries[k]) * sizes[j]
		}
		if !(math.Abs(miss) <= v.margin/64+cancelledBound*terms) {
			return false
		}
	}
	return true
}
