package handlers

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
	"credence/internal/table"
)

// outline is a body that is valid JSON, parted into its direct fields and the small rest.
type outline struct {
	body   []byte
	tree   any // the body for the schema to check, in which a direct field's array or object is empty
	direct []span
	boxed  int64 // values in the tree
}

// span is where a direct field's value stands in the body.
type span struct {
	pointer    string
	start, end int
}

// rest returns the body with null for each direct field.
func (o *outline) rest() []byte {
	size := len(o.body)
	for _, s := range o.direct {
		size += len("null") - (s.end - s.start)
	}
	rest, from := make([]byte, 0, size), 0
	for _, s := range o.direct {
		rest = append(append(rest, o.body[from:s.start]...), "null"...)
		from = s.end
	}
	return append(rest, o.body[from:]...)
}

// pathTree leads by keys to the direct fields. A nil tree leads to none.
type pathTree struct {
	pointer  string // set at a field
	children map[string]*pathTree
}

func newPathTree(pointers []string) *pathTree {
	root := &pathTree{children: map[string]*pathTree{}}
	for _, pointer := range pointers {
		node := root
		for key := range strings.SplitSeq(pointer[1:], "/") {
			if node.children[key] == nil {
				node.children[key] = &pathTree{children: map[string]*pathTree{}}
			}
			node = node.children[key]
		}
		node.pointer = pointer
	}
	return root
}

func (t *pathTree) child(key string) *pathTree {
	if t == nil {
		return nil
	}
	return t.children[key]
}

var errTooManyValues = errors.New("too many values to box")

var tokenReaders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// readOutline checks a body's syntax. If more than mostValues would be boxed,
// it returns errTooManyValues with the outline so far.
func readOutline(body []byte, paths *pathTree, mostValues int64) (*outline, error) {
	tokens := tokenReaders.Get().(*jsontext.Decoder)
	tokens.Reset(bytes.NewBuffer(body)) // which it reads in place
	if len(body) <= mostPooled {        // A reader holds on to its last body.
		defer tokenReaders.Put(tokens)
	}
	o := outliner{outline: outline{body: body}, tokens: tokens, mostValues: mostValues}

	var err error
	if o.tree, err = o.value(paths); err != nil {
		return &o.outline, syntaxFault(err, body)
	}
	if extra := bytes.TrimLeft(body[tokens.InputOffset():], " \t\r\n"); len(extra) > 0 {
		return nil, fault.New(fault.MalformedJSON, "", "the body goes on after its JSON value, at %s: send one value and nothing more", position(body, len(body)-len(extra)))
	}
	return &o.outline, nil
}

type outliner struct {
	outline
	tokens     *jsontext.Decoder
	mostValues int64
}

// value boxes the next value. With an error, it returns as much as it read.
func (o *outliner) value(paths *pathTree) (any, error) {
	if o.boxed++; o.boxed > o.mostValues {
		return nil, errTooManyValues
	}
	isDirect, kind := paths != nil && paths.pointer != "", o.tokens.PeekKind()
	if isDirect || kind != '{' && kind != '[' {
		text, err := o.tokens.ReadValue()
		if err != nil {
			return nil, err
		}
		if end := int(o.tokens.InputOffset()); isDirect {
			o.direct = append(o.direct, span{paths.pointer, end - len(text), end})
		}
		return o.shallow(text)
	}
	if _, err := o.tokens.ReadToken(); err != nil {
		return nil, err
	}
	if o.tokens.StackDepth() > table.MaxNesting {
		return nil, table.NestingError(string(o.tokens.StackPointer()))
	}
	if kind == '{' {
		return o.object(paths)
	}
	return o.array()
}

func (o *outliner) object(paths *pathTree) (any, error) {
	members := map[string]any{}
	for {
		token, err := o.tokens.ReadToken()
		if err != nil || token.Kind() == '}' {
			return members, err
		}
		key := token.String()
		if members[key], err = o.value(paths.child(key)); err != nil {
			return members, err
		}
	}
}

func (o *outliner) array() (any, error) {
	items := []any{}
	for o.tokens.PeekKind() != ']' {
		item, err := o.value(nil)
		if err != nil {
			return items, err
		}
		items = append(items, item)
	}
	_, err := o.tokens.ReadToken()
	return items, err
}

// shallow boxes a valid value, without the contents of an array or object.
func (o *outliner) shallow(text jsontext.Value) (any, error) {
	switch text.Kind() {
	case '{':
		return map[string]any(nil), nil
	case '[':
		return []any(nil), nil
	case 'n':
		return nil, nil
	case 't', 'f':
		return text.Kind() == 't', nil
	case '"':
		var buffer [64]byte
		unquoted, err := jsontext.AppendUnquote(buffer[:0], text)
		return string(unquoted), err
	}
	number, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return nil, table.RangeError(string(o.tokens.StackPointer()))
	}
	return number, nil
}
