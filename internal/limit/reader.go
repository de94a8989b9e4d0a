package limit

import (
	"cmp"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

// Reader returns a reader that fails as soon as check refuses the number of bytes so far.
func Reader(r io.Reader, check func(bytes float64) error) io.Reader { return &counted{r, check, 0} }

type counted struct {
	io.Reader
	check func(bytes float64) error
	bytes float64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += float64(n)
	if refusal := c.check(c.bytes); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// CheckDecoded refuses a body or a file that has grown too large on being decoded.
func CheckDecoded(bytes float64, l *Limits) error {
	return Check(bytes, l.DecodedBytes, "max-decoded-bytes", "bytes or more once it is decoded", "")
}

// Gunzip decompresses r within the limit. Its errors are r's own, a refusal, or else damaged.
func Gunzip(r io.Reader, l *Limits, damaged error) io.Reader {
	return Reader(&unzipper{source: Watched{Reader: r}, damaged: damaged}, func(bytes float64) error { return CheckDecoded(bytes, l) })
}

// Watched is a reader that keeps its failure, to tell it from one of the decoder that reads it.
type Watched struct {
	io.Reader
	Err error
}

func (w *Watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.Err = err
	}
	return n, err
}

type unzipper struct {
	source  Watched
	gzip    *gzip.Reader
	damaged error
}

func (u *unzipper) Read(p []byte) (n int, err error) {
	if u.gzip == nil {
		u.gzip, err = gzip.NewReader(&u.source)
	}
	if err == nil {
		n, err = u.gzip.Read(p)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(u.source.Err, u.damaged)
	}
	return n, err
}
