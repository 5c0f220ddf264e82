package table

import (
	"context"
	"fmt"

	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// markers has a row for each published transfer, committed with its rows. Its
// key also refuses a second commit from an attempt that was thought dead.
const markers = "sealane_transfers"

func (w *Writer) prepareMarkers(ctx context.Context) error {
	const probe = "INSERT INTO %s SELECT * FROM %[1]s WHERE 1 = 0"
	if w.conn.Exec(ctx, Statement(probe, markers)) == nil {
		return nil
	}
	err := w.conn.Exec(ctx, Statement(`CREATE TABLE %s (id CHAR(26) PRIMARY KEY, written BIGINT NOT NULL, rejected BIGINT NOT NULL,
		finished SMALLINT NOT NULL, published TIMESTAMP DEFAULT CURRENT_TIMESTAMP) /*! ENGINE=InnoDB */`, markers))
	if err != nil && w.conn.Exec(ctx, Statement(probe, markers)) == nil {
		return nil // another transfer has just made it
	}
	return err
}

// mark comes before after, in which MySQL's DDL would commit the rows early.
func (w *Writer) mark(ctx context.Context, totals rows.Totals) error {
	err := w.conn.Exec(ctx, Statement("INSERT INTO %s (id, written, rejected, finished) VALUES ('%s', %d, %d, %d)",
		markers, w.job.ID, totals.Rows, totals.Rejected, 1-min(len(w.after), 1)))
	if err != nil {
		return fmt.Errorf("write the marker: %w", err)
	}
	return nil
}

// findMarker also finishes a transfer whose rows were committed before after had ended.
func (w *Writer) findMarker(ctx context.Context) (*rows.Totals, error) {
	found, err := Strings(ctx, w.conn, fmt.Sprintf("SELECT written, rejected, finished FROM %s WHERE id = '%s'", markers, w.job.ID))
	if err != nil {
		return nil, fmt.Errorf("find out whether an earlier attempt published: %w", err)
	}
	if len(found) == 0 {
		return nil, nil
	}
	var totals rows.Totals
	if _, err := fmt.Sscan(found[0][0]+" "+found[0][1], &totals.Rows, &totals.Rejected); err != nil || found[0][2] != "0" {
		return &totals, err
	}
	fmt.Fprintln(w.job.Log, "the rows are published, and after had not ended; running it again")
	if err := w.conn.Begin(ctx); err != nil {
		return nil, err
	}
	return &totals, w.finish(ctx, true)
}
