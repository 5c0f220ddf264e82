package store

import (
	"context"
	"slices"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
)

// Commit makes the store an engine's journal.
func (s *Store) Commit(ctx context.Context, writes []Write, changes []run.Changes) error {
	runs := Write{SQL: `UPDATE runs SET state = ?, reason = ?, stopping = ?, started = ?, ended = ?, deadline = ? WHERE id = ?`}
	tasks := Write{SQL: `INSERT INTO tasks (run, ` + taskColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (run, name, shard) DO UPDATE SET state = excluded.state, reason = excluded.reason, excused = excluded.excused,
		attempts = excluded.attempts, failures = excluded.failures, tried = excluded.tried, shards = excluded.shards,
		wake = excluded.wake, output = excluded.output, started = excluded.started, ended = excluded.ended`}
	attempts := Write{SQL: `INSERT INTO attempts (` + attemptColumns + `, log) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (run, task, shard, number) DO UPDATE SET outcome = excluded.outcome, reason = excluded.reason,
		exit_code = excluded.exit_code, ended = excluded.ended, log_size = excluded.log_size, log = excluded.log`}
	for i := range changes {
		c := &changes[i]
		if r := &c.Run; c.RunChanged {
			runs.Rows = append(runs.Rows, []any{
				string(r.State), r.Reason, string(r.Stopping), micros(r.Started), micros(r.Ended), micros(r.Deadline), r.ID,
			})
		}
		for _, t := range c.Tasks {
			tried := "null"
			if t.Tried != nil {
				tried = toJSON(t.Tried)
			}
			tasks.Rows = append(tasks.Rows, []any{
				c.Run.ID, t.Name, t.Shard, string(t.State), t.Reason, flag(t.Excused), t.Attempts, t.Failures, tried, t.Shards,
				micros(t.Wake), []byte(t.Output), micros(t.Started), micros(t.Ended),
			})
		}
		for _, a := range c.Attempts {
			attempts.Rows = append(attempts.Rows, []any{
				a.ID.Run, a.ID.Task, a.ID.Shard, a.ID.Number, a.Worker, a.Variant, string(a.Outcome), a.Reason, a.ExitCode,
				micros(a.Started), micros(a.Ended), a.LogSize, a.Log,
			})
		}
	}
	return s.db.Commit(ctx, append(slices.Clip(writes), runs, tasks, attempts))
}

const (
	taskColumns    = `name, shard, state, reason, excused, attempts, failures, tried, shards, wake, output, started, ended`
	attemptColumns = `run, task, shard, number, worker, variant, outcome, reason, exit_code, started, ended, log_size`
)

// Tasks returns the records of a run's tasks and shards.
func (s *Store) Tasks(ctx context.Context, id int64) ([]run.Task, error) {
	return all(ctx, s, func(scan Scan) (t run.Task, err error) {
		err = fields(scan, &t.Name, &t.Shard, (*string)(&t.State), &t.Reason, &t.Excused, &t.Attempts, &t.Failures, asJSON{&t.Tried},
			&t.Shards, &t.Wake, (*[]byte)(&t.Output), &t.Started, &t.Ended)
		return t, err
	}, `SELECT `+taskColumns+` FROM tasks WHERE run = ? ORDER BY name, shard`, id)
}

func readAttempt(scan Scan) (a run.Attempt, err error) {
	err = fields(scan, &a.ID.Run, &a.ID.Task, &a.ID.Shard, &a.ID.Number, &a.Worker, &a.Variant, (*string)(&a.Outcome), &a.Reason,
		&a.ExitCode, &a.Started, &a.Ended, &a.LogSize, &a.Log)
	return a, err
}

// RunningAttempts returns the attempts of a run that have no outcome.
func (s *Store) RunningAttempts(ctx context.Context, id int64) ([]run.Attempt, error) {
	return all(ctx, s, readAttempt, `SELECT `+attemptColumns+`, log FROM attempts WHERE run = ? AND outcome = ''`, id)
}

// Attempt returns one attempt with its log, if that is small.
func (s *Store) Attempt(ctx context.Context, id task.ID) (run.Attempt, error) {
	return one(ctx, s, readAttempt, `SELECT `+attemptColumns+`, log FROM attempts WHERE run = ? AND task = ? AND shard = ? AND number = ?`,
		id.Run, id.Task, id.Shard, id.Number)
}
