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

func (s *Service) summary(read readFunc) handler {
	return func(x *exchange) error {
		style, err := negotiate(x.r, summaryStyles)
		if err != nil {
			return err
		}
		r, err := read(x)
		if err != nil {
			return err
		}
		ctx, cancel := x.withDeadline()
		defer cancel()
		if many, ok := r.(*regressionRequest); ok && many.By != "" {
			return s.answerBy(ctx, x, style, many)
		}
		body := newBuffer()
		defer release(body)
		if err := s.summarize(ctx, &x.limits, r, style, body); err != nil {
			return err
		}
		body.WriteString(style.ending)
		return x.reply(http.StatusOK, style.one, body.Bytes())
	}
}

// summarize appends a request's summary to body.
func (s *Service) summarize(ctx context.Context, limits *limit.Limits, r request, style *summaryStyle, body *bytes.Buffer) error {
	start := time.Now()
	summary, err := compute(ctx, limits, r, report.Summarize)
	if err != nil {
		return err
	}
	s.metrics.observeInference(summary.Method, start, summary.Proposals)
	if err := style.summary(summary, body); err != nil {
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
