package report

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/decimal"
	"credence/internal/inference/kernel"
)

// jsonWriter appends values, each after the text that leads up to it, and keeps the first error.
type jsonWriter struct {
	text []byte
	err  error
}

func (w *jsonWriter) raw(text string) { w.text = append(w.text, text...) }

func (w *jsonWriter) number(lead string, x float64) {
	if w.raw(lead); kernel.Finite(x) {
		w.text = decimal.Append(w.text, x)
	} else {
		w.raw("null")
	}
}

func (w *jsonWriter) quoted(lead, text string) {
	var err error
	w.text, err = jsontext.AppendQuote(append(w.text, lead...), text)
	w.err = cmp.Or(w.err, err)
}

// plainMember writes a member whose name needs no escapes.
func (w *jsonWriter) plainMember(name string, x float64) {
	w.text = append(append(w.text, '"'), name...)
	w.number(`":`, x)
}

var sortedKeys = json.Deterministic(true)

func (w *jsonWriter) reflected(lead string, value any) {
	text, err := json.Marshal(value, sortedKeys)
	w.text, w.err = append(append(w.text, lead...), text...), cmp.Or(w.err, err)
}

func optional[T any](w *jsonWriter, lead string, value *T) {
	if value != nil {
		w.reflected(lead, value)
	}
}

func (w *jsonWriter) array(lead string, count int, item func(i int)) {
	w.list(lead, "[]", count, item)
}

func (w *jsonWriter) list(lead, brackets string, count int, item func(i int)) {
	w.text = append(append(w.text, lead...), brackets[0])
	for i := range count {
		if i > 0 {
			w.raw(",")
		}
		item(i)
	}
	w.text = append(w.text, brackets[1])
}

func (w *jsonWriter) numbers(lead string, values []float64) {
	w.array(lead, len(values), func(i int) { w.number("", values[i]) })
}

func (w *jsonWriter) texts(lead string, texts []string) {
	w.array(lead, len(texts), func(i int) { w.quoted("", texts[i]) })
}
