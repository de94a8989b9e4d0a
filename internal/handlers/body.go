package handlers

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"credence/internal/fault"
	"credence/internal/limit"
)

// readFunc reads the request of an exchange.
type readFunc func(*exchange) (request, error)

func fromJSON(decode decodeFunc) readFunc {
	return func(x *exchange) (request, error) { return decodeBody(x, decode, nil) }
}

// decodeBody reads a JSON body, and shows it to see, if that is not nil, once it is known to be valid.
func decodeBody[T any](x *exchange, decode func([]byte, *limit.Limits) (T, error), see func(body []byte) error) (none T, _ error) {
	body := newBuffer()
	defer release(body)
	if err := x.readJSON(body); err != nil {
		return none, err
	}
	r, err := decode(body.Bytes(), &x.limits)
	if err == nil && see != nil {
		err = see(bytes.TrimPrefix(body.Bytes(), byteOrderMark))
	}
	return r, err
}

// readJSON reads the request's body into b, if it claims to be JSON and is within the limit.
func (x *exchange) readJSON(b *bytes.Buffer) error {
	limits := &x.limits
	if err := checkIsJSON(x.r.Header); err != nil {
		return err
	}
	sent, err := x.body(limits.JSONBytes, "max-json-bytes", fault.MalformedJSON)
	if err != nil {
		return err
	}
	body, err := x.decompress(sent, limits)
	if err != nil {
		return err
	}
	err = readReserving(b, limit.Reader(body, limits.JSONBytes, "max-json-bytes"), x.r.ContentLength, limits.Account)
	if err != nil && problemFor(err).Status == http.StatusServiceUnavailable {
		*b = bytes.Buffer{}
		limits.Account.Close()
		_, _ = io.Copy(io.Discard, sent) // Many clients read no reply until they have sent everything.
	}
	x.received = time.Now()
	return err
}

// readReserving reads all of r into b. It reserves memory as the bytes come, so a length that is only expected costs little.
func readReserving(b *bytes.Buffer, r io.Reader, expected int64, account *limit.Account) error {
	const first, growth = 16 << 10, 4
	for size := int64(first); ; size *= growth {
		held := int64(b.Len())
		if held <= expected {
			size = min(size, expected+1)
		}
		if err := account.Reserve(float64(held+size), "body", ""); err != nil {
			return err
		}
		if int64(b.Cap()) < size+bytes.MinRead { // Grow would round up.
			*b = *bytes.NewBuffer(append(make([]byte, 0, size+bytes.MinRead), b.Bytes()...))
		}
		if n, err := b.ReadFrom(io.LimitReader(r, size-held)); err != nil || n < size-held {
			return err
		}
	}
}

// body returns the body as it is sent, up to a limit. One that is cut short is a fault of the given kind.
func (x *exchange) body(most int64, setting string, cutShort fault.Kind) (io.Reader, error) {
	return limit.Reader(&patientBody{exchange: x, cutShort: cutShort, ended: x.r.ContentLength == 0}, most, setting),
		limit.Check(float64(x.r.ContentLength), most, setting, "bytes", "")
}

// decompress undoes the body's Content-Encoding.
func (x *exchange) decompress(sent io.Reader, limits *limit.Limits) (io.Reader, error) {
	switch encoding := x.r.Header.Get("Content-Encoding"); strings.ToLower(encoding) {
	case "", "identity":
		return sent, nil
	case "gzip", "x-gzip":
		return limit.Gunzip(sent, limits, fault.New(fault.InvalidRequest, "",
			"the body is not whole gzip data, as its Content-Encoding says: compress all of it, or remove the header")), nil
	default:
		return nil, refusal(http.StatusUnsupportedMediaType, "the body has Content-Encoding %s: send it as gzip, or uncompressed", fault.Quote(encoding))
	}
}

// patientBody reads a request's body for as long as it keeps coming.
type patientBody struct {
	*exchange
	cutShort fault.Kind
	bytes    int64
	waited   time.Duration
	ended    bool
}

func (b *patientBody) Read(p []byte) (int, error) {
	const stalls, leastRate = 10, 64 << 10 // After so many stalls' worth of waiting, a body must keep up so many bytes a second.

	if b.ended { // A deadline would now fall on net/http's watch for a hang-up, and cancel the request.
		return 0, io.EOF
	}
	start := time.Now()
	b.awaitBody(start)
	b.limits.Account.Pause()
	n, err := b.r.Body.Read(p)
	b.limits.Account.Resume()
	b.waited += time.Since(start)
	switch b.bytes += int64(n); {
	case err == nil && b.waited.Seconds() > stalls*b.stallTimeout.Seconds()+float64(b.bytes)/leastRate:
		err = refusal(http.StatusRequestTimeout, "only %d bytes of the body came in %v: send it faster", b.bytes, b.waited.Round(time.Millisecond))
	case err == nil || errors.Is(err, io.EOF):
		b.ended = err != nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = refusal(http.StatusRequestTimeout, "nothing more of the body came for %v: send it without pausing", b.stallTimeout)
	default:
		err = fault.New(b.cutShort, "", "the body was cut short after %d bytes: send all of it", b.bytes)
	}
	return n, err
}

// awaitBody bounds the wait from now on for more of the body, be it ours or that of net/http, which discards what we leave.
// The deadline lapses when the body ends. One that is still fresh is left alone.
func (x *exchange) awaitBody(now time.Time) {
	if now.Sub(x.awaited) > x.stallTimeout/100 {
		x.awaited = now
		_ = http.NewResponseController(x.w).SetReadDeadline(now.Add(x.stallTimeout)) // as in write
	}
}

func checkIsJSON(header http.Header) error {
	mediaType, _ := splitMediaType(header.Get("Content-Type"))
	const curlDefault = "application/x-www-form-urlencoded"
	if mediaType == mediaJSON || mediaType == "" || mediaType == curlDefault || mediaType == mediaNDJSON || mediaType == "application/jsonl" ||
		strings.HasSuffix(mediaType, "+json") {
		return nil
	}
	return refusal(http.StatusUnsupportedMediaType, "the body has Content-Type %s: send JSON, as %s. A file goes to /v1/regression as %s: "+
		"curl -F 'formula=y ~ x' -F data=@file.csv", fault.Quote(mediaType), mediaJSON, mediaUpload)
}
