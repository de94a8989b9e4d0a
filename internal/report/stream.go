package report

import (
	"context"
	"slices"

	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
	"credence/internal/model"
)

// Stream is a posterior's draws, ready to be made.
type Stream struct {
	Columns  []string
	Method   string
	Warnings []Warning

	plan      *plan
	outputs   []output
	proposals Proposals
}

// Block is consecutive draws of one chain, a slice for each column. It is valid until its encoder returns.
type Block struct {
	Chain, First int // both from 1
	Rows         int
	Columns      [][]float64
}

// NewStream fits a model. It makes every refusal, so that none comes after the first byte.
func NewStream(ctx context.Context, m *model.Model, q *Query, limits *limit.Limits) (*Stream, error) {
	unchecked := *q
	unchecked.Check = nil // Only a summary has a place for it.
	p, err := newPlan(ctx, m, &unchecked, limits)
	if err != nil {
		return nil, err
	}
	s := &Stream{Method: string(p.posterior.Method), Warnings: p.warnings(), plan: p, outputs: slices.Concat(p.parameters, p.derived)}
	for row, prediction := range p.predictions {
		if prediction.Noise == nil {
			return nil, fault.New(fault.InvalidData, "/predict",
				"draws of a prediction include its noise, which is unknown for row %d: give the row its sd or noise group, "+
					"or ask for its mean under derived", row+1)
		}
		s.outputs = append(s.outputs, output{name: predictionName(row), quantity: prediction.Observed()})
	}
	for _, o := range s.outputs {
		s.Columns = append(s.Columns, o.name)
	}
	return s, p.checkDraws(len(s.outputs), limits)
}

// checkDraws refuses draws of the given number of outputs that would be too many, or would overflow.
func (p *plan) checkDraws(outputs int, limits *limit.Limits) error {
	values := float64(p.draws) * float64(max(outputs, p.coefficients+p.scales))
	if err := limit.Check(values, limits.StreamedValues, "max-streamed-values", "values to draw", "/sampling/draws"); err != nil {
		return err
	}
	if err := p.posterior.CheckDrawable(); err != nil {
		return err
	}
	return p.reserveDraws(outputs, limits.Account)
}

// Run makes the draws on all cores. Each worker has an encoder of its own, which
// may reuse its buffer; write gets their results in order, one at a time.
func (s *Stream) Run(ctx context.Context, newEncoder func() func(Block) ([]byte, error), write func(encoded []byte, rows int) error) (err error) {
	p := s.plan
	s.proposals, err = p.draw(ctx, func() consumer {
		encode, columns := newEncoder(), make([][]float64, len(s.outputs))
		space := kernel.NewMatrix(len(s.outputs), p.blockRows())
		return func(j job, draws kernel.Matrix) (func() error, error) {
			for i := range s.outputs {
				columns[i] = p.evaluate(&s.outputs[i], draws.Row, space.Row(i)[:j.rows], j)
				if err := checkFinite(s.Columns[i], columns[i]); err != nil {
					return nil, err
				}
			}
			encoded, err := encode(Block{Chain: j.chain + 1, First: j.first + 1, Rows: j.rows, Columns: columns})
			return func() error { return write(encoded, j.rows) }, err
		}
	})
	return err
}

// Proposals returns what Run's sampler kept and discarded.
func (s *Stream) Proposals() Proposals { return s.proposals }
