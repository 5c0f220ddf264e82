package api

import "github.com/sealane-dev/sealane/internal/engine"

// OfWorker names a worker.
type OfWorker struct {
	Worker string `path:"worker"`
}

// The routes of workers.
var (
	ListWorkers = route("GET /workers", "list-workers", "List workers", func(c *caller, _ None) ([]engine.WorkerStatus, error) {
		return c.Workers(c.actor)
	})

	DeclareGone = route("POST /workers/{worker}/gone", "declare-gone", "End a silent worker's attempts as lost", func(c *caller, in OfWorker) (None, error) {
		return None{}, c.DeclareGone(c.actor, in.Worker)
	})
)
