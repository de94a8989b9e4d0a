package schema

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
	"credence/internal/limit"
)

// Outline is a body that is valid JSON, parted into its direct fields and the small rest.
// A direct field is one whose own reader checks its contents: the schema sees its array or object as empty.
type Outline struct {
	Direct []Field

	body       []byte
	nodes      value
	mostValues int64
	source     bytes.Buffer
	tokens     jsontext.Decoder
	rest       []byte
}

// Field is a direct field of a body.
type Field struct {
	Pointer string
	Value   jsontext.Value
	start   int
}

// Paths lead by keys to the direct fields. Nil ones lead to none.
type Paths struct {
	pointer  string // set at a field
	children map[string]*Paths
}

// NewPaths takes the pointers to the direct fields.
func NewPaths(pointers []string) *Paths {
	root := &Paths{children: map[string]*Paths{}}
	for _, pointer := range pointers {
		at := root
		for key := range strings.SplitSeq(pointer[1:], "/") {
			if at.children[key] == nil {
				at.children[key] = &Paths{children: map[string]*Paths{}}
			}
			at = at.children[key]
		}
		at.pointer = pointer
	}
	return root
}

func (p *Paths) child(key []byte) *Paths {
	if p == nil {
		return nil
	}
	return p.children[string(key)]
}

// ErrTooManyValues refuses a body with too much outside its direct fields.
var ErrTooManyValues = errors.New("too many values outside the direct fields")

var outlines = sync.Pool{New: func() any { return new(Outline) }}

// Read checks a body's syntax, and holds it to the schema. The outline lasts until Release.
func (s *Schema) Read(body []byte, direct *Paths, mostValues int64) (*Outline, error) {
	o := outlines.Get().(*Outline)
	o.body, o.source, o.mostValues, o.nodes, o.Direct = body, *bytes.NewBuffer(body), mostValues, o.nodes[:0], o.Direct[:0]
	o.tokens.Reset(&o.source) // which it reads in place

	if err := o.read(nil, direct); errors.Is(err, ErrTooManyValues) {
		if why := s.check(o.nodes); why != nil && why.unknownField { // That is most often data in the wrong place.
			return nil, why.fault()
		}
		return nil, err
	} else if err != nil {
		return nil, syntaxFault(err, body)
	}
	if extra := bytes.TrimLeft(body[o.tokens.InputOffset():], " \t\r\n"); len(extra) > 0 {
		return nil, fault.New(fault.MalformedJSON, "", "the body goes on after its JSON value, at %s: send one value and nothing more", position(body, len(body)-len(extra)))
	}
	if why := s.check(o.nodes); why != nil {
		return nil, why.fault()
	}
	return o, nil
}

// Release lets the outline's memory be used again.
func (o *Outline) Release() {
	const mostKept = 64 << 10
	if len(o.body) > mostKept {
		return
	}
	// A short body may be a line of a long batch, all of which any part would keep alive.
	clear(o.nodes)
	clear(o.Direct)
	o.body, o.source = nil, bytes.Buffer{}
	o.tokens.Reset(&o.source)
	outlines.Put(o)
}

// Values counts those outside the direct fields.
func (o *Outline) Values() int { return len(o.nodes) }

// Rest returns the body with null for each direct field.
func (o *Outline) Rest() []byte {
	o.rest = o.rest[:0]
	from := 0
	for _, field := range o.Direct {
		o.rest = append(append(o.rest, o.body[from:field.start]...), "null"...)
		from = field.start + len(field.Value)
	}
	o.rest = append(o.rest, o.body[from:]...)
	return o.rest
}

// read appends the next value. With an error, it appends as much as it read.
func (o *Outline) read(key []byte, direct *Paths) error {
	if int64(len(o.nodes)) >= o.mostValues {
		return ErrTooManyValues
	}
	at, kind := len(o.nodes), o.tokens.PeekKind()
	o.nodes = append(o.nodes, node{kind: kind, size: 1, key: key})
	isDirect := direct != nil && direct.pointer != ""
	if !isDirect && (kind == '{' || kind == '[') {
		err := o.readChildren(kind, direct)
		o.nodes[at].size = len(o.nodes) - at
		return err
	}
	text, start, err := o.readWhole()
	if err != nil {
		return err
	}
	if isDirect {
		o.Direct = append(o.Direct, Field{direct.pointer, text, start})
	}
	switch kind {
	case '"':
		o.nodes[at].text = unquote(text)
	case '0':
		if o.nodes[at].number, err = strconv.ParseFloat(string(text), 64); err != nil {
			return limit.RangeError(string(o.tokens.StackPointer()))
		}
	}
	return nil
}

func (o *Outline) readChildren(kind jsontext.Kind, direct *Paths) error {
	if _, err := o.tokens.ReadToken(); err != nil {
		return err
	}
	if o.tokens.StackDepth() > limit.MaxNesting {
		return limit.NestingError(string(o.tokens.StackPointer()))
	}
	for next := o.tokens.PeekKind(); next != ']' && next != '}'; next = o.tokens.PeekKind() {
		var key []byte
		if kind == '{' {
			quoted, _, err := o.readWhole()
			if err != nil {
				return err
			}
			key = unquote(quoted)
		}
		if err := o.read(key, direct.child(key)); err != nil {
			return err
		}
	}
	_, err := o.tokens.ReadToken()
	return err
}

// readWhole returns the next value as a part of the body, and where it starts.
func (o *Outline) readWhole() (text []byte, start int, err error) {
	text, err = o.tokens.ReadValue()
	end := int(o.tokens.InputOffset())
	return o.body[end-len(text) : end], end - len(text), err
}

func unquote(valid []byte) []byte {
	if bytes.IndexByte(valid, '\\') < 0 {
		return valid[1 : len(valid)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, valid) // It is valid.
	return text
}
