package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // registers its driver
)

// dialect is all that differs between the databases.
type dialect struct {
	types        *strings.Replacer // in migrations
	lockRow      string            // ends a SELECT whose row is to change
	lockFreeRows string            // ends one that passes over the rows that others have locked
	lockAll      string            // keeps out others who migrate, or make a model
	beginWrite   string            // further columns to select at the start of a change, for their effects
	settle       string            // follows migration
}

func (s *Store) connect(location string) error {
	if strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://") {
		return s.connectPostgres(location)
	}
	if location == "" || strings.Contains(location, "://") {
		return errors.New("--store (CREDENCE_STORE) must be a SQLite file's path, or a postgres:// URL")
	}
	return s.connectSQLite(location)
}

func (s *Store) connectPostgres(location string) error {
	config, err := pgx.ParseConfig(location)
	if err != nil { // Its text may hold the password.
		return errors.New("--store (CREDENCE_STORE) is not a valid URL: write postgres://user:password@host:5432/database, with odd characters percent-encoded")
	}
	s.dialect = dialect{
		types:        strings.NewReplacer("BLOB", "BYTEA", "BYTEWISE", `COLLATE "C"`),
		lockRow:      " FOR UPDATE",
		lockFreeRows: " FOR UPDATE SKIP LOCKED",
		lockAll:      "SELECT pg_advisory_xact_lock(7166459254829966181)",
		// A replica that freezes must not keep its locks, and a commit must be on disk when it returns.
		beginWrite: ", set_config('idle_in_transaction_session_timeout', '" + strconv.FormatInt(s.timeout.Milliseconds(), 10) + "', true)" +
			", set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)",
	}
	const readers, writers = 8, 4
	s.readers, s.writers = sized(stdlib.OpenDB(*config), readers), sized(stdlib.OpenDB(*config), writers)
	return nil
}

// connectSQLite takes the write lock when a transaction begins, so no row needs one.
func (s *Store) connectSQLite(location string) (err error) {
	if s.file, err = filepath.Abs(location); err != nil {
		return fmt.Errorf("finding the store's file: %w", err)
	}
	s.dialect = dialect{types: strings.NewReplacer("BYTEWISE", ""), lockAll: "SELECT 1", settle: "PRAGMA journal_mode = WAL"}
	open := func(parameters string, connections int) (*sql.DB, error) {
		parameters += "&_pragma=synchronous(FULL)&_pragma=busy_timeout(" + strconv.FormatInt(s.timeout.Milliseconds(), 10) + ")"
		db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.file), "/"), RawQuery: parameters}).String())
		if err != nil {
			return nil, err
		}
		return sized(db, connections), nil
	}
	if s.writers, err = open("_txlock=immediate", 1); err == nil {
		s.readers, err = open("_txlock=deferred", 2*runtime.GOMAXPROCS(0))
	}
	return err
}

func sized(db *sql.DB, connections int) *sql.DB {
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// placeholders lists groups of parameters, numbered on from after: ($2,$3),($4,$5).
func placeholders(after, groups, each int) string {
	var list strings.Builder
	for i := range groups * each {
		separator := ","
		if i%each == 0 {
			separator = "),("
		}
		list.WriteString(separator + "$" + strconv.Itoa(after+i+1))
	}
	return list.String()[len("),"):] + ")"
}
