package handlers

import (
	"bytes"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/report"
)

// summaryStyle is a way to write one summary, or many in a stream.
type summaryStyle struct {
	offer
	one, many string // the content types
	ending    string // of a summary that stands alone
	summary   func(*report.Summary, *bytes.Buffer) error
	problem   func(problem) []byte
	member    func(w io.Writer, id jsontext.Value, status int, response []byte)
	failure   func(problem) []byte // what ends a stream that fails
}

// A reply under "by" is NDJSON, whichever of the two JSON types is accepted.
var jsonStyle = &summaryStyle{
	offer: offer{name: "json", mediaType: mediaJSON, alias: mediaNDJSON}, one: mediaJSON, many: mediaNDJSON, ending: "\n",
	summary: (*report.Summary).WriteJSON, problem: problem.json, failure: problem.line,
	member: func(w io.Writer, id jsontext.Value, status int, response []byte) {
		_, _ = fmt.Fprintf(w, `{"id":%s,"status":%d,"response":%s}`+"\n", []byte(id), status, response)
	},
}

var textStyle = &summaryStyle{
	offer: offer{name: "text", mediaType: "text/plain"}, one: mediaText, many: mediaText,
	summary: (*report.Summary).WriteText, problem: problem.text, failure: problem.text,
	member: func(w io.Writer, id jsontext.Value, _ int, response []byte) {
		_, _ = fmt.Fprintf(w, "== %s ==\n%s\n", report.Printable(string(id)), response)
	},
}

var summaryStyles = []*summaryStyle{jsonStyle, textStyle}
