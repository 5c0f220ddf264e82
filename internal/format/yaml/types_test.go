package yaml_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// The tests have task types of their own, so that they say what tags mean
// whatever the real types come to hold.
var types = task.NewTypes(
	task.Type{Name: "shell", Doc: "Runs a script.", New: func() task.Action { return &shell{} }},
	task.Type{Name: "exec", Doc: "Runs a program.", New: func() task.Action { return &exec{} }},
	task.Type{Name: "probe", Doc: "Has a field of every kind.", New: func() task.Action { return &probe{} }},
)

type idle struct{}

func (idle) Validate() error { return nil }

func (idle) Run(context.Context, task.Host) (json.RawMessage, error) {
	return nil, errors.ErrUnsupported
}

type shell struct {
	idle
	Script string `json:"script" required:"true" short:"true" script:"true" doc:"The script."`
}

type exec struct {
	idle
	Command []string   `json:"command" required:"true" short:"true" doc:"The program and its arguments."`
	Then    [][]string `json:"then,omitempty" doc:"More commands."`
}

func (e *exec) Validate() error {
	if len(e.Command) == 0 {
		return errors.New("the command is empty; name a program")
	}
	return nil
}

type probe struct {
	idle
	Address *netip.Addr         `json:"address,omitempty" doc:"Parsed by its type."`
	Port    uint16              `json:"port,omitempty" doc:"Small | unsigned."`
	Share   float64             `json:"share,omitempty"`
	Verify  *bool               `json:"verify,omitempty"`
	Methods []string            `json:"methods,omitempty" enum:"get,head"`
	Waits   []workflow.Duration `json:"waits,omitempty"`
	Checks  []check             `json:"checks,omitempty"`
	Named   map[string]*check   `json:"named,omitempty"`
	Body    json.RawMessage     `json:"body,omitempty"`
	Args    map[string]any      `json:"args,omitempty"`
}

type check struct {
	Path string `json:"path" required:"true" short:"true"`
	Else *check `json:"else,omitempty"`
}
