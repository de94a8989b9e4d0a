package schema

import (
	"maps"
	"slices"
	"strings"

	"credence/internal/fault"
	"credence/internal/list"
)

// choose finds the one branch of a oneOf that a value could fit: by its type, else by a tag such as family, else by its
// fields. If there is none, it says why. Branches either differ in type, or are all closed objects.
func choose(branches []*Schema, v value) (meant *Schema, why *violation) {
	first := slices.IndexFunc(branches, func(branch *Schema) bool { return branch.admitsType(v) })
	if first < 0 {
		return nil, v.wrongType(slices.Compact(list.Map(branches, func(branch *Schema) string { return branch.types[0] })))
	}
	if v[0].kind != '{' {
		return branches[first], nil
	}
	for _, field := range branches[0].required {
		if branches[0].fields[field].enum != nil && owners(branches, field) == len(branches) {
			return chooseByTag(branches, field, v)
		}
	}
	return chooseByFields(branches, v)
}

// owners counts the branches that have a field.
func owners(branches []*Schema, field string) (count int) {
	for _, branch := range branches {
		if branch.fields[field] != nil {
			count++
		}
	}
	return count
}

func chooseByTag(branches []*Schema, field string, v value) (*Schema, *violation) {
	tag := v.member(field)
	for _, branch := range branches {
		if tag != nil && tag.isAmong(branch.fields[field].enum) {
			return branch, nil
		}
	}
	choices := fault.Alternatives(list.Map(branches, func(branch *Schema) string { return fault.Quote(branch.fields[field].enum[0]) }))
	if tag == nil || tag[0].kind == 'n' {
		return nil, lacks(field, "give "+choices)
	}
	return nil, tag.must(choices).within(field)
}

func chooseByFields(branches []*Schema, v value) (meant *Schema, why *violation) {
	var telling []byte // a field that belongs to one branch
	for _, member := range v.children() {
		field := member[0].key
		owner := slices.IndexFunc(branches, func(branch *Schema) bool { return branch.fields[string(field)] != nil })
		switch {
		case owner < 0:
			return nil, unknownToAll(branches, string(field))
		case branches[owner] == meant || owners(branches[owner+1:], string(field)) > 0:
		case meant == nil:
			meant, telling = branches[owner], field
		case why == nil:
			both := slices.Sorted(slices.Values([]string{fault.Quote(string(telling)), fault.Quote(string(field))}))
			why = violate("has both %s and %s: %s", both[0], both[1], forms(branches))
		}
	}
	if meant == nil {
		return nil, violate("is incomplete: %s", forms(branches))
	}
	return meant, why
}

func unknownToAll(branches []*Schema, field string) *violation {
	known := map[string]*Schema{}
	for _, branch := range branches {
		maps.Copy(known, branch.fields)
	}
	return unknown(field, fault.Suggest(field, list.Keys(known))+" ("+forms(branches)+")")
}

func forms(branches []*Schema) string {
	return "give it the fields of one form: " + fault.Alternatives(list.Map(branches, func(branch *Schema) string {
		return "{" + strings.Join(branch.required, ", ") + "}"
	}))
}
