package multilevel

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// scanner makes sweeps of k² rather than k³. A scan draws x along fixed lines, one after another, and then moves
// the scales. Scans can be slow where a factorisation is not, so a chain spends a share of its time on full sweeps.
type scanner struct {
	period int     // of the full sweeps
	cost   float64 // of a sweep, on average
	passes []*pass // by family
}

// paceScans returns a scanner that is yet to get its passes, or nil unless scans are far cheaper than full sweeps.
func paceScans(scanCost, sweepCost float64) *scanner {
	const leastSaving, fullShare = 3, 3
	if sweepCost < leastSaving*scanCost {
		return nil
	}
	period := int(fullShare * sweepCost / scanCost)
	return &scanner{period: period, cost: scanCost + sweepCost/float64(period)}
}

// due reports whether a chain's sweep of that number is a scan.
func (sc *scanner) due(sweep int) bool { return sc != nil && sweep%sc.period != 0 }

// pass is one family's part of a scan.
type pass struct {
	*family
	index int

	// The rows are those over γ alone, then the reduced rows of each tier, and last the effects, column by column.
	columns kernel.Matrix // those over γ, transposed
	blocks  []block
	rows    int
	levels  []int // the first block of each tier's effects

	lines, images, rates kernel.Matrix // a row each: how x, the rows' residuals and the walls change
	squares              kernel.Matrix // of each image, by block
	spans                [][2]int      // of the walls that each line of the scan moves; later lines are for stretches

	inner *family // the same with γ held; nil where the model is all γ
}

// block is the rows that share an element of φ.
type block struct {
	from, to int
	scale    int // −1 for unit variance
}

func (p *pass) addBlock(scale, rows int) {
	p.blocks, p.rows = append(p.blocks, block{p.rows, p.rows + rows, scale}), p.rows+rows
}

// hasPlainSets reports whether each factor's dense rows make a block: they share one τ, which governs nothing else.
func (m *Model) hasPlainSets() bool {
	return m.Overlap == nil && !slices.ContainsFunc(m.factors, func(f *factor) bool {
		return f.Levels > 0 && f.Dense.Rows > 0 || f.Levels == 0 && f.width > 1
	})
}

// newPass returns one with no lines, and its rows over γ. Those start with each factor's deviations, and then the data, less their right sides.
func (m *Model) newPass(family int) (*pass, kernel.Matrix) {
	p, rows := &pass{family: m.families[family], index: family}, kernel.NewMatrix(0, m.k+1)
	add := func(scale int, set kernel.Matrix) {
		p.addBlock(scale, set.Rows)
		for i := range set.Rows {
			rows.Rows, rows.Data = rows.Rows+1, append(append(rows.Data, set.Row(i)...), 0)[:(rows.Rows+1)*rows.Cols]
		}
	}
	for _, f := range m.factors {
		add(f.scales, f.Dense)
	}
	top := len(p.tiers) - 1
	for g := range m.Noise {
		from, to := p.tiers[top].rowsOf(g)
		add(g, p.tiers[top].rows.Slice(from, to, 0, m.k))
	}
	add(0, m.Noise[0].Dense)
	add(-1, m.Fixed)
	for _, tier := range p.tiers[:top] {
		for g := range m.Noise {
			from, to := tier.rowsOf(g)
			p.addBlock(g, to-from)
		}
	}
	for _, tier := range p.tiers[:top] {
		p.levels = append(p.levels, len(p.blocks))
		for range tier.width {
			p.addBlock(-1, tier.Levels)
		}
	}
	return p, rows
}

// lineCost is roughly the nanoseconds that the lines take.
func (p *pass) lineCost(walls int) float64 {
	return 500 + float64(p.k)*(90+0.5*float64(p.rows)+float64(walls))
}

// setLines takes them, and the rows over γ.
func (p *pass) setLines(ctx context.Context, lines, rows kernel.Matrix) error {
	p.lines, p.columns = lines, rows.Transpose()
	p.images, p.squares = kernel.NewMatrix(lines.Rows, p.rows), kernel.NewMatrix(lines.Rows, len(p.blocks))
	dense := kernel.Product(lines.Slice(0, lines.Rows, 0, p.k), p.columns.Slice(0, p.k, 0, rows.Rows))
	for i := 0; i < lines.Rows && ctx.Err() == nil; i++ {
		image := p.images.Row(i)
		p.fitEffects(image[copy(image, dense.Row(i)):], lines.Row(i))
		for b, block := range p.blocks {
			p.squares.Set(i, b, kernel.Dot(image[block.from:block.to], image[block.from:block.to]))
		}
	}
	return ctx.Err()
}

// passSpace is a chain's own.
type passSpace struct {
	residuals, weights, pulls, image []float64 // by row; a pull is a weighted residual
	blockWeights, steps, move, rates []float64
	*innerSpace
}

func (sc *scanner) newSpaces(s *state) (spaces []passSpace) {
	for i := 0; sc != nil && i < len(sc.passes); i++ {
		p := sc.passes[i]
		byRow := func() []float64 { return make([]float64, p.rows) }
		spaces = append(spaces, passSpace{
			byRow(), byRow(), byRow(), byRow(),
			make([]float64, len(p.blocks)), make([]float64, len(p.spans)), make([]float64, p.lines.Cols), make([]float64, p.rates.Cols),
			p.newInnerSpace(s),
		})
	}
	return spaces
}

// spaceValues is roughly the numbers that newSpaces allocates.
func (sc *scanner) spaceValues() (values float64) {
	for i := 0; sc != nil && i < len(sc.passes); i++ {
		p := sc.passes[i]
		if values += float64(4*p.rows + p.lines.Cols); p.inner != nil {
			values += p.inner.treeValues()
		}
	}
	return values
}

// scan moves a state, which has the given room within the walls.
func (sc *scanner) scan(rng *random.Stream, s *state, spaces []passSpace, room []float64) {
	for i, p := range sc.passes {
		s.respond(i)
		p.drawLines(rng, s, &spaces[i], room)
		if p.inner != nil {
			p.moveEffects(rng, s, &spaces[i])
		} else {
			p.stretchSets(rng, s, &spaces[i], room)
		}
	}
}

// drawLines draws x along each line in turn. It leaves the residuals of the rows over γ.
func (p *pass) drawLines(rng *random.Stream, s *state, space *passSpace, room []float64) {
	p.weigh(s, space)
	for i, span := range p.spans {
		image, rates, room := p.images.Row(i), p.rates.Row(i)[span[0]:span[1]], room[span[0]:span[1]]
		kernel.Multiply(space.image, image, space.weights)
		length := math.Sqrt(dot(space.blockWeights, p.squares.Row(i)) + p.correlate(space, space.image, image))
		step := reachOf(rates, room).draw(rng, kernel.Dot(image, space.pulls)/length, length)
		kernel.Axpy(step, space.image, space.pulls)
		kernel.Axpy(step, rates, room)
		space.steps[i] = step
	}
	kernel.Combine(space.move, p.lines.Slice(0, len(space.steps), 0, p.lines.Cols), space.steps)
	kernel.Axpy(1, space.move, s.x)
	floats.DivTo(space.residuals, space.pulls, space.weights)
}

// weigh sets the rows' residuals, weights and pulls.
func (p *pass) weigh(s *state, space *passSpace) {
	dense, y, top := space.residuals[:p.columns.Cols], &s.responses[p.index], len(p.tiers)-1
	kernel.Combine(dense, p.columns.Slice(0, p.k, 0, len(dense)), s.x)
	kernel.Axpy(-1, p.columns.Row(p.k), dense)
	kernel.Axpy(-1, y.sides[top], dense[p.blocks[len(p.factors)].from:])
	rest := space.residuals[len(dense):]
	p.fitEffects(rest, s.x)
	for _, sides := range y.sides[:top] {
		kernel.Axpy(-1, sides, rest)
		rest = rest[len(sides):]
	}
	for b, block := range p.blocks {
		if space.blockWeights[b] = 1; block.scale >= 0 {
			space.blockWeights[b] = math.Exp(-2 * s.phi[block.scale])
		}
	}
	p.weighEffects(s, space)
	for b, block := range p.blocks {
		if block.from < block.to {
			fill(space.weights[block.from:block.to], space.blockWeights[b])
		}
	}
	kernel.Multiply(space.pulls, space.residuals, space.weights)
	p.correlate(space, space.pulls, space.residuals)
}
