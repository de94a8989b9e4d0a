package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/model"
)

// Entry is a stored model as a listing shows it.
type Entry struct {
	Name    string
	Tag     string // changes whenever the model does
	N       float64
	Updated time.Time
}

// Model is one state of a stored model. It never changes.
type Model struct {
	Entry
	*model.Running

	origin      string
	definition  []byte
	storedBytes int64
}

// DamagedError is a stored model that cannot be read, which only something other than Credence can cause.
type DamagedError struct{ Cause string }

func (e *DamagedError) Error() string { return "a stored model is damaged: " + e.Cause }

func errNoModel(name string) error {
	return fault.New(fault.NotFound, "", "there is no model %s: check its name, or make it with PUT", fault.Quote(name))
}

// selectModel leaves out what the caller has, if it has the tag $2.
const selectModel = `SELECT tag, n, updated, format, origin,
	CASE WHEN tag = $2 THEN NULL ELSE definition END, CASE WHEN tag = $2 THEN NULL ELSE data END
	FROM credence_models WHERE name = $1`

// Get returns a model with every batch that has been acknowledged, on any replica.
func (s *Store) Get(ctx context.Context, name string, account *limit.Account) (m *Model, err error) {
	err = s.use(ctx, func(ctx context.Context) error {
		m = s.cache.get(name)
		tag, bytes, err := s.sizeOf(ctx, name)
		if err != nil || tag != "" && tag == m.Tag {
			return err
		}
		if err := Reserve(account, bytes); err != nil {
			return err
		}
		cached := s.cache.get(name)
		m, err = s.scan(ctx, name, cached, s.readers.QueryRowContext(ctx, selectModel, name, cached.Tag))
		return err
	})
	return m, err
}

// lock is Get within a transaction, which alone may then change the model.
func (s *Store) lock(ctx context.Context, tx *sql.Tx, name string) (*Model, error) {
	cached := s.cache.get(name)
	return s.scan(ctx, name, cached, tx.QueryRowContext(ctx, selectModel+s.lockRow, name, cached.Tag))
}

func (s *Store) scan(ctx context.Context, name string, cached *Model, row *sql.Row) (*Model, error) {
	m := &Model{Entry: Entry{Name: name}}
	var data []byte
	var format int
	err := row.Scan(&m.Tag, &m.N, (*instant)(&m.Updated), &format, &m.origin, &m.definition, &data)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		s.cache.forget(name)
		return nil, errNoModel(name)
	case err != nil:
		return nil, err
	case m.Tag == cached.Tag:
		return cached, nil
	case format > model.Format:
		return nil, &NewerError{"a model's format", format, model.Format}
	}
	if latest := s.cache.get(name); m.Tag == latest.Tag { // A commit here overtook the query.
		return latest, nil
	}
	var def model.Definition
	if err = json.Unmarshal(m.definition, &def); err == nil {
		m.Running, err = def.Start()
	}
	if err == nil {
		m.Running, err = m.DecodeData(ctx, data)
	}
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), &DamagedError{fmt.Sprintf("%q, with tag %s, must be deleted, reset or imported again", name, m.Tag)})
	}
	m.storedBytes = int64(len(m.definition) + len(data))
	s.cache.put(m)
	return m, nil
}

// List returns up to count models whose names come after the given one, in byte order.
func (s *Store) List(ctx context.Context, after string, count int) (entries []Entry, err error) {
	err = s.use(ctx, func(ctx context.Context) error {
		entries, err = queryAll(ctx, s.readers, func(e *Entry) []any { return []any{&e.Name, &e.Tag, &e.N, (*instant)(&e.Updated)} },
			`SELECT name, tag, n, updated FROM credence_models WHERE name > $1 ORDER BY name LIMIT $2`, after, count)
		return err
	})
	return entries, err
}

// instant is a time that is stored as Unix milliseconds.
type instant time.Time

func (t *instant) Scan(value any) error {
	var milliseconds sql.NullInt64
	err := milliseconds.Scan(value)
	*t = instant(time.UnixMilli(milliseconds.Int64).UTC())
	return err
}
