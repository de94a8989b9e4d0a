package handlers

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"credence/internal/fault"
	"credence/internal/table"
)

// schema checks requests, and words the one cause of a failure that is best mended first.
type schema struct {
	root  *jsonschema.Schema
	parts map[string]*jsonschema.Schema // by location, which is all that an error gives
}

func newSchema(root *jsonschema.Schema) *schema {
	s := &schema{root, map[string]*jsonschema.Schema{}}
	s.index(root)
	return s
}

func (s *schema) index(part *jsonschema.Schema) {
	if part == nil || s.parts[part.Location] != nil {
		return
	}
	s.parts[part.Location] = part
	values, _ := part.AdditionalProperties.(*jsonschema.Schema)
	children := []*jsonschema.Schema{part.Ref, part.Items2020, part.Then, part.Else, values}
	for _, child := range slices.Concat(children, part.OneOf, part.AllOf, slices.Collect(maps.Values(part.Properties))) {
		s.index(child)
	}
}

// violation is one way in which a request does not fit its schema.
type violation struct {
	pointer, detail string
	unknownField    bool
}

func (v *violation) fault() error {
	return fault.New(fault.InvalidRequest, v.pointer, "%s", v.detail)
}

// before puts an unknown field first, since a misspelling also causes a field
// to be missing. The rest of the order only makes the choice repeatable.
func (v *violation) before(other *violation) bool {
	if v.unknownField != other.unknownField {
		return v.unknownField
	}
	return v.pointer < other.pointer
}

// check returns nil if the tree fits.
func (s *schema) check(tree any) *violation {
	if failure, ok := errors.AsType[*jsonschema.ValidationError](s.root.Validate(tree)); ok {
		return s.explain(failure, tree)
	}
	return nil
}

func (s *schema) explain(failure *jsonschema.ValidationError, tree any) *violation {
	if _, isChoice := failure.ErrorKind.(*kind.OneOf); isChoice && len(failure.Causes) > 0 {
		meant, v := choose(s.parts[failure.SchemaURL].OneOf, locate(tree, failure.InstanceLocation))
		if v != nil {
			return v
		}
		return s.explain(failure.Causes[meant], tree)
	}
	var first *violation
	for _, cause := range failure.Causes {
		if v := s.explain(cause, tree); first == nil || v.before(first) {
			first = v
		}
	}
	if first != nil {
		return first
	}
	return s.describe(failure, locate(tree, failure.InstanceLocation))
}

// describe words the failure of one keyword.
func (s *schema) describe(failure *jsonschema.ValidationError, at place) *violation {
	switch k := failure.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		name := slices.Min(k.Properties)
		return at.unknown(name, fault.Suggest(name, slices.Sorted(maps.Keys(s.parts[failure.SchemaURL].Properties))))
	case *kind.Required:
		return at.lacks(k.Missing[0], "add it")
	case *kind.Type:
		return at.wrongType(k.Want)
	case *kind.Enum:
		return at.must(alternatives(each(k.Want, show)))
	case *kind.Minimum:
		return at.must("at least " + showBound(k.Want))
	case *kind.ExclusiveMinimum:
		return at.must("above " + showBound(k.Want))
	case *kind.Maximum:
		return at.must("at most " + showBound(k.Want))
	case *kind.ExclusiveMaximum:
		return at.must("below " + showBound(k.Want))
	case *kind.MinItems, *kind.MinLength: // The schema's minima are all 1.
		return at.violation("must not be empty")
	case *kind.UniqueItems:
		repeat := at.child(strconv.Itoa(k.Duplicates[1]))
		return repeat.violation("repeats %s: list it once", show(repeat.value))
	}
	return at.violation("does not fit the schema's %s: see /openapi.yaml", strings.Join(failure.ErrorKind.KeywordPath(), "/"))
}

// place is a value in a request, and the pointer to it.
type place struct {
	pointer string
	value   any
}

func locate(tree any, path []string) place {
	at := place{value: tree}
	for _, step := range path {
		at = at.child(step)
	}
	return at
}

func (at place) child(step string) place {
	child := place{pointer: fault.Pointer(at.pointer, step)}
	switch container := at.value.(type) {
	case map[string]any:
		child.value = container[step]
	case []any:
		index, _ := strconv.Atoi(step) // The validator wrote it.
		child.value = container[index]
	}
	return child
}

// violation starts a sentence with the place's name.
func (at place) violation(format string, args ...any) *violation {
	subject := "the request"
	if at.pointer != "" {
		subject = fault.Quote(at.pointer)
	}
	return &violation{pointer: at.pointer, detail: subject + " " + fmt.Sprintf(format, args...)}
}

func (at place) must(wanted string) *violation {
	return at.violation("must be %s, not %s", wanted, show(at.value))
}

var typeNames = map[string]string{
	"object": "an object", "array": "an array", "string": "a string", "number": "a number",
	"integer": "a whole number", "boolean": "true or false", "null": "null",
}

func (at place) wrongType(wanted []string) *violation {
	v := at.must(alternatives(each(wanted, func(name string) string { return typeNames[name] })))
	if at.value == nil && at.pointer != "" {
		v.detail += ": give it a value or leave it out"
	}
	return v
}

func (at place) unknown(field, mend string) *violation {
	detail := at.violation("takes no field %s: %s", fault.Quote(field), mend).detail
	return &violation{pointer: at.child(field).pointer, detail: detail, unknownField: true}
}

func (at place) lacks(field, mend string) *violation {
	detail := at.violation("lacks the field %s: %s", fault.Quote(field), mend).detail
	return &violation{pointer: at.child(field).pointer, detail: detail}
}

// show puts a value in a message.
func show(value any) string {
	switch value := value.(type) {
	case string:
		return fault.Quote(value)
	case float64:
		return table.FormatNumber(value)
	case bool:
		return strconv.FormatBool(value)
	}
	return typeNames[typeOf(value)]
}

func showBound(bound *big.Rat) string {
	value, _ := bound.Float64()
	return show(value)
}

func typeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case float64:
		return "number"
	case bool:
		return "boolean"
	}
	return "null"
}
