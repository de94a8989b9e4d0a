package truncated

import (
	"context"
	"math"
	"slices"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// orbit moves x along the ellipse x·cos t + v·sin t, for a fresh v ~ N(0, σ²·I), and reflects it
// from each wall that it meets: the exact Hamiltonian Monte Carlo of Pakman and Paninski (2014,
// JCGS 23, 518–542). Among many walls a walk's steps are short and wander, while this keeps its course.
//
// Each wall's distance and each element of y swing alike, so one vector holds them all, the walls first.
type orbit struct {
	*Walk
	atOrigin []float64     // that vector at x = 0
	pulls    []float64     // how far that is beyond each wall, or 0
	kicks    kernel.Matrix // row i is its change along wall i's normal
	widest   float64       // about the largest sd within the region
	bounces  float64       // in a typical move
}

// MostOrbitWalls bounds an orbit's memory, which is a number for each pair of walls.
const MostOrbitWalls = 2048

// NewOrbit returns a chain that moves along orbits, or nil if the walls are too many to relate, or so close that orbits would do little but bounce.
func NewOrbit(ctx context.Context, rng *random.Stream, c *Centre, scale Scale) *Chain {
	const trials = 16
	w := c.walkAlong(kernel.Identity(c.Dims), c.rows)
	walls := len(w.room)
	if walls > MostOrbitWalls {
		return nil
	}
	o := &orbit{Walk: w, atOrigin: make([]float64, walls+c.Dims), kicks: kernel.NewMatrix(walls, walls+c.Dims)}
	normals, spread := w.rates.Transpose(), c.Spread()
	kernel.NewAffine(normals, nil).Apply(o.kicks.Slice(0, walls, 0, walls), w.rates, nil)
	for i, room := range w.room {
		o.atOrigin[i] = room - kernel.Dot(normals.Row(i), c.X)
		o.pulls = append(o.pulls, max(-o.atOrigin[i], 0))
		copy(o.kicks.Row(i)[walls:], normals.Row(i))
	}
	for j, x := range c.X {
		o.atOrigin[walls+j], o.widest = -x, max(o.widest, kernel.Norm(spread.Row(j)))
	}
	p := w.NewPosition()
	for range trials {
		if o.bounces += float64(o.move(rng, p, c.Sigma)) / trials; o.bounces > float64(o.mostBounces())/8 || ctx.Err() != nil {
			return nil
		}
	}
	chain := NewChain(w, scale)
	chain.orbit = o
	return chain
}

func (o *orbit) mostBounces() int { return 100 * (o.Dims + 10) }

// cost is roughly the nanoseconds that a move takes.
func (o *orbit) cost() float64 {
	size := float64(len(o.atOrigin))
	return 200 + 0.4*size*float64(o.Dims) + (1+o.bounces)*(80+1.7*size)
}

// move follows one orbit for about a quarter turn of the restricted distribution, and counts its bounces.
// It stays put if they are too many, which keeps the balance since the way back has as many.
func (o *orbit) move(rng *random.Stream, p *Position, sigma float64) (bounces int) {
	walls, size := len(p.room), len(o.atOrigin)
	// The rows are the vector at x = 0, where it stands, and its speed.
	state, next := kernel.NewMatrix(3, size), kernel.NewMatrix(3, size)
	copy(state.Data, slices.Concat(o.atOrigin, p.room, p.Y))
	copy(next.Data, o.atOrigin)
	for j := range p.Y {
		state.Set(2, walls+j, sigma*rng.Normal())
	}
	kernel.Combine(state.Row(2), o.rates, state.Row(2)[walls:])
	// Time is kept as tan(t/2), in which sines and cosines are rational.
	for left := math.Tan(math.Pi / 4 * (0.5 + rng.Uniform()) * min(1, o.widest/sigma)); ; bounces++ {
		wall, time := o.firstHit(state.Row(1)[:walls], state.Row(2), left)
		sin := 2 * time / (1 + time*time)
		fall := sin * time // 1 − cos
		kernel.Combine(next.Row(1), state, []float64{fall, 1 - fall, sin})
		kernel.Combine(next.Row(2), state, []float64{sin, -sin, 1 - fall})
		if state, next = next, state; wall < 0 {
			break
		}
		if bounces == o.mostBounces() {
			return bounces
		}
		kernel.Axpy(-2*min(state.At(2, wall), 0)/o.kicks.At(wall, wall), o.kicks.Row(wall), state.Row(2))
		left = (left - time) / (1 + left*time)
	}
	if end := (Position{Y: state.Row(1)[walls:], room: state.Row(1)[:walls]}); o.Locate(&end) { // Only rounding could put it outside.
		copy(p.Y, end.Y)
		copy(p.room, end.room)
	}
	return bounces
}

// firstHit returns the wall that is met first and when, or −1 and the time left.
// A distance has the sign of room + 2·speed·time + bend·time².
func (o *orbit) firstHit(rooms, speeds []float64, left float64) (wall int, time float64) {
	wall, time = -1, left
	speeds, pulls := speeds[:len(rooms)], o.pulls[:len(rooms)]
	ofRoom, ofSpeed, ofPull := 1-time*time, 2*time, 2*time*time
	for i, room := range rooms {
		speed := speeds[i]
		if ofRoom*room+ofSpeed*speed > ofPull*pulls[i] { // A concave bound stays positive.
			continue
		}
		room = max(room, 0)
		bend := 2*o.atOrigin[i] - room
		root := math.Sqrt(speed*speed - room*bend) // NaN if it is never met
		when := room / (root - speed)
		if speed >= 0 {
			when = -(speed + root) / bend
		}
		if (speed < 0 || bend < 0) && when < time {
			wall, time = i, when
			ofRoom, ofSpeed, ofPull = 1-time*time, 2*time, 2*time*time
		}
	}
	return wall, time
}
