package schema

import (
	"reflect"
	"strings"
)

// Binder copies an outline's values into a Go type by its json tags, which spares the body a second reading.
// The type must suit the schema. An object may also go in a slice of {name, value}, which keeps its order.
type Binder struct {
	fields  map[string]*Binder // of a struct
	element *Binder            // of a slice or a map
	index   []int              // in its struct, if it is a field
}

// NewBinder takes a type that does not contain itself.
func NewBinder(t reflect.Type) *Binder {
	switch t.Kind() {
	case reflect.Pointer:
		return NewBinder(t.Elem())
	case reflect.Slice, reflect.Map:
		return &Binder{element: NewBinder(t.Elem())}
	case reflect.Struct:
		b := &Binder{fields: map[string]*Binder{}}
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				b.fields[name] = NewBinder(field.Type)
				b.fields[name].index = field.Index
			}
		}
		return b
	default:
		return &Binder{}
	}
}

// Bind fills in what a pointer leads to, and shares no memory with the body. It passes over
// nulls, direct fields, and members that a struct has no tag for.
func (b *Binder) Bind(o *Outline, pointer any) { b.bind(o.nodes, reflect.ValueOf(pointer).Elem()) }

func (b *Binder) bind(v value, into reflect.Value) {
	if v[0].isDirect || v[0].kind == 'n' {
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch into.Kind() {
	case reflect.Struct:
		for _, member := range v.children() {
			if field := b.fields[string(member[0].key)]; field != nil {
				field.bind(member, into.FieldByIndex(field.index))
			}
		}
	case reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		element := reflect.New(into.Type().Elem()).Elem()
		for _, member := range v.children() {
			element.SetZero()
			b.element.bind(member, element)
			into.SetMapIndex(reflect.ValueOf(string(member[0].key)), element)
		}
	case reflect.Slice:
		count := v.len()
		into.Set(reflect.MakeSlice(into.Type(), count, count))
		for i, child := range v.children() {
			element := into.Index(i)
			if v[0].kind == '{' {
				element.Field(0).SetString(string(child[0].key))
				element = element.Field(1)
			}
			b.element.bind(child, element)
		}
	default:
		v[0].set(into)
	}
}

// set panics if the kinds differ.
func (n *node) set(into reflect.Value) {
	switch isAny := into.Kind() == reflect.Interface; {
	case n.kind == '"' && isAny:
		into.Set(reflect.ValueOf(string(n.text)))
	case n.kind == '"':
		into.SetString(string(n.text))
	case n.kind == '0' && isAny:
		into.Set(reflect.ValueOf(n.number))
	case n.kind == '0' && into.CanInt():
		into.SetInt(int64(n.number))
	case n.kind == '0':
		into.SetFloat(n.number)
	default:
		into.SetBool(n.kind == 't')
	}
}
