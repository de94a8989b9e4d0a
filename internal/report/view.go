package report

import (
	"context"
	"slices"

	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
	"credence/internal/model"
)

// viewQuantiles bound the 95% and 50% intervals, about the median.
var viewQuantiles = []float64{0.025, 0.25, 0.5, 0.75, 0.975}

// Interval is a median, within its central 50% and 95% intervals.
type Interval struct{ Low, Lower, Median, Upper, High float64 }

func intervalOf(m *Marginal) Interval {
	at := func(i int) float64 { return float64(m.Quantiles[i].Value) }
	return Interval{at(0), at(1), at(2), at(3), at(4)}
}

// View is what a picture shows of a posterior. Each way to make one fills its own fields.
type View struct {
	Method    string
	Warnings  []Warning
	Proposals Proposals
	Omitted   int // the values that there was no room for

	Intervals Ordered[Interval]

	Series      []Series
	Constrained bool

	Transect           *model.Transect
	Expected, Observed []Interval // at each of its rows; Observed is nil where the noise is unknown
}

// Series is one value's draws, and its distribution functions where they are known.
type Series struct {
	Name             string
	Chains           [][]float64
	Prior, Posterior func(x float64) float64
}

// narrowed is the query without what no picture shows, and with room for so many values.
func (q *Query) narrowed(room int) *Query {
	return &Query{Quantiles: viewQuantiles, Derived: q.Derived, Select: q.Select, Sampling: q.Sampling, room: room}
}

// makeRoom keeps the outputs that a picture has room for. Unless they are selected, variances
// are left out, and group effects come last.
func (p *plan) makeRoom(q *Query) {
	if q.Select == nil {
		p.parameters = slices.DeleteFunc(p.parameters, func(o output) bool { return o.power == 2 })
		if groupings := p.model.Core.Groupings; groupings != nil {
			effects := groupings[0].Columns[0].First
			p.parameters = slices.Concat(p.parameters[:effects], p.parameters[p.coefficients:], p.parameters[effects:p.coefficients])
		}
	}
	for _, prediction := range p.predictions {
		if prediction.Noise != nil {
			prediction.Noise.Source = 0 // Rows that share their noise give bands with smooth edges.
		}
	}
	count := len(p.parameters) + len(p.derived)
	p.derived = p.derived[:min(len(p.derived), max(q.room/2, q.room-len(p.parameters)))]
	p.parameters = p.parameters[:min(len(p.parameters), q.room-len(p.derived))]
	p.omitted = count - len(p.parameters) - len(p.derived)
}

var errNothingToPlot = fault.New(fault.InvalidRequest, "/select", "there is nothing to plot: select a parameter")

func viewOf(s *Summary) *View {
	return &View{Method: s.Method, Warnings: s.Warnings, Proposals: s.Proposals, Omitted: s.omitted}
}

// ViewIntervals gives the intervals of the first values, up to room.
func ViewIntervals(ctx context.Context, m *model.Model, q *Query, room int, limits *limit.Limits) (*View, error) {
	s, err := Summarize(ctx, m, q.narrowed(room), limits)
	if err != nil {
		return nil, err
	}
	v := viewOf(s)
	for _, named := range slices.Concat(s.Parameters, s.Derived) {
		v.Intervals = append(v.Intervals, Named[Interval]{named.Name, intervalOf(&named.Value)})
	}
	if v.Intervals == nil {
		return nil, errNothingToPlot
	}
	return v, nil
}

// ViewFit gives the predictions along one predictor: the named one, or else the first that is numeric.
func ViewFit(ctx context.Context, m *model.Model, q *Query, predictor string, limits *limit.Limits) (*View, error) {
	transect, err := m.Transect(predictor, q.Rows, q.Predict)
	if err != nil {
		return nil, err
	}
	s, err := Summarize(ctx, m, &Query{
		Quantiles: viewQuantiles, Select: []string{}, Sampling: q.Sampling, Predict: transect.Rows, NewLevels: q.NewLevels, room: 1,
	}, limits)
	if err != nil {
		return nil, err
	}
	v := viewOf(s)
	v.Transect = transect
	for _, p := range s.Predictions {
		if v.Expected = append(v.Expected, intervalOf(&p.Expected)); p.Observed != nil {
			v.Observed = append(v.Observed, intervalOf(p.Observed))
		}
	}
	if len(v.Observed) < len(v.Expected) {
		v.Observed = nil
	}
	return v, nil
}

// ViewSeries gives the draws and distributions of the first values, up to room.
func ViewSeries(ctx context.Context, m *model.Model, q *Query, room int, limits *limit.Limits) (*View, error) {
	stream, err := NewStream(ctx, m, q.narrowed(room), limits)
	if err != nil {
		return nil, err
	}
	p, outputs := stream.plan, stream.outputs
	if len(outputs) == 0 {
		return nil, errNothingToPlot
	}
	if err := limits.Hold(float64(p.draws)*float64(len(outputs)), "draws to plot", "/sampling/draws"); err != nil {
		return nil, err
	}
	v := &View{Method: stream.Method, Warnings: stream.Warnings, Omitted: p.omitted, Constrained: len(m.Core.Constraints) > 0}
	for i := range outputs {
		s := Series{Name: outputs[i].name, Prior: p.priorCDF(&outputs[i])}
		if known, ok := p.marginal(&outputs[i]).(interface{ CDF(x float64) float64 }); ok {
			s.Posterior = known.CDF
		}
		for chain := range p.chains {
			s.Chains = append(s.Chains, make([]float64, p.chainLength(chain)))
		}
		v.Series = append(v.Series, s)
	}
	v.Proposals, err = p.draw(ctx, func() consumer {
		return func(j job, draws kernel.Matrix) (func() error, error) {
			for i, s := range v.Series {
				place := s.Chains[j.chain][j.first:][:j.rows]
				copy(place, p.evaluate(&outputs[i], draws.Row, place, j))
				if err := checkFinite(s.Name, place); err != nil {
					return nil, err
				}
			}
			return nil, nil
		}
	})
	return v, err
}
