package cli

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sealane-dev/sealane/internal/link"
)

func (a *app) workerCommand() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:    "worker --local ID",
		Short:  "Carry out a server's tasks",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			data, err := a.dataDir()
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
			defer stop()
			return link.RunWorker(ctx, link.WorkerConfig{ID: id, Data: data, Types: taskTypes(), Kinds: sourceKinds(), Log: slog.Default()})
		},
	}
	cmd.Flags().StringVar(&id, "local", "", "the `ID` that the server on this machine gave it")
	_ = cmd.MarkFlagRequired("local")
	return cmd
}
