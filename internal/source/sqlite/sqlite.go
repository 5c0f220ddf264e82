// Package sqlite is the kind of source that is a SQLite file on the worker.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"

	"modernc.org/libc"
	_ "modernc.org/sqlite" // registers the driver
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/sealane-dev/sealane/internal/source"
)

// Kind is the sqlite kind of source.
var Kind = &source.Kind{
	Name:    "sqlite",
	Schemes: []string{"sqlite"},
	Example: "sqlite:///var/lib/sales.db",
	NoHost:  true,
	Options: []source.Option{{Name: "mode", Values: []string{"ro", "rw", "rwc"}}},
	Check: func(s *source.Source) (err error) {
		s.Path, err = filepath.Abs(s.Path) // as tasks run in other folders
		return err
	},
	Test: test,
}

// Open returns a pool with one connection made. The file is created if it is
// missing, unless the option mode says otherwise.
func Open(ctx context.Context, s *source.Source) (*sql.DB, error) {
	options := url.Values{"mode": {s.Option("mode", "rwc")}, "_pragma": {"busy_timeout(30000)"}, "_txlock": {"immediate"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: s.Path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	// Opening alone does not find out that the file is no database.
	if _, err := db.ExecContext(ctx, "PRAGMA schema_version"); err != nil {
		return nil, errors.Join(fmt.Errorf("source %q: cannot open %s: %w", s.Name, s.Path, err), db.Close())
	}
	return db, nil
}

// Watch interrupts a connection's query when ctx ends, which the driver itself
// does only until the first row. Call stop before closing the connection.
func Watch(ctx context.Context, conn *sql.Conn) (stop func(), err error) {
	var handle uintptr
	err = conn.Raw(func(driverConn any) error {
		handle = uintptr(reflect.ValueOf(driverConn).Elem().FieldByName("db").Uint()) // which the driver does not export
		return nil
	})
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	prevent := context.AfterFunc(ctx, func() {
		thread := libc.NewTLS()
		defer thread.Close()
		sqlite3.Xsqlite3_interrupt(thread, handle)
		close(done)
	})
	return func() {
		if !prevent() {
			<-done
		}
	}, nil
}

func test(ctx context.Context, s *source.Source) (version string, err error) {
	db, err := Open(ctx, s)
	if err != nil {
		return "", err
	}
	defer db.Close()
	err = db.QueryRowContext(ctx, "SELECT 'SQLite ' || sqlite_version()").Scan(&version)
	return version, err
}
