// Package exec is the task type that runs programs directly. No shell sees
// their arguments, so any value is safe in one.
package exec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sealane-dev/sealane/internal/task"
)

// Type is the exec task type.
var Type = task.Type{
	Name: "exec",
	Doc:  "Run a program with arguments, without a shell.",
	New:  func() task.Action { return new(action) },
}

type action struct {
	Command []string   `json:"command" short:"true" required:"true" doc:"The program, on PATH or relative to the task's folder, and its arguments."`
	Then    [][]string `json:"then,omitempty" doc:"Further commands, which run in order while each succeeds."`
}

func (a *action) Validate() error {
	if len(a.Command) == 0 || a.Command[0] == "" {
		return errors.New("the command names no program; write it as [program, argument, ...]")
	}
	for i, command := range a.Then {
		if len(command) == 0 || command[0] == "" {
			return fmt.Errorf("command %d under then names no program; write it as [program, argument, ...]", i+1)
		}
	}
	return nil
}

func (a *action) Run(ctx context.Context, host task.Host) (json.RawMessage, error) {
	failure := host.Exec(ctx, a.Command...)
	for i := 0; failure == nil && i < len(a.Then); i++ {
		if err := host.Exec(ctx, a.Then[i]...); err != nil {
			failure = fmt.Errorf("command %d of %d: %w", i+2, len(a.Then)+1, err)
		}
	}
	output, err := host.Output()
	return output, cmp.Or(failure, err)
}
