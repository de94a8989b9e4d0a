package handlers

import (
	"context"
	"errors"
	"net/http"
	"time"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/model"
	"credence/internal/report"
	"credence/internal/store"
	"credence/internal/table"
)

// storedQuery asks about a stored model.
type storedQuery struct {
	report.Query
	stored *store.Model
	store  *store.Store
}

func (r *storedQuery) query() *report.Query { return &r.Query }

func (r *storedQuery) compile(ctx context.Context, limits *limit.Limits) (*model.Model, error) {
	m, err := r.stored.Compile(ctx, r.Predict, limits)
	if err == nil {
		r.store.NoteFit(r.stored, m.FitBytes())
	}
	return m, err
}

// storedQueryFields reads the rows to predict from under the given key.
func storedQueryFields(rows string) directFields[*storedQuery] {
	return directFields[*storedQuery]{
		rows + "/columns": directTable(table.FromColumns, func(r *storedQuery) **table.Table { return &r.Predict }),
		rows + "/rows":    directTable(table.FromRows, func(r *storedQuery) **table.Table { return &r.Predict }),
		"/sampling/seed":  direct(seed, func(r *storedQuery) *uint64 { return &r.Sampling.Seed }),
	}
}

// find gives a query the model that the path names, as it is once the body has been read.
func (s *Service) find(x *exchange, r *storedQuery) error {
	m, err := s.stored(x)
	if err == nil {
		r.stored, r.store = m, s.store
		x.setTag(m.Tag)
	}
	return err
}

func (s *Service) fromStore(d *decoder[storedQuery]) readFunc {
	return func(x *exchange) (_ request, err error) {
		var r *storedQuery
		if x.r.ContentLength == 0 {
			r, err = d.decode([]byte("{}"), &x.limits)
		} else {
			r, err = decodeBody(x, d.decode, nil)
		}
		if err != nil {
			return nil, err
		}
		return r, s.find(x, r)
	}
}

type choiceRequest struct {
	storedQuery
	Goal          string `json:"goal"`
	Probabilities bool   `json:"probabilities"`
}

func choiceFields() directFields[*choiceRequest] {
	return within(storedQueryFields("/candidates"), "", func(r *choiceRequest) *storedQuery { return &r.storedQuery })
}

func (s *Service) choose(d *decoder[choiceRequest]) handler {
	return func(x *exchange) error {
		r, err := decodeBody(x, d.decode, nil)
		if err != nil {
			return err
		}
		if r.Predict.Len() == 0 {
			return fault.New(fault.InvalidData, "/candidates", "there are no candidates: give at least one row")
		}
		if err := s.find(x, &r.storedQuery); err != nil {
			return err
		}
		start := time.Now()
		ctx, cancel := x.withDeadline()
		defer cancel()
		choice, err := compute(ctx, &x.limits, r, report.Chooser{Least: r.Goal == "min", Probabilities: r.Probabilities}.Choose)
		if f, ok := errors.AsType[*fault.Error](err); ok && f.Pointer == "/predict" {
			return fault.New(f.Kind, "/candidates", "%s", f.Detail)
		} else if err != nil {
			return err
		}
		s.metrics.observeInference(choice.Method, start, report.Proposals{})
		return x.replyJSON(http.StatusOK, choice)
	}
}
