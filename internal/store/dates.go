package store

import (
	"context"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
)

var dateTables = []string{
	// Which business dates a run's waits were met by.
	`CREATE TABLE IF NOT EXISTS consumed (
		workflow BIGINT NOT NULL, period TEXT NOT NULL, run BIGINT NOT NULL, PRIMARY KEY (workflow, period, run))`,
}

// A Date is one business date of one workflow.
type Date struct {
	Workflow int64
	Period   string // as in [run.Spec]
}

// counts leaves out runs that were cancelled before they could touch any data.
const counts = `period <> '' AND NOT (state = 'cancelled' AND started = 0)`

// Standing returns, by period, the run that stands for each business date from
// first to last: one in progress, or else the one that started last.
func (s *Store) Standing(ctx context.Context, workflow int64, first, last string) (map[string]Run, error) {
	list, err := runs.all(ctx, s, `WHERE workflow = ? AND period >= ? AND period <= ? AND `+counts+`
		ORDER BY period, CASE WHEN ended = 0 THEN 1 ELSE 0 END, started, id`, workflow, first, last)
	standing := make(map[string]Run, len(list))
	for _, r := range list {
		standing[r.Period] = r
	}
	return standing, err
}

// RunBefore returns a run for the latest business date before the given one.
func (s *Store) RunBefore(ctx context.Context, date Date) (Run, error) {
	return runs.one(ctx, s, `WHERE workflow = ? AND period < ? AND period <> '' ORDER BY period DESC LIMIT 1`, date.Workflow, date.Period)
}

// Task returns the record of one task of a run.
func (s *Store) Task(ctx context.Context, id int64, name string) (run.Task, error) {
	row, err := tasks.one(ctx, s, `WHERE run = ? AND name = ? AND shard = 0`, id, name)
	return row.Task, err
}

// Consume records that a run goes on from these business dates as they are now.
func Consume(id int64, dates []Date) []Write {
	consumed := Write{SQL: `INSERT INTO consumed (workflow, period, run) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`}
	for _, d := range dates {
		consumed.Rows = append(consumed.Rows, []any{d.Workflow, d.Period, id})
	}
	return []Write{consumed, write(`UPDATE runs SET stale = 0 WHERE id = ? AND stale <> 0`, id)}
}

// MarkStale flags the runs that consumed these business dates, those that
// consumed theirs, and so on.
func MarkStale(dates []Date) Write {
	w := Write{SQL: `WITH RECURSIVE spoilt (id) AS (
			SELECT run FROM consumed WHERE workflow = ? AND period = ?
			UNION
			SELECT c.run FROM spoilt s JOIN runs r ON r.id = s.id JOIN consumed c ON c.workflow = r.workflow AND c.period = r.period)
		UPDATE runs SET stale = 1 WHERE id IN (SELECT id FROM spoilt)`}
	for _, d := range dates {
		w.Rows = append(w.Rows, []any{d.Workflow, d.Period})
	}
	return w
}

// SetCaller records which attempt a run now answers to.
func SetCaller(id int64, caller task.ID) Write {
	return write(`UPDATE runs SET caller = ? WHERE id = ?`, toJSON(caller), id)
}
