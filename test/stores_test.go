package test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// location is a value of --store.
type location string

func newSQLite(t *testing.T) location { return location(filepath.Join(t.TempDir(), "a b?#%.db")) }

// newPostgres makes a schema that lasts as long as the test.
func newPostgres(t *testing.T) location {
	t.Helper()
	server, schema := location(postgresURL(t)), "test_"+strings.ToLower(rand.Text())
	server.exec(t, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { server.exec(t, "DROP SCHEMA "+schema+" CASCADE") })
	address, err := url.Parse(string(server))
	require.NoError(t, err)
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return location(address.String())
}

// exec goes behind the server's back.
func (l location) exec(t *testing.T, statement string) {
	t.Helper()
	driver, source := "pgx", string(l)
	if filepath.IsAbs(source) {
		driver, source = "sqlite", (&url.URL{Scheme: "file", Path: source}).String()
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	defer func() { _ = db.Close() }()
	_, err = db.ExecContext(context.WithoutCancel(t.Context()), statement)
	require.NoError(t, err)
}

func (l location) client(tb testing.TB, flags ...string) *client {
	tb.Helper()
	return newClient(tb, append(flags, "--store="+string(l))...)
}

func onEachStore(t *testing.T, test func(*testing.T, location)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, newSQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, newPostgres(t)) })
}

func (c *client) put(path string, request any, headers ...string) *reply {
	c.t.Helper()
	return c.send(http.MethodPut, path, request, headers...)
}

func (r *reply) created() *reply {
	r.t.Helper()
	require.Equal(r.t, http.StatusCreated, r.status, "%.500s", r.body)
	return r
}
