package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"
)

// keyLife is how long a batch is remembered by its key.
const keyLife = 7 * 24 * time.Hour

// Key is the record of a batch that came with an idempotency key.
type Key struct {
	ID      string `json:"key"`
	Digest  string `json:"digest"`
	Expires int64  `json:"expires"` // Unix seconds
}

func keyFields(k *Key) []any { return []any{&k.ID, &k.Digest, &k.Expires} }

const (
	selectKeys = `SELECT id, digest, expires FROM credence_keys WHERE model = $1 AND expires > $2`
	deleteKeys = `DELETE FROM credence_keys WHERE model = $1`
)

// digestsOf returns the digests that a model has for the writes' keys.
func (s *Store) digestsOf(ctx context.Context, tx *sql.Tx, name string, writes []*write) (map[string]string, error) {
	args, digests := []any{name, time.Now().Unix()}, map[string]string{}
	for _, w := range writes {
		if w.Key != "" {
			args = append(args, w.Key)
		}
	}
	if len(args) == 2 {
		return digests, nil
	}
	keys, err := queryAll(ctx, tx, keyFields, selectKeys+` AND id IN `+placeholders(2, 1, len(args)-2), args...)
	for _, key := range keys {
		digests[key.ID] = key.Digest
	}
	return digests, err
}

// insertKeys replaces any that have expired.
func insertKeys(ctx context.Context, tx *sql.Tx, name string, keys []Key) error {
	const together = 16 // SQLite's driver binds parameters in quadratic time.
	for some := range slices.Chunk(keys, together) {
		var args []any
		for _, key := range some {
			args = append(args, name, key.ID, key.Digest, key.Expires)
		}
		query := `INSERT INTO credence_keys (model, id, digest, expires) VALUES ` + placeholders(0, len(some), 4) + //nolint:gosec // Only placeholders are joined.
			` ON CONFLICT (model, id) DO UPDATE SET digest = excluded.digest, expires = excluded.expires`
		if _, err := tx.ExecContext(ctx, query, args...); err != nil {
			return err
		}
	}
	return nil
}

// sweep removes expired keys: each minute, and with every commit while many are left.
func (s *Store) sweep(ctx context.Context, tx *sql.Tx) error {
	const most = 1000
	now := time.Now()
	if now.Sub(s.swept) < time.Minute {
		return nil
	}
	result, err := tx.ExecContext(ctx, `DELETE FROM credence_keys WHERE (model, id) IN (SELECT model, id FROM credence_keys WHERE expires <= $1 LIMIT $2`+
		s.lockFreeRows+`)`, now.Unix(), most)
	if err != nil {
		return err
	}
	removed, err := result.RowsAffected()
	if removed < most {
		s.swept = now
	}
	return err
}

// ValidKey reports whether a key has from 1 to 255 printable ASCII characters.
func ValidKey(key string) bool {
	const longest = 255
	return key != "" && len(key) <= longest && !strings.ContainsFunc(key, func(c rune) bool { return c < ' ' || c > '~' })
}
