package handlers

import (
	"cmp"
	"context"
	"io"

	"credence/internal/fault"
	"credence/internal/model"
	"credence/internal/store"
	"credence/internal/table"
)

// definitionRequest is a regression request, with levels. What it says to report is not stored.
type definitionRequest struct {
	regressionRequest
	Levels map[string][]string `json:"-"`
}

func definitionFields(fields directFields[*regressionRequest]) directFields[*definitionRequest] {
	all := within(fields, "", func(r *definitionRequest) *regressionRequest { return &r.regressionRequest })
	all["/levels"] = direct(table.ReadLevels, func(r *definitionRequest) *map[string][]string { return &r.Levels })
	return all
}

func (r *definitionRequest) start() (*model.Running, error) {
	return model.Definition{Spec: r.Spec, Levels: r.Levels}.Start()
}

// replacement reads the path's name, and what to do with a model that has it.
func (x *exchange) replacement() (name string, how store.Replacement, err error) {
	name, errName := x.modelName()
	reset, errReset := x.flag("reset", false)
	keep, errKeep := x.flag("keep_data", false)
	if reset && keep {
		err = fault.New(fault.InvalidRequest, "", "reset discards the data, and keep_data keeps them: give one")
	}
	return name, store.Replacement{Condition: x.condition(), Reset: reset, KeepData: keep}, cmp.Or(errName, errReset, errKeep, err)
}

func (s *Service) putModel(d *decoders) handler {
	return func(x *exchange) error {
		limits := &x.limits
		name, how, err := x.replacement()
		if err != nil {
			return err
		}
		sent := newDigest(true)
		running, first, err := x.readDefinition(d, sent)
		if err != nil {
			return err
		}

		ctx, cancel := x.withDeadline()
		defer cancel()
		origin := ""
		if first != nil {
			if err := store.Reserve(limits.Account, first.Bytes()); err != nil {
				return err
			}
			origin = sent.String()
			running, err = running.With(ctx, []model.Batch{{Data: first, Discount: 1}}, limits)
		}
		if err == nil {
			err = running.Check(ctx, limits)
		}
		if err != nil {
			return causeOf(ctx, err)
		}
		m, created, err := s.store.Put(ctx, name, running, origin, how, limits.Account)
		if err != nil {
			return err
		}
		return x.describe(m, created)
	}
}

// readDefinition returns a model with no data, and any first batch.
func (x *exchange) readDefinition(d *decoders, sent *digest) (running *model.Running, first *model.Data, err error) {
	if x.isUpload() {
		err = x.readUpload(upload{
			state: func(text []byte) error {
				r, err := d.definitionUpload.decode(text, &x.limits)
				if err == nil {
					running, err = r.start()
				}
				return err
			},
			take: func(ctx context.Context, file io.Reader) (err error) {
				first, err = sent.foldFile(ctx, running, file, &x.limits)
				return err
			},
		})
		return running, first, err
	}
	r, err := decodeBody(x, d.definition.decode, sent.addData)
	if err != nil {
		return nil, nil, err
	}
	if running, err = r.start(); err != nil || r.source() == (model.Source{}) {
		return running, nil, err
	}
	first, err = x.fold(running, r.source())
	return running, first, err
}
