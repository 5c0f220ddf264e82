package sql

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// A standardSession is a connection through database/sql.
type standardSession struct {
	db   *sql.DB
	conn *sql.Conn // unlike db, it never sends a statement again on a new connection
	// kindOf says what bytes or text in a column of a type stand for.
	kindOf func(typeName string) cellKind
}

func newStandardSession(ctx context.Context, db *sql.DB, kindOf func(string) cellKind) (*standardSession, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &standardSession{db, conn, kindOf}, nil
}

func (s *standardSession) close() {
	_ = s.conn.Close()
	_ = s.db.Close()
}

func (s *standardSession) run(ctx context.Context, st statement, out *results) (int64, error) {
	if st.changesRows() && !st.mentions["returning"] {
		result, err := s.conn.ExecContext(ctx, st.text, st.args...)
		if err != nil {
			return 0, err
		}
		return result.RowsAffected()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := s.conn.QueryContext(ctx, st.text, st.args...)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		if err := s.read(rows, out); err != nil {
			cancel() // or Close would read the rest
			return 0, err
		}
	}
	if st.changesRows() {
		return int64(out.count), rows.Err()
	}
	return unknown, rows.Err()
}

func (s *standardSession) read(rows *sql.Rows, out *results) error {
	types, err := rows.ColumnTypes()
	if len(types) == 0 {
		return err
	}
	row, columns := newRow(len(types))
	names, targets := make([]string, len(types)), make([]any, len(types))
	for i, t := range types {
		typeName := strings.ToUpper(t.DatabaseTypeName())
		columns[i].kind, columns[i].dateOnly = s.kindOf(typeName), typeName == "DATE"
		names[i], targets[i] = t.Name(), &columns[i]
	}
	for err = out.begin(names); err == nil && rows.Next(); {
		if err = rows.Scan(targets...); err == nil {
			err = out.add(row)
		}
	}
	return errors.Join(err, rows.Err())
}
