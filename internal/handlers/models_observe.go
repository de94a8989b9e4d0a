package handlers

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"

	"credence/internal/fault"
	"credence/internal/model"
	"credence/internal/store"
)

type observationsRequest struct {
	regressionRequest         // for its data
	Discount          float64 `json:"discount"`
}

func observationsFields() directFields[*observationsRequest] {
	return within(regressionFields, "", func(r *observationsRequest) *regressionRequest { return &r.regressionRequest })
}

func (s *Service) observe(d *decoders) handler {
	return func(x *exchange) error {
		o := store.Observation{Key: x.r.Header.Get("Idempotency-Key")}
		if x.r.Header["Idempotency-Key"] != nil && !store.ValidKey(o.Key) {
			return fault.New(fault.InvalidRequest, "", "the Idempotency-Key must have from 1 to 255 printable ASCII characters: use a UUID, or the batch's own id")
		}
		var err error
		if o.For, err = s.stored(x); err != nil {
			return err
		}
		sent := newDigest(o.Key != "")
		if o.Batch, err = x.readBatch(d, o.For.Running, sent); err != nil {
			return err
		}
		o.Discount = cmp.Or(o.Discount, 1)
		sent.add(strconv.AppendFloat(nil, o.Discount, 'g', -1, 64))
		o.Digest = sent.String()
		receipt, err := s.store.Observe(x.r.Context(), o, x.limits.Account)
		if err != nil {
			return err
		}
		x.setTag(receipt.Tag)
		rows, dropped := o.Counts()
		return x.replyJSON(http.StatusOK, struct {
			modelEntry
			Rows     float64 `json:"rows"`
			Dropped  int     `json:"dropped"`
			Replayed bool    `json:"replayed"`
		}{entryOf(receipt.Entry), rows, dropped, receipt.Replayed})
	}
}

func (x *exchange) readBatch(d *decoders, running *model.Running, sent *digest) (b model.Batch, err error) {
	if !x.isUpload() {
		r, err := decodeBody(x, d.observations.decode, sent.addData)
		if err != nil {
			return b, err
		}
		data, err := x.fold(running, r.source())
		return model.Batch{Data: data, Discount: r.Discount}, err
	}
	err = x.readUpload(upload{
		stateOptional: true,
		state: func(text []byte) error {
			r, err := d.observationsUpload.decode(text, &x.limits)
			if err == nil {
				b.Discount = r.Discount
			}
			return err
		},
		take: func(ctx context.Context, file io.Reader) (err error) {
			b.Data, err = sent.foldFile(ctx, running, file, &x.limits)
			return err
		},
	})
	return b, err
}

func (x *exchange) fold(running *model.Running, source model.Source) (*model.Data, error) {
	ctx, cancel := x.withDeadline()
	defer cancel()
	data, err := running.Fold(ctx, source, &x.limits)
	return data, causeOf(ctx, err)
}
