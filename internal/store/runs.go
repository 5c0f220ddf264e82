package store

import (
	"context"
	"time"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/workflow"
)

var runTables = []string{
	`CREATE TABLE IF NOT EXISTS runs (
		id BIGINT PRIMARY KEY, project BIGINT NOT NULL, workflow BIGINT NOT NULL, version BIGINT NOT NULL,
		inherited TEXT NOT NULL, continues BIGINT NOT NULL, actor TEXT NOT NULL, start_key TEXT NOT NULL, submitted BIGINT NOT NULL,
		params TEXT NOT NULL, logical_time BIGINT NOT NULL, business_date BIGINT NOT NULL, only_tasks TEXT NOT NULL,
		files TEXT NOT NULL, dir TEXT NOT NULL,
		state TEXT NOT NULL, reason TEXT NOT NULL, stopping TEXT NOT NULL,
		started BIGINT NOT NULL, ended BIGINT NOT NULL, deadline BIGINT NOT NULL)`,
	`CREATE TABLE IF NOT EXISTS tasks (
		run BIGINT NOT NULL, name TEXT NOT NULL, shard BIGINT NOT NULL,
		state TEXT NOT NULL, reason TEXT NOT NULL, excused BIGINT NOT NULL,
		attempts BIGINT NOT NULL, failures BIGINT NOT NULL, tried TEXT NOT NULL, shards BIGINT NOT NULL,
		wake BIGINT NOT NULL, output BYTEA, started BIGINT NOT NULL, ended BIGINT NOT NULL,
		PRIMARY KEY (run, name, shard))`,
	`CREATE TABLE IF NOT EXISTS attempts (
		run BIGINT NOT NULL, task TEXT NOT NULL, shard BIGINT NOT NULL, number BIGINT NOT NULL,
		worker TEXT NOT NULL, variant TEXT NOT NULL, outcome TEXT NOT NULL, reason TEXT NOT NULL, exit_code BIGINT NOT NULL,
		started BIGINT NOT NULL, ended BIGINT NOT NULL, log_size BIGINT NOT NULL, log BYTEA,
		PRIMARY KEY (run, task, shard, number))`,
}

// A Run is a run's record with where it came from.
type Run struct {
	run.Run
	Project   int64
	Version   int
	Inherited workflow.Inherited // the project's settings when it was submitted
	Continues int64              // the run whose successes it kept, if any
	Actor     string
	Key       string // starting the workflow again with the same key gives this run
	Submitted time.Time
}

const runColumns = `id, project, workflow, version, inherited, continues, actor, start_key, submitted,
	params, logical_time, business_date, only_tasks, files, dir, state, reason, stopping, started, ended, deadline`

// AddRun stores a new run as queued. The journal keeps its state from then on.
func AddRun(r Run) Write {
	return write(`INSERT INTO runs (`+runColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.ID, r.Project, r.Workflow, r.Version, toJSON(r.Inherited), r.Continues, r.Actor, r.Key, micros(r.Submitted),
		toJSON(r.Params), micros(r.Time), micros(r.Date), toJSON(r.Only), r.Files, r.Dir, string(run.Queued), "", "", 0, 0, 0)
}

func readRun(scan Scan) (r Run, err error) {
	err = fields(scan, &r.ID, &r.Project, &r.Workflow, &r.Version, asJSON{&r.Inherited}, &r.Continues, &r.Actor, &r.Key, &r.Submitted,
		asJSON{&r.Params}, &r.Time, &r.Date, asJSON{&r.Only}, &r.Files, &r.Dir,
		(*string)(&r.State), &r.Reason, (*string)(&r.Stopping), &r.Started, &r.Ended, &r.Deadline)
	return r, err
}

// Run returns one run.
func (s *Store) Run(ctx context.Context, id int64) (Run, error) {
	return one(ctx, s, readRun, `SELECT `+runColumns+` FROM runs WHERE id = ?`, id)
}

// LastRunID returns the highest ID in use, or 0.
func (s *Store) LastRunID(ctx context.Context) (int64, error) {
	return s.number(ctx, `SELECT COALESCE(MAX(id), 0) FROM runs`)
}
