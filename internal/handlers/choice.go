package handlers

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"credence/internal/fault"
)

// choose finds which branch of a oneOf was meant by a value that fits none:
// by its type, else by a tag such as family, else by its fields. If it cannot
// tell, it says why. Every branch has a type, and several objects are all closed.
func choose(branches []*jsonschema.Schema, at place) (meant int, why *violation) {
	branches = each(branches, func(branch *jsonschema.Schema) *jsonschema.Schema {
		if branch.Ref != nil {
			return branch.Ref
		}
		return branch
	})
	types := each(branches, func(branch *jsonschema.Schema) string { return branch.Types.ToStrings()[0] })
	distinct := slices.Compact(slices.Clone(types))
	if meant = slices.Index(types, typeOf(at.value)); meant < 0 {
		return 0, at.wrongType(distinct)
	}
	if len(distinct) == len(types) {
		return meant, nil
	}
	for _, field := range branches[0].Required {
		if sharedBy(branches, field) && branches[0].Properties[field].Enum != nil {
			return chooseByTag(branches, field, at)
		}
	}
	return chooseByFields(branches, at)
}

func sharedBy(branches []*jsonschema.Schema, field string) bool {
	return !slices.ContainsFunc(branches, func(branch *jsonschema.Schema) bool { return branch.Properties[field] == nil })
}

func chooseByTag(branches []*jsonschema.Schema, field string, at place) (int, *violation) {
	tags := each(branches, func(branch *jsonschema.Schema) any { return branch.Properties[field].Enum.Values[0] })
	tag := at.child(field)
	if meant := slices.Index(tags, tag.value); meant >= 0 {
		return meant, nil
	}
	choices := alternatives(each(tags, show))
	if tag.value == nil {
		return 0, at.lacks(field, "give "+choices)
	}
	return 0, tag.must(choices)
}

func chooseByFields(branches []*jsonschema.Schema, at place) (int, *violation) {
	owners := map[string]int{}
	for i, branch := range branches {
		for field := range branch.Properties {
			owners[field] = i
		}
	}
	forms := "give it the fields of one form: " + alternatives(each(branches, func(branch *jsonschema.Schema) string {
		return "{" + strings.Join(branch.Required, ", ") + "}"
	}))

	object, _ := at.value.(map[string]any)
	var telling []string // the fields that belong to one branch
	for _, field := range slices.Sorted(maps.Keys(object)) {
		if _, known := owners[field]; !known {
			return 0, at.unknown(field, fault.Suggest(field, slices.Sorted(maps.Keys(owners)))+" ("+forms+")")
		}
		if !sharedBy(branches, field) {
			telling = append(telling, field)
		}
	}
	if telling == nil {
		return 0, at.violation("is incomplete: %s", forms)
	}
	for _, field := range telling {
		if owners[field] != owners[telling[0]] {
			return 0, at.violation("has both %s and %s: %s", fault.Quote(telling[0]), fault.Quote(field), forms)
		}
	}
	return owners[telling[0]], nil
}
