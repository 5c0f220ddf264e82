package testserver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	sharedPostgres = sync.OnceValues(func() (*Server, error) { return start(postgresRecipe("-c fsync=off")) })
	databases      atomic.Int64
)

// Postgres returns the URL of a new, empty database.
func Postgres(t testing.TB) string {
	t.Helper()
	url, err := require(t, sharedPostgres).NewDatabase(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return url
}

// RestartPostgres crashes the server and returns once it has recovered. That
// ends every test's connections, so the caller must not run in parallel.
func RestartPostgres(t testing.TB) {
	t.Helper()
	if err := require(t, sharedPostgres).restart(); err != nil {
		t.Fatal(err)
	}
}

// StartPostgres starts a server of the caller's own, with PostgreSQL's default
// settings: every commit is synced.
func StartPostgres() (*Server, error) { return start(postgresRecipe("")) }

func postgresRecipe(options string) recipe {
	return recipe{
		program: "postgres", usualFolders: "/usr/lib/postgresql/*/bin",
		create:     `"$BIN/initdb" -D data -U postgres -A trust -E UTF8 --no-sync`,
		serve:      `"$BIN/postgres" -D data -h 127.0.0.1 -p $PORT -k '' ` + options,
		stopSignal: "QUIT",
		ping:       func(ctx context.Context, port int) error { return administer(ctx, port, "") },
	}
}

// NewDatabase returns the URL of a new, empty database on a PostgreSQL server.
func (s *Server) NewDatabase(ctx context.Context) (string, error) {
	name := fmt.Sprint("test", databases.Add(1))
	return postgresURL(s.Port, name), administer(ctx, s.Port, "CREATE DATABASE "+name)
}

func postgresURL(port int, database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", port, database)
}

func administer(ctx context.Context, port int, sql string) error {
	conn, err := pgconn.Connect(ctx, postgresURL(port, "postgres"))
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, sql).Close(), conn.Close(ctx))
}
