package handlers

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"credence/internal/fault"
	"credence/internal/list"
)

// parameters reads a request's query. It refuses a name that looks like a slip
// for one of those wanted, and passes over any other, which may be a gateway's.
func parameters(r *http.Request, wanted ...string) (url.Values, error) {
	if r.URL.RawQuery == "" {
		return nil, nil
	}
	const shortest = 4 // A gateway's ?key= is no slip for ?keys=.
	query := r.URL.Query()
	for _, name := range list.Keys(query) {
		if near, ok := fault.Nearest(name, wanted); ok && !query.Has(near) && len(name) >= shortest {
			return nil, fault.New(fault.InvalidRequest, "", "this route has no parameter %s: did you mean %s?", fault.Quote(name), fault.Quote(near))
		}
	}
	return query, nil
}

// named returns the choice that a parameter's value names. The complaint begins the refusal of any other.
func named[T any](name string, choices []T, nameOf func(T) string, complaint string) (none T, _ error) {
	names := list.Map(choices, nameOf)
	if i := slices.Index(names, name); i >= 0 {
		return choices[i], nil
	}
	return none, fault.New(fault.InvalidRequest, "", "%s %s: use %s", complaint, fault.Quote(name), fault.Alternatives(names))
}

// flag reads a query parameter that is true or false.
func (x *exchange) flag(name string, otherwise bool) (bool, error) {
	query, err := parameters(x.r, name)
	if !query.Has(name) {
		return otherwise, err
	}
	value, err := strconv.ParseBool(query.Get(name))
	if err != nil {
		return false, fault.New(fault.InvalidRequest, "", "?%s= is %s: make it true or false", name, fault.Quote(query.Get(name)))
	}
	return value, nil
}
