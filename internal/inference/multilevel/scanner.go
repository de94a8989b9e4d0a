package multilevel

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/inference/random"
)

// scanner makes sweeps of k² rather than k³, in a model that is all γ. A scan draws γ along
// fixed lines, one after another, and then stretches each set's deviations together with its τ.
// Scans can be slow where a factorisation is not, so a chain spends a share of its time on full sweeps.
type scanner struct {
	period int     // of the full sweeps
	cost   float64 // of a sweep, on average

	columns kernel.Matrix // every row over γ, transposed
	blocks  []block

	// The lines, and then for each deviation one that moves no other.
	lines, images, rates kernel.Matrix // a row each: how γ, the rows' residuals and the walls change
	squares              kernel.Matrix // of each image, by block
	spans                [][2]int      // of the walls that each line moves
}

// block is the rows that share an element of φ.
type block struct {
	from, to int
	scale    int // −1 for unit variance
}

// scannable reports whether scans apply. Only full sweeps jump between peaks.
func (m *Model) scannable(peaks peaks) bool {
	return m.size == m.k && m.Overlap == nil && !peaks.apart() && !slices.ContainsFunc(m.factors, func(f *factor) bool { return f.width > 1 })
}

// newScanner returns nil unless scans are far cheaper than a sweep of the given cost. The state must be typical,
// and factorised. along has lines that suit the walls, if there are any.
func (s *state) newScanner(ctx context.Context, sweepCost float64, walls []expression.Linear, along kernel.Matrix) (*scanner, error) {
	const leastSaving, fullShare = 3, 3
	sc := &scanner{}
	rows, deviations := sc.stack(s.Model)
	cost := 500 + float64(s.k)*(90+0.5*float64(rows.Rows)+float64(len(walls)))
	if deviations == 0 || sweepCost < leastSaving*cost {
		return nil, nil
	}
	sc.period, sc.columns = int(fullShare*sweepCost/cost), rows.Transpose()
	sc.cost = cost + sweepCost/float64(sc.period)
	if ok, err := sc.findLines(ctx, s, rows.Slice(0, deviations, 0, s.k), along); !ok {
		return nil, err
	}

	sc.images = kernel.Product(sc.lines, sc.columns.Slice(0, s.k, 0, rows.Rows))
	sc.squares, sc.rates = kernel.NewMatrix(sc.lines.Rows, len(sc.blocks)), kernel.NewMatrix(sc.lines.Rows, len(walls))
	sc.spans = make([][2]int, sc.lines.Rows-deviations)
	for i := range sc.lines.Rows {
		for b, block := range sc.blocks {
			image := sc.images.Row(i)[block.from:block.to]
			sc.squares.Set(i, b, kernel.Dot(image, image))
		}
	}
	rates := make([]float64, sc.lines.Rows)
	for w, wall := range walls {
		for i := range rates {
			rates[i] = expression.Linear{Terms: wall.Terms}.At(sc.lines.Row(i))
			sc.rates.Set(i, w, rates[i])
		}
		rounding := 1e-13 * floats.Norm(rates[:along.Rows], math.Inf(1))
		for i := range sc.spans {
			if math.Abs(rates[i]) > rounding {
				if sc.spans[i][1] == 0 {
					sc.spans[i][0] = w
				}
				sc.spans[i][1] = w + 1
			}
		}
	}
	return sc, nil
}

// stack sets the blocks and returns their rows, of which the factors' deviations come first.
func (sc *scanner) stack(m *Model) (rows kernel.Matrix, deviations int) {
	rows = kernel.NewMatrix(0, m.k+1)
	add := func(scale int, set kernel.Matrix, sides []float64) {
		sc.blocks = append(sc.blocks, block{rows.Rows, rows.Rows + set.Rows, scale})
		for i := range set.Rows {
			if rows.Rows, rows.Data = rows.Rows+1, append(rows.Data, set.Row(i)...); sides != nil {
				rows.Data = append(rows.Data, sides[i])
			}
		}
	}
	for _, f := range m.factors {
		add(f.scales, f.Dense, nil)
	}
	deviations = rows.Rows
	data, sides := &m.families[0].tiers[0], m.families[0].data.sides[0]
	for g := range m.Noise {
		from, to := data.rowsOf(g)
		add(g, data.rows.Slice(from, to, 0, m.k), sides[from:to])
	}
	add(0, m.Noise[0].Dense, nil)
	add(-1, m.Fixed, nil)
	return rows, deviations
}

// findLines takes those that make a typical posterior's precision diagonal, and the deviations' part in it too, so that they
// suit other τ's as well. Within walls it keeps only those that move no deviation. It reports whether rounding allowed it.
func (sc *scanner) findLines(ctx context.Context, s *state, deviations, along kernel.Matrix) (ok bool, err error) {
	count, weighted := deviations.Rows, deviations.Clone()
	for _, block := range sc.blocks[:len(s.factors)] {
		floats.Scale(math.Exp(-s.phi[block.scale]), weighted.Data[block.from*s.k:block.to*s.k])
	}
	spread := kernel.InvertUpper(s.trees[0].root.Slice(0, s.k, 0, s.k))
	axes, values, err := linear.RightSingular(ctx, kernel.Product(weighted, spread))
	if err != nil {
		return false, err
	}
	lines := kernel.Product(axes, spread.Transpose())

	// The pseudo-inverse moves one deviation, and the rest of γ by its regression on that.
	moving := lines.Slice(0, count, 0, s.k)
	shares := kernel.Product(weighted, moving.Transpose())
	for _, block := range sc.blocks[:len(s.factors)] {
		for i := block.from; i < block.to; i++ {
			for j, value := range values[:count] {
				shares.Row(i)[j] *= math.Exp(-s.phi[block.scale]) / (value * value)
			}
		}
	}
	singles := kernel.Product(shares, moving)
	miss := kernel.Product(singles, deviations.Transpose())
	for i := range count {
		miss.Row(i)[i]--
	}
	if along.Rows > 0 {
		lines.Rows, lines.Data = along.Rows+s.k-count, append(along.Clone().Data, lines.Data[count*s.k:]...)
	}
	sc.lines = kernel.Matrix{Rows: lines.Rows + count, Cols: s.k, Stride: s.k, Data: append(lines.Data, singles.Data...)}
	return kernel.Norm(miss.Data) < 1e-8, nil
}

// scanSpace is a chain's own.
type scanSpace struct {
	residuals, weights, pulls, image []float64 // by row; a pull is a weighted residual
	blockWeights, steps, move, rates []float64
}

func (sc *scanner) newSpace() *scanSpace {
	if sc == nil {
		return nil
	}
	byRow := func() []float64 { return make([]float64, sc.columns.Cols) }
	return &scanSpace{
		byRow(), byRow(), byRow(), byRow(),
		make([]float64, len(sc.blocks)), make([]float64, len(sc.spans)), make([]float64, sc.lines.Cols), make([]float64, sc.rates.Cols),
	}
}

// due reports whether a chain's sweep of that number is a scan.
func (sc *scanner) due(sweep int) bool { return sc != nil && sweep%sc.period != 0 }

// scan moves a state, which has the given room within the walls.
func (sc *scanner) scan(rng *random.Stream, s *state, space *scanSpace, room []float64) {
	sc.weigh(s, space)
	for i, span := range sc.spans {
		image, rates, room := sc.images.Row(i), sc.rates.Row(i)[span[0]:span[1]], room[span[0]:span[1]]
		length := math.Sqrt(dot(space.blockWeights, sc.squares.Row(i)))
		step := reachOf(rates, room).draw(rng, kernel.Dot(image, space.pulls)/length, length)
		kernel.Multiply(space.image, image, space.weights)
		kernel.Axpy(step, space.image, space.pulls)
		kernel.Axpy(step, rates, room)
		space.steps[i] = step
	}
	kernel.Combine(space.move, sc.lines.Slice(0, len(space.steps), 0, s.k), space.steps)
	kernel.Axpy(1, space.move, s.x)
	floats.DivTo(space.residuals, space.pulls, space.weights)
	for _, block := range sc.blocks[:len(s.factors)] {
		if s.priors[block.scale] != nil {
			sc.stretch(rng, s, space, room, block)
		}
	}
}

// weigh sets the rows' residuals, weights and pulls.
func (sc *scanner) weigh(s *state, space *scanSpace) {
	kernel.Combine(space.residuals, sc.columns.Slice(0, s.k, 0, sc.columns.Cols), s.x)
	kernel.Axpy(-1, sc.columns.Row(s.k), space.residuals)
	for b, block := range sc.blocks {
		if space.blockWeights[b] = 1; block.scale >= 0 {
			space.blockWeights[b] = math.Exp(-2 * s.phi[block.scale])
		}
		if block.from < block.to {
			fill(space.weights[block.from:block.to], space.blockWeights[b])
		}
	}
	kernel.Multiply(space.pulls, space.residuals, space.weights)
}

// stretch multiplies a set's τ and its deviations alike, which only the other rows and the walls resist.
func (sc *scanner) stretch(rng *random.Stream, s *state, space *scanSpace, room []float64, set block) {
	const width = 4
	along := func(dst []float64, m kernel.Matrix) {
		kernel.Combine(dst, m.Slice(len(sc.spans)+set.from, len(sc.spans)+set.to, 0, m.Cols), space.residuals[set.from:set.to])
	}
	along(space.move, sc.lines)
	along(space.image, sc.images)
	along(space.rates, sc.rates)
	clear(space.image[:sc.images.Rows-len(sc.spans)]) // No later stretch reads this set's deviations.
	kernel.Multiply(space.pulls, space.image, space.weights)
	slope, curvature := kernel.Dot(space.pulls, space.residuals), kernel.Dot(space.pulls, space.image)
	reach := reachOf(space.rates, room)
	logTau, from, step := &s.phi[set.scale], s.phi[set.scale], 0.0
	density := func() float64 {
		if step = math.Expm1(*logTau - from); max(-step*reach.back, step*reach.ahead) > 1 || outOfRange(*logTau) {
			return math.Inf(-1)
		}
		return s.priors[set.scale].LogDensity(math.Exp(*logTau)) - step*(slope+step*curvature/2)
	}
	slice(rng, logTau, density(), width, density)
	kernel.Axpy(step, space.move, s.x)
	kernel.Axpy(step, space.image, space.residuals)
	kernel.Axpy(step, space.rates, room)
}
