package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/model"
)

// Condition is what a change requires of the model as it stands.
type Condition struct {
	Tags   []string // one of which it must have, where "*" is any; nil for no requirement
	Absent bool
}

func (c Condition) check(tag string) error {
	switch {
	case c.Absent && tag != "":
		return fault.New(fault.PreconditionFailed, "", "the model exists, and If-None-Match says that it must not: choose another name, or remove the header")
	case c.Tags != nil && (tag == "" || !slices.Contains(c.Tags, tag) && !slices.Contains(c.Tags, "*")):
		return fault.New(fault.PreconditionFailed, "", "the model has changed or gone since the ETag in If-Match: GET it, and try again with its new ETag")
	}
	return nil
}

// Replacement says what becomes of a model that has the name already.
type Replacement struct {
	Condition
	Reset    bool // it goes, with its data and keys
	KeepData bool // it takes the new definition
}

// draft is a state of a model that is yet to be written.
type draft struct {
	*Model
	data []byte
}

func (s *Store) draft(name, origin string, definition []byte, running *model.Running) (draft, error) {
	data, err := running.EncodeData()
	if err != nil {
		return draft{}, err
	}
	n, _ := running.Counts()
	m := &Model{Entry{name, rand.Text(), n, time.Now().UTC().Truncate(time.Millisecond)}, running, origin, definition, int64(len(definition) + len(data))}
	return draft{m, data}, limit.Check(float64(m.storedBytes), s.limits.ModelBytes, "max-model-bytes", "bytes in its stored model", "/data")
}

func (s *Store) newDraft(name, origin string, running *model.Running) (draft, error) {
	definition, err := json.Marshal(&running.Definition, json.Deterministic(true))
	if err != nil {
		return draft{}, fmt.Errorf("encoding a definition: %w", err)
	}
	return s.draft(name, origin, definition, running)
}

func (d draft) write(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO credence_models (name, tag, n, updated, format, origin, definition, data) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (name) DO UPDATE SET tag = $2, n = $3, updated = $4, format = $5, origin = $6, definition = $7, data = $8`,
		d.Name, d.Tag, d.N, d.Updated.UnixMilli(), d.Format(), d.origin, d.definition, d.data)
	return err
}

// Put stores a model, and reports whether its name is new. origin is the digest of any data that it
// comes with, by which a repeated Put is known. One of the same definition changes nothing.
func (s *Store) Put(ctx context.Context, name string, running *model.Running, origin string, how Replacement, account *limit.Account) (*Model, bool, error) {
	next, err := s.newDraft(name, origin, running)
	if err != nil {
		return nil, false, err
	}
	return s.put(ctx, next, nil, how, account, func(ctx context.Context, old *Model) (draft, error) {
		switch same := bytes.Equal(old.definition, next.definition); {
		case origin != "" && origin != old.origin && (same || how.KeepData):
			return draft{}, fault.New(fault.Conflict, "/data",
				"the model exists, and was not made with these data: send them to its /observations, or start it afresh with ?reset=true")
		case same:
			return draft{Model: old}, nil
		case !running.FoldsAs(&old.Definition):
			return draft{}, fault.New(fault.Conflict, "",
				"the model exists with another formula, noise or use of sets, which its data were reduced for: choose another name, or discard them with ?reset=true")
		case !how.KeepData:
			return draft{}, fault.New(fault.Conflict, "",
				"the model exists with another definition: change it and keep its data with ?keep_data=true, or discard them with ?reset=true")
		}
		redefined, err := running.Redefined(ctx, old.Running, s.limits)
		if err != nil {
			return draft{}, err
		}
		return s.draft(name, old.origin, next.definition, redefined)
	})
}

// put writes next with its keys, unless there is a model that is not to be reset. Then reconcile says what to write, if anything.
func (s *Store) put(ctx context.Context, next draft, keys []Key, how Replacement, account *limit.Account,
	reconcile func(context.Context, *Model) (draft, error),
) (*Model, bool, error) {
	if !how.Reset {
		if err := s.reserveStored(ctx, next.Name, false, account); err != nil {
			return nil, false, err
		}
	}
	var tag string
	err := s.change(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		if err = execAll(ctx, tx, s.lockAll); err != nil { // A row that is not there cannot be locked.
			return err
		}
		if tag, err = s.lockTag(ctx, tx, next.Name, how.Condition); err != nil {
			return err
		}
		switch {
		case tag == "":
			err = s.checkRoom(ctx, tx)
		case how.Reset:
			_, err = tx.ExecContext(ctx, deleteKeys, next.Name)
		default:
			var old *Model
			if old, err = s.lock(ctx, tx, next.Name); err == nil {
				next, err = reconcile(ctx, old)
			}
		}
		if err != nil || next.data == nil {
			return err
		}
		if err := next.write(ctx, tx); err != nil {
			return err
		}
		return insertKeys(ctx, tx, next.Name, keys)
	})
	if err != nil {
		return nil, false, err
	}
	s.cache.put(next.Model)
	return next.Model, tag == "", nil
}

// lockTag returns the tag of a model that meets the condition, or "" if there is none. It works on a damaged one too.
func (s *Store) lockTag(ctx context.Context, tx *sql.Tx, name string, condition Condition) (tag string, err error) {
	var format int
	err = tx.QueryRowContext(ctx, `SELECT tag, format FROM credence_models WHERE name = $1`+s.lockRow, name).Scan(&tag, &format)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return "", err
	}
	if format > model.Format {
		return "", &NewerError{"a model's format", format, model.Format}
	}
	return tag, condition.check(tag)
}

func (s *Store) checkRoom(ctx context.Context, tx *sql.Tx) error {
	var count float64
	if err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM credence_models`).Scan(&count); err != nil {
		return err
	}
	return limit.Check(count+1, s.limits.Models, "max-models", "stored models, with those that exist", "")
}

// Delete removes a model and its keys.
func (s *Store) Delete(ctx context.Context, name string, condition Condition) error {
	defer s.cache.forget(name)
	return s.change(ctx, func(ctx context.Context, tx *sql.Tx) error {
		tag, err := s.lockTag(ctx, tx, name, condition)
		if err != nil {
			return err
		}
		if tag == "" {
			return errNoModel(name)
		}
		if _, err = tx.ExecContext(ctx, deleteKeys, name); err == nil {
			_, err = tx.ExecContext(ctx, `DELETE FROM credence_models WHERE name = $1`, name)
		}
		return err
	})
}
