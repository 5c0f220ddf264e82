package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
)

// A Dispatcher reaches one worker. Its methods are called on the loop, after
// the commit that calls for them, and must not block. It may lose messages only
// if [Engine.Leave] follows.
type Dispatcher interface {
	Start(task.Attempt)
	Stop(task.ID)
}

// A worker is one incarnation: a process that is restarted has another ID.
type worker struct {
	id         string
	dispatcher Dispatcher // nil while it is silent
	slots      int
	busy       int // its entries in Engine.running
}

// An assignment is an attempt or probe that a worker has been given.
type assignment struct {
	run     *liveRun
	worker  *worker
	variant string
	counter counter // where its variant's attempts are counted
	pool    *pool
	weight  int
	picker  *picker // for a probe, who is waiting for the answer
}

type start struct {
	dispatcher Dispatcher
	attempt    task.Attempt
}

func silence(worker string) string {
	return fmt.Sprintf("worker %s is not in touch; the attempt counts as running until it reports or is declared gone", worker)
}

// worker finds a worker, or adds a silent one.
func (e *Engine) worker(id string) *worker {
	i := slices.IndexFunc(e.workers, func(w *worker) bool { return w.id == id })
	if i < 0 {
		i, e.workers = len(e.workers), append(e.workers, &worker{id: id})
	}
	return e.workers[i]
}

// Join puts a worker in touch. It holds the attempts that it has been given and
// whose results have not been acknowledged. Any other that was meant for it
// never arrived, so it is safe to send again. One that it holds but that has
// been given up is stopped.
func (e *Engine) Join(id string, slots int, holds []task.ID, dispatcher Dispatcher) {
	held := make(map[task.ID]bool, len(holds))
	for _, attempt := range holds {
		held[attempt] = true
	}
	e.post(func() {
		w := e.worker(id)
		e.dropProbes(w)
		w.dispatcher, w.slots = dispatcher, slots
		for _, attempt := range holds {
			if e.running[attempt].worker != w {
				e.answers = append(e.answers, func() { dispatcher.Stop(attempt) })
			}
		}
		e.eachAttempt(w, func(attempt task.ID, a assignment) {
			a.run.Note(attempt, "")
			switch unwanted := a.run.MustStop(attempt); {
			case held[attempt] && unwanted:
				e.answers = append(e.answers, func() { dispatcher.Stop(attempt) })
			case unwanted && a.run.Handle(attempt) == nil:
				e.finish(task.Result{ID: attempt, Outcome: task.Cancelled})
			case !held[attempt]:
				e.send(a, attempt)
			}
		})
	})
}

// SetSlots changes how many attempts a worker that has joined may have at once.
func (e *Engine) SetSlots(id string, slots int) {
	e.post(func() {
		e.worker(id).slots = slots
		e.forgetIdle()
	})
}

// Leave notes that a worker has fallen silent. That does not prove it dead, so
// its attempts stay running.
func (e *Engine) Leave(id string) {
	e.post(func() {
		w := e.worker(id)
		w.dispatcher = nil
		e.dropProbes(w)
		e.eachAttempt(w, func(attempt task.ID, a assignment) { a.run.Note(attempt, silence(id)) })
		e.forgetIdle()
	})
}

// Gone ends a dead worker's attempts as lost. The caller vouches that none of
// their processes is alive, and has reported the results that the worker left.
//
// If it is in touch after all, a dispatcher that can HangUp is told to, so that
// the worker has to join again.
func (e *Engine) Gone(id, reason string) error {
	return e.request(func() error {
		w := e.worker(id)
		if connection, ok := w.dispatcher.(interface{ HangUp() }); ok {
			connection.HangUp()
		}
		w.dispatcher = nil
		e.dropProbes(w)
		e.eachAttempt(w, func(attempt task.ID, _ assignment) {
			e.finish(task.Result{ID: attempt, Outcome: task.Lost, Reason: reason})
		})
		e.forgetIdle()
		return nil
	})
}

func (e *Engine) forgetIdle() {
	e.workers = slices.DeleteFunc(e.workers, func(w *worker) bool { return w.dispatcher == nil && w.busy == 0 })
}

func (e *Engine) eachAttempt(w *worker, visit func(task.ID, assignment)) {
	var ids []task.ID
	for id, a := range e.running {
		if a.worker == w {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, task.ID.Compare) // so that the same events have the same effects
	for _, id := range ids {
		a := e.running[id]
		visit(id, a)
		e.touch(a.run)
	}
}

// Report takes a worker's result. Reporting it twice does no harm. stored, if
// not nil, is called on the loop once the worker may forget the result.
func (e *Engine) Report(result task.Result, stored func()) {
	e.post(func() {
		e.finish(result)
		if stored != nil {
			e.answers = append(e.answers, stored)
		}
	})
}

// Keep returns once a running attempt's handle is durable.
func (e *Engine) Keep(id task.ID, handle json.RawMessage) error {
	return e.Change(id.Run, func(s *run.State, _ time.Time) error { return s.Keep(id, handle) })
}

// A WorkerStatus describes a worker that is in touch or has attempts.
type WorkerStatus struct {
	ID      string `json:"id"`
	InTouch bool   `json:"in_touch"`
	Slots   int    `json:"slots"`
	Running int    `json:"running"`
}

// Workers lists the workers.
func (e *Engine) Workers() ([]WorkerStatus, error) {
	list := []WorkerStatus{}
	if err := e.request(func() error {
		for _, w := range e.workers {
			list = append(list, WorkerStatus{w.id, w.dispatcher != nil, w.slots, w.busy})
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return list, nil
}
