package sql

import (
	"context"
	"errors"
	"io"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/hive"
)

type hiveSession struct{ *hive.Session }

func connectHive(ctx context.Context, s *source.Source, _ io.Writer) (session, error) {
	conn, err := hive.Connect(ctx, s)
	return hiveSession{conn}, err
}

func (h hiveSession) close() { h.Close() }

func (h hiveSession) run(ctx context.Context, s statement, out *results) (int64, error) {
	var row []cell
	var columns []column
	err := h.Query(ctx, s.text, func(described []hive.Column) error {
		// Spark gives other statements a result too, which would replace the last real one.
		if s.changesRows() || s.is("create", "drop", "alter", "use", "truncate") {
			return nil
		}
		row, columns = newRow(len(described))
		names := make([]string, len(described))
		for i, c := range described {
			names[i], columns[i].kind = c.Name, map[string]cellKind{"DECIMAL": numberCell, "BINARY": binaryCell}[c.Type]
		}
		return out.begin(names)
	}, func(values []any) error {
		if row == nil {
			return nil
		}
		for i, value := range values {
			if err := columns[i].Scan(value); err != nil {
				return err
			}
		}
		return out.add(row)
	})
	if errors.Is(err, hive.ErrCancelled) {
		return 0, errStopped
	} else if err != nil && ctx.Err() != nil {
		return 0, notStopped(err)
	}
	return unknown, err
}
