package limit

import (
	"cmp"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

// Reader returns a reader that fails once r has given more than most bytes, and names the setting.
func Reader(r io.Reader, most int64, setting string) io.Reader { return &counted{r, most, setting, 0} }

type counted struct {
	io.Reader
	most    int64
	setting string
	bytes   int64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.bytes += int64(n); c.bytes > c.most {
		return 0, Check(float64(c.bytes), c.most, c.setting, "bytes or more", "")
	}
	return n, err
}

// Gunzip decompresses r within the limit. Its errors are r's own, a refusal, or else damaged.
func Gunzip(r io.Reader, l *Limits, damaged error) io.Reader {
	return Reader(&unzipper{source: watched{Reader: r}, damaged: damaged}, l.DecodedBytes, "max-decoded-bytes")
}

// watched is a reader that keeps its failure, to tell it from one of the decoder that reads it.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

type unzipper struct {
	source  watched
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
		err = cmp.Or(u.source.err, u.damaged)
	}
	return n, err
}
