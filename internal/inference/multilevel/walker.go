package multilevel

import (
	"cmp"
	"context"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// Walker makes Markov chains within walls, each of which says that a function of x is not negative.
//
// Given the scales, a family's whitened coordinates z are independent normals.
// A sweep draws each within the walls, which is nearly independent where few of them
// press. Where many do, or two face each other closely, those steps cannot move what the walls
// share, so that also slides with the walls' own effects making up for it. In the same way the
// scales move once with z held and once with x held (Yu and Meng 2011, JCGS 20, 531–570).
type Walker struct {
	*Model
	walls      []expression.Linear
	directions kernel.Matrix // over γ, one a row: more to move along
	layouts    []wallLayout  // by family
	scanner    *scanner      // nil if every sweep is full
	paces      []pace        // by element of φ
	start      *state
	peaks      peaks
}

// wallLayout is the walls along one family's tree.
type wallLayout struct {
	projections []projection
	starts      []int // of each wall's slopes
	// touches lists the walls that each effect's z moves, by its place in x.
	touches map[int][]touch
	order   []int
	// held has the levels that the walls reach, and the root, if that leaves any to integrate out.
	held []stop
	// pivots has, for each wall, the place of the z that can make up for others along it.
	pivots  []pivot
	sliding []int // places
}

type touch struct{ wall, slope int }

// Axes returns a basis of γ, one a row, that suits any walls on γ alone, given its triangle.
type Axes func(root kernel.Matrix, kind truncated.Axes) (kernel.Matrix, error)

// NewWalker warms a chain up from a point inside the walls, where γ has the given triangle.
func (s *Sampler) NewWalker(ctx context.Context, rng *random.Stream, walls []expression.Linear, inside []float64, root kernel.Matrix, axes Axes) (*Walker, error) {
	directions, err := axes(root, truncated.Rounded)
	if err != nil {
		return nil, err
	}
	w := &Walker{Model: s.Model, walls: walls, directions: directions, start: s.newState(), peaks: s.peaks}
	w.start.copyFrom(s.start)
	copy(w.start.x, inside)
	w.paces = make([]pace, len(w.guess))
	for family, f := range w.families {
		w.layouts = append(w.layouts, w.layOut(f))
		for _, i := range f.collapsed() {
			if w.paces[i][holdingZ] = firstPace; w.layouts[family].held != nil {
				w.paces[i][holdingReached] = firstPace
			}
		}
	}
	chain := w.NewChain(5 * WarmUp)
	if !chain.measure() {
		return nil, fault.New(fault.InfeasibleConstraints, "/constraints",
			"the room that the inequalities leave is lost in the rounding of the coefficients: widen it, state it as an equality, or centre the columns")
	}
	chain.learning = true
	if _, _, err = chain.Step(ctx, rng); err == nil && w.hasOnlySets() && !w.peaks.apart() {
		err = w.addScans(ctx, rng, chain, axes)
	}
	w.start = chain.state
	return w, err
}

// addScans suits them to the mean scales of some more sweeps, since the walls may have moved those far.
func (w *Walker) addScans(ctx context.Context, rng *random.Stream, chain *WalkerChain, axes Axes) error {
	const sweeps = 2 * WarmUp
	typical := w.newState()
	clear(typical.phi)
	chain.steps = 1
	for range sweeps {
		if _, _, err := chain.Step(ctx, rng); err != nil {
			return err
		}
		kernel.Axpy(1.0/sweeps, chain.phi, typical.phi)
	}
	typical.enter(0)
	along, err := axes(typical.trees[0].root, truncated.AlongWalls)
	if err == nil && along.Rows > 0 {
		w.scanner, err = typical.newSetScanner(ctx, w.Cost(), w.walls, along)
	}
	return err
}

func (w *Walker) layOut(f *family) wallLayout {
	l := wallLayout{starts: []int{0}, touches: map[int][]touch{}}
	for i, wall := range w.walls {
		p := f.project(wall.Terms)
		for at, place := range p.places[:len(p.places)-w.k] {
			if l.touches[place] == nil {
				l.order = append(l.order, place)
			}
			l.touches[place] = append(l.touches[place], touch{i, l.starts[i] + at})
		}
		l.pivots = append(l.pivots, pivotOf(&p, w.k, l.starts[i]))
		l.projections, l.starts = append(l.projections, p), append(l.starts, l.starts[i]+len(p.places))
	}
	l.settlePivots()
	effects, dense := 0, false
	for _, own := range f.own {
		effects, dense = effects+own.Levels*own.width, dense || own.Dense.Rows > 0
	}
	if len(l.order) < effects && (len(l.order) > 0 || dense) { // Otherwise moveScales does as much.
		seen := map[stop]bool{}
		for _, p := range l.projections {
			for _, s := range p.stops {
				if s = (stop{tier: s.tier, level: s.level}); !seen[s] {
					l.held, seen[s] = append(l.held, s), true
				}
			}
		}
	}
	return l
}

// Cost is roughly the nanoseconds that a sweep takes.
func (w *Walker) Cost() float64 {
	if w.scanner != nil {
		return w.scanner.cost
	}
	cost, k, walls := w.scalesCost(), float64(w.k), float64(len(w.walls))
	for family, f := range w.families {
		tries := 3.0
		for _, i := range f.collapsed() {
			if tries += w.paces[i].tries(holdingZ); w.layouts[family].held != nil {
				tries += w.paces[i].tries(holdingReached)
			}
		}
		cost += tries*f.cost() + f.couplingCost() + walls*(150+k*k+20*k) + (k+float64(w.directions.Rows))*(60+k*k+walls*(3+0.1*k))
	}
	return cost
}

// WalkerChain is a Markov chain on the posterior within the walls.
type WalkerChain struct {
	*state
	walker              *Walker
	steps, done, full   int // sweeps; the full ones were not scans
	spaces              []passSpace
	learning            bool
	before              []float64
	room, rates, slopes []float64 // for each wall: its function's value, and its change along a line or in z
	rootSlopes          kernel.Matrix
	held, line          []float64
	lastX, lastPhi      []float64 // before the sweep
	slide               slide
	reported            []float64
}

// NewChain returns a chain that takes the given number of sweeps for each step.
func (w *Walker) NewChain(steps int) *WalkerChain {
	c := &WalkerChain{
		state: w.newState(), walker: w, steps: steps, room: make([]float64, len(w.walls)), rates: make([]float64, len(w.walls)),
		rootSlopes: kernel.NewMatrix(w.k, len(w.walls)), held: make([]float64, w.size), line: make([]float64, w.k),
		slide: slide{rates: make([]float64, len(w.walls)), meets: make([]bool, len(w.walls))},
	}
	c.spaces = w.scanner.newSpaces(c.state)
	c.copyFrom(w.start)
	return c
}

// Step is as Chain's.
func (c *WalkerChain) Step(ctx context.Context, rng *random.Stream) (x, scales []float64, err error) {
	for step := 0; step < c.steps && err == nil; step++ {
		c.lastX, c.lastPhi = append(c.lastX[:0], c.x...), append(c.lastPhi[:0], c.phi...)
		if c.done++; c.walker.scanner.due(c.done) {
			c.measure()
			c.walker.scanner.scan(rng, c.state, c.spaces, c.room)
		} else {
			c.sweep(rng)
		}
		if !c.measure() { // Rounding has put x past a wall, which would no longer hold it in.
			c.set(c.lastX, c.lastPhi)
			c.enter(len(c.trees) - 1)
		}
		c.before = append(c.before[:0], c.phi...)
		err = cmp.Or(c.drawScales(rng), ctx.Err())
		for i, from := range c.before {
			c.learn(holdingX, i, from)
		}
	}
	c.reported = c.report(c.reported[:0])
	return c.x, c.reported, err
}

func (c *WalkerChain) sweep(rng *random.Stream) {
	c.full++
	for family, t := range c.trees {
		current := c.enter(family)
		t.multiply(c.z, c.x)
		c.moveScales(rng, family, c.jump(rng, current))
		c.moveScalesBetween(rng, family)
		c.moveEffects(rng, family)
	}
}

// measure sets room, and reports whether x is within the walls.
func (c *WalkerChain) measure() bool {
	for i, wall := range c.walker.walls {
		c.room[i] = wall.At(c.x)
	}
	return slices.Min(c.room) >= 0
}

// jump moves the scales to another peak, with all of z held.
func (c *WalkerChain) jump(rng *random.Stream, current float64) float64 {
	return c.walker.peaks.jump(rng, c.view, current, func() float64 {
		log := c.factorise(0)
		if c.trees[0].solve(c.x, c.z); !c.measure() {
			return math.Inf(-1)
		}
		return log
	})
}

// moveScales moves each scale with the effects' z held. It holds γ itself, so
// that a wall which the data press against does not stand in the way, unless the scale governs some of γ.
func (c *WalkerChain) moveScales(rng *random.Stream, family int, current float64) {
	t := c.trees[family]
	if !c.measure() {
		return // by rounding
	}
	// ofGamma sets γ's z, and returns its log density.
	ofGamma := func() float64 {
		for j := range c.k {
			c.z[j] = valueAt(t.root.Row(j), c.x)
		}
		return logDiagonal(t.root, c.k, c.k) - dot(c.z[:c.k], c.z)/2
	}
	for _, i := range t.collapsed() {
		holdsGamma := !slices.ContainsFunc(t.own, func(f *factor) bool { return f.Dense.Rows > 0 && f.scales <= i && i < f.to })
		extra := 0.0
		if holdsGamma {
			extra = ofGamma()
		}
		current = c.moveScale(rng, holdingZ, i, current+extra, func() float64 {
			log := c.factorise(family)
			if holdsGamma {
				extra = ofGamma()
				t.solveEffects(c.x, c.z)
			} else {
				t.solve(c.x, c.z)
			}
			if !c.measure() {
				return math.Inf(-1)
			}
			return log + extra
		})
		current -= extra
	}
}

// moveScalesBetween moves each scale with all that the walls reach held in x, and the other
// effects integrated out, so that no wall stands in the way. moveEffects must follow, to draw those afresh.
func (c *WalkerChain) moveScalesBetween(rng *random.Stream, family int) {
	t, held := c.trees[family], c.walker.layouts[family].held
	if held == nil {
		return
	}
	density := func() float64 {
		log := c.factorise(family)
		for _, s := range held {
			for j, z := range t.multiplyLevel(s.tier, s.level, c.z, c.x) {
				log += math.Log(t.node(s.tier, s.level).at(j, j)) - z*z/2
			}
		}
		return log
	}
	current := density()
	for _, i := range t.collapsed() {
		current = c.moveScale(rng, holdingReached, i, current, density)
	}
}

func (c *WalkerChain) moveEffects(rng *random.Stream, family int) {
	t, layout, k := c.trees[family], &c.walker.layouts[family], c.k
	c.slopes = slices.Grow(c.slopes[:0], layout.starts[len(c.room)])[:layout.starts[len(c.room)]]
	for i := range layout.projections {
		slopes := c.slopes[layout.starts[i]:layout.starts[i+1]]
		t.whiten(&layout.projections[i], slopes)
		for j, slope := range slopes[len(slopes)-k:] {
			c.rootSlopes.Set(j, i, slope)
		}
	}

	copy(c.held, c.z)
	for _, tier := range t.tiers[:len(t.tiers)-1] {
		rng.Normals(c.z[tier.first:][:tier.Levels*tier.width])
	}
	for _, place := range layout.order {
		var reach reach
		touches := layout.touches[place]
		for _, touch := range touches {
			reach.meet(c.slopes[touch.slope], c.room[touch.wall])
		}
		step := reach.draw(rng, c.held[place], 1)
		c.z[place] = c.held[place] + step
		for _, touch := range touches {
			c.room[touch.wall] += step * c.slopes[touch.slope]
		}
	}

	for _, place := range layout.sliding {
		c.slide.add(place, 1, layout.touches[place], c.slopes)
		c.slideAlong(rng, layout)
	}

	line := c.line
	for j := range k {
		clear(line)
		line[j] = 1
		c.moveAlong(rng, layout, line, c.rootSlopes.Row(j))
	}
	for i := range c.walker.directions.Rows {
		for j := range line {
			line[j] = kernel.Dot(c.walker.directions.Row(i)[j:], t.root.Row(j)[j:])
		}
		kernel.Combine(c.rates, c.rootSlopes, line)
		c.moveAlong(rng, layout, line, c.rates)
	}
	t.solve(c.x, c.z)
}

// moveAlong draws γ's z along a line, on which the walls recede at the given rates: alone, and then sliding.
func (c *WalkerChain) moveAlong(rng *random.Stream, layout *wallLayout, line, rates []float64) {
	length := math.Sqrt(kernel.Dot(line, line))
	step := reachOf(rates, c.room).draw(rng, kernel.Dot(line, c.z)/length, length)
	kernel.Axpy(step, line, c.z)
	kernel.Axpy(step, rates, c.room)
	if len(layout.order) > 0 {
		c.slide.addDense(line, rates)
		c.slideAlong(rng, layout)
	}
}

// reach holds the reciprocals of the distances to the nearest walls along a line.
type reach struct{ back, ahead float64 }

func reachOf(rates, room []float64) (r reach) {
	r.back, r.ahead = kernel.Nearest(rates, room)
	return r
}

func (r *reach) meet(rate, room float64) {
	if nearness := rate / math.Abs(room); nearness > r.back {
		r.back = nearness
	} else if -nearness > r.ahead {
		r.ahead = -nearness
	}
}

// draw returns a step that leaves z + length·step a standard normal within the walls.
func (r reach) draw(rng *random.Stream, z, length float64) float64 {
	return truncated.Draw(rng, -length/r.back, length/r.ahead, -z) / length
}
