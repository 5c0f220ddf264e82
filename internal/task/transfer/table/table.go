// Package table reads and writes the tables of any database that has a [Conn].
//
// It decides how a read is split, and how a write is staged, published in one
// transaction with its marker, and recognised by a later attempt.
package table

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/task/sql"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// A Database is a source, with the way to connect to it.
type Database struct {
	*source.Source
	// Connect returns a session whose clock is in the zone. A database that
	// can be written returns a [Loader].
	Connect func(ctx context.Context, s *source.Source, zone *time.Location) (Conn, error)
}

// A Conn is one session. When a context ends, it stops its work on the server.
type Conn interface {
	// Query calls begin once, and then add for each row.
	Query(ctx context.Context, s sql.Statement, begin func([]rows.Column) error, add func(rows.Row) error) error
	// Close undoes what is not committed.
	Close()
}

// A Sharer can let other sessions see the same state of the database as it does.
type Sharer interface {
	// Share returns the statements that they must run first.
	Share(context.Context) ([]string, error)
}

// A Loader can write. To each of its methods a warning is a failure. Names of
// tables come quoted.
type Loader interface {
	Conn
	Exec(context.Context, sql.Statement) error
	// Begin holds back all changes until COMMIT.
	Begin(context.Context) error
	Describe(ctx context.Context, name string) (*Table, error)
	// Clear removes all rows, and keeps other writers out until COMMIT.
	Clear(ctx context.Context, name string) error
	// Load adds rows by the fastest way, and updates those with a known Key. If the
	// rows are at fault it returns a [*rows.Refusal], and some may have been added.
	Load(ctx context.Context, t *Table, batch *rows.Batch) error
}

// A Stager lets several sessions fill a table, which then goes into the target.
type Stager interface {
	// Stage creates an empty table with t's columns, and holds it for this session.
	Stage(ctx context.Context, name string, t *Table) error
	// Abandoned returns the tables that match a regular expression and that no other session holds.
	Abandoned(ctx context.Context, pattern string) ([]string, error)
	// Merge does what Load does, with the rows of a table.
	Merge(ctx context.Context, t *Table, stage string) error
}

// A Table is what Describe finds, and what Load is to fill.
type Table struct {
	Name    string
	Columns []rows.Column
	Quoted  []string // the names of Columns
	// Key is the primary key's columns. For Load it is quoted, and nil except to upsert.
	Key           []string
	AnyKey        bool // an upsert goes by every unique index, whatever Key holds
	Transactional bool
}

// List returns the columns as a statement names them.
func (t *Table) List() string { return strings.Join(t.Quoted, ", ") }

// Each lists the columns, each as a format with its NAME and declared TYPE.
func (t *Table) Each(format string) string { return t.each(format, nil) }

// Updates does the same for those outside the key.
func (t *Table) Updates(format string) string { return t.each(format, t.Key) }

func (t *Table) each(format string, except []string) string {
	var items []string
	for i, c := range t.Columns {
		if !slices.Contains(except, t.Quoted[i]) {
			items = append(items, strings.NewReplacer("NAME", t.Quoted[i], "TYPE", c.Declared).Replace(format))
		}
	}
	return strings.Join(items, ", ")
}

// Quote returns a table's name, which may start with its schema's and a dot.
func Quote(kind, name string) (_ string, err error) {
	parts := strings.SplitN(name, ".", 2)
	for i := range parts {
		if parts[i], err = sql.QuoteName(kind, parts[i]); err != nil {
			return "", err
		}
	}
	return strings.Join(parts, "."), nil
}

// Statement formats one that has no arguments.
func Statement(format string, parts ...any) sql.Statement {
	return sql.Statement{Text: fmt.Sprintf(format, parts...)}
}

// Strings returns a small result whole, with "" for NULL.
func Strings(ctx context.Context, c Conn, text string, args ...any) (all [][]string, err error) {
	err = c.Query(ctx, sql.Statement{Text: text, Args: args}, func([]rows.Column) error { return nil }, func(row rows.Row) error {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = string(value)
		}
		all = append(all, values)
		return nil
	})
	return all, err
}

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r', 0: '0'}

// AppendEscaped spells a value for COPY and LOAD DATA, in fields apart by tabs.
func AppendEscaped(line, value []byte) []byte {
	start := 0
	for i, c := range value {
		if escapes[c] != 0 {
			line, start = append(append(line, value[start:i]...), '\\', escapes[c]), i+1
		}
	}
	return append(line, value[start:]...)
}
