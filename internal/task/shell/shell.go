// Package shell is the task type that runs a script, exactly as it is written.
package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/sealane-dev/sealane/internal/task"
)

// Type is the shell task type.
var Type = task.Type{
	Name: "shell",
	Doc:  "Run a script under its #! line, or else bash -euo pipefail.",
	New:  func() task.Action { return new(action) },
}

type action struct {
	Script string `json:"script" short:"true" script:"true" required:"true" doc:"The script. Values reach it as environment variables."`
}

func (a *action) Validate() error {
	_, err := Interpreter(a.Script)
	return err
}

// Run starts the interpreter itself rather than executing the file, which
// fails on a noexec mount, and with ETXTBSY while a fork still holds it open.
func (a *action) Run(ctx context.Context, host task.Host) (json.RawMessage, error) {
	interpreter, err := Interpreter(a.Script)
	if err != nil {
		return nil, err
	}
	path, err := host.TempFile("script", []byte(a.Script))
	if err != nil {
		return nil, err
	}
	failure := host.Exec(ctx, append(interpreter, path)...)
	output, err := host.Output()
	return output, cmp.Or(failure, err)
}

// Interpreter reads a script's #! line as Linux does: a program, then at most one
// argument, which may hold spaces.
func Interpreter(script string) ([]string, error) {
	line, _, _ := strings.Cut(script, "\n")
	line, ok := strings.CutPrefix(line, "#!")
	if !ok {
		return []string{"bash", "-euo", "pipefail"}, nil
	}
	if strings.HasSuffix(line, "\r") {
		return nil, errors.New("the script has Windows (CRLF) line ends, which break its #! line; save it with LF")
	}
	const blanks = " \t"
	if line = strings.Trim(line, blanks); line == "" {
		return nil, errors.New("the script's #! line names no interpreter; write one, such as #!/bin/sh")
	}
	if i := strings.IndexAny(line, blanks); i >= 0 {
		return []string{line[:i], strings.TrimLeft(line[i:], blanks)}, nil
	}
	return []string{line}, nil
}
