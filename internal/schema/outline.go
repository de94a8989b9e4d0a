package schema

import (
	"errors"
	"math"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/decimal"
	"credence/internal/fault"
	"credence/internal/limit"
)

// Outline is a body that is valid JSON, parted into its direct fields and the small rest.
// A direct field is one whose own reader checks its contents: the schema sees its array or object as empty.
type Outline struct {
	Direct []Field

	scanner
	nodes      value
	mostValues int64
}

// Field is a direct field of a body.
type Field struct {
	Pointer string
	Value   jsontext.Value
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

// These are faults of the last value read.
var errNesting, errRange = errors.New("too deep"), errors.New("out of range")

var outlines = sync.Pool{New: func() any { return new(Outline) }}

// Read checks a body's syntax, and holds it to the schema. The outline lasts until Release.
func (s *Schema) Read(body []byte, direct *Paths, mostValues int64) (*Outline, error) {
	o := outlines.Get().(*Outline)
	o.json, o.mostValues, o.nodes, o.Direct = body, mostValues, o.nodes[:0], o.Direct[:0]

	switch err := o.read(nil, direct); {
	case errors.Is(err, ErrTooManyValues):
		if why := s.check(o.nodes); why != nil && why.unknownField { // That is most often data in the wrong place.
			return nil, why.fault()
		}
		return nil, err
	case errors.Is(err, errSyntax):
		return nil, syntaxFault(body)
	case errors.Is(err, errNesting):
		return nil, limit.NestingError(o.nodes.pointerToLast())
	case errors.Is(err, errRange):
		return nil, limit.RangeError(o.nodes.pointerToLast())
	}
	if o.peek(); o.at < len(body) {
		return nil, fault.New(fault.MalformedJSON, "", "the body goes on after its JSON value, at %s: send one value and nothing more", position(body, o.at))
	}
	if why := s.check(o.nodes); why != nil {
		return nil, why.fault()
	}
	return o, nil
}

// Release lets the outline's memory be used again.
func (o *Outline) Release() {
	const mostKept = 64 << 10
	if len(o.json) > mostKept {
		return
	}
	// A short body may be a line of a long batch, all of which any part would keep alive.
	clear(o.nodes)
	clear(o.Direct)
	o.forget()
	outlines.Put(o)
}

// Values counts those outside the direct fields.
func (o *Outline) Values() int { return len(o.nodes) }

// read appends the next value. With an error, it appends as much as it read.
func (o *Outline) read(key []byte, direct *Paths) (err error) {
	if int64(len(o.nodes)) >= o.mostValues {
		return ErrTooManyValues
	}
	at, kind := len(o.nodes), jsontext.Kind(o.peek())
	if kind == '-' || kind-'0' <= 9 {
		kind = '0'
	}
	start, isDirect := o.at, direct != nil && direct.pointer != ""
	o.nodes = append(o.nodes, node{kind: kind, isDirect: isDirect, key: key})
	switch {
	case kind == '"':
		o.nodes[at].text, err = o.text()
	case kind == '0':
		if err = o.number(); err == nil {
			if o.nodes[at].number, _ = decimal.JSON(o.json[:o.at], start); math.IsInf(o.nodes[at].number, 0) {
				err = errRange
			}
		}
	case isDirect || kind != '{' && kind != '[':
		err = o.skip()
	case o.depth == limit.MaxNesting:
		err = errNesting
	case kind == '{':
		err = o.object(func(name []byte) error { return o.read(name, direct.child(name)) })
	default:
		err = o.array(func() error { return o.read(nil, nil) })
	}
	if o.nodes[at].size = len(o.nodes) - at; isDirect {
		o.Direct = append(o.Direct, Field{direct.pointer, o.json[start:o.at]})
	}
	return err
}
