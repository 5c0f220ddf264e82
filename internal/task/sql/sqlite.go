package sql

import (
	"context"
	"io"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/sqlite"
)

type sqliteSession struct{ *standardSession }

func connectSQLite(ctx context.Context, s *source.Source, _ io.Writer) (session, error) {
	db, err := sqlite.Open(ctx, s)
	if err != nil {
		return nil, err
	}
	conn, err := newStandardSession(ctx, db, func(string) cellKind { return binaryCell }) // only blobs come as bytes
	return sqliteSession{conn}, err
}

func (s sqliteSession) run(ctx context.Context, st statement, out *results) (int64, error) {
	stop, err := sqlite.Watch(ctx, s.conn)
	if err != nil {
		return 0, err
	}
	defer stop()
	return s.standardSession.run(ctx, st, out)
}
