package handlers

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"credence/internal/list"
	"credence/internal/report"
)

// format is a way to write draws.
type format struct {
	offer
	layout       func(columns []string) (layout, error)
	repeatsNames bool // in every draw
}

// formats are those of the draws routes.
var formats = []format{
	{offer{name: "ndjson", mediaType: mediaNDJSON, alias: mediaJSON}, ndjsonLayout, true},
	{offer{name: "csv", mediaType: "text/csv"}, csvLayout, false},
	{offer{name: "arrow", mediaType: "application/vnd.apache.arrow.stream"}, arrowLayout, false},
}

// layout is a format applied to one stream's columns.
type layout struct {
	header     []byte
	newEncoder func() blockEncoder // one for each worker
	footer     []byte
	failure    func(problem) []byte // what ends a stream that fails, if the format has a way to say so
}

// blockEncoder returns a block's bytes, in a buffer that it reuses.
type blockEncoder = func(report.Block) ([]byte, error)

func (s *Service) draws(read readFunc) handler {
	return func(x *exchange) error {
		f, err := negotiate(x.r, formats)
		if err != nil {
			return err
		}
		r, err := read(x)
		if err != nil {
			return err
		}
		start, seed := time.Now(), r.query().Sampling.Seed
		ctx, cancel := x.withDeadline()
		stream, err := compute(ctx, &x.limits, r, report.NewStream)
		if cancel(); err != nil {
			return err
		}
		if f.repeatsNames {
			if err := stream.ReserveText(len(strings.Join(stream.Columns, "")), x.limits.Account); err != nil {
				return err
			}
		}
		header := x.w.Header()
		header.Set("Credence-Seed", strconv.FormatUint(seed, 10))
		header.Set("Credence-Method", stream.Method)
		header.Set("Credence-Warnings", strings.Join(list.Map(stream.Warnings, func(w report.Warning) string { return w.Code }), ","))

		err = x.stream(f, stream.Columns, stream.Run, s.metrics.draws.WithLabelValues(f.name))
		s.metrics.observeInference(stream.Method, start, stream.Proposals())
		return err
	}
}

// runFunc is report.Stream's Run.
type runFunc func(ctx context.Context, newEncoder func() blockEncoder, write func(encoded []byte, rows int) error) error

// stream replies with the blocks that run makes, and counts their rows in sent.
func (x *exchange) stream(f format, columns []string, run runFunc, sent prometheus.Counter) error {
	l, err := f.layout(columns)
	if err != nil {
		return err
	}
	x.beginStream(f.mediaType, l.failure)
	if err := x.send(l.header); err != nil {
		return err
	}
	err = run(x.r.Context(), l.newEncoder, func(encoded []byte, rows int) error {
		if err := x.send(encoded); err != nil {
			return err
		}
		sent.Add(float64(rows))
		return nil
	})
	if err != nil {
		return err
	}
	return x.write(l.footer)
}
