package handlers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/limit"
	"credence/internal/model"
)

// digest tells whether data are those that came before. A nil one does no work.
type digest struct{ hash hash.Hash }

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

// foldFile folds a file for a stored model, and takes all of it, even what its reader has no need of.
func (d *digest) foldFile(ctx context.Context, running *model.Running, file io.Reader, limits *limit.Limits) (*model.Data, error) {
	if d == nil {
		return running.FoldFile(ctx, file, limits)
	}
	file = io.TeeReader(file, d.hash)
	data, err := running.FoldFile(ctx, file, limits)
	_, errRest := io.Copy(io.Discard, file)
	return data, cmp.Or(err, errRest)
}

func (d *digest) String() string {
	if d == nil {
		return ""
	}
	const kept = 18 // bytes, which no two batches share by chance
	return base64.RawURLEncoding.EncodeToString(d.hash.Sum(nil)[:kept])
}
