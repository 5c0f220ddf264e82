// Package mysql is MySQL's protocol as a transfer's source and target. It
// writes with LOAD DATA LOCAL, from memory: a server that asks for a file gets none.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/mysql"
	script "github.com/sealane-dev/sealane/internal/task/sql"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
	"github.com/sealane-dev/sealane/internal/task/transfer/table"
)

type conn struct {
	db   *sql.DB
	conn *sql.Conn
	id   uint64
	// clock is the session's: the zone's present offset, since a zone with clock
	// changes would spell two instants alike, and few servers know zones by name.
	clock    *time.Location
	offset   string
	prepares bool // which gives floats in full, where text has six digits
	inserts  bool // the server has refused LOAD DATA LOCAL
	hungUp   bool // in the middle of a statement
}

// Connect opens a session that waits for a slow reader.
func Connect(ctx context.Context, s *source.Source, zone *time.Location) (table.Conn, error) {
	config, err := mysql.Config(s)
	if err != nil {
		return nil, err
	}
	now := time.Now().In(zone)
	_, offset := now.Zone()
	c := &conn{clock: time.FixedZone("", offset), offset: now.Format("-07:00"), prepares: !config.InterpolateParams}
	config.MaxAllowedPacket = 0 // the server's
	config.Params = map[string]string{
		"time_zone": "'" + c.offset + "'", "net_write_timeout": "86400",
		"sql_mode": "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'",
	}
	if c.db, err = mysql.Open(ctx, s, config); err != nil {
		return nil, err
	}
	if c.conn, err = c.db.Conn(ctx); err == nil {
		err = c.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&c.id)
	}
	if err != nil {
		return nil, errors.Join(err, c.db.Close())
	}
	return c, nil
}

func (c *conn) Close() {
	_ = c.conn.Close()
	if c.hungUp {
		_ = mysql.Kill(c.db, c.id) // it can commit nothing, even if it lives on
	}
	_ = c.db.Close()
}

// columnOf takes a type's name from the driver or from SHOW COLUMNS.
func columnOf(name, typeName string) rows.Column {
	c := rows.Column{Name: name, Type: rows.Text, Declared: typeName}
	switch word := strings.TrimPrefix(strings.ToUpper(typeName), "UNSIGNED "); word {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR", "BIT":
		c.Type = rows.Int
	case "DECIMAL":
		c.Type = rows.Decimal
	case "FLOAT":
		c.Type, c.Size = rows.Float, 32
	case "DOUBLE":
		c.Type, c.Size = rows.Float, 64
	case "DATE":
		c.Type = rows.Date
	case "TIME":
		c.Type = rows.Time
	case "DATETIME":
		c.Type = rows.DateTime
	case "TIMESTAMP":
		c.Type = rows.Instant
	case "JSON":
		c.Type = rows.JSON
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "VECTOR", "GEOMETRY", "POINT", "LINESTRING", "POLYGON",
		"MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION", "GEOMCOLLECTION":
		c.Type = rows.Binary
	}
	return c
}

// Query goes past database/sql, which would take a lock and copy for each value.
func (c *conn) Query(ctx context.Context, s script.Statement, begin func([]rows.Column) error, add func(rows.Row) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return c.conn.Raw(func(raw any) (err error) {
		args := make([]driver.NamedValue, len(s.Args))
		for i, arg := range s.Args {
			args[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
			err = cmp.Or(err, raw.(driver.NamedValueChecker).CheckNamedValue(&args[i]))
		}
		var result driver.Rows
		if err == nil && (!c.prepares || strings.HasPrefix(s.Text, "SHOW")) {
			result, err = raw.(driver.QueryerContext).QueryContext(ctx, s.Text, args)
		} else if err == nil {
			var prepared driver.Stmt
			if prepared, err = raw.(driver.ConnPrepareContext).PrepareContext(ctx, s.Text); err == nil {
				defer prepared.Close()
				result, err = prepared.(driver.StmtQueryContext).QueryContext(ctx, args)
			}
		}
		if err == nil {
			if err = c.read(result, begin, add); err != nil {
				cancel() // or Close would read the rest
			}
			err = cmp.Or(err, result.Close())
		}
		c.hungUp = c.hungUp || ctx.Err() != nil
		return err
	})
}

func (c *conn) read(result driver.Rows, begin func([]rows.Column) error, add func(rows.Row) error) error {
	var columns []rows.Column
	for i, name := range result.Columns() {
		columns = append(columns, columnOf(name, result.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)))
	}
	values, respelled, speller := make([]driver.Value, len(columns)), make([][]byte, len(columns)), new(rows.Speller)
	for err := begin(columns); ; {
		if err != nil {
			return err
		}
		if err = result.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var row rows.Row
		row, err = rows.Spell(speller, values)
		for i, value := range row {
			switch column := &columns[i]; {
			case value == nil:
			case column.Type == rows.Instant:
				respelled[i] = append(append(respelled[i][:0], value...), c.offset...)
				row[i] = respelled[i]
			case column.Declared == "BIT":
				row[i] = fmt.Append(nil, new(big.Int).SetBytes(value))
			}
		}
		if err == nil {
			err = add(row)
		}
	}
}
