package handlers

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"credence/internal/limit"
	"credence/internal/model"
	"credence/internal/report"
)

// A reply under "by" is NDJSON, whichever of the two is accepted.
var summaryOffers = []offer{{name: "json", mediaType: mediaJSON, alias: mediaNDJSON}}

func (s *Service) summary(read readFunc) handler {
	return func(x *exchange) error {
		if _, err := negotiate(x.r, summaryOffers); err != nil {
			return err
		}
		r, err := read(x)
		if err != nil {
			return err
		}
		ctx, cancel := x.withDeadline()
		defer cancel()
		if many, ok := r.(*regressionRequest); ok && many.By != "" {
			return s.answerBy(ctx, x, many)
		}
		body := newBuffer()
		defer release(body)
		if err := s.summarize(ctx, &x.limits, r, body); err != nil {
			return err
		}
		body.WriteByte('\n')
		return x.reply(http.StatusOK, mediaJSON, body.Bytes())
	}
}

// summarize appends a request's summary to body.
func (s *Service) summarize(ctx context.Context, limits *limit.Limits, r request, body *bytes.Buffer) error {
	start := time.Now()
	summary, err := compute(ctx, limits, r, report.Summarize)
	if err != nil {
		return err
	}
	s.metrics.observeInference(summary.Method, start, summary.Proposals)
	if err := summary.WriteJSON(body); err != nil {
		return fmt.Errorf("encoding a summary: %w", err)
	}
	return nil
}

// compute compiles a request's model and answers its query.
func compute[T any](ctx context.Context, limits *limit.Limits, r request,
	answer func(context.Context, *model.Model, *report.Query, *limit.Limits) (*T, error),
) (result *T, err error) {
	m, err := r.compile(ctx, limits)
	if err == nil {
		result, err = answer(ctx, m, r.query(), limits)
	}
	return result, causeOf(ctx, err)
}
