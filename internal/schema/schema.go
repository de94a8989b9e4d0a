// Package schema holds a JSON body to a schema of the OpenAPI document, and words the one fault that is best mended first.
//
// The jsonschema library compiles the document. Its validator needs every value boxed, and would take a sixth of
// a small request's time, so the keywords that requests use are checked here; the tests hold the two to one verdict.
package schema

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"credence/internal/list"
)

// Schema is what a value must be. It is safe for concurrent use.
type Schema struct {
	types  []string // any, if nil
	enum   []string
	bounds []bound

	filled  bool // whether a string or an array must not be empty
	pattern jsonschema.Regexp
	items   *Schema
	unique  bool

	fields   map[string]*Schema
	required []string
	others   *Schema // of the fields that are not listed
	closed   bool    // whether there may be none

	when, then *Schema
	oneOf      []*Schema
}

// bound is a limit on a number.
type bound struct {
	words string
	limit float64
	holds func(x, limit float64) bool
}

// understood names the parts of a compiled schema that New checks, or that ask nothing of a value.
var understood = []string{
	"Ref", "Types", "Enum", "Minimum", "ExclusiveMinimum", "Maximum", "ExclusiveMaximum", "MinItems", "MinLength", "Pattern",
	"Items2020", "UniqueItems", "Properties", "Required", "AdditionalProperties", "If", "Then", "OneOf",
	"Bool", "DraftVersion", "Location", "Title", "Description", "Default", "Examples", "Deprecated",
}

// New takes a compiled schema. It refuses one with a keyword that it would not check.
func New(compiled *jsonschema.Schema) (*Schema, error) {
	b := builder{built: map[*jsonschema.Schema]*Schema{}}
	return b.build(compiled), b.err
}

type builder struct {
	built map[*jsonschema.Schema]*Schema
	err   error
}

func (b *builder) build(c *jsonschema.Schema) *Schema {
	if c == nil || b.built[c] != nil {
		return b.built[c]
	}
	for field, value := range reflect.ValueOf(*c).Fields() {
		if field.IsExported() && !value.IsZero() && !slices.Contains(understood, field.Name) {
			b.refuse(c, field.Name)
		}
	}
	if c.Bool != nil && !*c.Bool {
		b.refuse(c, "the schema false")
	}
	s := &Schema{pattern: c.Pattern, unique: c.UniqueItems, required: c.Required, closed: c.AdditionalProperties == false}
	b.built[c] = s
	s.items, s.when, s.then, s.oneOf = b.build(c.Items2020), b.build(c.If), b.build(c.Then), list.Map(c.OneOf, b.build)
	if others, ok := c.AdditionalProperties.(*jsonschema.Schema); ok {
		s.others = b.build(others)
	}
	if c.Properties != nil {
		s.fields = map[string]*Schema{}
		for name, field := range c.Properties {
			s.fields[name] = b.build(field)
		}
	}
	b.addScalarRules(s, c)
	if c.Ref != nil {
		if !reflect.ValueOf(*s).IsZero() {
			b.refuse(c, "keywords beside $ref")
		}
		b.built[c] = b.build(c.Ref)
	}
	if c.OneOf != nil && !reflect.DeepEqual(*s, Schema{oneOf: s.oneOf}) {
		b.refuse(c, "keywords beside oneOf")
	}
	return b.built[c]
}

func (b *builder) addScalarRules(s *Schema, c *jsonschema.Schema) {
	if c.Types != nil {
		s.types = c.Types.ToStrings()
	}
	if c.Enum != nil {
		s.enum = list.Map(c.Enum.Values, func(value any) string { return fmt.Sprint(value) })
		if !slices.Equal(s.types, []string{"string"}) {
			b.refuse(c, "an enum of anything but strings")
		}
	}
	for _, least := range []*int{c.MinItems, c.MinLength} {
		if least != nil && *least != 1 {
			b.refuse(c, "a least length other than 1")
		}
		s.filled = s.filled || least != nil
	}
	if s.unique && (s.items == nil || !slices.Equal(s.items.types, []string{"number"})) {
		b.refuse(c, "unique items other than numbers")
	}
	add := func(words string, limit *big.Rat, holds func(x, limit float64) bool) {
		if limit != nil {
			value, _ := limit.Float64()
			s.bounds = append(s.bounds, bound{words, value, holds})
		}
	}
	add("at least ", c.Minimum, func(x, limit float64) bool { return x >= limit })
	add("above ", c.ExclusiveMinimum, func(x, limit float64) bool { return x > limit })
	add("at most ", c.Maximum, func(x, limit float64) bool { return x <= limit })
	add("below ", c.ExclusiveMaximum, func(x, limit float64) bool { return x < limit })
}

func (b *builder) refuse(c *jsonschema.Schema, what string) {
	b.err = fmt.Errorf("%s has %s, which requests cannot be checked for", c.Location, what)
}

func (s *Schema) admitsType(v value) bool {
	name := v.typeName()
	return s.types == nil || slices.Contains(s.types, name) ||
		name == "number" && v[0].number == math.Trunc(v[0].number) && slices.Contains(s.types, "integer")
}
