package report

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Ordered is a JSON object whose members keep their order.
type Ordered[T any] []Named[T]

// Named is a member of an Ordered object.
type Named[T any] struct {
	Name  string
	Value T
}

// MarshalJSONTo writes the members as an object, in their order.
func (o Ordered[T]) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for i := range o {
		if err := enc.WriteToken(jsontext.String(o[i].Name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, &o[i].Value); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom reads an object's members in their order.
func (o *Ordered[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	opening, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if opening.Kind() != '{' {
		return fmt.Errorf("found %v where an object must be", opening.Kind())
	}
	*o = Ordered[T]{}
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil {
			return err
		}
		member := Named[T]{Name: name.String()}
		if err := json.UnmarshalDecode(dec, &member.Value); err != nil {
			return err
		}
		*o = append(*o, member)
	}
	_, err = dec.ReadToken()
	return err
}
