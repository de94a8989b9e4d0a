package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/model"
)

// Export is a whole model, in a form that any store takes.
type Export struct {
	Format     int            `json:"format"`
	Definition jsontext.Value `json:"definition"`
	Data       jsontext.Value `json:"data"`
	Origin     string         `json:"origin,omitempty"`
	Keys       []Key          `json:"keys"`
	Tag        string         `json:"-"`
}

// Export returns a model, and the keys that it had at that moment if they are wanted.
func (s *Store) Export(ctx context.Context, name string, withKeys bool, account *limit.Account) (e *Export, err error) {
	if err := s.reserveStored(ctx, name, withKeys, account); err != nil {
		return nil, err
	}
	e = &Export{}
	err = s.use(ctx, func(ctx context.Context) error {
		return transact(ctx, s.readers, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, func(tx *sql.Tx) error {
			err := tx.QueryRowContext(ctx, `SELECT tag, format, origin, definition, data FROM credence_models WHERE name = $1`, name).
				Scan(&e.Tag, &e.Format, &e.Origin, (*[]byte)(&e.Definition), (*[]byte)(&e.Data))
			if errors.Is(err, sql.ErrNoRows) {
				return errNoModel(name)
			}
			if err == nil && withKeys {
				e.Keys, err = queryAll(ctx, tx, keyFields, selectKeys+` ORDER BY id`, name, time.Now().Unix())
			}
			return err
		})
	})
	return e, err
}

// ReadKeys reads an export's keys.
func ReadKeys(value jsontext.Value, pointer string) ([]Key, error) {
	var keys []Key
	sound, seen := json.Unmarshal(value, &keys, json.RejectUnknownMembers(true)) == nil, map[string]bool{}
	for _, key := range keys {
		sound, seen[key.ID] = sound && ValidKey(key.ID) && ValidKey(key.Digest) && !seen[key.ID], true
	}
	if !sound {
		return nil, fault.New(fault.InvalidData, pointer, "a key is damaged or repeated: send the export unchanged")
	}
	return keys, nil
}

// Import stores an export, whose definition the caller has validated and started as running. It reports whether the name is new.
func (s *Store) Import(ctx context.Context, name string, running *model.Running, e *Export, how Replacement, limits *limit.Limits) (*Model, bool, error) {
	if e.Format > model.Format {
		return nil, false, fault.New(fault.InvalidData, "/format", "the export has format %d, and this server knows only up to %d: import it into a newer Credence", e.Format, model.Format)
	}
	if err := Reserve(limits.Account, int64(len(e.Data))); err != nil {
		return nil, false, err
	}
	running, err := running.DecodeData(ctx, e.Data)
	if err == nil {
		err = running.Check(ctx, limits)
	}
	if err != nil {
		return nil, false, cmp.Or(ctx.Err(), err)
	}
	next, err := s.newDraft(name, e.Origin, running)
	if err != nil {
		return nil, false, err
	}
	return s.put(ctx, next, e.Keys, how, limits.Account, func(context.Context, *Model) (draft, error) {
		return draft{}, fault.New(fault.Conflict, "", "the model exists: import under another name, or replace it with ?reset=true")
	})
}
