package handlers

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// digest tells whether data are those that came before. A nil one does no work.
type digest struct {
	hash hash.Hash
	file io.Reader
}

func newDigest(needed bool) *digest {
	if !needed {
		return nil
	}
	return &digest{hash: sha256.New()}
}

func (d *digest) add(text []byte) {
	if d != nil {
		d.hash.Write(text)
	}
}

// addData takes the data of a valid request, however they are spaced and their keys ordered (RFC 8785, but long ids keep their digits).
func (d *digest) addData(body []byte) error {
	if d == nil {
		return nil
	}
	var request struct {
		Data jsontext.Value `json:"data"`
	}
	err := json.Unmarshal(body, &request)
	if err == nil && request.Data != nil {
		err = request.Data.Canonicalize(jsontext.CanonicalizeRawInts(false))
	}
	if d.add(request.Data); err != nil {
		return fmt.Errorf("taking the digest of a valid request: %w", err)
	}
	return nil
}

// reading takes a file as it is read. finish must follow.
func (d *digest) reading(file io.Reader) io.Reader {
	if d == nil {
		return file
	}
	d.file = io.TeeReader(file, d.hash)
	return d.file
}

// finish takes what the file's reader had no need of.
func (d *digest) finish() (err error) {
	if d != nil {
		_, err = io.Copy(io.Discard, d.file)
	}
	return err
}

func (d *digest) String() string {
	if d == nil {
		return ""
	}
	const kept = 18 // bytes, which no two batches share by chance
	return base64.RawURLEncoding.EncodeToString(d.hash.Sum(nil)[:kept])
}
