// Package sqlite keeps the store in one SQLite file, which any number of
// processes on one machine may use at once.
//
// A commit costs one sync of the write-ahead log. A caller never sees another
// process's lock on the file: it waits, for as long as its context allows.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/sealane-dev/sealane/internal/store"
)

const (
	// SQLite looks at a busy file ever less often, and would lose every turn to
	// a process that commits without pause. So it waits briefly, and whileBusy
	// asks again.
	busyTimeout = "_busy_timeout=8"
	// Without fullfsync, macOS leaves a commit in the drive's cache.
	writerOptions = busyTimeout + "&_journal_mode=WAL&_synchronous=FULL&_foreign_keys=1" +
		"&_pragma=fullfsync(1)&_pragma=journal_size_limit(67108864)"
	readerOptions = busyTimeout + "&_query_only=1"

	maxReaders = 8
)

type database struct {
	*locks
	file    string
	writer  *writer
	readers *sql.DB // connects at the first query

	preparing sync.Mutex
	prepared  map[string]*sql.Stmt // parsing a query costs more than most answers do
}

// Open opens the database at path, in a folder that exists. A new one can be
// read by its owner alone.
func Open(path string) (store.Driver, error) { return open(path, writerOptions) }

// OpenBriefly is [Open] for a process that may make only a few hundred commits.
// Each process begins a new log, and a sync costs twice as much while that is
// still growing, so this one is short and has its full length from the start.
func OpenBriefly(path string) (store.Driver, error) {
	const frames, frameSize = 128, 24 + 4096
	db, err := open(path, fmt.Sprintf("%s&_pragma=wal_autocheckpoint(%d)", writerOptions, frames))
	if err == nil {
		padLog(db.(*database).file+"-wal", frames*frameSize)
	}
	return db, err
}

// padLog adds zeros, which SQLite takes for the log's end. Appending cannot undo
// what another process writes meanwhile, and a failure costs only speed.
func padLog(path string, size int64) {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer log.Close()
	if info, err := log.Stat(); err == nil && info.Size() < size {
		_, _ = log.Write(make([]byte, size-info.Size()))
	}
}

func open(path, options string) (_ store.Driver, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("open database %s: %w", path, err)
		}
	}()
	file, err := create(path)
	if err != nil {
		return nil, err
	}
	readers, err := sqlite.NewConnector(uri(file, readerOptions))
	if err != nil {
		return nil, err
	}
	writer, err := openWriter(uri(file, options))
	if err != nil {
		return nil, err
	}
	db := &database{file: file, locks: newLocks(file + ".locks"), writer: writer, readers: sql.OpenDB(readers), prepared: map[string]*sql.Stmt{}}
	db.readers.SetMaxOpenConns(maxReaders)
	db.readers.SetMaxIdleConns(maxReaders)
	return db, nil
}

// Closing a file drops every lock that SQLite holds on it in this process, so
// nobody may connect while create has it open.
var creating sync.Mutex

// create makes the file if there is none, and returns its one true name. SQLite
// would make it readable by all; the files beside it take its mode.
func create(path string) (string, error) {
	creating.Lock()
	defer creating.Unlock()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func uri(file, options string) string {
	rooted := "/" + strings.TrimPrefix(filepath.ToSlash(file), "/") // C:\x is /C:/x
	return (&url.URL{Scheme: "file", Path: rooted, RawQuery: options}).String()
}

// whileBusy calls try until it gets past other connections' locks.
func whileBusy[T any](ctx context.Context, try func() (T, error)) (result T, err error) {
	for ctx.Err() == nil {
		result, err = try()
		if failure, ok := errors.AsType[*sqlite.Error](err); !ok || failure.Code()&0xff != sqlite3.SQLITE_BUSY {
			return result, err
		}
	}
	return result, ctx.Err()
}

func (db *database) Commit(ctx context.Context, writes []store.Write) error {
	return db.writer.commit(ctx, writes)
}

func (db *database) Query(ctx context.Context, query string, args []any, row func(store.Scan) error) error {
	return eachRow(ctx, func() (*sql.Rows, error) { return db.query(ctx, query, args) }, row)
}

func (db *database) Snapshot(ctx context.Context, read func(store.Query) error) error {
	tx, err := whileBusy(ctx, func() (*sql.Tx, error) { return db.readers.BeginTx(ctx, nil) })
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it has written nothing
	return read(func(ctx context.Context, query string, args []any, row func(store.Scan) error) error {
		return eachRow(ctx, func() (*sql.Rows, error) { return tx.QueryContext(ctx, query, args...) }, row)
	})
}

func (db *database) Tables(ctx context.Context) ([]string, error) {
	return store.Query(db.Query).Texts(ctx, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'`)
}

func eachRow(ctx context.Context, ask func() (*sql.Rows, error), row func(store.Scan) error) error {
	rows, err := whileBusy(ctx, ask)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (db *database) query(ctx context.Context, query string, args []any) (_ *sql.Rows, err error) {
	db.preparing.Lock()
	statement := db.prepared[query]
	if statement == nil && len(db.prepared) < maxStatements {
		if statement, err = db.readers.PrepareContext(ctx, query); err == nil {
			db.prepared[query] = statement
		}
	}
	db.preparing.Unlock()
	switch {
	case err != nil:
		return nil, err
	case statement == nil:
		return db.readers.QueryContext(ctx, query, args...)
	}
	return statement.QueryContext(ctx, args...)
}

// Close gives up the locks last, when no commit can follow.
func (db *database) Close() error {
	return errors.Join(db.readers.Close(), db.writer.close(), db.close())
}
