package cli

import (
	"github.com/spf13/cobra"

	"github.com/sealane-dev/sealane/internal/api"
	"github.com/sealane-dev/sealane/internal/engine"
)

func (a *app) workersCommand() *cobra.Command {
	return group("workers", "List and manage workers", a.listWorkersCommand,
		a.client("gone WORKER", "Vouch that a silent worker's processes are dead, which ends its attempts as lost", func(s *session, args []string) error {
			none, err := api.DeclareGone.Call(s.ctx, s.api, api.OfWorker{Worker: args[0]})
			return s.done(none, err, "Declared worker %s gone", args[0])
		}))
}

func (a *app) listWorkersCommand() *cobra.Command {
	return a.client("list", "List workers", func(s *session, _ []string) error {
		workers, err := api.ListWorkers.Call(s.ctx, s.api, api.None{})
		return list(s, workers, err, "WORKER IN-TOUCH SLOTS RUNNING", func(w engine.WorkerStatus) []any {
			return []any{w.ID, w.InTouch, w.Slots, w.Running}
		})
	})
}
