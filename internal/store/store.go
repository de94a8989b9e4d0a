// Package store keeps running models in SQLite or PostgreSQL.
//
// A model is one row, which every change rewrites under a lock and gives a new
// random tag. Every read asks the database for the tag, so no replica's cache can be stale.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"credence/internal/fault"
	"credence/internal/limit"
)

// Settings are the operator's. The tags make each a flag of the server.
type Settings struct {
	Location   string        `name:"store" default:"credence.db" help:"Where models are stored: a SQLite file, made when first needed, or a postgres:// URL."`
	Timeout    time.Duration `name:"store-timeout" default:"10s" help:"Longest wait for the store before a 503."`
	CacheBytes int64         `name:"store-cache-bytes" default:"67108864" help:"Most bytes of stored models to keep decoded and fitted in memory."`
}

// Store is safe for concurrent use.
type Store struct {
	dialect
	file             string // empty for PostgreSQL
	readers, writers *sql.DB
	timeout          time.Duration
	limits           *limit.Limits
	cache            *cache

	migrated atomic.Bool
	lookUp   atomic.Pointer[sql.Stmt] // prepared once the tables exist
	waiting  chan *write              // observations that offer themselves to the next commit
	turn     chan struct{}            // held by the observation that commits
	swept    time.Time                // when expired keys were last removed; guarded by turn
}

// Open does not connect: a store that is down now may be up when it is needed.
func Open(settings Settings, limits *limit.Limits) (*Store, error) {
	s := &Store{
		timeout: settings.Timeout, limits: limits, cache: newCache(settings.CacheBytes),
		waiting: make(chan *write), turn: make(chan struct{}, 1),
	}
	return s, s.connect(settings.Location)
}

// Check reports whether the store can be used, without making a file that does not exist yet.
func (s *Store) Check(ctx context.Context) error {
	if _, err := os.Stat(s.file); s.file != "" && errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return s.use(ctx, func(context.Context) error { return nil })
}

// Close waits for the queries under way.
func (s *Store) Close() error { return errors.Join(s.readers.Close(), s.writers.Close()) }

// UnavailableError is a failure of the database, and no fault of the request. A write that meets one may have been made.
type UnavailableError struct{ Cause error }

func (e *UnavailableError) Error() string { return "the store is unavailable: " + e.Cause.Error() }

func (e *UnavailableError) Unwrap() error { return e.Cause }

// use runs work on a migrated database, within the timeout. Errors that are not the caller's become unavailability.
func (s *Store) use(caller context.Context, work func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(caller, s.timeout)
	defer cancel()
	if !s.migrated.Load() {
		err = s.migrate(ctx)
	}
	if err == nil {
		err = work(ctx)
	}
	switch {
	case err == nil || errors.As(err, new(*fault.Error)) || errors.As(err, new(*DamagedError)):
		return err
	case caller.Err() != nil:
		return context.Cause(caller)
	}
	s.migrated.Store(false) // What comes back may be another database.
	return &UnavailableError{err}
}

// change runs work in a transaction, which is durable if it returns nil.
func (s *Store) change(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	return s.use(ctx, func(ctx context.Context) error {
		return transact(ctx, s.writers, nil, func(tx *sql.Tx) error {
			if _, err := s.version(ctx, tx); err != nil { // Another replica may have migrated the store meanwhile.
				return err
			}
			return work(ctx, tx)
		})
	})
}

func transact(ctx context.Context, db *sql.DB, options *sql.TxOptions, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return fmt.Errorf("beginning a transaction: %w", err)
	}
	defer func() { _ = tx.Rollback() }() // After a commit it does nothing.
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// queryAll returns a query's rows, each scanned into the fields of a T.
func queryAll[T any](ctx context.Context, db querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // Err has any failure.
	all := []T{}
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}
