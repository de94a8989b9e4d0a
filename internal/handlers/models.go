package handlers

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"credence/internal/fault"
	"credence/internal/list"
	"credence/internal/model"
	"credence/internal/store"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}$`)

func (x *exchange) modelName() (string, error) {
	name := strings.ReplaceAll(strings.ReplaceAll(chi.URLParam(x.r, "name"), "%3A", ":"), "%3a", ":") // Some clients escape it.
	if !validName.MatchString(name) {
		return "", fault.New(fault.InvalidRequest, "",
			"%s cannot be a model's name: use up to 128 letters, digits and _.:-, starting with a letter or a digit", fault.Quote(name))
	}
	return name, nil
}

// stored returns the model that the path names.
func (s *Service) stored(x *exchange) (*store.Model, error) {
	name, err := x.modelName()
	if err != nil {
		return nil, err
	}
	return s.store.Get(x.r.Context(), name, x.limits.Account)
}

func (x *exchange) setTag(tag string) { x.w.Header().Set("ETag", `"`+tag+`"`) }

// condition reads If-Match and If-None-Match. A tag may be weak, since gateways that compress make it so.
func (x *exchange) condition() store.Condition {
	c := store.Condition{Absent: strings.TrimSpace(x.r.Header.Get("If-None-Match")) == "*"}
	for _, list := range x.r.Header.Values("If-Match") {
		for tag := range strings.SplitSeq(list, ",") {
			c.Tags = append(c.Tags, strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`))
		}
	}
	return c
}

// modelEntry is a stored model in a listing.
type modelEntry struct {
	Name    string    `json:"name"`
	N       float64   `json:"n"`
	Updated time.Time `json:"updated"`
}

func entryOf(e store.Entry) modelEntry { return modelEntry{e.Name, e.N, e.Updated} }

// describe replies with a model, as one that is new or not.
func (x *exchange) describe(m *store.Model, created bool) error {
	status := http.StatusOK
	if x.setTag(m.Tag); created {
		status = http.StatusCreated
	}
	_, dropped := m.Counts()
	return x.replyJSON(status, struct {
		modelEntry
		Dropped    int               `json:"dropped"`
		Definition *model.Definition `json:"definition"`
	}{entryOf(m.Entry), dropped, &m.Definition})
}

func (s *Service) getModel(x *exchange) error {
	m, err := s.stored(x)
	if err != nil {
		return err
	}
	return x.describe(m, false)
}

func (s *Service) deleteModel(x *exchange) error {
	name, err := x.modelName()
	if err == nil {
		err = s.store.Delete(x.r.Context(), name, x.condition())
	}
	if err == nil {
		x.w.WriteHeader(http.StatusNoContent)
		x.status = http.StatusNoContent
	}
	return err
}

func (s *Service) listModels(x *exchange) error {
	const usual, most = "100", 1000
	query, err := parameters(x.r, "limit", "after")
	if err != nil {
		return err
	}
	count, err := strconv.Atoi(cmp.Or(query.Get("limit"), usual))
	if err != nil || count < 1 || count > most {
		return fault.New(fault.InvalidRequest, "", "?limit= is %s: make it a whole number from 1 to %d", fault.Quote(query.Get("limit")), most)
	}
	after := query.Get("after")
	if after != "" && !validName.MatchString(after) {
		return fault.New(fault.InvalidRequest, "", "?after= is %s: give the last page's next", fault.Quote(after))
	}
	entries, err := s.store.List(x.r.Context(), after, count+1)
	if err != nil {
		return err
	}
	page := struct {
		Models []modelEntry `json:"models"`
		Next   string       `json:"next,omitempty"`
	}{Models: list.Map(entries[:min(count, len(entries))], entryOf)}
	if len(entries) > count {
		page.Next = entries[count-1].Name
	}
	return x.replyJSON(http.StatusOK, page)
}
