package engine

import (
	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
)

// dispatch follows this turn's events until nothing more can start.
func (e *Engine) dispatch() {
	for again := true; again; again = len(e.unsettled) > 0 {
		e.settle()
		e.advancePools()
		e.advancePickers()
		e.fillSlots()
	}
	e.explainLines()
	e.sendQuestions()
}

// settle moves places among the runs that have changed, and lines up their work.
func (e *Engine) settle() {
	for done := 0; done < len(e.unsettled) || len(e.dueGates) > 0; e.openGates() {
		for ; done < len(e.unsettled); done++ {
			r := e.unsettled[done]
			r.unsettled = false
			e.claim(r)
			for id, begun := r.BeginHeld(e.now); begun; id, begun = r.BeginHeld(e.now) {
				e.hold(r, id)
				e.touch(r)
			}
			if r.placed && r.CanTake() {
				e.queue.add(r)
			}
		}
	}
	e.unsettled = emptied(e.unsettled)
}

// fillSlots gives queued work to workers until one or the other runs out.
func (e *Engine) fillSlots() {
	for w := e.freeWorker(); w != nil; w = e.freeWorker() {
		r := e.queue.take()
		if r == nil {
			return
		}
		if r.State == nil || !r.placed {
			continue
		}
		switch work, found := r.Take(); {
		case !found:
		case work.Remote != nil: // already using what a pool or variant stands for
			e.begin(r, work, w, work.Remote.Variant)
		case work.Node.Pool.Name != "":
			e.joinPool(r, work)
		case len(work.Node.Variants) > 0:
			e.lineUp(r, work)
		default:
			e.begin(r, work, w, "")
		}
		if r.CanTake() {
			e.queue.add(r)
		}
	}
}

// refuse makes an attempt that ends before it reaches a worker.
func (e *Engine) refuse(r *liveRun, work run.Work, outcome task.Outcome, reason string) {
	r.Begin(work, "", "", e.now)
	r.Finish(task.Result{ID: work.ID, Outcome: outcome, Reason: reason}, e.now)
	e.touch(r)
}

// freeWorker returns the one with the most free slots, or nil.
func (e *Engine) freeWorker() *worker {
	var best *worker
	most := 0
	for _, w := range e.workers {
		if free := w.slots - w.busy; w.dispatcher != nil && free > most {
			best, most = w, free
		}
	}
	return best
}

func (e *Engine) begin(r *liveRun, work run.Work, w *worker, variant string) {
	e.touch(r)
	e.send(e.assign(r, r.Begin(work, w.id, variant, e.now), w), work.ID)
}

func (e *Engine) assign(r *liveRun, attempt run.Attempt, w *worker) assignment {
	a := assignment{run: r, worker: w, variant: attempt.Variant}
	if a.variant != "" {
		a.counter = r.counter(r.node(attempt.ID), a.variant)
		e.inUse[a.counter]++
	}
	if n := r.node(attempt.ID); n.Pool.Name != "" {
		a.pool = e.pool(n.Pool.Name)
		a.weight, _ = e.weight(n, a.pool)
		a.pool.used += a.weight
	}
	e.queue.count(r.spec.Project, 1)
	w.busy++
	e.running[attempt.ID] = a
	return a
}

// send has an attempt started after the commit, or fails it if its
// placeholders cannot be filled in.
func (e *Engine) send(a assignment, id task.ID) {
	attempt, err := a.run.prepare(id, a.variant, e.inUse[a.counter])
	if err == nil {
		err = e.addSources(a.run, &attempt)
	}
	if err != nil {
		e.finish(task.Result{ID: id, Outcome: task.Failed, Reason: err.Error()})
		return
	}
	attempt.Handle, attempt.Unwanted = a.run.Handle(id), a.run.MustStop(id)
	e.starts = append(e.starts, start{a.worker.dispatcher, attempt})
}

func (e *Engine) finish(result task.Result) {
	a, running := e.running[result.ID]
	if !running {
		e.answerQuestion(result)
		return
	}
	delete(e.running, result.ID)
	a.worker.busy--
	if a.picker != nil {
		a.picker.hear(a.variant, result)
		return
	}
	if a.variant != "" {
		e.release(a.counter)
	}
	if a.pool != nil {
		a.pool.used -= a.weight
	}
	e.queue.count(a.run.spec.Project, -1)
	a.run.Finish(result, e.now)
	e.touch(a.run)
}
