package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"

	"modernc.org/sqlite"

	"github.com/sealane-dev/sealane/internal/store"
)

// maxStatements bounds the cache, which only lists of varying length can fill.
const maxStatements = 256

// A writer is the one connection that commits. It goes around database/sql,
// which would cost as much for each row as SQLite does.
type writer struct {
	mu         sync.Mutex
	conn       driver.Conn // nil once closed
	statements map[string]statement
	args       []driver.NamedValue
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
}

func openWriter(uri string) (*writer, error) {
	// fsync also waits for the file's times, which doubles the cost of a commit.
	// This fails only on systems that have no such choice.
	_, _ = sqlite.Fdatasync(true)
	conn, err := whileBusy(context.Background(), func() (driver.Conn, error) { return new(sqlite.Driver).Open(uri) })
	if err != nil {
		return nil, err
	}
	return &writer{conn: conn, statements: map[string]statement{}}, nil
}

// commit heeds ctx only until the transaction begins.
func (w *writer) commit(ctx context.Context, writes []store.Write) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conn == nil {
		return sql.ErrConnDone
	}
	if _, err := whileBusy(ctx, func() (any, error) { return nil, w.exec("BEGIN IMMEDIATE", nil) }); err != nil {
		return err
	}
	err := w.apply(writes)
	if err != nil {
		_ = w.exec("ROLLBACK", nil) // fails where SQLite has rolled back by itself
	}
	return err
}

func (w *writer) apply(writes []store.Write) error {
	for _, write := range writes {
		for _, row := range write.Applications() {
			if err := w.exec(write.SQL, row); err != nil {
				return fmt.Errorf("%.60s: %w", write.SQL, err)
			}
		}
	}
	return w.exec("COMMIT", nil)
}

func (w *writer) exec(query string, row []any) error {
	prepared, err := w.prepare(query)
	if err != nil {
		return err
	}
	w.args = w.args[:0]
	for i, arg := range row {
		if n, ok := arg.(int); ok {
			arg = int64(n)
		}
		w.args = append(w.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	defer clear(w.args)
	// A context that can end would start a goroutine for each row.
	_, err = prepared.ExecContext(context.Background(), w.args)
	return err
}

func (w *writer) prepare(query string) (statement, error) {
	if prepared, ok := w.statements[query]; ok {
		return prepared, nil
	}
	if len(w.statements) == maxStatements {
		if err := w.closeStatements(); err != nil {
			return nil, err
		}
	}
	prepared, err := w.conn.Prepare(query)
	if err != nil {
		return nil, err
	}
	w.statements[query] = prepared.(statement)
	return w.statements[query], nil
}

func (w *writer) closeStatements() (err error) {
	for _, prepared := range w.statements {
		err = errors.Join(err, prepared.Close())
	}
	clear(w.statements)
	return err
}

func (w *writer) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conn == nil {
		return nil
	}
	err := errors.Join(w.closeStatements(), w.conn.Close())
	w.conn = nil
	return err
}
