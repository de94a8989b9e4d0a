package handlers

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/store"
)

func (s *Service) exportModel(x *exchange) error {
	name, errName := x.modelName()
	withKeys, err := x.flag("keys", true)
	if err := cmp.Or(errName, err); err != nil {
		return err
	}
	e, err := s.store.Export(x.r.Context(), name, withKeys, x.limits.Account)
	if err != nil {
		return err
	}
	x.setTag(e.Tag)
	return x.replyJSON(http.StatusOK, e)
}

// importRequest is a store.Export whose definition is read as a request's is.
type importRequest struct {
	Format     int               `json:"format"`
	Definition definitionRequest `json:"definition"`
	Origin     string            `json:"origin"`
	Data       jsontext.Value    `json:"-"`
	Keys       []store.Key       `json:"-"`
}

func importFields() directFields[*importRequest] {
	fields := within(definitionFields(uploadFields()), "/definition", func(r *importRequest) *definitionRequest { return &r.Definition })
	fields["/data"] = direct(func(value jsontext.Value, _ string) (jsontext.Value, error) { return value.Clone(), nil },
		func(r *importRequest) *jsontext.Value { return &r.Data })
	fields["/keys"] = direct(store.ReadKeys, func(r *importRequest) *[]store.Key { return &r.Keys })
	return fields
}

func (s *Service) importModel(d *decoder[importRequest]) handler {
	return func(x *exchange) error {
		name, how, err := x.replacement()
		if err != nil {
			return err
		}
		r, err := decodeBody(x, d.decode, nil)
		if err != nil {
			return err
		}
		running, err := r.Definition.start()
		if err != nil {
			return err
		}
		ctx, cancel := x.withDeadline()
		defer cancel()
		m, created, err := s.store.Import(ctx, name, running, &store.Export{Format: r.Format, Data: r.Data, Origin: r.Origin, Keys: r.Keys}, how, &x.limits)
		if err != nil {
			return causeOf(ctx, err)
		}
		return x.describe(m, created)
	}
}
