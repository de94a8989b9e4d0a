package store

import (
	"context"
	"database/sql"
	"errors"

	"credence/internal/limit"
)

// copies allows for a model as text, in the driver and out of it, decoded, and merged or compiled.
const copies = 6

// Reserve makes sure of the memory to read or write a model that is stored in so many bytes.
// It comes before any lock in the database, so that a wait for memory holds up nobody else.
func Reserve(account *limit.Account, bytes int64) error {
	return account.Reserve(copies*float64(bytes), "stored model", "")
}

// selectSize reads no more than a row's head.
const selectSize = `SELECT tag, length(definition) + length(data) FROM credence_models WHERE name = $1`

// sizeOf returns a model's tag and stored bytes, which are empty if there is none.
func (s *Store) sizeOf(ctx context.Context, name string) (tag string, bytes int64, err error) {
	if err = s.lookUp.Load().QueryRowContext(ctx, name).Scan(&tag, &bytes); errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return tag, bytes, err
}

// reserveStored reserves for a model as it is now stored, with its keys or without.
func (s *Store) reserveStored(ctx context.Context, name string, withKeys bool, account *limit.Account) error {
	return s.use(ctx, func(ctx context.Context) error {
		_, bytes, err := s.sizeOf(ctx, name)
		var keyBytes int64
		if err == nil && withKeys {
			err = s.readers.QueryRowContext(ctx, `SELECT COALESCE(SUM(length(id) + length(digest)), 0) FROM credence_keys WHERE model = $1`, name).Scan(&keyBytes)
		}
		if err != nil {
			return err
		}
		return Reserve(account, bytes+keyBytes)
	})
}
