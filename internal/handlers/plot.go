package handlers

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/model"
	"credence/internal/plot"
	"credence/internal/report"
)

var (
	plotOffers  = []offer{{name: "svg", mediaType: "image/svg+xml"}, {name: "png", mediaType: "image/png"}}
	plotWriters = []func(*plot.Figure, io.Writer) error{(*plot.Figure).WriteSVG, (*plot.Figure).WritePNG}
	plotKinds   = map[string]func(*report.View) *plot.Figure{
		"intervals": plot.Intervals, "densities": plot.Densities, "traces": plot.Traces, "fit": plot.Fit,
	}
)

func (s *Service) plot(read readFunc) handler {
	return func(x *exchange) error {
		chosen, err := negotiate(x.r, plotOffers)
		if err != nil {
			return err
		}
		query, err := parameters(x.r, "kind", "x")
		if err != nil {
			return err
		}
		kind := cmp.Or(query.Get("kind"), "intervals")
		if plotKinds[kind] == nil {
			return fault.New(fault.InvalidRequest, "", "?kind= is %s: use intervals, densities, traces or fit", fault.Quote(kind))
		}
		x.wantsRows = kind == "fit"
		r, err := read(x)
		if err != nil {
			return err
		}
		start := time.Now()
		ctx, cancel := x.withDeadline()
		defer cancel()
		view, err := compute(ctx, &x.limits, r, func(ctx context.Context, m *model.Model, q *report.Query, limits *limit.Limits) (*report.View, error) {
			switch kind {
			case "intervals":
				return report.ViewIntervals(ctx, m, q, plot.MostIntervals, limits)
			case "fit":
				return report.ViewFit(ctx, m, q, query.Get("x"), limits)
			}
			return report.ViewSeries(ctx, m, q, plot.MostPanels, limits)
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
		if err := plotWriters[chosen](plotKinds[kind](view), body); err != nil {
			return fmt.Errorf("drawing a plot: %w", err)
		}
		x.w.Header().Set("Credence-Seed", strconv.FormatUint(r.query().Sampling.Seed, 10))
		return x.reply(http.StatusOK, plotOffers[chosen].mediaType, body.Bytes())
	}
}
