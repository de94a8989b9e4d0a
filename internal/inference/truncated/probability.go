package truncated

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
	"credence/internal/parallel"
)

// Estimate is a probability found by simulation.
type Estimate struct {
	Log      float64
	RelError float64 // its standard error, as a fraction of it; +Inf where it is out of reach
}

// Effort says how hard to try for an Estimate.
type Effort struct {
	Seed     uint64
	RelError float64 // to stop at
	Cost     float64 // the most to spend, in the units of the samplers' Cost
}

// Average estimates a mean from independent replicates, which return logs. Their
// number doubles until the error or the cost is reached. The result does not depend on the cores.
func Average(ctx context.Context, effort Effort, least int, costEach float64, replicate func(*random.Stream) (float64, error)) (Estimate, error) {
	var logs []float64
	for count := least; ; count = min(2*count, int(effort.Cost/costEach)) {
		done := len(logs)
		logs = append(logs, make([]float64, count-done)...)
		err := parallel.ForEach(ctx, count-done, max(1, int(2e5/costEach)), func() func(int) error {
			return func(i int) (err error) {
				logs[done+i], err = replicate(random.New(effort.Seed, uint64(done+i)))
				return err
			}
		})
		if err != nil {
			return Estimate{}, err
		}
		if e := MeanOfLogs(logs); e.RelError <= effort.RelError || float64(count+1)*costEach > effort.Cost {
			return e, nil
		}
	}
}

// MeanOfLogs averages independent values, given as logs.
func MeanOfLogs(logs []float64) Estimate {
	n := float64(len(logs))
	mean := floats.LogSumExp(logs) - math.Log(n)
	if !kernel.Finite(mean) {
		return Estimate{math.Inf(-1), math.Inf(1)}
	}
	squares := 0.0
	for _, log := range logs {
		gap := math.Expm1(log - mean)
		squares += gap * gap
	}
	return Estimate{mean, math.Sqrt(squares / n / (n - 1))}
}

// weigh estimates the probability by importance sampling.
func (t *Tilting) weigh(ctx context.Context, effort Effort) (Estimate, error) {
	const proposals = 16
	least := int(min(max(32, effort.Cost/100/proposals/t.Cost()), 2048))
	e, err := Average(ctx, effort, least, proposals*t.Cost(), func(rng *random.Stream) (float64, error) {
		var logs [proposals]float64
		y := make([]float64, t.Dims)
		for i := range logs {
			_, logs[i] = t.propose(rng, y, -math.MaxFloat64)
		}
		return floats.LogSumExp(logs[:]) - math.Log(proposals), nil
	})
	e.Log += t.logBound
	return e, err
}

// Pilot sets Rate from a short trial, and returns a first estimate of the
// probability. If no proposal was in the region, that is only an upper bound.
func (t *Tilting) Pilot(ctx context.Context, seed uint64) (Estimate, error) {
	e, err := t.weigh(ctx, Effort{Seed: seed, RelError: 0.2, Cost: 1e7})
	if e.RelError < 0.4 && t.Exact() {
		t.Rate = min(1, math.Exp(e.Log-t.logBound))
	}
	if math.IsInf(e.Log, -1) {
		e.Log = t.logBound
	}
	return e, err
}

// Probability estimates that of the region, from a settled centre: by tilting,
// or by splitting where too few proposals meet the rows beyond the basis.
func Probability(ctx context.Context, c *Centre, scale Scale, effort Effort) (Estimate, error) {
	t, err := NewTilting(ctx, c, scale)
	if err != nil {
		return Estimate{}, err
	}
	if len(c.gaps) > c.Dims {
		// Errors fall as the root of the cost, so a sixteenth of it tells whether the whole would do.
		trial, err := t.weigh(ctx, Effort{effort.Seed + 1, effort.RelError, effort.Cost / 16})
		if err != nil || trial.RelError <= effort.RelError {
			return trial, err
		}
		if trial.RelError > 4*effort.RelError {
			split, err := splitting(ctx, c, scale, effort)
			if err != nil || split.RelError < trial.RelError/4 || trial.RelError > 0.5 {
				return split, err
			}
		}
	}
	return t.weigh(ctx, effort)
}
