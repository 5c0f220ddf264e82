package control_test

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sealane-dev/sealane/internal/engine"
	"github.com/sealane-dev/sealane/internal/store"
	"github.com/sealane-dev/sealane/internal/task"
)

// A worker outlives servers, and runs nothing. It takes a shell task's script
// for an order:
//
//	ok           succeed at once, with the environment's variables as outputs
//	fail [TEXT]  fail at once, with the text as its log
//	hang         go on until [rig.finish], or until it is stopped
//	take 5m      succeed after that long
type worker struct {
	rig *rig

	mu       sync.Mutex
	engine   *engine.Engine
	store    *store.Store
	slots    int
	scripts  map[string]string
	held     map[task.ID]*attempt // until its result is stored
	attempts []*attempt
	reported int // how many of those rig.expectStarts has seen
}

// An attempt is one that the worker was given.
type attempt struct {
	task.Attempt
	name   string // as in "sales.load 01-04": workflow, task, business date and any hour but 0
	env    map[string]string
	at     time.Time
	result *task.Result
}

// is takes a whole name, or one without its date.
func (a *attempt) is(name string) bool { return a.name == name || strings.HasPrefix(a.name, name+" ") }

func newWorker(r *rig) *worker {
	return &worker{rig: r, slots: 100, scripts: map[string]string{}, held: map[task.ID]*attempt{}}
}

func (w *worker) join(e *engine.Engine, db *store.Store) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.engine, w.store = e, db
	if w.slots > 0 {
		e.Join("worker", w.slots, slices.Collect(maps.Keys(w.held)), w)
	}
	for _, a := range w.held {
		if a.result != nil {
			w.report(a)
		}
	}
}

func (w *worker) Start(given task.Attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	record := must(w.store.Run(context.Background(), given.ID.Run))
	date := record.Date.In(must(time.LoadLocation(record.Zone)))
	a := &attempt{Attempt: given, at: time.Now(), env: map[string]string{}}
	undated := must(w.store.WorkflowByID(context.Background(), record.Workflow)).Name + "." + given.ID.Label()
	a.name = undated + " " + strings.TrimSuffix(date.Format("01-02T15"), "T00")
	for _, variable := range given.Env {
		name, value, _ := strings.Cut(variable, "=")
		a.env[name] = value
	}
	if slices.ContainsFunc(w.attempts, func(earlier *attempt) bool { return earlier.ID == a.ID }) {
		w.rig.t.Errorf("attempt %v of %s was started twice", a.ID, a.name)
	}
	w.held[a.ID], w.attempts = a, append(w.attempts, a)

	var config struct{ Script string }
	_ = json.Unmarshal(given.Action.Config, &config) // any other task has an unknown order
	switch order, rest, _ := strings.Cut(strings.TrimSpace(cmp.Or(w.scripts[a.name], w.scripts[undated], config.Script)), " "); order {
	case "ok":
		w.end(a, task.Succeeded, "")
	case "fail":
		w.end(a, task.Failed, rest)
	case "take":
		time.AfterFunc(must(time.ParseDuration(rest)), func() { w.endIfHeld(a.ID, task.Succeeded) })
	case "hang":
	default:
		w.rig.t.Errorf("%s has the unknown order %q", a.name, order)
	}
}

func (w *worker) Stop(id task.ID) { w.endIfHeld(id, task.Cancelled) }

func (w *worker) endIfHeld(id task.ID, outcome task.Outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if a := w.held[id]; a != nil && a.result == nil {
		w.end(a, outcome, "")
	}
}

func (w *worker) end(a *attempt, outcome task.Outcome, log string) {
	a.result = &task.Result{ID: a.ID, Outcome: outcome, Ended: time.Now(), Log: []byte(log), LogSize: int64(len(log))}
	switch outcome {
	case task.Succeeded:
		a.result.Output = must(json.Marshal(a.env))
	case task.Failed:
		a.result.Reason, a.result.ExitCode = "exit status 1", 1
	}
	w.report(a)
}

func (w *worker) report(a *attempt) {
	w.engine.Report(*a.result, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.held, a.ID)
	})
}

// script overrides the order of the attempts that have a name, with or without
// its date. An empty order takes that back.
func (r *rig) script(name, order string) {
	r.worker.mu.Lock()
	defer r.worker.mu.Unlock()
	r.worker.scripts[name] = order
}

// setSlots restarts the server with a worker of that size, or for 0 with none.
func (r *rig) setSlots(slots int) {
	r.worker.slots = slots
	r.restart()
}

// attempts lists, in order, all that have had a name. With none it lists every one.
func (r *rig) attempts(name string) []*attempt {
	r.worker.mu.Lock()
	defer r.worker.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.worker.attempts), func(a *attempt) bool { return name != "" && !a.is(name) })
}

// finish ends the oldest running attempt that has a name.
func (r *rig) finish(name string, outcome task.Outcome) {
	r.t.Helper()
	for _, a := range r.attempts(name) {
		if a.result == nil {
			r.worker.endIfHeld(a.ID, outcome)
			r.settle()
			return
		}
	}
	r.t.Fatalf("%s is not running", name)
}

// starts names, in order, the attempts that began since it was last called.
func (r *rig) starts() (names []string) {
	all := r.attempts("")
	for _, a := range all[r.worker.reported:] {
		names = append(names, a.name)
	}
	r.worker.reported = len(all)
	return names
}

func (r *rig) expectStarts(want ...string) {
	r.t.Helper()
	r.same("the attempts that began", r.starts(), want...)
}
