package multilevel

import (
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// proposalNu is the degrees of freedom of a proposal. The log scales' tails are exponential, and so lighter.
const proposalNu = 6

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
			row[j] = (draws.At(i, element) - p.mean[j]) / math.Sqrt(n)
			squares[j] += row[j] * row[j]
		}
		kernel.AddRow(p.root, row)
	}
	for j := range elements {
		clear(row)
		row[j] = math.Sqrt(squares[j]*3/n) + 1e-12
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
	spread := math.Sqrt(proposalNu / 2 / rng.Gamma(proposalNu/2))
	for i := range p.elements {
		z := spread * rng.Normal()
		for j, v := range p.root.Row(i) {
			phi[p.elements[j]] += z * v
		}
	}
}

func (p *proposal) logDensity(phi []float64) float64 {
	squares := 0.0
	for j := range p.elements {
		z := 0.0
		for i, element := range p.elements[:j+1] {
			z += (phi[element] - p.mean[i]) * p.inverse.At(i, j)
		}
		squares += z * z
	}
	return p.logConstant - (proposalNu+float64(len(p.elements)))/2*math.Log1p(squares/proposalNu)
}
