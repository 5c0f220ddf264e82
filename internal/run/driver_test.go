package run_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/format/yaml"
	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/task/shell"
	"github.com/sealane-dev/sealane/internal/workflow"
)

var epoch = time.Date(2027, 1, 31, 2, 0, 0, 0, time.UTC)

func compile(t *testing.T, text string) *workflow.Graph {
	t.Helper()
	_, graph, problems := yaml.Read("test.yaml", []byte(text), task.NewTypes(shell.Type))
	if graph == nil {
		t.Fatalf("%v\n%s", problems, text)
	}
	return graph
}

// A journal holds what a store would: the drained records, and nothing else.
type journal struct {
	run     run.Run
	tasks   map[task.ID]run.Task
	running map[task.ID]run.Attempt
}

func newJournal() *journal {
	return &journal{tasks: map[task.ID]run.Task{}, running: map[task.ID]run.Attempt{}}
}

func keyOf(t run.Task) task.ID { return task.ID{Task: t.Name, Shard: t.Shard} }

func (j *journal) commit(c run.Changes) {
	if c.RunChanged {
		j.run = c.Run
	}
	for _, t := range c.Tasks {
		j.tasks[keyOf(t)] = t
	}
	for _, a := range c.Attempts {
		if j.running[a.ID] = a; a.Outcome != "" {
			delete(j.running, a.ID)
		}
	}
}

func (j *journal) state(key task.ID) run.Phase { return cmp.Or(j.tasks[key].State, run.Pending) }

func (j *journal) records() []run.Task {
	return slices.SortedFunc(maps.Values(j.tasks), func(a, b run.Task) int { return keyOf(a).Compare(keyOf(b)) })
}

func (j *journal) restore(g *workflow.Graph) *run.State {
	return run.Restore(g, j.run, j.records(), slices.Collect(maps.Values(j.running)))
}

func isHeld(a run.Attempt) bool { return a.Worker == "" }

// begin starts queued work, as the engine would, on the first variant that is left.
func begin(s *run.State, slots int, now time.Time) (begun []run.Attempt) {
	for id, held := s.BeginHeld(now); held; id, held = s.BeginHeld(now) {
		begun = append(begun, run.Attempt{Result: task.Result{ID: id}})
	}
	for len(slices.DeleteFunc(s.Running(), isHeld)) < slots {
		work, found := s.Take()
		if !found {
			break
		}
		variant := ""
		for _, v := range slices.Backward(work.Node.Variants) {
			if !slices.Contains(work.Tried, v.Name) {
				variant = v.Name
			}
		}
		if work.Remote != nil {
			variant = work.Remote.Variant
		}
		if s.CanBegin(work) {
			begun = append(begun, s.Begin(work, "worker", variant, now))
		}
	}
	return begun
}
