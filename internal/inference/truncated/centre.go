package truncated

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// Centre is the saddle point of minimax tilting (Botev 2017, JRSS B 79,
// 125–148), which is close to the mean of N(0, Sigma²·I) within a region.
//
// With the tilts minimised out, Botev's function of z = X/Sigma is
//
//	−‖z‖²/2 + Σ hᵢ,   hᵢ = the log mass of row i's interval, tilted so that its mean is at z.
//
// Each hᵢ is a barrier that goes as the log of the gap near a wall, and vanishes
// far from one. So the function is concave, Newton's method climbs it from any
// point inside, and its curvature approximates the restricted precision.
// Rows outside the basis join in with the same barrier, and each kind of row has a weight.
type Centre struct {
	*Region
	X     []float64
	Sigma float64

	gaps                    []interval // the bounds as seen from X, kept apart from it so that they keep their digits
	basisWeight, restWeight float64
	barriers                []barrier
	factor                  kernel.Matrix // the Newton system's triangle, over z in reverse order
	converged               bool
}

type barrier struct{ tilt, variance, logMass float64 }

// NewCentre returns the centre at sigma, with every row weighted alike.
func (r *Region) NewCentre(ctx context.Context, sigma float64) (*Centre, error) {
	c := &Centre{Region: r, X: slices.Clone(r.start), gaps: slices.Clone(r.gaps), basisWeight: 1, restWeight: 1}
	// Newton's method is quick from any start at a scale so wide that the start is near.
	c.Sigma = max(sigma, kernel.Norm(c.X)/math.Sqrt(100+10*float64(r.Dims)))
	if c.Sigma > sigma {
		if err := c.climb(ctx, roughly); err != nil {
			return nil, err
		}
	}
	return c, c.recentre(ctx, sigma)
}

// recentre moves to another scale, with every row weighted alike.
//
// Each near wall adds about 1 to ‖z‖², though in truth all together add no more than
// there are dimensions. So a crowd of them is weighted down, or σ would seem ever larger.
func (c *Centre) recentre(ctx context.Context, sigma float64) error {
	if err := c.moveTo(ctx, sigma, exactly); err != nil {
		return err
	}
	weight := 1.0
	if crowd := c.confined(len(c.gaps)) / c.basisWeight; crowd > float64(c.Dims) {
		weight = float64(c.Dims) / crowd
	}
	return c.reweigh(ctx, weight, weight)
}

// reweigh follows the centre to other weights, in stages if they are much smaller.
func (c *Centre) reweigh(ctx context.Context, basis, rest float64) error {
	for c.basisWeight != basis || c.restWeight != rest {
		c.basisWeight, c.restWeight = max(c.basisWeight/stage, basis), max(c.restWeight/stage, rest)
		if err := c.climb(ctx, exactly); err != nil {
			return err
		}
	}
	return nil
}

// stage is the most that a scale or a weight shrinks between climbs.
const stage = 6

// Tolerances for the squared Newton decrement.
const roughly, exactly = 0.1, 1e-12

func (c *Centre) clone() *Centre {
	twin := *c
	twin.X, twin.gaps = slices.Clone(c.X), slices.Clone(c.gaps)
	return &twin
}

// moveTo follows the centre to another scale, in stages if that is much smaller.
func (c *Centre) moveTo(ctx context.Context, sigma, tolerance float64) error {
	for c.Sigma > stage*sigma {
		c.Sigma /= stage
		if err := c.climb(ctx, roughly); err != nil {
			return err
		}
	}
	c.Sigma = sigma
	return c.climb(ctx, tolerance)
}

func (c *Centre) weight(row int) float64 {
	if row < c.Dims {
		return c.basisWeight
	}
	return c.restWeight
}

// climb runs Newton's method with a backtracking line search.
func (c *Centre) climb(ctx context.Context, tolerance float64) error {
	const mostSteps, mostHalvings, near, patience = 200, 30, 1e-3, 3
	c.realign()
	c.barriers = c.barriersAt(c.gaps)
	trial, moves := make([]interval, len(c.gaps)), make([]float64, len(c.gaps))
	least, fruitless := math.Inf(1), 0
	for range mostSteps {
		step, decrement := c.newtonStep()
		if fruitless++; decrement < least/2 || decrement > near {
			least, fruitless = decrement, 0
		}
		// Rounding may stop the search short of its tolerance, but harmlessly so.
		if c.converged = decrement < 1e-7; decrement < tolerance || fruitless == patience || ctx.Err() != nil {
			break
		}
		length := 1.0
		for i, gap := range c.gaps {
			moves[i] = c.Sigma * kernel.Dot(c.rows.Row(i), step)
			if moves[i] != 0 {
				length = min(length, 0.95*max(gap.lo/moves[i], gap.hi/moves[i]))
			}
		}
		slope, curve, moved := kernel.Dot(c.X, step)/c.Sigma, kernel.Dot(step, step), false
		for halvings := 0; !moved && halvings < mostHalvings; halvings++ {
			for i, gap := range c.gaps {
				trial[i] = gap.shifted(length * moves[i])
			}
			barriers, gain := c.barriersAt(trial), -length*(slope+length*curve/2)
			for i, b := range barriers {
				gain += c.weight(i) * (b.logMass - c.barriers[i].logMass)
			}
			if moved = gain >= 0.1*length*decrement || decrement < near; moved {
				kernel.Axpy(length*c.Sigma, step, c.X)
				copy(c.gaps, trial)
				c.barriers = barriers
			}
			length /= 2
		}
		if !moved {
			break
		}
	}
	return ctx.Err()
}

// realign mends gaps that have drifted from X by more than its rounding, as they do on the way in from a distant start.
func (c *Centre) realign() {
	rounding := 1e-14 * kernel.Norm(c.X)
	for i, gap := range c.gaps {
		row := c.rows.Row(i)
		fresh := c.bounds[i].shifted(kernel.Dot(row, c.X))
		drift := gap.lo - fresh.lo
		if gap.hi < -gap.lo {
			drift = gap.hi - fresh.hi
		}
		if mended := gap.shifted(drift); math.Abs(drift) > rounding*kernel.Norm(row) && mended.lo < 0 && mended.hi > 0 {
			c.gaps[i] = mended
		}
	}
}

func (c *Centre) barriersAt(gaps []interval) []barrier {
	barriers := make([]barrier, len(gaps))
	for i, gap := range gaps {
		v, b := gap.scaled(1/c.Sigma), &barriers[i]
		b.tilt, b.variance = v.balance()
		b.logMass = v.logMass(b.tilt)
	}
	return barriers
}

// newtonStep solves for the step in z as a weighted regression, since the weights of narrow rows can be vast.
func (c *Centre) newtonStep() (step []float64, decrement float64) {
	d := c.Dims
	square := kernel.NewMatrix(d+1, d+1)
	c.factor = square.Slice(0, d, 0, d+1)
	for j, x := range c.X {
		c.factor.Set(d-1-j, d-1-j, 1)
		c.factor.Set(d-1-j, d, -x/c.Sigma)
	}
	// Reflections are quicker than rotations, and as accurate for rows of moderate weight.
	const heavy, worthStacking = 1e8, 32
	row, stack := make([]float64, d+1), kernel.NewStack(square, len(c.barriers)+d+2)
	for i, b := range c.barriers {
		curvature := c.weight(i) * (1/b.variance - 1)
		if curvature < 1e-15 {
			continue
		}
		root := math.Sqrt(curvature)
		for j, v := range c.rows.Row(i) {
			row[d-1-j] = root * v
		}
		row[d] = -c.weight(i) * b.tilt / root
		if i >= d && d >= worthStacking && curvature < heavy {
			stack.Add(row)
		} else {
			kernel.AddRow(c.factor, row)
		}
	}
	stack.Flush()
	for j := range d {
		decrement += c.factor.At(j, d) * c.factor.At(j, d)
	}
	step = linear.LeastSquares(c.factor)
	slices.Reverse(step)
	return step, decrement
}

// Point returns γ at the centre. Far out, the terms of root·X cancel to less than their rounding,
// so iterative refinement puts γ at its gaps from the basis rows' walls.
func (c *Centre) Point() []float64 {
	const mostPasses, rounding, shareOfGap = 8, 1e-15, 1e-3
	gamma, step, misses := slices.Clone(c.centre), c.X, make([]float64, c.Dims)
	for pass := 0; pass < mostPasses && kernel.Norm(step) > 0; pass++ {
		for j := range gamma {
			gamma[j] += kernel.Dot(step, c.root.Row(j))
		}
		for i, gap := range c.gaps[:c.Dims] {
			slab := &c.given[c.Slabs[i]]
			wall, offset := slab.Lo, gap.lo
			if gap.hi < -gap.lo {
				wall, offset = slab.Hi, gap.hi
			}
			miss, terms := wall-offset*c.units[i], math.Abs(wall)
			for j, weight := range slab.Row {
				miss, terms = miss-weight*gamma[j], terms+math.Abs(weight*gamma[j])
			}
			if misses[i] = 0; math.Abs(miss) > max(rounding*terms, shareOfGap*math.Abs(offset*c.units[i])) {
				misses[i] = miss / c.units[i]
			}
		}
		step = solveLower(c.rows, misses)
	}
	return gamma
}

// Spread returns a lower triangle S, such that S·Sᵀ approximates the covariance of x in the region.
func (c *Centre) Spread() kernel.Matrix {
	d := c.Dims
	s := kernel.InvertUpper(c.factor.Slice(0, d, 0, d))
	slices.Reverse(s.Data)
	for i := range s.Data {
		s.Data[i] *= c.Sigma
	}
	return s
}

// LogProbability approximates that of the region, at Sigma. With no rows beyond the basis it is an upper bound.
func (c *Centre) LogProbability() float64 {
	sum := -c.squares() / 2
	for _, b := range c.barriers[:c.Dims] {
		sum += b.logMass
	}
	return sum
}

// squares is ‖z‖² at the centre.
func (c *Centre) squares() float64 {
	z := kernel.Norm(c.X) / c.Sigma
	return z * z
}

// confined counts, in fractions, the directions in which the first rows rather than σ set the spread.
func (c *Centre) confined(rows int) float64 {
	sum := 0.0
	for i, b := range c.barriers[:rows] {
		sum += c.weight(i) * (1 - b.variance)
	}
	return sum
}

// Pressure is how hard the normal presses on one end of a slab: a Lagrange multiplier, in sds.
type Pressure struct {
	Slab  int
	Upper bool
	Size  float64
}

// Nearest returns about the least ‖z‖² in the region, and the walls that hold it there.
func (c *Centre) Nearest(ctx context.Context) (squares float64, walls []Pressure, err error) {
	const shrink = 20 // As the scale shrinks, the centre tends to the mode.
	mode := c.clone()
	if err := mode.moveTo(ctx, c.Sigma/shrink, roughly); err != nil {
		return 0, nil, err
	}
	for i, b := range mode.barriers {
		if size := c.weight(i) * math.Abs(b.tilt) / shrink * kernel.Norm(c.rows.Row(i)); size > 0.1 {
			walls = append(walls, Pressure{c.Slabs[i], b.tilt > 0, size})
		}
	}
	return mode.squares() / shrink / shrink, walls, nil
}
