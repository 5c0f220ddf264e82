// Package python is the task type that runs a Python script.
package python

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/sealane-dev/sealane/internal/task"
)

// Type is the python task type.
var Type = task.Type{
	Name: "python",
	Doc:  "Run a Python script, which can import modules from the task's folder.",
	New:  func() task.Action { return new(action) },
}

type action struct {
	Script      string `json:"script" short:"true" script:"true" required:"true" doc:"The script. Values reach it as environment variables."`
	Interpreter string `json:"interpreter,omitempty" doc:"The Python to use, on PATH or relative to the task's folder, such as .venv/bin/python. Default: python3."`
}

// launcher runs the script's file as __main__, importing from the working
// folder rather than from the file's own. It leaves no names behind, and takes
// its own frame out of tracebacks.
const launcher = `import os, sys
__file__ = sys.argv[0] = sys.argv.pop()
sys.path[:] = [os.getcwd()] + [p for p in sys.path if p]
sys.excepthook = lambda kind, error, trace, show=sys.excepthook: show(
    kind, error.with_traceback(trace and trace.tb_next), trace and trace.tb_next)
del os, sys
with open(__file__, "rb") as _source:
    _source = _source.read()
exec(compile(globals().pop("_source"), __file__, "exec"))`

func (a *action) Validate() error { return nil }

func (a *action) Run(ctx context.Context, host task.Host) (json.RawMessage, error) {
	path, err := host.TempFile("script.py", []byte(a.Script))
	if err != nil {
		return nil, err
	}
	failure := host.Exec(ctx, cmp.Or(a.Interpreter, "python3"), "-u", "-c", launcher, path)
	output, err := host.Output()
	return output, cmp.Or(failure, err)
}
