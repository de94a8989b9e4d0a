// Package fault holds the errors that a caller can mend. Every layer returns
// them; only the handlers know which HTTP status each kind becomes.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Kind classifies a fault. Its value is the code that callers see.
type Kind string

// The kinds of fault.
const (
	MalformedJSON         Kind = "malformed_json"
	InvalidRequest        Kind = "invalid_request"
	TooLarge              Kind = "too_large"
	InvalidData           Kind = "invalid_data"
	InvalidFormula        Kind = "invalid_formula"
	InvalidPrior          Kind = "invalid_prior"
	InvalidExpression     Kind = "invalid_expression"
	ImproperPosterior     Kind = "improper_posterior"
	InfeasibleConstraints Kind = "infeasible_constraints"
	RejectionExhausted    Kind = "rejection_exhausted"
	NotFound              Kind = "not_found"
	Conflict              Kind = "conflict"
	PreconditionFailed    Kind = "precondition_failed"
	Busy                  Kind = "service_unavailable" // The mend is to try again.
)

// Error is a fault in a request.
type Error struct {
	Kind    Kind
	Pointer string // where in the request, as a JSON pointer; empty for the whole of it
	Detail  string // the cause and the mend
}

func (e *Error) Error() string { return e.Detail }

// New returns a fault whose detail is formatted as by fmt.Sprintf.
func New(kind Kind, pointer, format string, args ...any) error {
	return &Error{Kind: kind, Pointer: pointer, Detail: fmt.Sprintf(format, args...)}
}

// At places a fault that was raised by code that cannot know where its input
// stood in the request. Other errors, and faults with a place, pass unchanged.
func At(pointer string, err error) error {
	if f, ok := errors.AsType[*Error](err); ok && f.Pointer == "" {
		return &Error{Kind: f.Kind, Pointer: pointer, Detail: f.Detail}
	}
	return err
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer appends keys and indices to a JSON pointer (RFC 6901).
func Pointer(base string, steps ...any) string {
	for _, step := range steps {
		key, isKey := step.(string)
		if !isKey {
			key = fmt.Sprint(step)
		}
		base += "/" + pointerEscapes.Replace(key)
	}
	return base
}

// List quotes names for a message, and counts those beyond the first few.
func List(names []string) string {
	const most = 8
	quoted := make([]string, 0, most)
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, Quote(name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}

// Alternatives joins words as "a, b or c".
func Alternatives(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return strings.Join(words, "")
}

// Quote quotes a caller's text for a message, cut short if it is long.
func Quote(text string) string {
	const most = 80
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		text = short + "…"
	}
	return "'" + text + "'"
}
