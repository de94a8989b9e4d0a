package handlers

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"credence/internal/fault"
	"credence/internal/limit"
)

const mediaJSON = "application/json"

// mostPooled is the size of the largest buffer worth keeping, and of the most
// that is allocated on the word of a Content-Length.
const mostPooled = 1 << 20

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func newBuffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

func release(b *bytes.Buffer) {
	if b.Cap() <= mostPooled {
		b.Reset()
		buffers.Put(b)
	}
}

// readJSON reads the request's body into b, if it claims to be JSON and has no more than most bytes.
func (x *exchange) readJSON(b *bytes.Buffer, most int64) error {
	if err := checkIsJSON(x.r.Header); err != nil {
		return err
	}
	if err := limit.Check(float64(x.r.ContentLength), most, "max-json-bytes", "bytes", ""); err != nil {
		return err
	}
	b.Grow(int(min(max(x.r.ContentLength, 0), mostPooled)) + bytes.MinRead)
	_, err := b.ReadFrom(&io.LimitedReader{R: (*patientBody)(x), N: max(most, most+1)}) // max guards against overflow
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refusal(http.StatusRequestTimeout, "nothing more of the body came for %v: send it without pausing", x.stallTimeout)
	case err != nil:
		return fault.New(fault.MalformedJSON, "", "the body was cut short after %d bytes: send all of it", b.Len())
	}
	return limit.Check(float64(b.Len()), most, "max-json-bytes", "bytes or more", "")
}

// patientBody reads a request's body for as long as it keeps coming.
type patientBody exchange

func (b *patientBody) Read(p []byte) (int, error) {
	n, err := b.r.Body.Read(p)
	if err == nil {
		(*exchange)(b).awaitBody()
	}
	return n, err
}

// awaitBody bounds the wait for more of the body, be it ours or that of
// net/http, which discards what we leave. The deadline lapses when the body ends.
func (x *exchange) awaitBody() {
	_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(x.stallTimeout)) // as in write
}

func checkIsJSON(header http.Header) error {
	if encoding := header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return refusal(http.StatusUnsupportedMediaType, "the body has Content-Encoding %s: send it uncompressed", fault.Quote(encoding))
	}
	mediaType, _ := splitMediaType(header.Get("Content-Type"))
	const curlDefault = "application/x-www-form-urlencoded"
	if mediaType == mediaJSON || mediaType == "" || mediaType == curlDefault || mediaType == mediaNDJSON || mediaType == "application/jsonl" ||
		strings.HasSuffix(mediaType, "+json") {
		return nil
	}
	return refusal(http.StatusUnsupportedMediaType, "the body has Content-Type %s: send JSON, as %s", fault.Quote(mediaType), mediaJSON)
}

func splitMediaType(value string) (mediaType, parameters string) {
	mediaType, parameters, _ = strings.Cut(strings.ToLower(value), ";")
	return strings.TrimSpace(mediaType), parameters
}
