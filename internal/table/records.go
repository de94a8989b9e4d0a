package table

import (
	"bytes"
	"encoding/csv"
)

// splitter cuts delimited text into records, and those into fields.
type splitter struct {
	delimiter byte
	fields    [][]byte

	source   bytes.Reader
	decoder  *csv.Reader // made when a record first needs it
	unquoted []byte
}

// ending is how a record ends.
type ending uint8

const (
	complete ending = iota // with a line end
	unended                // with the text
	unclosed               // with the text, inside quotes
	runaway                // at a quote that cannot close a field which began lines before
)

// cut returns the first record of text, less its line end, and what follows. A quote
// counts only at the start of a field, so that 5" nails do not swallow the lines below.
func (s *splitter) cut(text []byte) (record, rest []byte, end ending) {
	for at := 0; ; {
		length := bytes.IndexByte(text[at:], '\n')
		if length < 0 {
			length, end = len(text)-at, unended
		}
		lineEnd := at + length
		for at <= lineEnd {
			quote := bytes.IndexByte(text[at:lineEnd], '"')
			if quote < 0 {
				return trimEnd(text[:lineEnd]), text[min(lineEnd+1, len(text)):], end
			}
			at += quote + 1
			if before := bytes.TrimRight(text[:at-1], " "); len(before) > 0 && before[len(before)-1] != s.delimiter {
				continue
			}
			if at = closeQuotes(text, at); at < 0 {
				return text, nil, unclosed
			}
		}
		if at < len(text) && text[at] != s.delimiter && text[at] > ' ' {
			return text[:at], nil, runaway
		}
	}
}

func trimEnd(line []byte) []byte {
	if len(line) > 0 && line[len(line)-1] > ' ' {
		return line
	}
	return bytes.TrimRight(line, " \r")
}

// closeQuotes returns the place after the first quote from text[at] on that is not doubled, or −1.
func closeQuotes(text []byte, at int) int {
	for {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 {
			return -1
		}
		if at += quote + 1; at == len(text) || text[at] != '"' {
			return at
		}
		at++
	}
}

// whole returns the length of the complete records at the start of text, their number, and how the next one ends.
func (s *splitter) whole(text []byte) (length, count int, next ending) {
	if !hasQuote(text) {
		return bytes.LastIndexByte(text, '\n') + 1, bytes.Count(text, []byte("\n")), unended
	}
	for ; ; count++ {
		_, rest, end := s.cut(text[length:])
		if end != complete {
			return length, count, end
		}
		length = len(text) - len(rest)
	}
}

func hasQuote(text []byte) bool { return bytes.IndexByte(text, '"') >= 0 }

// isBlank reports whether a record has nothing in any field.
func (s *splitter) isBlank(record []byte) bool {
	for _, c := range record {
		if c > ' ' && c != s.delimiter && c != '"' {
			return false
		}
	}
	return true
}

// simpleField returns the field that starts at record[at], less any quotes around it, and where it ends.
// The end is −1 for a field that needs decoding.
func (s *splitter) simpleField(record []byte, at int) (field []byte, end int) {
	if at == len(record) || record[at] != '"' {
		for end = at; end < len(record) && record[end] != s.delimiter; end++ {
			if record[end] == '"' {
				return nil, -1
			}
		}
		return record[at:end], end
	}
	for end = at + 1; end < len(record) && record[end] != '"' && record[end] != '\r'; {
		end++
	}
	if end == len(record) || record[end] != '"' || end+1 < len(record) && record[end+1] != s.delimiter {
		return nil, -1
	}
	return record[at+1 : end], end + 1
}

// split returns a record's fields, less the space around them. They last until the next call.
func (s *splitter) split(record []byte) [][]byte {
	s.fields = s.fields[:0]
	for at := 0; at <= len(record); {
		field, end := s.simpleField(record, at)
		if end < 0 {
			return s.decode(record)
		}
		s.fields, at = append(s.fields, bytes.TrimSpace(field)), end+1
	}
	return s.fields
}

// decode is split for any record.
func (s *splitter) decode(record []byte) [][]byte {
	if s.decoder == nil {
		s.decoder = csv.NewReader(&s.source)
		s.decoder.Comma, s.decoder.TrimLeadingSpace = rune(s.delimiter), s.delimiter != '\t'
		s.decoder.FieldsPerRecord, s.decoder.LazyQuotes, s.decoder.ReuseRecord = -1, true, true
	}
	s.source.Reset(record)
	fields, _ := s.decoder.Read() // So lenient a reader fails only at the end.
	s.fields, s.unquoted = s.fields[:0], s.unquoted[:0]
	for _, field := range fields {
		s.unquoted = append(s.unquoted, field...)
		s.fields = append(s.fields, bytes.TrimSpace(s.unquoted[len(s.unquoted)-len(field):]))
	}
	if more, _ := s.decoder.Read(); more != nil { // It reads the quotes otherwise than cut did, so the fields are unknown.
		s.decoder = nil
		return nil
	}
	return s.fields
}
