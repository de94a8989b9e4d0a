package multilevel

import (
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// proposalNu is the degrees of freedom of a proposal. The log scales' tails are exponential, and so lighter.
const proposalNu = 3

// proposal is a multivariate t over some elements of φ.
type proposal struct {
	elements      []int
	mean          []float64
	root, inverse kernel.Matrix // upper triangles; the t's scale matrix is rootᵀ·root
	logConstant   float64
}

// newProposal fits a proposal to draws of φ, one a row. Few draws tell little
// of the correlations, so those are shrunk.
func newProposal(elements []int, draws kernel.Matrix) proposal {
	const narrowing = 0.87 // of the t's scale, at which it is most like a normal of the draws' sd
	d, n := len(elements), float64(draws.Rows)
	p := proposal{elements: elements, mean: make([]float64, d), root: kernel.NewMatrix(d, d)}
	row, squares := make([]float64, d), make([]float64, d)
	for i := range draws.Rows {
		for j, element := range elements {
			p.mean[j] += draws.At(i, element) / n
		}
	}
	for i := range draws.Rows {
		for j, element := range elements {
			row[j] = narrowing * (draws.At(i, element) - p.mean[j]) / math.Sqrt(n)
			squares[j] += row[j] * row[j]
		}
		kernel.AddRow(p.root, row)
	}
	for j := range elements {
		clear(row)
		row[j] = math.Sqrt(squares[j]*float64(d)/n) + 1e-12
		kernel.AddRow(p.root, row)
	}
	p.inverse = kernel.InvertUpper(p.root)
	upper, _ := math.Lgamma((proposalNu + float64(d)) / 2)
	lower, _ := math.Lgamma(proposalNu / 2.0)
	p.logConstant = upper - lower - float64(d)/2*math.Log(proposalNu*math.Pi) - logDiagonal(p.root, d, d)
	return p
}

// draw sets its elements of φ.
func (p *proposal) draw(rng *random.Stream, phi []float64) {
	for j, element := range p.elements {
		phi[element] = p.mean[j]
	}
	spread := drawSpread(rng)
	for axis := range p.elements {
		p.shift(phi, phi, axis, spread*rng.Normal())
	}
}

// drawSpread draws the factor that makes a normal a t.
func drawSpread(rng *random.Stream) float64 {
	return math.Sqrt(proposalNu / 2.0 / rng.Gamma(proposalNu/2.0))
}

// logStandard is the log density of one coordinate, up to a constant.
func logStandard(z float64) float64 { return -(proposalNu + 1) / 2.0 * math.Log1p(z*z/proposalNu) }

// coordinate returns φ's place along an axis, a row of root.
func (p *proposal) coordinate(axis int, phi []float64) (z float64) {
	for i, element := range p.elements[:axis+1] {
		z += (phi[element] - p.mean[i]) * p.inverse.At(i, axis)
	}
	return z
}

// shift sets its elements of φ to those of from, moved along an axis.
func (p *proposal) shift(phi, from []float64, axis int, by float64) {
	for j, v := range p.root.Row(axis) {
		phi[p.elements[j]] = from[p.elements[j]] + by*v
	}
}

func (p *proposal) logDensity(phi []float64) float64 {
	squares := 0.0
	for axis := range p.elements {
		z := p.coordinate(axis, phi)
		squares += z * z
	}
	return p.logConstant - (proposalNu+float64(len(p.elements)))/2*math.Log1p(squares/proposalNu)
}
