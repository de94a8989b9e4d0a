package multilevel

import (
	"math"

	"credence/internal/expression"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// Given is the normal posterior of x given the scales, in a Nested model where at most one of them is unknown.
type Given struct{ *state }

// NewGiven returns one that is yet to be Set.
func (m *Model) NewGiven() Given { return Given{m.newState()} }

// Values returns how many numbers a Given holds.
func (m *Model) Values() int {
	values := 5*m.size + (m.k+1)*kernel.ChunkRows + m.families[0].inputValues()
	for _, tier := range m.families[0].tiers {
		values += tier.Levels * tier.width * tier.span
	}
	return values
}

// Set fixes the unknown scale, and returns the density of its log jointly with the data, less the constants of the rows.
func (g Given) Set(sd float64) float64 {
	for _, i := range g.unknown {
		g.phi[i] = math.Log(sd)
	}
	return g.factorise(0)
}

// Draw returns a draw of x, which lasts until the next call.
func (g Given) Draw(rng *random.Stream) []float64 {
	g.drawEffects(rng, 0)
	return g.x
}

// Centre returns the mean of x, and readies Moments.
func (g Given) Centre() []float64 {
	clear(g.z)
	g.trees[0].solve(g.x, g.z)
	g.trees[0].spell()
	return g.x
}

// Moments returns the mean and variance of a function of x under each of some centred Givens.
func Moments(givens []Given, terms []expression.Term) (means, variances []float64) {
	p := givens[0].families[0].project(terms)
	means, variances = make([]float64, len(givens)), make([]float64, len(givens))
	slopes := make([]float64, len(p.places))
	for i, g := range givens {
		g.trees[0].whiten(&p, slopes)
		means[i], variances[i] = expression.Linear{Terms: terms}.At(g.x), dot(slopes, slopes)
	}
	return means, variances
}
