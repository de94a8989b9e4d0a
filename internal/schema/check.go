package schema

import (
	"strconv"

	"credence/internal/decimal"
	"credence/internal/fault"
	"credence/internal/list"
)

// check returns nil if the value fits. A nil schema admits anything.
func (s *Schema) check(v value) *violation {
	switch {
	case s == nil:
		return nil
	case s.oneOf != nil:
		meant, why := choose(s.oneOf, v)
		if why != nil {
			return why
		}
		return meant.check(v)
	case !s.admitsType(v):
		return v.wrongType(s.types)
	}
	var found *violation
	switch v[0].kind {
	case '0':
		found = s.checkNumber(v)
	case '"':
		found = s.checkString(v)
	case '[':
		found = s.checkArray(v)
	case '{':
		found = s.checkObject(v)
	}
	if s.when != nil && s.when.check(v) == nil {
		found = found.or(s.then.check(v))
	}
	return found
}

func (s *Schema) checkNumber(v value) *violation {
	for _, b := range s.bounds {
		if !b.holds(v[0].number, b.limit) {
			return v.must(b.words + decimal.String(b.limit))
		}
	}
	return nil
}

func (s *Schema) checkString(v value) *violation {
	switch text := v[0].text; {
	case s.enum != nil && !v.isAmong(s.enum):
		return v.must(fault.Alternatives(list.Map(s.enum, fault.Quote)))
	case s.filled && len(text) == 0:
		return violate("must not be empty")
	case s.pattern != nil && !s.pattern.MatchString(string(text)):
		return v.must("a match for " + s.pattern.String())
	}
	return nil
}

func (s *Schema) checkArray(v value) *violation {
	if s.filled && len(v) == 1 {
		return violate("must not be empty")
	}
	var seen map[float64]bool
	if s.unique {
		seen = map[float64]bool{}
	}
	for i, item := range v.children() {
		why := s.items.check(item)
		if s.unique && why == nil {
			if seen[item[0].number] {
				why = violate("repeats %s: list it once", item.show())
			}
			seen[item[0].number] = true
		}
		if why != nil {
			return why.within(strconv.Itoa(i))
		}
	}
	return nil
}

func (s *Schema) checkObject(v value) (found *violation) {
	for _, member := range v.children() {
		field, listed := s.fields[string(member[0].key)]
		if !listed && s.closed {
			name := string(member[0].key)
			return unknown(name, fault.Suggest(name, list.Keys(s.fields)))
		}
		if !listed {
			field = s.others
		}
		if why := field.check(member); why != nil {
			if found = found.or(why.within(string(member[0].key))); found.unknownField {
				return found
			}
		}
	}
	for _, name := range s.required {
		if v.member(name) == nil {
			return found.or(lacks(name, "add it"))
		}
	}
	return found
}
