package handlers

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"time"

	"github.com/go-json-experiment/json"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/table"
)

func (x *exchange) isUpload() bool {
	mediaType, _ := splitMediaType(x.r.Header.Get("Content-Type"))
	return mediaType == mediaUpload
}

func (x *exchange) readUpload(u upload) error {
	limits := &x.limits
	sent, err := x.body(limits.UploadBytes, "max-upload-bytes", fault.InvalidRequest)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(x.r.Context())
	defer cancel(nil)
	clock := newUploadClock(sent, x.deadline.allowed, func() { cancel(x.deadline.refusal) })
	defer clock.timer.Stop()
	const bufferBytes = 64 << 10 // The multipart reader asks for too little at a time.
	body, err := x.decompress(bufio.NewReaderSize(clock, bufferBytes), limits)
	if err != nil {
		return err
	}
	_, parameters, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type")) // Without a boundary, the first part fails.
	err = u.read(ctx, multipart.NewReader(&reservingFile{Reader: body, account: limits.Account}, parameters["boundary"]), limits)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	if err == nil || problemFor(err).Code != string(fault.TooLarge) {
		_, _ = io.Copy(io.Discard, sent) // Many clients read no reply until they have sent everything.
	}
	return err
}

// reservingFile reserves the space in which a file's chunks are decoded.
type reservingFile struct {
	io.Reader
	account *limit.Account
	bytes   int
	covered int
}

func (f *reservingFile) Read(p []byte) (int, error) {
	if f.bytes > f.covered {
		f.covered = 2 * f.bytes // Each step may wait, so they are few.
		if err := f.account.Reserve(table.ReadingBytes(f.covered), "file", ""); err != nil {
			return 0, err
		}
	}
	n, err := f.Reader.Read(p)
	f.bytes += n
	return n, err
}

// uploadClock times the computing on a body, and so stands still while the network is awaited.
type uploadClock struct {
	body  io.Reader
	due   time.Time
	timer *time.Timer
}

func newUploadClock(body io.Reader, allowed time.Duration, expire func()) *uploadClock {
	return &uploadClock{body, time.Now().Add(allowed), time.AfterFunc(allowed, expire)}
}

func (c *uploadClock) Read(p []byte) (int, error) {
	c.timer.Stop()
	left := time.Until(c.due)
	n, err := c.body.Read(p)
	c.due = time.Now().Add(left)
	c.timer.Reset(left)
	return n, err
}

// upload is what a route does with a multipart body: a file, and a request or a formula.
type upload struct {
	state         func(request []byte) error
	take          func(ctx context.Context, file io.Reader) error // It follows state,
	stateOptional bool                                            // unless it has no need of it.
}

func errParts(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, "",
		format+": send the file as the part 'data', and either 'formula' or 'request' (JSON, with the formula in it)", args...)
}

// read takes the file as it arrives if the model came first, and otherwise stores it until the model comes.
func (u *upload) read(ctx context.Context, parts *multipart.Reader, limits *limit.Limits) error {
	var stored *table.Spool
	var stated, taken bool
	for {
		p, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // One that is wrapped is an early end.
			break
		} else if err != nil {
			return blameParts(err)
		}
		switch name := p.FormName(); {
		case name == "data" && (stored != nil || taken):
			err = errParts("the upload has two files")
		case name == "data" && (stated || u.stateOptional):
			taken, err = true, u.take(ctx, part{p})
		case name == "data":
			if stored, err = table.NewSpool(part{p}); err == nil {
				defer stored.Close()
			}
		case name != "request" && name != "formula":
			err = errParts("the upload has an unknown part %s", fault.Quote(name))
		case stated:
			err = errParts("the upload states its model twice")
		default:
			stated, err = true, u.decode(part{p}, limits)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case !stated && !u.stateOptional:
		return errParts("the upload has no model")
	case stored != nil:
		return u.take(ctx, stored)
	case !taken:
		return errParts("the upload has no file")
	}
	return nil
}

// decode reads the part request, or the part formula as a request with nothing else.
func (u *upload) decode(p part, limits *limit.Limits) error {
	var b bytes.Buffer
	err := readReserving(&b, limit.Reader(p, limits.JSONBytes, "max-json-bytes"), -1, limits.Account)
	if err != nil {
		return err
	}
	text := b.Bytes()
	if p.FormName() == "formula" {
		if text, err = json.Marshal(map[string]string{"formula": string(text)}); err != nil {
			return fault.New(fault.InvalidFormula, "/formula", "the formula is not UTF-8: send it in that encoding")
		}
	}
	return u.state(text)
}

// part is a part whose errors are all fit for the caller.
type part struct{ *multipart.Part }

func (p part) Read(b []byte) (int, error) {
	n, err := p.Part.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		err = blameParts(err)
	}
	return n, err
}

// blameParts passes on a failure of the body, and takes any other for a fault in its form.
func blameParts(err error) error {
	if errors.As(err, new(*fault.Error)) || errors.As(err, new(problem)) {
		return err
	}
	return fault.New(fault.InvalidRequest, "", "the body is cut short, or is not %s with the boundary that its Content-Type gives: "+
		"let the HTTP client write that header, as curl -F does", mediaUpload)
}
