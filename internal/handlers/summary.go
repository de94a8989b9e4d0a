package handlers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/model"
	"credence/internal/report"
)

// decodeFunc turns a body into a request.
type decodeFunc func(body []byte) (request, error)

var summaryOffers = []offer{{name: "json", mediaType: mediaJSON}}

func (s *Service) summary(decode decodeFunc) handler {
	return func(x *exchange) error {
		if _, err := negotiate(x.r, summaryOffers); err != nil {
			return err
		}
		r, err := s.read(x, decode)
		if err != nil {
			return err
		}
		start := time.Now()
		summary, err := compute(x.r.Context(), &s.settings, r, report.Summarize)
		if err != nil {
			return err
		}
		s.metrics.observeInference(summary.Method, start, summary.Proposals)

		body := newBuffer()
		defer release(body)
		if err := summary.WriteJSON(body); err != nil {
			return fmt.Errorf("encoding a summary: %w", err)
		}
		body.WriteByte('\n')
		return x.reply(http.StatusOK, mediaJSON, body.Bytes())
	}
}

func (s *Service) read(x *exchange, decode decodeFunc) (request, error) {
	body := newBuffer()
	defer release(body)
	if err := x.readJSON(body, s.settings.Limits.JSONBytes); err != nil {
		return nil, err
	}
	return decode(body.Bytes())
}

// compute compiles a request's model and answers its query, within the compute deadline.
func compute[T any](ctx context.Context, settings *Settings, r request,
	answer func(context.Context, *model.Model, *report.Query, *limit.Limits) (*T, error),
) (result *T, err error) {
	ctx, cancel := context.WithTimeout(ctx, settings.ComputeDeadline)
	defer cancel()
	m, err := r.compile(ctx, &settings.Limits)
	if err == nil {
		result, err = answer(ctx, m, r.query(), &settings.Limits)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(fault.TooLarge, "", "the request needs more than %v of computing, which is the limit: "+
			"ask for less, or raise the server's --compute-deadline (CREDENCE_COMPUTE_DEADLINE)", settings.ComputeDeadline)
	}
	return result, err
}
