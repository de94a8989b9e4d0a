package report

import (
	"fmt"
	"io"
	"math"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Names in a summary are distinct by construction, so the encoder need not track them.
var summaryOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowDuplicateNames(true))

// WriteJSON writes the summary. Equal summaries give equal bytes.
func (s *Summary) WriteJSON(w io.Writer) error {
	return json.MarshalWrite(w, s, summaryOptions)
}

// MarshalJSONTo writes the number, or null if it is not finite.
func (n Number) MarshalJSONTo(enc *jsontext.Encoder) error {
	if x := float64(n); !math.IsNaN(x) && !math.IsInf(x, 0) {
		return enc.WriteToken(jsontext.Float(x))
	}
	return enc.WriteToken(jsontext.Null)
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
		if err := marshalValue(enc, &o[i].Value); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// marshalValue spares a value that writes itself the cost of reflection.
func marshalValue(enc *jsontext.Encoder, value any) error {
	if m, ok := value.(json.MarshalerTo); ok {
		return m.MarshalJSONTo(enc)
	}
	return json.MarshalEncode(enc, value)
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
