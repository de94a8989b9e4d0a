package handlers

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"credence/api"
	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/report"
	"credence/internal/schema"
)

// directFields are the fields of a request, by pointer, that are read straight
// from their text: bulk arrays, which boxing would make slow and large, and the
// seed, which it would round. The schema sees only an array's type, so its reader checks the items.
type directFields[R any] map[string]directField[R]

type directField[R any] func(request R, value jsontext.Value, pointer string, limits *limit.Limits) error

// direct joins a reader to the place in a request where its result goes.
func direct[R, T any](read func(jsontext.Value, string) (T, error), place func(R) *T) directField[R] {
	return func(request R, value jsontext.Value, pointer string, _ *limit.Limits) (err error) {
		*place(request), err = read(value, pointer)
		return err
	}
}

// directTable is direct for a table, whose columns have a limit.
func directTable[R, T any](read func(jsontext.Value, string, int64) (T, error), place func(R) *T) directField[R] {
	return func(request R, value jsontext.Value, pointer string, limits *limit.Limits) (err error) {
		*place(request), err = read(value, pointer, limits.Columns)
		return err
	}
}

// within makes a part's fields those of the whole, under a prefix.
func within[W, P any](fields directFields[P], prefix string, part func(W) P) directFields[W] {
	lifted := make(directFields[W], len(fields))
	for pointer, read := range fields {
		lifted[prefix+pointer] = func(whole W, value jsontext.Value, pointer string, limits *limit.Limits) error {
			return read(part(whole), value, pointer, limits)
		}
	}
	return lifted
}

// decoder turns bodies into requests of one kind, holding them to its schema.
type decoder[T any] struct {
	schema     *schema.Schema
	binder     *schema.Binder
	fields     directFields[*T]
	paths      *schema.Paths
	mostValues int64
}

func newDecoder[T any](schemas *api.Schemas, name string, fields directFields[*T], limits *limit.Limits) (*decoder[T], error) {
	compiled, err := schemas.Named(name)
	if err != nil {
		return nil, fmt.Errorf("compiling the schema %s: %w", name, err)
	}
	root, err := schema.New(compiled)
	if err != nil {
		return nil, err
	}
	// Derived values, hypotheses and selections take a value each; the rest take a few.
	mostValues := 4*float64(limits.Predictions) + 16*(float64(limits.Coefficients)+float64(limits.NoiseGroups)+float64(limits.Inequalities)+float64(limits.Quantiles))
	return &decoder[T]{root, schema.NewBinder(reflect.TypeFor[T]()), fields, schema.NewPaths(slices.Collect(maps.Keys(fields))), int64(min(mostValues, 1<<62))}, nil
}

var byteOrderMark = []byte("\uFEFF")

// decode returns a request, with a seed if it is of a kind that takes one.
func (d *decoder[T]) decode(body []byte, limits *limit.Limits) (*T, error) {
	body = bytes.TrimPrefix(body, byteOrderMark)
	if err := limits.Account.Reserve(decodedBytes(body), "decoded body", ""); err != nil {
		return nil, err
	}
	outline, err := d.schema.Read(body, d.paths, d.mostValues)
	if errors.Is(err, schema.ErrTooManyValues) {
		return nil, fault.New(fault.TooLarge, "", "the request has over %d values besides its data and matrices, which is more than the limits allow: "+
			"ask for less, or raise the server's --max-predictions (CREDENCE_MAX_PREDICTIONS)", d.mostValues)
	}
	if err != nil {
		return nil, err
	}
	defer outline.Release()
	const perValue = 256 // in the outline, and in the request
	if err := limits.Account.Reserve(perValue*float64(outline.Values()), "validation", ""); err != nil {
		return nil, err
	}

	r := new(T)
	if asking, ok := any(r).(interface{ query() *report.Query }); ok {
		asking.query().Sampling.Seed = freshSeed()
	}
	d.binder.Bind(outline, r)
	for _, field := range outline.Direct {
		if err := d.fields[field.Pointer](r, field.Value, field.Pointer, limits); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// decodedBytes estimates the memory of a body's values, from its punctuation.
func decodedBytes(body []byte) float64 {
	const perValue, perArray, perString = 16, 64, 48
	count := func(mark byte) int { return bytes.Count(body, []byte{mark}) }
	return float64(len(body) + perValue*count(',') + perArray*count('[') + perString*max(count('"')/2-count(':'), 0))
}

// decodeFunc turns a body into a request, which shares no memory with it.
type decodeFunc func(body []byte, limits *limit.Limits) (request, error)

// decoding returns a decoder's decodeFunc.
func decoding[T any, R interface {
	*T
	request
}](d *decoder[T]) decodeFunc {
	return func(body []byte, limits *limit.Limits) (request, error) {
		r, err := d.decode(body, limits)
		return R(r), err
	}
}
