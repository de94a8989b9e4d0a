package inference

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference/dist"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/multilevel"
	"credence/internal/inference/random"
	"credence/internal/inference/truncated"
)

// levels is a hierarchical posterior as package multilevel computes it: over x,
// which is γ and then the sparse effects.
type levels struct {
	*layout
	sys    *system
	sparse *multilevel.Model
	turn   *multilevel.Turn // from that x to the one that sparse has
	wanted []placed         // the coefficients that a draw needs, other than the pinned ones

	newSource func() source
	chains    *multilevel.Sampler // nil where draws are independent
	given     *givenScale         // nil where they are not
}

// placed is a coefficient and its place in x.
type placed struct{ coefficient, place int32 }

// source makes one draw after another. What it returns lasts until the next.
type source interface {
	Step(ctx context.Context, rng *random.Stream) (x, scales []float64, err error)
}

// fitHierarchy is Fit for a model with sets or groupings.
func fitHierarchy(ctx context.Context, m *Model, options Options) (*Posterior, error) {
	l, err := newLayout(m, m.Constraints, options.MostDense)
	if err != nil {
		return nil, err
	}
	w, constraints, err := newWalls(ctx, m)
	if err == nil && len(m.Constraints) > 0 {
		l, err = newLayout(m, constraints, options.MostDense) // Inequalities may have turned out to be pins.
	}
	if err != nil {
		return nil, err
	}
	dense, columns := l.denseModel(constraints)
	allDense := len(l.dense) == len(m.Names) && !slices.ContainsFunc(l.scales, func(s Scale) bool { return s.Kind == Correlation })
	if allDense && !m.Relative {
		if dense.knowSpreads(); dense.deviations == nil {
			return Fit(ctx, dense, options)
		}
	}
	p, err := newPosterior(ctx, dense, options)
	if err != nil {
		return nil, err
	}
	if pinned := p.withSharpPriorsPinned(m); pinned != nil {
		if sharp, err := fitHierarchy(ctx, pinned, options); err == nil {
			return sharp, nil
		}
	}
	// One τ over dense coefficients is one scale like any other, though no dense chain could move it well.
	if h := p.sys.hierarchical; allDense && len(h.deviations) == 1 && len(l.scales) == 1 && l.scales[0].Kind == Tau &&
		!h.overlap && w == nil && !options.Gibbs && !p.sys.isElliptical() {
		return p, p.fitDense(ctx)
	}
	if p.model, p.layout, p.walls, p.equalities = m, l, w, constraints; w != nil {
		p.equalities = constraints[:len(constraints)-len(w.standing)]
	}
	if err := p.fitLevels(ctx, dense, columns); err != nil {
		return nil, err
	}
	return p, p.complete(ctx)
}

// knowSpreads turns the deviations into ordinary priors, if every τ is known.
func (m *Model) knowSpreads() {
	if slices.ContainsFunc(m.deviations, func(d deviation) bool { return d.Prior != nil }) {
		return
	}
	for _, d := range m.deviations {
		for _, row := range d.rows {
			m.Priors = append(m.Priors, PriorRow{Linear: row, SD: d.SD})
		}
	}
	m.deviations = nil
}

// fitLevels sets the posterior's law, given the dense model and its columns.
func (p *Posterior) fitLevels(ctx context.Context, dense *Model, columns kernel.Matrix) error {
	problem := p.layout.problem(p.sys, dense, columns)
	sparse, err := multilevel.New(ctx, problem)
	if err != nil {
		return err
	}
	h := &levels{layout: p.layout, sys: p.sys, sparse: sparse}
	if err := h.checkExactFits(ctx); err != nil {
		return err
	}
	for j := range h.model.Names {
		if p.options.Unwanted == nil || !p.options.Unwanted[j] {
			if place := h.place(j); place >= 0 {
				h.wanted = append(h.wanted, placed{int32(j), int32(place)})
			}
		}
	}
	if p.walls == nil { // A chain within walls needs the members themselves.
		if sparse, h.turn, err = sparse.Turned(ctx); err != nil {
			return err
		}
	}
	p.law, h.sparse, p.sparseValues = h, sparse, sparse.StateValues()
	if sparse.Nested() && len(h.scales) <= min(len(p.sys.blocks), 1) && !p.options.Gibbs {
		p.Method, p.LogEvidence, err = h.integrate(ctx)
		return err
	}
	if err := cmp.Or(p.CheckDrawable(), h.checkKnownSpreads(problem.Noise[0].SD)); err != nil {
		return err
	}
	p.Method, h.newSource = Gibbs, func() source { return h.chains.NewChain() }
	if h.chains, err = sparse.NewSampler(ctx, random.New(p.options.Seed, streamPilot, 1), p.options.Draws); err == nil {
		h.sparse = h.chains.Model
	}
	return h.translate(err)
}

// exportedPrior is a ScalePrior as package multilevel takes it.
type exportedPrior struct{ ScalePrior }

func (p exportedPrior) LogDensity(sd float64) float64 { return p.logDensity(sd) }

func (p exportedPrior) Draw(rng *random.Stream, count, squares float64) float64 {
	return p.draw(rng, count, squares)
}

// problem restates the model for package multilevel.
func (l *layout) problem(s *system, dense *Model, columns kernel.Matrix) *multilevel.Problem {
	blocks := s.blocks
	scale := func(prior ScalePrior, sd float64) multilevel.Scale {
		if prior == nil {
			return multilevel.Scale{SD: sd}
		}
		sd, blocks = blocks[0].ownScale(), blocks[1:]
		return multilevel.Scale{Prior: exportedPrior{prior}, SD: sd}
	}
	h, anySparse := s.hierarchical, len(l.dense) < len(l.model.Names)
	p := &multilevel.Problem{Fixed: h.ordinary, Relative: dense.Relative}
	if h.overlap {
		p.Overlap = append([]int{}, s.priors.Pivots()...)
	}
	var folded []linear.Rows
	end := 0
	for g, group := range dense.Groups {
		rows := s.pins.Restrict(group.Data)
		noise := multilevel.Noise{Scale: scale(group.Prior, group.SD), Count: group.N, Rounding: slices.Clone(rows.Rounding)}
		terms := rows.Rows
		if anySparse {
			terms = l.model.Rows.Ends[g] - end
		}
		for j := range noise.Rounding {
			noise.Rounding[j] += linear.Roundoff(terms) * floats.Norm(rows.Slice(0, rows.Rows, j, j+1).Transpose().Row(0), 2)
		}
		if end += rows.Rows; anySparse {
			end = l.model.Rows.Ends[g]
		}
		if noise.End = end; dense.Relative {
			noise.Dense, noise.Count, p.Fixed = h.ordinary, group.N+float64(h.ordinary.Rows), kernel.Matrix{}
		}
		p.Noise, folded = append(p.Noise, noise), append(folded, rows)
	}
	if anySparse {
		p.Columns = restrictColumns(s.pins, columns)
	} else {
		p.Columns = linear.Stack(folded...).Transpose()
	}

	for i, set := range l.model.Sets {
		p.Factors = append(p.Factors, multilevel.Factor{
			Scales: []multilevel.Scale{scale(set.Prior, set.SD)}, Joined: []bool{false}, Dense: h.deviations[i],
			Basis: kernel.Matrix{Rows: 1, Cols: 1, Stride: 1, Data: []float64{1}},
		})
	}
	deviations := h.deviations[len(l.model.Sets):]
	for i, g := range l.model.Groupings {
		width, promoted := len(g.Columns), deviations[0].Rows
		f := multilevel.Factor{Basis: g.basis(l.model.Constraints, p.Noise[0].SD), Dense: kernel.NewMatrix(promoted*width, s.k+1)}
		for j, column := range g.Columns {
			f.Scales, f.Joined = append(f.Scales, scale(column.Prior, column.SD)), append(f.Joined, column.Joined)
			for level := range promoted {
				copy(f.Dense.Row(level*width+j), deviations[j].Row(level))
			}
		}
		if promoted < g.Levels {
			f.Levels, f.Codes, f.Z = g.Levels, g.Codes, l.sparseColumns(i)
		}
		p.Factors, deviations = append(p.Factors, f), deviations[width:]
	}
	return p
}

// heldNearZero reports whether a column's τ may be far below what noise of the given sd lets the data
// show: by its prior, or by bounds on both sides of every effect.
func (g *Grouping) heldNearZero(j int, constraints []Constraint, noise float64) bool {
	const unseen = 0.03
	column, bounds := g.Columns[j], 0
	for _, wall := range constraints {
		if len(wall.Terms) == 1 && column.First <= wall.Terms[0].Index && wall.Terms[0].Index < column.First+g.Levels {
			bounds++
		}
	}
	return bounds >= 2*g.Levels || column.Prior != nil && isProper(column.Prior) && column.Prior.mode(0, 0)*g.size(j) < unseen*noise
}

// size is the norm of a column within a typical level.
func (g *Grouping) size(j int) float64 {
	return floats.Norm(g.Z.Row(j), 2) / math.Sqrt(float64(g.Levels))
}

// basis orthogonalises the columns of each correlated term, unless it has a τ that
// must stay a coordinate: one that is known, or held near 0. The last column's always stays one.
func (g *Grouping) basis(constraints []Constraint, noise float64) kernel.Matrix {
	basis := kernel.NewMatrix(len(g.Columns), len(g.Columns))
	for from := 0; from < len(g.Columns); from = g.termEnd(from) {
		to := g.termEnd(from)
		r, z := basis.Slice(from, to, from, to), g.Z.Slice(from, to, 0, g.Z.Cols)
		free := to > from+1
		for j := from; j < to; j++ {
			free = free && g.Columns[j].Prior != nil && (j == to-1 || !g.heldNearZero(j, constraints, noise))
		}
		if free {
			absorb(r, z)
		}
		for j := range r.Rows {
			if row := r.Row(j); row[j] > 1e-10*floats.Norm(z.Row(j), 2) {
				floats.Scale(1/row[j], row)
			} else {
				clear(row)
			}
			r.Set(j, j, 1)
		}
	}
	return basis
}

// sparseColumns returns a grouping's Z, less the rows of its promoted levels.
// Those keep their places in x, where they are draws from the prior that nothing reads.
func (l *layout) sparseColumns(grouping int) kernel.Matrix {
	g, promoted := &l.model.Groupings[grouping], l.promoted[grouping]
	if !slices.Contains(promoted, true) {
		return g.Z
	}
	z := g.Z.Clone()
	for row, level := range g.Codes {
		for j := 0; promoted[level] && j < z.Rows; j++ {
			z.Set(j, row, 0)
		}
	}
	return z
}

// restrictColumns rewrites the columns of [X y] over γ.
func restrictColumns(pins *linear.Echelon, columns kernel.Matrix) kernel.Matrix {
	if pins.Rank() == 0 {
		return columns
	}
	k, directions := len(pins.Free()), pins.NullSpace()
	out := kernel.NewMatrix(k+1, columns.Cols)
	copy(out.Row(k), columns.Row(pins.Unknowns()))
	for i, origin := range pins.Solution(make([]float64, k)) {
		kernel.Axpy(-origin, columns.Row(i), out.Row(k))
		for j, v := range directions.Row(i) {
			if v != 0 {
				kernel.Axpy(v, columns.Row(i), out.Row(j))
			}
		}
	}
	return out
}

// checkExactFits is the system's, with the sparse effects' help in fitting.
func (h *levels) checkExactFits(ctx context.Context) error {
	blocks := h.sys.blocks
	for g, group := range h.model.Groups {
		if group.Prior == nil {
			continue
		}
		if low, _ := group.Prior.tails(); !math.IsInf(low, 1) {
			exact, redundant, err := h.sparse.FitsExactly(ctx, g)
			if err != nil {
				return err
			}
			if exact && (low <= 0 || redundant) {
				return errExactFit(&blocks[0])
			}
		}
		blocks = blocks[1:]
	}
	return nil
}

// checkKnownSpreads refuses a τ so wide that a chain's residuals would be lost in the rounding of its effects.
func (h *levels) checkKnownSpreads(noise float64) error {
	const widest = 1e13
	for _, g := range h.model.Groupings {
		for j, column := range g.Columns {
			if column.Prior == nil && column.SD*g.size(j) > widest*noise {
				return fault.New(fault.InvalidPrior, "/prior/tau",
					"%s is so much wider than the noise that rounding would swamp the data: keep it below %.0e, or for no pooling use a factor as a fixed term",
					fault.Quote("tau["+column.Name+"]"), widest*noise/g.size(j)/2)
			}
		}
	}
	return nil
}

func (h *levels) translate(err error) error {
	if scale, ok := errors.AsType[multilevel.ScaleError](err); ok {
		return errSpread(&h.sys.blocks[scale.Scale])
	}
	return err
}

// place returns a coefficient's place in x, or −1 if pins determine it from γ.
func (h *levels) place(coefficient int) int {
	at, isDense := slices.BinarySearch(h.dense, coefficient)
	if !isDense {
		f, column, level := h.locate(coefficient)
		return h.sparse.First(len(h.model.Sets)+f) + level*len(h.model.Groupings[f].Columns) + column
	}
	if place, free := slices.BinarySearch(h.sys.pins.Free(), at); free {
		return place
	}
	return -1
}

// overX restates a function of the coefficients.
func (h *levels) overX(function expression.Linear) expression.Linear {
	out, _ := h.narrow(function)
	if h.sys.pins.Rank() > 0 {
		row := restrict(h.sys.pins, out)
		out = Sparse(row[:h.sys.k], -row[h.sys.k])
	}
	for _, term := range function.Terms {
		if _, isDense := slices.BinarySearch(h.dense, term.Index); !isDense {
			out.Terms = append(out.Terms, expression.Term{Index: h.place(term.Index), Weight: term.Weight})
		}
	}
	return h.turn.Restate(out)
}

// coefficients returns all of them at x.
func (h *levels) coefficients(x []float64) []float64 {
	x = h.turn.Restore(x, new([]float64))
	beta := make([]float64, len(h.model.Names))
	for j := range beta {
		if place := h.place(j); place >= 0 {
			beta[j] = x[place]
		}
	}
	for at, v := range h.sys.pins.Solution(x) {
		beta[h.dense[at]] = v
	}
	return beta
}

func (h *levels) marginal(q Quantity) dist.Continuous {
	if h.given == nil {
		return nil
	}
	return h.given.marginal(q)
}

func (h *levels) scaleMarginals() (sigma, sigma2 Marginal) {
	if h.given == nil || h.given.scale == nil {
		return nil, nil
	}
	return h.given.scale.marginals()
}

func (h *levels) typicalScales() []float64 {
	_, scales := h.typical()
	return scales
}

// typical returns scales from the bulk of the posterior, and x's mean there.
func (h *levels) typical() (x, scales []float64) {
	if h.given != nil {
		return h.given.typical()
	}
	x, scales, _ = h.chains.Typical()
	return x, scales
}

// mass integrates the density of the scales by importance sampling. Crossed factors put it out of reach.
func (h *levels) mass(ctx context.Context, effort truncated.Effort) (Estimate, error) {
	const least, size = 16, 32
	if !h.sparse.Nested() {
		return outOfReach, nil
	}
	return truncated.Average(ctx, effort, least, size*h.sparse.SweepCost()/3, func(rng *random.Stream) (float64, error) {
		weigh, logs := h.chains.NewWeigher(), make([]float64, size)
		for i := range logs {
			logs[i] = weigh(rng)
		}
		return floats.LogSumExp(logs) - math.Log(size), nil
	})
}

func (h *levels) newSampler(int) Sampler { return &levelSampler{levels: h, source: h.newSource()} }

// levelSampler writes out a source's draws, less any that are outside its walls.
type levelSampler struct {
	*levels
	source source
	walls  []expression.Linear
	rate   float64 // the expected share within the walls, which caps the loop
	space  []float64
}

func (s *levelSampler) Fill(ctx context.Context, rng *random.Stream, dst kernel.Matrix) (proposals int, err error) {
	for i := 0; i < dst.Cols; {
		x, scales, err := s.source.Step(ctx, rng)
		if err != nil {
			return 0, s.translate(err)
		}
		if proposals++; !within(s.walls, x) {
			if proposals > truncated.MostProposals(dst.Cols, s.rate) {
				return 0, truncated.ErrStalled
			}
			continue
		}
		x = s.turn.Restore(x, &s.space)
		column, stride := dst.Data[i:], dst.Stride
		for _, at := range s.wanted {
			column[int(at.coefficient)*stride] = x[at.place]
		}
		if pins := s.sys.pins; pins.Rank() > 0 {
			beta := pins.Solution(x)
			for _, at := range pins.Pivots() {
				column[s.dense[at]*stride] = beta[at]
			}
		}
		for j, scale := range scales {
			column[(len(s.model.Names)+j)*stride] = scale
		}
		i++
	}
	return proposals, nil
}

func within(walls []expression.Linear, x []float64) bool {
	return !slices.ContainsFunc(walls, func(wall expression.Linear) bool { return wall.At(x) < 0 })
}
