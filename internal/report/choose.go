package report

import (
	"cmp"
	"context"
	"math"

	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/limit"
	"credence/internal/model"
)

// Choice is the candidate that one draw of the posterior ranks first (Thompson 1933, Biometrika 25, 285–294).
type Choice struct {
	Index         int       `json:"index"`
	Probabilities []float64 `json:"probabilities,omitempty"`
	Seed          uint64    `json:"seed"`
	Method        string    `json:"method"`
	Warnings      []Warning `json:"warnings,omitempty"`
}

// Chooser says how to choose.
type Chooser struct {
	Least         bool // the lowest expected response is best
	Probabilities bool
}

// Choose picks among the query's rows to predict.
func (c Chooser) Choose(ctx context.Context, m *model.Model, q *Query, limits *limit.Limits) (*Choice, error) {
	goalSign := 1.0
	if c.Least {
		goalSign = -1
	}
	draws := cmp.Or(q.Sampling.Draws, defaultDraws)
	if err := limit.Check(draws, limits.Draws, "max-draws", "draws", "/sampling/draws"); err != nil {
		return nil, err
	}
	p := &plan{model: m, draws: 1, chains: 1, seed: q.Sampling.Seed, coefficients: len(m.Core.Names), scales: len(m.Core.Scales())}
	var err error
	if p.predictions, err = m.Predict(q.Predict, true, limits); err != nil {
		return nil, err
	}
	if err := p.reserveFit(0, limits.Account); err != nil {
		return nil, err
	}
	if p.posterior, err = m.Standing(ctx, limits.Coefficients); err != nil {
		return nil, err
	}
	wins := make([]float64, len(p.predictions))
	choice := &Choice{Seed: p.seed, Method: string(p.posterior.Method), Warnings: p.regionWarnings()}
	if err := p.eachWinner(ctx, goalSign, limits, func(row int) { choice.Index = row }); err != nil || !c.Probabilities {
		return choice, err
	}

	// The choice counts among the draws, so that its own propensity, which callers divide by, is never 0.
	p.draws, p.chains, p.seed = int(draws), int(min(defaultChains, draws)), random.New(p.seed, inference.StreamTies).Uint64()
	share := 1 / (draws + 1)
	wins[choice.Index]++
	err = p.eachWinner(ctx, goalSign, limits, func(row int) { wins[row]++ })
	choice.Probabilities = make([]float64, len(wins))
	kernel.Axpy(share, wins, choice.Probabilities)
	return choice, err
}

// eachWinner tells of the best row under each draw. Rows that tie have equal chances.
func (p *plan) eachWinner(ctx context.Context, goalSign float64, limits *limit.Limits, tell func(row int)) error {
	if err := p.checkDraws(len(p.predictions), limits); err != nil {
		return err
	}
	_, err := p.draw(ctx, func() consumer {
		space, winners := kernel.NewMatrix(3, p.blockRows()), make([]int, p.blockRows())
		return func(j job, draws kernel.Matrix) (func() error, error) {
			rng, best, ties := random.New(p.seed, inference.StreamTies, uint64(j.chain), uint64(j.block)), space.Row(0), space.Row(1)
			for d := range best {
				best[d] = math.Inf(-1)
			}
			for row := range p.predictions {
				values := p.evaluate(&output{quantity: p.predictions[row].Expected}, draws.Row, space.Row(2)[:j.rows], j)
				if err := checkFinite("a candidate", values); err != nil {
					return nil, err
				}
				for d, v := range values {
					if v *= goalSign; v > best[d] {
						best[d], ties[d], winners[d] = v, 1, row
					} else if v == best[d] {
						if ties[d]++; rng.Uniform()*ties[d] < 1 {
							winners[d] = row
						}
					}
				}
			}
			return func() error {
				for _, row := range winners[:j.rows] {
					tell(row)
				}
				return nil
			}, nil
		}
	})
	return err
}
