package table

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"credence/internal/decimal"
	"credence/internal/limit"
)

// blockBytes is about how much text makes a chunk. Its numbers then stay in the cache until they are folded.
const blockBytes = 1 << 20

// textReader cuts delimited text into blocks of whole records.
type textReader struct {
	source  io.Reader
	drained bool
	bareCR  bool   // whether lines end as on the old Mac
	pending []byte // read, and not yet in a block
	rows    int    // before pending
	limits  *limit.Limits

	splitter splitter
	names    []string
	used     []usedColumn
	types    []columnType // of each used column
	survey   survey       // of the blocks that are done
}

var fileName = regexp.MustCompile(`(?i)\A.{1,255}\.(csv|tsv|txt|gz|parquet|arrow|feather)\z`)

func openText(source io.Reader, expected []string, limits *limit.Limits) (format, []string, error) {
	r := &textReader{source: transform.NewReader(source, unicode.BOMOverride(transform.Nop)), limits: limits}
	var head bytes.Buffer
	for !r.drained && (head.Len() == 0 || !bytes.ContainsAny(head.Bytes(), "\r\n")) {
		if err := r.checkRecord(head.Len()); err != nil {
			return nil, nil, err
		}
		if err := r.read(&head, blockBytes); err != nil {
			return nil, nil, err
		}
	}
	text := head.Bytes()
	if r.bareCR = bytes.Count(text, []byte("\r")) > 2*bytes.Count(text, []byte("\n")); r.bareCR {
		replaceCR(text)
	}
	lines := len(text)
	if !r.drained {
		lines = bytes.LastIndexByte(text, '\n') + 1
	}
	h := findHeader(text[:lines], expected)
	switch first := bytes.TrimSpace(text); {
	case len(first) == 0 || h.names == nil:
		return nil, nil, errFile("the file is empty: send a header row, and the data below it")
	case r.drained && fileName.Match(text):
		return nil, nil, errFile("the part 'data' holds a file's name, not its contents: with curl, put @ before the name")
	case bytes.IndexByte(text[:lines-len(h.body)], 0) >= 0, bytes.HasPrefix(first, []byte(`{"`)), bytes.HasPrefix(first, []byte(`[{`)):
		return nil, nil, errFile("the file is not CSV, TSV, Parquet or Arrow IPC: save it as one of those, with text in UTF-8. JSON data go in a JSON request")
	}
	r.splitter.delimiter, r.names, r.rows, r.pending = h.delimiter, h.names, h.row, text[lines-len(h.body):]
	return r, r.names, nil
}

func replaceCR(text []byte) {
	for i, c := range text {
		if c == '\r' {
			text[i] = '\n'
		}
	}
}

// read appends up to count bytes.
func (r *textReader) read(b *bytes.Buffer, count int) error {
	n, err := b.ReadFrom(io.LimitReader(r.source, int64(count)))
	if r.drained = n < int64(count); r.bareCR {
		replaceCR(b.Bytes()[b.Len()-int(n):])
	}
	return err
}

func (r *textReader) checkRecord(length int) error {
	return limit.Check(float64(length), r.limits.RecordBytes, "max-record-bytes",
		"bytes or more in row "+decimal.String(float64(r.rows+1))+" of its file (is a quote left open?)", filePointer)
}

func (r *textReader) start(_ context.Context, used []usedColumn) error {
	r.used, r.types, r.survey = used, make([]columnType, len(used)), newSurvey(len(used))
	return nil
}

func (r *textReader) next(scratch *bytes.Buffer) (chunk, error) {
	scratch.Reset()
	scratch.Write(r.pending)
	for want := max(blockBytes-scratch.Len(), 0); ; want = blockBytes {
		if !r.drained {
			if err := r.read(scratch, want); err != nil {
				return nil, err
			}
		}
		if r.drained && scratch.Len() == 0 {
			return nil, io.EOF
		}
		if r.drained && !bytes.HasSuffix(scratch.Bytes(), []byte("\n")) {
			scratch.WriteByte('\n')
		}
		text := scratch.Bytes()
		length, count, end := r.splitter.whole(text)
		if length > 0 {
			r.pending = append(r.pending[:0], text[length:]...)
			r.settleTypes(text[:length])
			b := &block{reader: r, text: text[:length], row: r.rows, count: count, types: slices.Clone(r.types), splitter: splitter{delimiter: r.splitter.delimiter}}
			r.rows += count
			return b, nil
		}
		if r.drained || end == runaway {
			return nil, errFile("row %d opens a quote that it does not close: close it, and double any quote inside it", r.rows+1)
		}
		if err := r.checkRecord(len(text)); err != nil {
			return nil, err
		}
	}
}
