package handlers

import (
	"context"
	"io"
	"maps"
	"strings"

	"credence/internal/limit"
	"credence/internal/model"
)

// uploadFields are those of a regression, less its data.
func uploadFields() directFields[*regressionRequest] {
	fields := maps.Clone(regressionFields)
	maps.DeleteFunc(fields, func(pointer string, _ directField[*regressionRequest]) bool {
		return strings.HasPrefix(pointer, "/data/")
	})
	return fields
}

// fromUpload reads a regression whose data are a file, and leaves any other body to otherwise.
func fromUpload(d *decoder[regressionRequest], otherwise readFunc) readFunc {
	return func(x *exchange) (result request, err error) {
		if !x.isUpload() {
			return otherwise(x)
		}
		var r *regressionRequest
		err = x.readUpload(upload{
			state: func(text []byte) (err error) {
				r, err = d.decode(text, &x.limits)
				return err
			},
			take: func(ctx context.Context, file io.Reader) (err error) {
				result, err = r.withFile(ctx, file, x.wantsRows, &x.limits)
				return err
			},
		})
		return result, err
	}
}

// withFile gives the request its data. It keeps the file's rows only where they are needed.
func (r *regressionRequest) withFile(ctx context.Context, file io.Reader, wantsRows bool, limits *limit.Limits) (_ request, err error) {
	if wantsRows || r.NeedsRows() || r.By != "" || r.Check != nil {
		r.Data.Table, err = model.ReadFile(ctx, &r.Spec, file, r.By, limits)
		return r, err
	}
	data, err := model.FoldFile(ctx, &r.Spec, file, limits)
	return foldedRequest{r, data}, err
}

// foldedRequest is a regression whose data were folded as they came.
type foldedRequest struct {
	*regressionRequest
	data *model.Data
}

func (r foldedRequest) compile(ctx context.Context, limits *limit.Limits) (*model.Model, error) {
	return model.Compile(ctx, &r.Spec, r.data, limits)
}
