package store

import (
	"context"
	"database/sql"
	"fmt"
)

// migrations take the schema from each version to the next. Released ones never change.
var migrations = [][]string{{
	`CREATE TABLE credence_models (
		name       TEXT BYTEWISE PRIMARY KEY,
		tag        TEXT NOT NULL,
		n          DOUBLE PRECISION NOT NULL,
		updated    BIGINT NOT NULL, -- Unix milliseconds
		format     INTEGER NOT NULL,
		origin     TEXT NOT NULL, -- the digest of the data that it was made with
		definition BLOB NOT NULL,
		data       BLOB NOT NULL)`,
	`CREATE TABLE credence_keys (
		model   TEXT BYTEWISE NOT NULL,
		id      TEXT BYTEWISE NOT NULL,
		digest  TEXT NOT NULL,
		expires BIGINT NOT NULL, -- Unix seconds
		PRIMARY KEY (model, id))`,
	`CREATE INDEX credence_keys_by_expiry ON credence_keys (expires)`,
}}

// NewerError says that a later version of Credence wrote the store, or a model in it. Nothing is then changed.
type NewerError struct {
	What        string
	Found, Most int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s is at version %d, and this server knows only up to %d: run a newer Credence, or point --store elsewhere", e.What, e.Found, e.Most)
}

func (s *Store) migrate(ctx context.Context) error {
	err := transact(ctx, s.writers, nil, func(tx *sql.Tx) error {
		err := execAll(ctx, tx, s.lockAll, `CREATE TABLE IF NOT EXISTS credence_schema (version INTEGER PRIMARY KEY)`)
		if err != nil {
			return err
		}
		version, err := s.version(ctx, tx)
		for ; err == nil && version < len(migrations); version++ {
			for _, statement := range migrations[version] {
				if err := execAll(ctx, tx, s.types.Replace(statement)); err != nil {
					return fmt.Errorf("migrating to version %d: %w", version+1, err)
				}
			}
			_, err = tx.ExecContext(ctx, `INSERT INTO credence_schema (version) VALUES ($1)`, version+1)
		}
		return err
	})
	if err == nil && s.settle != "" {
		_, err = s.writers.ExecContext(ctx, s.settle)
	}
	if err == nil && s.lookUp.Load() == nil {
		var prepared *sql.Stmt
		if prepared, err = s.readers.PrepareContext(ctx, selectSize); err == nil && !s.lookUp.CompareAndSwap(nil, prepared) {
			err = prepared.Close()
		}
	}
	s.migrated.Store(err == nil)
	return err
}

// version refuses a schema newer than this server's.
func (s *Store) version(ctx context.Context, tx *sql.Tx) (version int, err error) {
	query := `SELECT version FROM (SELECT COALESCE(MAX(version), 0) AS version` + s.beginWrite + ` FROM credence_schema) AS latest` //nolint:gosec // Neither part is a caller's.
	if err := tx.QueryRowContext(ctx, query).Scan(&version); err != nil {
		return 0, err
	}
	if version > len(migrations) {
		return 0, &NewerError{"the store", version, len(migrations)}
	}
	return version, nil
}

func execAll(ctx context.Context, tx *sql.Tx, statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
