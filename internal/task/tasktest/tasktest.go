// Package tasktest runs one attempt on a real worker, for the tests of a task type.
package tasktest

import (
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/format/yaml"
	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/worker"
)

// patience bounds every wait. Only a test that is about to fail reaches it.
const patience = 3 * time.Minute

// A Rig makes attempts at tasks of one type, whose source is named "it".
type Rig struct {
	Type task.Type
	Kind *source.Kind
	URL  string
	// Attempt is the model of each attempt, for its Env, Dir, Timeout and Handle.
	task.Attempt
	// Keep, if set, sees each handle before it is stored, and may refuse it.
	Keep func(json.RawMessage) error
}

// Problems returns what is wrong with a task's keys, given as YAML in one line.
func (r Rig) Problems(config string) error {
	_, _, problems := yaml.Read("test.yaml", r.workflow(config), task.NewTypes(r.Type))
	return problems.Err()
}

func (r Rig) workflow(config string) []byte {
	return []byte("params: {p: x}\ntasks:\n  job:\n    " + r.Type.Name + ":\n      " + strings.ReplaceAll(config, "\n", "\n      "))
}

// An Attempt is in progress.
type Attempt struct {
	t      *testing.T
	id     task.ID
	worker *worker.Worker
	ended  chan struct{}
	result task.Result

	mu  sync.Mutex
	log strings.Builder
}

// Start begins an attempt at a task whose keys are given as YAML.
func (r Rig) Start(t *testing.T, config string) *Attempt {
	t.Helper()
	types := task.NewTypes(r.Type)
	_, graph, problems := yaml.Read("test.yaml", r.workflow(config), types)
	if graph == nil {
		t.Fatal(problems)
	}
	a := &Attempt{t: t, id: task.ID{Run: 7, Task: "job", Number: 1}, ended: make(chan struct{})}
	folder := t.TempDir()
	a.worker = worker.New(worker.Config{
		Types: types, Kinds: source.Kinds{r.Kind}, Scratch: t.TempDir(), Logs: t.TempDir(),
		Folder: func(context.Context, task.Attempt) (string, error) { return folder, nil },
		Tap:    func(task.ID) io.WriteCloser { return tap{a} },
		Report: func(result task.Result) { a.result = result; close(a.ended) },
		Keep: func(_ context.Context, _ task.ID, handle json.RawMessage) error {
			if r.Keep == nil {
				return nil
			}
			return r.Keep(handle)
		},
	})
	t.Cleanup(a.worker.Close)
	r.ID, r.Action, r.Sources = a.id, graph.Nodes[0].Action, map[string]string{"it": r.URL}
	a.worker.Start(r.Attempt)
	return a
}

type tap struct{ *Attempt }

func (t tap) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.log.Write(p)
}

func (tap) Close() error { return nil }

// Log returns the log so far.
func (a *Attempt) Log() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.log.String()
}

// Await returns a pattern's match and groups, once the log has it.
func (a *Attempt) Await(pattern string) []string {
	a.t.Helper()
	wanted, deadline := regexp.MustCompile("(?m)"+pattern), time.After(patience)
	for over := false; ; {
		if match := wanted.FindStringSubmatch(a.Log()); match != nil {
			return match
		} else if over {
			a.t.Fatalf("no %q in the log (%s):\n%s", pattern, a.result.Reason, a.Log())
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-a.ended:
			over = true
		case <-deadline:
			a.t.Fatalf("gave up waiting for %q in the log:\n%s", pattern, a.Log())
		}
	}
}

// Stop cancels the attempt.
func (a *Attempt) Stop() *Attempt {
	a.worker.Stop(a.id)
	return a
}

// Ends waits for the result. The pattern must match its output if it
// succeeded, and else its reason.
func (a *Attempt) Ends(outcome task.Outcome, pattern string) task.Result {
	a.t.Helper()
	select {
	case <-a.ended:
	case <-time.After(patience):
		a.t.Fatalf("gave up waiting for the end of the attempt:\n%s", a.Log())
	}
	said := a.result.Reason
	if a.result.Outcome == task.Succeeded {
		said = string(a.result.Output)
	}
	if a.result.Outcome != outcome || !regexp.MustCompile(pattern).MatchString(said) {
		a.t.Fatalf("the attempt %s: %s\nwant %s: %s\n%s", a.result.Outcome, said, outcome, pattern, a.Log())
	}
	return a.result
}
