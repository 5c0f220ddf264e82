// Package hive is Hive and the Spark Thrift server as a transfer's source.
package hive

import (
	"context"
	"time"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/hive"
	"github.com/sealane-dev/sealane/internal/task/sql"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
	"github.com/sealane-dev/sealane/internal/task/transfer/table"
)

type conn struct{ *hive.Session }

// Connect opens a session in which Spark spells timestamps in the zone.
func Connect(ctx context.Context, s *source.Source, zone *time.Location) (table.Conn, error) {
	session, err := hive.Connect(ctx, s)
	if err != nil {
		return nil, err
	}
	if _, err := table.Strings(ctx, conn{session}, "SET spark.sql.session.timeZone="+zone.String()); err != nil {
		session.Close()
		return nil, err
	}
	return conn{session}, nil
}

func columnOf(c hive.Column) rows.Column {
	column := rows.Column{Name: c.Name, Type: rows.Text}
	switch c.Type {
	case "TINYINT", "SMALLINT", "INT", "BIGINT":
		column.Type = rows.Int
	case "DECIMAL":
		column.Type = rows.Decimal
	case "FLOAT":
		column.Type, column.Size = rows.Float, 32
	case "DOUBLE":
		column.Type, column.Size = rows.Float, 64
	case "BOOLEAN":
		column.Type = rows.Bool
	case "DATE":
		column.Type = rows.Date
	case "TIMESTAMP":
		column.Type = rows.DateTime
	case "BINARY":
		column.Type = rows.Binary
	}
	return column
}

func (c conn) Query(ctx context.Context, s sql.Statement, begin func([]rows.Column) error, add func(rows.Row) error) error {
	speller := new(rows.Speller)
	return c.Session.Query(ctx, s.Text, func(described []hive.Column) error {
		columns := make([]rows.Column, len(described))
		for i, column := range described {
			columns[i] = columnOf(column)
		}
		return begin(columns)
	}, func(values []any) error {
		row, err := rows.Spell(speller, values)
		if err != nil {
			return err
		}
		return add(row)
	})
}
