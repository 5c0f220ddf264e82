package link_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
)

// submitter keeps a handle between two gates. An attempt that is handed one outputs it.
type submitter struct{}

func init() {
	types["submit"] = task.Type{Name: "submit", New: func() task.Action { return new(submitter) }}
}

func (*submitter) Validate() error { return nil }

func (*submitter) Run(ctx context.Context, host task.Host) (json.RawMessage, error) {
	if handle := host.Handle(); handle != nil {
		return handle, nil
	}
	wait := os.Getenv("WAIT")
	return nil, errors.Join(host.Exec(ctx, wait, "before"), host.Keep(ctx, "job-1"), host.Exec(ctx, wait, "kept"))
}

func TestHandleOutlivesServerAndWorker(t *testing.T) {
	r := newRig(t, "tasks: {work: {submit: {}}}")
	// The first server dies with the request in its hands.
	died := make(chan struct{})
	r.intercept(func(changes []run.Changes, commit func()) error {
		if len(changes) > 0 && slices.ContainsFunc(changes[0].Tasks, func(t run.Task) bool { return t.Remote != nil }) {
			close(died)
			return errors.New("the disk is gone")
		}
		commit()
		return nil
	})
	r.serve()
	r.submit(1)
	r.reached("before")
	worker := r.joined()
	r.open("before")
	<-died
	r.stop()
	r.equal("going on before the handle is stored", exists(r.out, "at-kept"), false)

	r.intercept(nil)
	r.serve()
	r.reached("kept")
	r.signal(worker, syscall.SIGKILL)
	r.ends(1, run.Succeeded)
	work := locked(r, func() run.Task { return r.tasks[task.ID{Run: 1, Task: "work"}] })
	r.equal("what the next attempt was handed", string(work.Output), `"job-1"`)
	r.equal("attempts", work.Attempts, 2)
}
