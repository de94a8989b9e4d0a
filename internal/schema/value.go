package schema

import (
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/decimal"
	"credence/internal/fault"
)

// value is a JSON value laid flat: its node, and then each of its children's values.
type value []node

type node struct {
	kind     jsontext.Kind
	isDirect bool
	size     int    // of its value
	key      []byte // in an object
	text     []byte // of a string
	number   float64
}

func (v value) children() iter.Seq2[int, value] {
	return func(yield func(int, value) bool) {
		for i, rest := 0, v[1:]; len(rest) > 0 && yield(i, rest[:rest[0].size]); i++ {
			rest = rest[rest[0].size:]
		}
	}
}

// len counts the children.
func (v value) len() (count int) {
	for range v.children() {
		count++
	}
	return count
}

// member returns nil if the object has none of that name.
func (v value) member(name string) value {
	for _, child := range v.children() {
		if string(child[0].key) == name {
			return child
		}
	}
	return nil
}

// pointerToLast leads to the value that starts last.
func (v value) pointerToLast() string {
	for i, child := range v.children() {
		if &child[len(child)-1] != &v[len(v)-1] {
			continue
		}
		if v[0].kind == '{' {
			return fault.Pointer("", string(child[0].key)) + child.pointerToLast()
		}
		return fault.Pointer("", i) + child.pointerToLast()
	}
	return ""
}

func (v value) isAmong(texts []string) bool {
	return v[0].kind == '"' && slices.ContainsFunc(texts, func(text string) bool { return text == string(v[0].text) })
}

func (v value) typeName() string {
	switch v[0].kind {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case '0':
		return "number"
	case 'n':
		return "null"
	}
	return "boolean"
}

// show puts the value in a message.
func (v value) show() string {
	switch v[0].kind {
	case '"':
		return fault.Quote(string(v[0].text))
	case '0':
		return decimal.String(v[0].number)
	case 't', 'f':
		return v[0].kind.String()
	}
	return typeWords[v.typeName()]
}
