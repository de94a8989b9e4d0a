package handlers

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"credence/internal/limit"
	"credence/internal/model"
	"credence/internal/plot"
	"credence/internal/report"
)

// plotFormat is a way to write a picture.
type plotFormat struct {
	offer
	write func(*plot.Figure, io.Writer) error
}

var plotFormats = []plotFormat{
	{offer{name: "svg", mediaType: "image/svg+xml"}, (*plot.Figure).WriteSVG},
	{offer{name: "png", mediaType: "image/png"}, (*plot.Figure).WritePNG},
}

// plotKind is a kind of picture: what it takes from a posterior, given the parameter x, and how it draws that.
type plotKind struct {
	name      string
	view      func(ctx context.Context, m *model.Model, q *report.Query, x string, limits *limit.Limits) (*report.View, error)
	draw      func(*report.View) *plot.Figure
	showsRows bool
}

// The first is the default.
var plotKinds = []plotKind{
	{name: "intervals", view: viewIntervals, draw: plot.Intervals},
	{name: "densities", view: viewSeries, draw: plot.Densities},
	{name: "traces", view: viewSeries, draw: plot.Traces},
	{name: "fit", view: report.ViewFit, draw: plot.Fit, showsRows: true},
}

func viewIntervals(ctx context.Context, m *model.Model, q *report.Query, _ string, limits *limit.Limits) (*report.View, error) {
	return report.ViewIntervals(ctx, m, q, plot.MostIntervals, limits)
}

func viewSeries(ctx context.Context, m *model.Model, q *report.Query, _ string, limits *limit.Limits) (*report.View, error) {
	return report.ViewSeries(ctx, m, q, plot.MostPanels, limits)
}

func (s *Service) plot(read readFunc) handler {
	return func(x *exchange) error {
		f, err := negotiate(x.r, plotFormats)
		if err != nil {
			return err
		}
		query, err := parameters(x.r, "kind", "x")
		if err != nil {
			return err
		}
		kind, err := named(cmp.Or(query.Get("kind"), plotKinds[0].name), plotKinds, func(k plotKind) string { return k.name }, "?kind= is")
		if err != nil {
			return err
		}
		x.wantsRows = kind.showsRows
		r, err := read(x)
		if err != nil {
			return err
		}
		start := time.Now()
		ctx, cancel := x.withDeadline()
		defer cancel()
		view, err := compute(ctx, &x.limits, r, func(ctx context.Context, m *model.Model, q *report.Query, limits *limit.Limits) (*report.View, error) {
			return kind.view(ctx, m, q, query.Get("x"), limits)
		})
		if err != nil {
			return err
		}
		s.metrics.observeInference(view.Method, start, view.Proposals)
		if err := x.limits.Account.Reserve(plot.CanvasBytes, "drawing a plot", ""); err != nil {
			return err
		}
		body := newBuffer()
		defer release(body)
		if err := f.write(kind.draw(view), body); err != nil {
			return fmt.Errorf("drawing a plot: %w", err)
		}
		x.w.Header().Set("Credence-Seed", strconv.FormatUint(r.query().Sampling.Seed, 10))
		return x.reply(http.StatusOK, f.mediaType, body.Bytes())
	}
}
