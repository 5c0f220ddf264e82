package store

import (
	"context"
	"slices"
	"time"

	"github.com/sealane-dev/sealane/internal/workflow"
)

var localTables = []string{
	`CREATE TABLE IF NOT EXISTS local_runs (
		source TEXT PRIMARY KEY, run BIGINT NOT NULL, definition TEXT NOT NULL, fingerprints BYTEA NOT NULL)`,
}

// A LocalRun is the last run that was made from a file without a server. The
// definition is not kept, only enough to tell what has changed in it since.
type LocalRun struct {
	Source       string // which workflow of which file
	Run          int64
	Definition   string // a hash of all of it
	Fingerprints []workflow.Fingerprint
}

// SetLocalRun replaces the last run of a source.
func SetLocalRun(r LocalRun) Write {
	var joined []byte
	for _, fingerprint := range r.Fingerprints {
		joined = append(joined, fingerprint[:]...)
	}
	return write(`INSERT INTO local_runs (source, run, definition, fingerprints) VALUES (?, ?, ?, ?)
		ON CONFLICT (source) DO UPDATE SET run = excluded.run, definition = excluded.definition, fingerprints = excluded.fingerprints`,
		r.Source, r.Run, r.Definition, joined)
}

// LocalRun returns the last run of a source.
func (s *Store) LocalRun(ctx context.Context, source string) (LocalRun, error) {
	return one(ctx, s, func(scan Scan) (r LocalRun, err error) {
		var joined []byte
		err = scan(&r.Source, &r.Run, &r.Definition, &joined)
		for fingerprint := range slices.Chunk(joined, len(workflow.Fingerprint{})) {
			r.Fingerprints = append(r.Fingerprints, workflow.Fingerprint(fingerprint))
		}
		return r, err
	}, `SELECT source, run, definition, fingerprints FROM local_runs WHERE source = ?`, source)
}

// AbandonRun cancels a run whose process died, and all of whose tasks are known
// to be dead. It needs no definition, since that may be gone.
func AbandonRun(id int64, reason string, now time.Time) []Write {
	return []Write{
		write(`UPDATE attempts SET outcome = 'lost', reason = ?, ended = ? WHERE run = ? AND outcome = ''`, reason, micros(now), id),
		write(`UPDATE tasks SET state = 'cancelled', reason = ?, ended = ? WHERE run = ? AND state IN ('queued', 'running', 'waiting')`, reason, micros(now), id),
		write(`UPDATE runs SET state = 'cancelled', stopping = '', deadline = 0, reason = ?, ended = ? WHERE id = ? AND ended = 0`, reason, micros(now), id),
	}
}
