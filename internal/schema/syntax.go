package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
	"credence/internal/limit"
)

// syntaxFault explains why a body does not start with a JSON value.
func syntaxFault(body []byte) error {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(body))
	_, err := tokens.ReadToken()
	for err == nil && tokens.StackDepth() > 0 {
		_, err = tokens.ReadToken()
	}
	if errors.Is(err, io.EOF) {
		return fault.New(fault.MalformedJSON, "", "the body is empty: send the request as a JSON object")
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return errSyntax
	}
	pointer, offset := string(syntax.JSONPointer), min(int(syntax.ByteOffset), len(body))
	switch {
	case strings.Count(pointer, "/") > limit.MaxNesting:
		return limit.NestingError(strings.Join(strings.Split(pointer, "/")[:1+limit.MaxNesting], "/"))
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fault.New(fault.MalformedJSON, pointer, "the key %s appears twice in one object: keep one", fault.Quote(syntax.JSONPointer.LastToken()))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.New(fault.MalformedJSON, pointer, "the body ends in the middle of its JSON, at %s: close what is open", position(body, len(body)))
	}
	return fault.New(fault.MalformedJSON, pointer, "the body is not valid JSON at %s: %v%s", position(body, offset), syntax.Err, syntaxHint(body, int(tokens.InputOffset()), offset))
}

var (
	trailingComma = regexp.MustCompile(`^,\s*[\]}]`)
	bareKey       = regexp.MustCompile(`^[\s,]*[\pL_][\pL\pN_.]*\s*:`)
)

// syntaxHint mends the commonest slips, given the end of the last good token and the place of the fault.
func syntaxHint(body []byte, good, offset int) string {
	rest := bytes.TrimPrefix(body[offset:], []byte("-"))
	switch {
	case bytes.HasSuffix(body, []byte(".json")):
		return "; to send a file with curl, put @ before its name"
	case bareKey.Match(body[good:]):
		return "; JSON puts keys in double quotes"
	case bytes.HasPrefix(rest, []byte("NaN")), bytes.HasPrefix(rest, []byte("Inf")), bytes.HasPrefix(rest, []byte("NA")):
		return "; JSON has only finite numbers, so write null for a missing value"
	case bytes.HasPrefix(rest, []byte("'")):
		return "; JSON puts strings in double quotes"
	case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")), bytes.HasPrefix(rest, []byte("#")):
		return "; JSON has no comments, so remove them"
	case trailingComma.Match(rest):
		return "; JSON has no comma after the last item, so remove it"
	}
	return ""
}

func position(body []byte, offset int) string {
	before := body[:offset]
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, utf8.RuneCount(before[lineStart:])+1)
}
