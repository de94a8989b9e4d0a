package handlers

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"credence/api"
	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/report"
)

// directFields are the fields of a request, by pointer, that are read straight
// from their text: bulk arrays, which boxing would make slow and large, and the
// seed, which it would round. The schema sees only an array's type, so its reader checks the items.
type directFields[R any] map[string]directField[R]

type directField[R any] func(request R, value jsontext.Value, pointer string) error

// direct joins a reader to the place in a request where its result goes.
func direct[R, T any](read func(jsontext.Value, string) (T, error), place func(R) *T) directField[R] {
	return func(request R, value jsontext.Value, pointer string) (err error) {
		*place(request), err = read(value, pointer)
		return err
	}
}

// within makes a part's fields those of the whole, under a prefix.
func within[W, P any](fields directFields[P], prefix string, part func(W) P) directFields[W] {
	lifted := make(directFields[W], len(fields))
	for pointer, read := range fields {
		lifted[prefix+pointer] = func(whole W, value jsontext.Value, pointer string) error { return read(part(whole), value, pointer) }
	}
	return lifted
}

// decoder turns bodies into requests of one kind, holding them to its schema.
type decoder[T any] struct {
	schema     *schema
	fields     directFields[*T]
	paths      *pathTree
	mostValues int64
}

func newDecoder[T any](schemas *api.Schemas, name string, fields directFields[*T], limits *limit.Limits) (*decoder[T], error) {
	root, err := schemas.Named(name)
	if err != nil {
		return nil, fmt.Errorf("compiling the schema %s: %w", name, err)
	}
	// Derived values, hypotheses and selections take a value each; the rest take a few.
	mostValues := 4*float64(limits.Predictions) + 16*(float64(limits.Coefficients)+float64(limits.NoiseGroups)+float64(limits.Inequalities)+float64(limits.Quantiles))
	return &decoder[T]{newSchema(root), fields, newPathTree(slices.Collect(maps.Keys(fields))), int64(min(mostValues, 1<<62))}, nil
}

var byteOrderMark = []byte("\uFEFF")

// decode returns a request, with a seed if it is of a kind that takes one.
func (d *decoder[T]) decode(body []byte) (*T, error) {
	body = bytes.TrimPrefix(body, byteOrderMark)
	outline, err := readOutline(body, d.paths, d.mostValues)
	if errors.Is(err, errTooManyValues) {
		return nil, d.refuseOverflow(outline)
	}
	if err != nil {
		return nil, err
	}
	if v := d.schema.check(outline.tree); v != nil {
		return nil, v.fault()
	}

	r := new(T)
	if asking, ok := any(r).(interface{ query() *report.Query }); ok {
		asking.query().Sampling.Seed = freshSeed()
	}
	if err := json.Unmarshal(outline.rest(), r); err != nil {
		return nil, fmt.Errorf("decoding a request that fits the schema: %w", err)
	}
	for _, field := range outline.direct {
		if err := d.fields[field.pointer](r, body[field.start:field.end], field.pointer); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// decodeFunc turns a body into a request, which shares no memory with it.
type decodeFunc func(body []byte) (request, error)

// decoding returns a decoder's decodeFunc.
func decoding[T any, R interface {
	*T
	request
}](d *decoder[T]) decodeFunc {
	return func(body []byte) (request, error) {
		r, err := d.decode(body)
		return R(r), err
	}
}

// refuseOverflow blames an unknown field if the part that was read has one, since that is most often data in the wrong place.
func (d *decoder[T]) refuseOverflow(part *outline) error {
	if v := d.schema.check(part.tree); v != nil && v.unknownField {
		return v.fault()
	}
	return fault.New(fault.TooLarge, "", "the request has over %d values besides its data and matrices, which is more than the limits allow: "+
		"ask for less, or raise the server's --max-predictions (CREDENCE_MAX_PREDICTIONS)", d.mostValues)
}
