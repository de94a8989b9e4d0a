package handlers

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"runtime"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/limit"
	"credence/internal/parallel"
)

// batchLine is one request of a batch. Its fields point into the body.
type batchLine struct {
	ID      jsontext.Value `json:"-"`
	Path    string         `json:"path"`
	Request jsontext.Value `json:"-"`
}

var batchFields = directFields[*batchLine]{
	"/id":      direct(verbatim, func(l *batchLine) *jsontext.Value { return &l.ID }),
	"/request": direct(verbatim, func(l *batchLine) *jsontext.Value { return &l.Request }),
}

func verbatim(value jsontext.Value, _ string) (jsontext.Value, error) { return value, nil }

// batch reads the whole body before it answers, so a client that sends it all before reading cannot deadlock.
func (s *Service) batch(decoder *decoder[batchLine], routes map[string]decodeFunc) handler {
	return func(x *exchange) error {
		body := newBuffer()
		defer release(body)
		if err := x.readJSON(body); err != nil {
			return err
		}
		var lines [][]byte
		for line := range bytes.Lines(body.Bytes()) {
			if len(bytes.TrimSpace(line)) > 0 {
				lines = append(lines, line)
			}
			if err := limit.Check(float64(len(lines)), x.limits.Predictions, "max-predictions", "or more lines", ""); err != nil {
				return err
			}
		}
		ctx, cancel := x.withDeadline()
		defer cancel()
		return s.answerEach(ctx, x, jsonStyle, len(lines), func(i int, limits *limit.Limits) (jsontext.Value, request, error) {
			line, err := decoder.decode(lines[i], limits)
			if err != nil {
				return idOf(lines[i]), nil, err
			}
			if line.ID == nil {
				line.ID = strconv.AppendInt(nil, int64(i+1), 10)
			}
			r, err := routes[line.Path](line.Request, limits)
			return line.ID, r, err
		})
	}
}

// idOf finds the id of a line that was refused, if the line is readable that far.
func idOf(line []byte) jsontext.Value {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(line))
	for token, err := tokens.ReadToken(); err == nil && token.Kind() == '{'; {
		var key, value jsontext.Value
		if key, err = tokens.ReadValue(); err != nil {
			break
		}
		isID := string(key) == `"id"`
		if value, err = tokens.ReadValue(); err == nil && isID && (value.Kind() == '"' || value.Kind() == '0') {
			return value
		}
	}
	return jsontext.Value("null")
}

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
