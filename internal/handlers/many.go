package handlers

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"runtime"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/limit"
	"credence/internal/parallel"
)

// answerEach streams the summaries of many requests, in order, working on all
// cores. One that fails, or that the deadline overtakes, fails alone.
func (s *Service) answerEach(ctx context.Context, x *exchange, style *summaryStyle, count int, member func(i int, limits *limit.Limits) (id jsontext.Value, r request, err error)) error {
	const mostTogether, leastTurns = 64, 32 // Small models go in runs, to spare a system call for each.
	workers := runtime.GOMAXPROCS(0)
	run := max(1, min(count/workers/leastTurns, mostTogether))
	const mostLight = 32
	if count > mostLight {
		if err := x.limits.Account.Heavy(); err != nil {
			return err
		}
	}
	x.beginStream(style.many, style.failure)
	// answer adds one member's line. Its reply outlives its own account, so the request's holds it.
	answer := func(i int, lines, response *bytes.Buffer) error {
		id, status := jsontext.Value("null"), http.StatusOK
		response.Reset()
		err := parallel.Recover(func() (err error) {
			limits := x.limits
			limits.Account = x.limits.Account.Part()
			defer limits.Account.Close()
			var r request
			if id, r, err = member(i, &limits); err != nil || ctx.Err() != nil {
				return cmp.Or(err, context.Cause(ctx))
			}
			return s.summarize(ctx, &limits, r, style, response)
		})
		if err == nil {
			const slack = 2 // of buffers that double
			err = x.limits.Account.Reserve(float64(slack*min(workers, count)*(lines.Len()+2*response.Len())), "replies", "")
		}
		if err != nil {
			p := problemFor(err)
			if p.Status == statusCallerGone {
				return err
			}
			if status = p.Status; status == http.StatusInternalServerError {
				s.failureLine(p, err).Str("request_id", x.w.Header().Get(requestIDHeader)).Msg("member")
			}
			s.metrics.countRefusal(p)
			response.Reset()
			response.Write(style.problem(p))
		}
		style.member(lines, id, status, response.Bytes())
		return nil
	}
	return parallel.InOrder(x.r.Context(), (count+run-1)/run, workers, func() parallel.Step {
		var lines, response bytes.Buffer
		var next, end int
		// fill stops short of the run's end if the lines grow long, and the rest are made as they can be sent.
		fill := func() (err error) {
			const mostWaiting = 2 << 20
			for lines.Reset(); err == nil && next < end && lines.Len() < mostWaiting; next++ {
				err = answer(next, &lines, &response)
			}
			return err
		}
		send := func() error {
			for {
				if err := x.send(lines.Bytes()); err != nil || next == end {
					return err
				}
				if err := fill(); err != nil {
					return err
				}
			}
		}
		return func(_ context.Context, turn int) (func() error, error) {
			next, end = turn*run, min((turn+1)*run, count)
			return send, fill()
		}
	})
}
