package handlers

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/limit"
)

// batchLine is one request of a batch. Its fields point into the body.
type batchLine struct {
	ID      jsontext.Value `json:"-"`
	Path    string         `json:"path"`
	Request jsontext.Value `json:"-"`
}

var batchFields = directFields[*batchLine]{
	"/id":      direct(verbatim, func(l *batchLine) *jsontext.Value { return &l.ID }),
	"/request": direct(verbatim, func(l *batchLine) *jsontext.Value { return &l.Request }),
}

func verbatim(value jsontext.Value, _ string) (jsontext.Value, error) { return value, nil }

// batch reads the whole body before it answers, so a client that sends it all before reading cannot deadlock.
func (s *Service) batch(decoder *decoder[batchLine], routes map[string]decodeFunc) handler {
	return func(x *exchange) error {
		body := newBuffer()
		defer release(body)
		if err := x.readJSON(body); err != nil {
			return err
		}
		var lines [][]byte
		for line := range bytes.Lines(body.Bytes()) {
			if len(bytes.TrimSpace(line)) > 0 {
				lines = append(lines, line)
			}
			if err := limit.Check(float64(len(lines)), x.limits.Predictions, "max-predictions", "or more lines", ""); err != nil {
				return err
			}
		}
		ctx, cancel := x.withDeadline()
		defer cancel()
		return s.answerEach(ctx, x, jsonStyle, len(lines), func(i int, limits *limit.Limits) (jsontext.Value, request, error) {
			line, err := decoder.decode(lines[i], limits)
			if err != nil {
				return idOf(lines[i]), nil, err
			}
			if line.ID == nil {
				line.ID = strconv.AppendInt(nil, int64(i+1), 10)
			}
			r, err := routes[line.Path](line.Request, limits)
			return line.ID, r, err
		})
	}
}

// idOf finds the id of a line that was refused, if the line is readable that far.
func idOf(line []byte) jsontext.Value {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(line))
	for token, err := tokens.ReadToken(); err == nil && token.Kind() == '{'; {
		var key, value jsontext.Value
		if key, err = tokens.ReadValue(); err != nil {
			break
		}
		isID := string(key) == `"id"`
		if value, err = tokens.ReadValue(); err == nil && isID && (value.Kind() == '"' || value.Kind() == '0') {
			return value
		}
	}
	return jsontext.Value("null")
}
