// Package testsource is the task type that tests a source's connection, from
// the worker that would use it.
package testsource

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/sealane-dev/sealane/internal/source/network"
	"github.com/sealane-dev/sealane/internal/task"
)

// Type is the test_source task type. Its output is {"server": "..."}.
var Type = task.Type{
	Name: "test_source",
	Doc:  "Connect to a source, and fail with the cause if that is not possible.",
	New:  func() task.Action { return new(action) },
}

type action struct {
	Source string `json:"source" short:"true" required:"true" source:"*" doc:"The source's name."`
}

func (*action) Validate() error { return nil }

func (a *action) Run(ctx context.Context, host task.Host) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, network.ConnectTimeout)
	defer cancel()
	s := host.Source(a.Source)
	server, err := s.Kind.Test(ctx, s)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(host, "Connected to %s: %s\n", s, server)
	return json.Marshal(map[string]string{"server": server})
}
