// Package postgres is PostgreSQL as a transfer's source and target. It reads
// the server's own text, and writes with COPY.
package postgres

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/postgres"
	"github.com/sealane-dev/sealane/internal/task/sql"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
	"github.com/sealane-dev/sealane/internal/task/transfer/table"
	"github.com/sealane-dev/sealane/internal/workflow"
)

type conn struct {
	pg      *pgconn.PgConn
	warning error // the first since it was last taken
}

// Connect opens a session that spells values the same whatever the server's settings.
func Connect(ctx context.Context, s *source.Source, zone *time.Location) (table.Conn, error) {
	config, err := postgres.Config(s)
	if err != nil {
		return nil, err
	}
	c := new(conn)
	maps.Copy(config.RuntimeParams, map[string]string{"TimeZone": zone.String(), "DateStyle": "ISO", "standard_conforming_strings": "on"})
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		if n.SeverityUnlocalized == "WARNING" && c.warning == nil {
			c.warning = (*pgconn.PgError)(n)
		}
	}
	opened, err := postgres.Connect(ctx, s, config)
	if err != nil {
		return nil, err
	}
	c.pg = opened.PgConn()
	// Not at start-up, where a pooler would refuse them.
	if err := c.script(ctx, "SET extra_float_digits = 3; SET bytea_output = hex; SET IntervalStyle = iso_8601; SET client_min_messages = warning"); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	_ = c.pg.Close(ctx)
}

func (c *conn) script(ctx context.Context, text string) error {
	return c.outcome(c.pg.Exec(ctx, text).Close())
}

// outcome counts a warning as a failure, and adds the server's details.
func (c *conn) outcome(err error) error {
	if err == nil {
		err = c.warning
	}
	c.warning = nil
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Detail != "" {
		return fmt.Errorf("%w: %.300s", err, failure.Detail)
	}
	return err
}

func (c *conn) start(ctx context.Context, s sql.Statement) *pgconn.ResultReader {
	args := make([][]byte, len(s.Args))
	for i, arg := range s.Args {
		if arg != nil {
			args[i] = append([]byte{}, workflow.Text(arg)...)
		}
	}
	return c.pg.ExecParams(ctx, s.Text, args, nil, nil, nil)
}

func (c *conn) Exec(ctx context.Context, s sql.Statement) error {
	_, err := c.start(ctx, s).Close()
	return c.outcome(err)
}

func columnOf(name string, oid uint32) rows.Column {
	c := rows.Column{Name: name, Type: rows.Text}
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		c.Type = rows.Int
	case pgtype.NumericOID:
		c.Type = rows.Decimal
	case pgtype.Float4OID:
		c.Type, c.Size = rows.Float, 32
	case pgtype.Float8OID:
		c.Type, c.Size = rows.Float, 64
	case pgtype.BoolOID:
		c.Type = rows.Bool
	case pgtype.DateOID:
		c.Type = rows.Date
	case pgtype.TimeOID:
		c.Type = rows.Time
	case pgtype.TimestampOID:
		c.Type = rows.DateTime
	case pgtype.TimestamptzOID:
		c.Type = rows.Instant
	case pgtype.ByteaOID:
		c.Type = rows.Binary
	case pgtype.JSONOID, pgtype.JSONBOID:
		c.Type = rows.JSON
	}
	return c
}

func (c *conn) Query(ctx context.Context, s sql.Statement, begin func([]rows.Column) error, add func(rows.Row) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader := c.start(ctx, s)
	var columns []rows.Column
	for _, field := range reader.FieldDescriptions() {
		columns = append(columns, columnOf(field.Name, field.DataTypeOID))
	}
	var err error
	if columns != nil {
		err = begin(columns)
	}
	truth := map[byte][]byte{'t': []byte("true"), 'f': []byte("false")}
	for err == nil && reader.NextRow() {
		row := reader.Values()
		for i, value := range row {
			switch t := columns[i].Type; {
			case value == nil:
			case t == rows.Bool:
				row[i] = truth[value[0]]
			case t == rows.Binary:
				row[i], _ = hex.AppendDecode(value[:0], value[len(`\x`):]) // as bytea_output has it
			}
		}
		err = add(row)
	}
	if err != nil {
		cancel() // or Close would read the rest
	}
	if _, failure := reader.Close(); err == nil {
		err = failure
	}
	c.warning = nil
	return err
}

func (c *conn) Share(ctx context.Context) ([]string, error) {
	const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	if err := c.script(ctx, begin); err != nil {
		return nil, err
	}
	snapshot, err := table.Strings(ctx, c, "SELECT pg_export_snapshot()")
	if err != nil {
		return nil, err
	}
	return []string{begin, fmt.Sprintf("SET TRANSACTION SNAPSHOT '%s'", snapshot[0][0])}, nil
}
