//go:build unix

package worker_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/task/exec"
	"github.com/sealane-dev/sealane/internal/task/python"
	"github.com/sealane-dev/sealane/internal/task/shell"
	"github.com/sealane-dev/sealane/internal/worker"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// patience is how long a test waits for something that should happen.
const patience = 30 * time.Second

var firstID = task.ID{Run: 1, Task: "t", Number: 1}

// A rig is a worker whose tasks run in a folder of their own.
type rig struct {
	*worker.Worker
	t       *testing.T
	dir     string
	config  worker.Config
	results chan task.Result
	tapped  tap
}

func configIn(dir string) worker.Config {
	return worker.Config{
		Types:   task.NewTypes(shell.Type, exec.Type, python.Type),
		Scratch: filepath.Join(dir, "scratch"),
		Logs:    filepath.Join(dir, "logs"),
		Folder:  func(context.Context, task.Attempt) (string, error) { return dir, nil },
		Grace:   300 * time.Millisecond,
	}
}

func newRig(t *testing.T, changes ...func(*worker.Config)) *rig {
	r := &rig{t: t, dir: t.TempDir(), results: make(chan task.Result, 100)}
	r.config = configIn(r.dir)
	r.config.Report = func(result task.Result) { r.results <- result }
	r.config.Tap = func(task.ID) io.WriteCloser { return &r.tapped }
	for _, change := range changes {
		change(&r.config)
	}
	r.Worker = worker.New(r.config)
	t.Cleanup(func() {
		r.Kill()
		r.Close()
	})
	return r
}

func attempt(kind string, config map[string]any) task.Attempt {
	encoded, _ := json.Marshal(config)
	return task.Attempt{ID: firstID, Action: workflow.Action{Type: kind, Config: encoded}}
}

func script(text string) task.Attempt { return attempt("shell", map[string]any{"script": text}) }

func command(argv ...string) task.Attempt { return attempt("exec", map[string]any{"command": argv}) }

func (r *rig) run(a task.Attempt) task.Result {
	r.t.Helper()
	r.Start(a)
	return r.next()
}

func (r *rig) next() task.Result {
	r.t.Helper()
	select {
	case result := <-r.results:
		return result
	case <-time.After(patience):
		r.t.Fatalf("no result; the log so far: %s", r.tapped.String())
		return task.Result{}
	}
}

func (r *rig) logPath(id task.ID) string { return filepath.Join(r.config.Logs, id.LogPath()) }

// log reads a result's log from wherever it is.
func (r *rig) log(result task.Result) string {
	r.t.Helper()
	log := string(result.Log)
	if log == "" {
		log = read(r.logPath(result.ID))
	}
	if int64(len(log)) != result.LogSize {
		r.t.Errorf("the log has %d bytes, but LogSize is %d", len(log), result.LogSize)
	}
	return log
}

func (r *rig) expect(result task.Result, outcome task.Outcome, reason string) {
	r.t.Helper()
	if result.Outcome != outcome || !strings.Contains(result.Reason, reason) || result.Ended.IsZero() {
		r.t.Fatalf("got %s (%s) at %v, want %s (%s); log: %.2000s", result.Outcome, result.Reason, result.Ended, outcome, reason, r.log(result))
	}
}

func (r *rig) write(name, content string, mode os.FileMode) {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(content), mode); err != nil {
		r.t.Fatal(err)
	}
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// eventually waits for what other processes do, which sends no event.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

type tap struct {
	mu     sync.Mutex
	text   strings.Builder
	closed int
}

func (t *tap) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *tap) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed++
	return nil
}

func (t *tap) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
