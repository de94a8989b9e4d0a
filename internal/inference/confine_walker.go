package inference

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// confinedMode is a mode of the scales within the region, with the region's centre there.
type confinedMode struct {
	mode
	frame  frame
	centre *truncated.Centre
}

type confinedModes struct {
	modes []confinedMode
	flips []flip
}

func confinedAt(ctx context.Context, s *system, in *inequalities, sigmas []float64) (confinedMode, error) {
	region, f, err := in.place(ctx, s.frameAt(slices.Clone(sigmas)), 1)
	if err != nil {
		return confinedMode{}, err
	}
	centre, err := region.NewCentre(ctx, 1)
	return confinedMode{mode{sigmas: f.sigmas}, f, centre}, err
}

// findConfinedModes searches again, since inequalities make modes of their own:
// where they force two noise groups to agree, either group may be the one in error.
func findConfinedModes(ctx context.Context, s *system, in *inequalities) (confinedModes, error) {
	k := float64(s.k)
	modes, flips, err := findModes(ctx, s, k*k*(2*float64(len(in.Slabs))+0.3*k*float64(len(s.blocks))), func(sigmas, squares []float64) (float64, error) {
		m, err := confinedAt(ctx, s, in, sigmas)
		if err != nil {
			return 0, err
		}
		spread := m.centre.Spread()
		f := m.frame.moved(truncated.Coordinates{Origin: m.centre, Basis: &spread})
		for g := range squares {
			rows := f.whiten(s.blocks[g].Rows.Matrix)
			squares[g] = kernel.Dot(rows.Data, rows.Data)
		}
		return s.logMarginal(m.frame) + m.centre.LogProbability(), nil
	})
	confined := make([]confinedMode, len(modes))
	for i := 0; i < len(modes) && err == nil; i++ {
		confined[i], err = confinedAt(ctx, s, in, modes[i].sigmas)
	}
	return confinedModes{confined, flips}, err
}

// walker is the Gibbs sampler within inequalities for any model. Given the
// scales, it walks over the constrained coordinates with the others integrated
// out, then draws those; given β, it draws the scales as ever.
type walker struct {
	sys     *system
	modes   modes
	stances []*stance // one for each mode
	sweeps  int       // of the walk, for each factorisation
}

// stance is the coordinates that suit one mode: θ is the free ones, then the walk's.
type stance struct {
	*whitened
	walk    *truncated.Walk
	origin  []float64     // β at θ = 0,
	axes    kernel.Matrix // and its change with each element of θ, as a row
	inverse *mat.LU       // of root; only where there are several modes
	flips   []flip
}

func newWalker(s *system, found confinedModes, axes truncated.Axes) *walker {
	w := &walker{sys: s}
	for _, m := range found.modes {
		walk := m.centre.NewWalk(axes)
		f := m.frame.moved(walk.Coordinates())
		for i := range f.root.Rows {
			row := f.root.Row(i)
			copy(row, slices.Concat(row[walk.Dims:], row[:walk.Dims]))
		}
		st := &stance{whitened: newWhitened(s, f), walk: walk, origin: s.pins.Solution(f.centre), axes: s.pins.Lift(f.root).Transpose()}
		if len(found.modes) > 1 {
			st.inverse = new(mat.LU)
			st.inverse.Factorize(mat.NewDense(s.k, s.k, f.root.Data))
		}
		w.modes, w.stances = append(w.modes, m.mode), append(w.stances, st)
	}
	w.sweeps = 1 + int(w.stances[0].cost/w.stances[0].walk.Cost()/2)

	// A flip must be undone along the same axes, whichever stance it leads to.
	first := w.stances[0]
	flipAxes := first.flipAxes(found.flips, first.sigmas)
	first.flips = first.withAxes(found.flips, flipAxes)
	for _, st := range w.stances[1:] {
		restated := make([]kernel.Matrix, len(flipAxes))
		for i, axes := range flipAxes {
			restated[i] = kernel.Product(axes, first.root.Transpose())
			for j := range axes.Rows {
				_ = st.solve(restated[i].Row(j)) // If this fails, so does the first change to this stance.
			}
		}
		st.flips = st.withAxes(found.flips, restated)
	}
	return w
}

// solve restates a change in γ as one in θ.
func (st *stance) solve(change []float64) error {
	v := mat.NewVecDense(len(change), change)
	err := st.inverse.SolveVecTo(v, false, v)
	// Axes of very different lengths draw a warning on conditioning, but cost no accuracy.
	if condition, ok := errors.AsType[mat.Condition](err); ok && !math.IsInf(float64(condition), 1) {
		return nil
	}
	return err
}

// cost is that of a step.
func (w *walker) cost() float64 {
	st := w.stances[0]
	flipping := float64(len(st.flips)) * (300 + 5*float64(st.rows.Rows))
	if scans, cost := st.usualSweep(); scans > 0 {
		return cost + float64(scans)*st.walk.Cost() + flipping
	}
	return st.cost + float64(w.sweeps)*st.walk.Cost() + flipping
}

func (w *walker) newChain(chain, steps int) *walkerChain {
	c := &walkerChain{walker: w, at: chain % len(w.modes), steps: steps}
	for _, st := range w.stances {
		c.states, c.positions = append(c.states, st.newConditional()), append(c.positions, st.walk.NewPosition())
	}
	c.states[c.at].measure()
	d := w.stances[0].walk.Dims
	c.scales, c.normal = slices.Clone(w.modes[c.at].sigmas), truncated.Normal{Offset: make([]float64, d), Columns: kernel.NewMatrix(d, d)}
	return c
}

// walkerChain keeps its state in the stance of the mode nearest to its scales.
type walkerChain struct {
	*walker
	states    []*conditional
	positions []*truncated.Position
	at, steps int
	scales    []float64
	normal    truncated.Normal
}

func (c *walkerChain) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (int, error) {
	beta := make([]float64, len(c.sys.names))
	for i := range dst.Cols {
		for range c.steps {
			if _, err := c.advance(ctx, rng); err != nil {
				return 0, err
			}
		}
		st := c.stances[c.at]
		kernel.Combine(beta, st.axes, c.states[c.at].theta[:c.sys.k])
		for j, v := range beta {
			dst.Set(j, i, st.origin[j]+v)
		}
		for g, sigma := range c.scales {
			dst.Set(len(beta)+g, i, sigma)
		}
	}
	return dst.Cols, nil
}

func (c *walkerChain) advance(ctx context.Context, rng *random.Stream) (*conditional, error) {
	if len(c.modes) > 1 {
		c.jump(rng)
	}
	state, walk, position := c.states[c.at], c.stances[c.at].walk, c.positions[c.at]
	k, free := c.sys.k, c.sys.k-walk.Dims
	copy(position.Y, state.theta[free:k])
	walk.Locate(position)
	scans := state.scans(c.scales)
	for range scans {
		state.scan(func(j int, precision, slope float64) float64 {
			if j < free {
				return normalStep(precision, slope, rng.Normal())
			}
			return walk.Step(rng, position, j-free, precision, slope)
		})
	}
	if scans == 0 {
		c.sweep(rng, state, walk, position)
	}
	if flips := c.stances[c.at].flips; len(flips) > 0 {
		state.flip(rng, flips, c.scales, func(theta, axis []float64) (lo, hi float64) {
			copy(position.Y, theta[free:k])
			return walk.Chord(position, axis[free:k])
		})
	}

	if err := state.drawScales(rng, c.scales); err != nil {
		return nil, err
	}
	if len(c.modes) > 1 {
		if err := c.changeStance(c.modes.nearest(c.sys, c.scales)); err != nil {
			return nil, err
		}
	}
	return state, ctx.Err()
}

// sweep walks with the free coordinates integrated out, and then draws those.
func (c *walkerChain) sweep(rng *random.Stream, state *conditional, walk *truncated.Walk, position *truncated.Position) {
	k, free := c.sys.k, c.sys.k-walk.Dims
	state.given(c.scales)

	// The factor's last rows are the walk's coordinates' own, with the free ones integrated out.
	for i := range walk.Dims {
		row := state.factor.Row(free + i)
		for j := i; j < walk.Dims; j++ {
			c.normal.Columns.Set(j, i, row[free+j])
		}
		c.normal.Offset[i] = -row[k]
	}
	c.normal.Refresh()
	position.Enter(&c.normal)
	for range c.sweeps {
		walk.Sweep(rng, position, &c.normal, 1)
	}
	copy(state.theta[free:k], position.Y)
	for j := range free {
		row := state.factor.Row(j)
		state.theta[j] = row[k] + rng.Normal() - kernel.Dot(row[free:k], position.Y)
	}
	kernel.SolveUpper(state.factor, state.theta[:free])
	state.measure()
}

// jump proposes the scales of another mode, and the point that has the same θ in that mode's stance.
func (c *walkerChain) jump(rng *random.Stream) {
	to, scales := c.modes.propose(rng, c.sys, c.scales)
	if scales == nil {
		return
	}
	here, there, walk := c.states[c.at], c.states[to], c.stances[to].walk
	copy(there.theta, here.theta)
	copy(c.positions[to].Y, here.theta[c.sys.k-walk.Dims:c.sys.k])
	if !walk.Locate(c.positions[to]) {
		return
	}
	there.measure()
	if there.logJoint(scales)-here.logJoint(c.scales) > -rng.Exponential() {
		c.at, c.scales = to, scales
	}
}

// changeStance restates the same point in another stance.
func (c *walkerChain) changeStance(to int) error {
	if to == c.at {
		return nil
	}
	k, old, st := c.sys.k, c.stances[c.at], c.stances[to]
	offset := c.states[to].theta[:k]
	for i := range offset {
		offset[i] = old.centre[i] - st.centre[i] + kernel.Dot(old.root.Row(i), c.states[c.at].theta[:k])
	}
	c.at = to
	err := st.solve(offset)
	c.states[to].measure()
	return err
}
