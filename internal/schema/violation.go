package schema

import (
	"fmt"

	"credence/internal/fault"
	"credence/internal/list"
)

// violation is one way in which a value does not fit its schema.
type violation struct {
	subject      string // the pointer to the value, from the one being checked
	field        string // the pointer on from there, if a field is to blame
	predicate    string
	unknownField bool
}

func violate(format string, args ...any) *violation {
	return &violation{predicate: fmt.Sprintf(format, args...)}
}

func unknown(field, mend string) *violation {
	v := violate("takes no field %s: %s", fault.Quote(field), mend)
	v.field, v.unknownField = fault.Pointer("", field), true
	return v
}

func lacks(field, mend string) *violation {
	v := violate("lacks the field %s: %s", fault.Quote(field), mend)
	v.field = fault.Pointer("", field)
	return v
}

func (v value) must(wanted string) *violation { return violate("must be %s, not %s", wanted, v.show()) }

var typeWords = map[string]string{
	"object": "an object", "array": "an array", "string": "a string", "number": "a number",
	"integer": "a whole number", "boolean": "true or false", "null": "null",
}

func (v value) wrongType(wanted []string) *violation {
	why := v.must(fault.Alternatives(list.Map(wanted, func(name string) string { return typeWords[name] })))
	if v[0].kind == 'n' && v[0].key != nil {
		why.predicate += ": give it a value or leave it out"
	}
	return why
}

// within places a child's violation in its parent.
func (v *violation) within(step string) *violation {
	v.subject = fault.Pointer("", step) + v.subject
	return v
}

// or returns the violation to mend first; either may be nil. That is an unknown field, since a misspelling also leaves a field missing.
func (v *violation) or(later *violation) *violation {
	if v == nil || later != nil && later.unknownField && !v.unknownField {
		return later
	}
	return v
}

func (v *violation) fault() error {
	subject := "the request"
	if v.subject != "" {
		subject = fault.Quote(v.subject)
	}
	return fault.New(fault.InvalidRequest, v.subject+v.field, "%s %s", subject, v.predicate)
}
