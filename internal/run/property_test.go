package run_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// TestProperties plays random graphs, outcomes, requests and crashes. It judges
// only what was committed, since nothing else may be acted on.
func TestProperties(t *testing.T) {
	seeds := 500
	if os.Getenv("SEALANE_SLOW") != "" {
		seeds = 10_000
	}
	for seed := range uint64(seeds) {
		w := newWorld(t, seed)
		for range 60 {
			w.turn(true)
		}
		// Left alone, every run ends.
		_ = w.state.Resume(w.now) // refused if it has ended
		w.commit()
		for turns := 0; !w.journal.run.State.Ended(); turns++ {
			w.want(turns < 1000, "the run does not end")
			w.turn(false)
		}
	}
}

type world struct {
	*rand.Rand
	t       *testing.T
	graph   *workflow.Graph
	state   *run.State
	journal *journal
	now     time.Time
	slots   int
	history []string
	used    map[task.ID]bool // attempts
	done    map[task.ID]bool // tasks and shards that succeeded, and must not run again
	freed   map[string]bool  // tasks that this turn may have made to run again
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), t: t, journal: newJournal(), now: epoch,
		used: map[task.ID]bool{}, done: map[task.ID]bool{}, freed: map[string]bool{},
	}
	text := w.definition()
	w.graph, w.slots = compile(t, text), 1+w.IntN(4)
	spec := run.Spec{ID: 1, Time: epoch, Date: epoch, Backfill: w.Int64N(2)}
	if w.IntN(10) == 0 {
		spec.Only = []string{w.anyTask(), w.anyTask()}
	}
	w.note("seed %d, %d slots, only %v\n%s", seed, w.slots, spec.Only, text)
	w.state = run.New(w.graph, spec)
	w.commit()
	return w
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) anyTask() string { return oneOf(w, w.graph.TaskNames()...) }

func (w *world) definition() string {
	text := fmt.Sprintf("on_failure: %s\n%stasks:\n", oneOf(w, "continue", "continue", "finish", "cancel"), oneOf(w, "", "", "", "timeout: 5m\n"))
	all := make([][]string, 1+w.IntN(8)) // each task's needs
	for i := range all {
		for parent := range i {
			if w.IntN(3) == 0 {
				all[i] = append(all[i], fmt.Sprint("t", parent))
			}
		}
	}
	for i, needs := range all {
		var keys, cases []string
		for child := range all {
			if slices.Contains(all[child], fmt.Sprint("t", i)) && w.IntN(4) > 0 {
				cases = append(cases, fmt.Sprintf("{if: '%t', then: t%d}", w.IntN(2) == 0, child))
			}
		}
		sometimes := func(odds int, choices ...string) bool {
			chosen := w.IntN(odds) == 0
			if chosen {
				keys = append(keys, oneOf(w, choices...))
			}
			return chosen
		}
		over := "3"
		if len(needs) > 0 {
			keys = append(keys, "needs: ["+strings.Join(needs, ", ")+"]")
			output := "tasks." + oneOf(w, needs...) + ".outputs"
			over = oneOf(w, over, "len(toJSON("+output+")) % 4")
			sometimes(3, "when: all_done", "when: all_failed", "when: any_succeeded", "when: any_failed")
			sometimes(8, "if: 'len(toJSON("+output+")) % 2 == 0'", "if: '"+output+".missing'")
		}
		sometimes(12, "disabled: true")
		sometimes(8, "allow_failure: true")
		sometimes(8, "latest_only: true", "priority: 1")
		switch {
		case sometimes(6, "noop: {}", "sleep: 1m"):
		case len(cases) > 0 && sometimes(3, "switch: ["+strings.Join(cases, ", ")+"]"):
		case sometimes(8, "wait: {file: x, every: 20s}"):
			sometimes(2, "timeout: 1m")
		case sometimes(5, "wait: other", "approval: go", "workflow: other", "workflow: other, shards: {over: '"+over+"', parallel: 2}"):
			sometimes(2, "timeout: 1m")
			sometimes(3, "retry: 1", "retry: {times: 2, delay: 30s}")
		default:
			keys = append(keys, oneOf(w, "shell: x", "shell: x", "variants: {a: {shell: x}, b: {shell: x}}, pick: {failover: true}"))
			sometimes(3, "retry: 1", "retry: {times: 2, delay: 30s}")
			sometimes(4, "shards: {over: '"+over+"'}", "shards: {over: '"+over+"', parallel: 1}")
		}
		text += fmt.Sprintf("  t%d: {%s}\n", i, strings.Join(keys, ", "))
	}
	return text
}

func (w *world) note(format string, args ...any) {
	w.history = append(w.history, fmt.Sprintf(format, args...))
}

func (w *world) want(holds bool, format string, args ...any) {
	w.t.Helper()
	if !holds {
		w.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), strings.Join(w.history, "\n"))
	}
}

// turn applies a few events, and then commits them or loses them.
func (w *world) turn(meddle bool) {
	for range 1 + w.IntN(3) {
		switch event := w.IntN(10); {
		case event < 6:
			w.result()
		case event < 8 || !meddle:
			w.now = w.now.Add(time.Duration(w.IntN(60)) * time.Second)
			w.note("tick %s", w.now.Sub(epoch))
			w.state.Tick(w.now)
		default:
			w.request()
		}
	}
	w.state.Start(w.now)
	for _, a := range begin(w.state, w.slots, w.now) {
		w.note("begin %v", a.ID)
	}
	if meddle && w.IntN(8) == 0 {
		w.note("crash")
		w.state = w.journal.restore(w.graph)
		clear(w.freed)
	} else {
		w.commit()
	}
}

// result reports on an attempt that a worker has been given.
func (w *world) result() {
	if len(w.journal.running) == 0 {
		return
	}
	result := task.Result{
		ID:      oneOf(w, slices.SortedFunc(maps.Keys(w.journal.running), task.ID.Compare)...),
		Outcome: oneOf(w, task.Succeeded, task.Succeeded, task.Succeeded, task.Failed, task.Lost, task.Cancelled),
		Output:  json.RawMessage(`{"n":"` + strings.Repeat("x", w.IntN(4)) + `"}`),
	}
	w.now = w.now.Add(time.Millisecond)
	result.ExitCode = w.IntN(4)
	if result.Released = w.IntN(6) == 0; w.IntN(4) == 0 && !isHeld(w.journal.running[result.ID]) {
		w.note("keep %v", result.ID)
		_ = w.state.Keep(result.ID, result.Output) // refused if it has ended in this turn
	}
	w.note("%s %v, released %t", result.Outcome, result.ID, result.Released)
	w.state.Finish(result, w.now)
	w.want(!w.state.Finish(result, w.now), "a result counted twice")
}

func (w *world) request() {
	name, before := w.anyTask(), snapshot(w.state)
	var err error
	verb := oneOf(w, "pause", "resume", "resume", "cancel", "retry", "retry", "rerun", "mark", "decide", "decide")
	w.note("%s %s", verb, name)
	switch verb {
	case "pause":
		err = w.state.Pause("paused")
	case "resume":
		err = w.state.Resume(w.now)
	case "cancel":
		err = w.state.Cancel("cancelled", w.now)
	case "retry":
		err = w.state.Retry(w.now)
	case "mark":
		err = w.state.Mark(name, "marked", w.now)
	case "decide":
		err = w.state.Decide(name, w.IntN(2) == 0, "decided", w.now)
	case "rerun":
		if err = w.state.Rerun([]string{name}, w.now); err == nil {
			from, _ := w.graph.Find(name)
			for i, follows := range w.graph.Downstream(from) {
				w.freed[w.graph.Nodes[i].Name] = w.freed[w.graph.Nodes[i].Name] || follows
			}
		}
	}
	if err != nil {
		w.note("  refused: %v", err)
		w.want(reflect.DeepEqual(before, snapshot(w.state)), "a refused request changed the run")
	}
}

func snapshot(s *run.State) []any {
	return []any{s.Run(), slices.Collect(s.Tasks), s.Running()}
}

func (w *world) commit() {
	w.note("commit")
	c := w.state.Drain()
	w.journal.commit(c)
	// A shard's success stands only as long as the list that it came from.
	for _, t := range c.Tasks {
		if i, _ := w.graph.Find(t.Name); t.Shard > 0 && t.State != run.Succeeded && len(w.graph.Nodes[i].Reads) > 0 {
			delete(w.done, keyOf(t))
		}
	}
	maps.DeleteFunc(w.done, func(key task.ID, _ bool) bool { return w.freed[key.Task] })
	for _, a := range c.Attempts {
		key := task.ID{Task: a.ID.Task, Shard: a.ID.Shard}
		if a.Outcome == "" {
			w.checkStart(a.ID, key)
		} else if a.Outcome == task.Succeeded && w.journal.state(key) == run.Succeeded {
			w.done[key] = true
		}
	}
	clear(w.freed)

	live, restored := snapshot(w.state), snapshot(w.journal.restore(w.graph))
	w.want(reflect.DeepEqual(live, restored), "the restored run differs:\n%+v\n%+v", live, restored)
	w.want(len(w.state.Running()) == len(w.journal.running), "an attempt was forgotten, or a task has two")
	busy := false
	for t := range w.state.Tasks {
		i, _ := w.graph.Find(t.Name)
		busy = busy || (t.State == run.Queued || t.State == run.Running) && t.Shards == 0 && !w.graph.Nodes[i].Held()
	}
	w.want(w.state.Busy() == busy, "the run is wrong about whether it wants workers")
	if state := w.journal.run.State; state.Ended() {
		w.want(len(w.journal.running) == 0, "the run ended before its attempts")
		for t := range w.state.Tasks {
			w.want(t.State.Ended() || t.Shard > 0, "the run ended with %s %s", t.Name, t.State)
			fine := t.State == run.Succeeded || t.State == run.Skipped || t.Excused || t.Shard > 0
			w.want(fine || state != run.Succeeded, "the run succeeded with %s %s", t.Name, t.State)
		}
	}
}

func (w *world) checkStart(id, key task.ID) {
	w.want(!w.used[id], "attempt %v began twice", id)
	w.used[id] = true
	w.want(!w.done[key], "%v runs again after its success", id)
	w.want(w.journal.run.State == run.Running && (w.journal.run.Stopping == "" || w.state.Handle(id) != nil), "%v began in a run that is %+v", id, w.journal.run)
	_, err := w.state.Scope(id)
	w.want(err == nil, "%v has no scope: %v", id, err)
	i, _ := w.graph.Find(id.Task)
	n := &w.graph.Nodes[i]
	w.want(n.Held() == isHeld(w.journal.running[id]), "%v went to the wrong hands", id)
	w.want(!n.LatestOnly || w.journal.run.Backfill == 0, "%v began in a backfill", id)
	for _, need := range n.Needs {
		parent := w.journal.tasks[task.ID{Task: need}]
		w.want(!strings.Contains(string(parent.Output), `"`+id.Task+`"`), "%v began though %s chose %s", id, need, parent.Output)
		w.want(parent.State.Ended(), "%v began before %s ended", id, need)
		fine := parent.State == run.Succeeded || parent.State == run.Skipped || parent.Excused
		w.want(fine || n.When != "", "%v began though %s is %s", id, need, parent.State)
	}
}
