package engine_test

import (
	"errors"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/engine"
	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
)

const (
	chain = `tasks: {a: {shell: x}, b: {needs: [a], shell: x}, c: {needs: [b], shell: x}}`
	wide  = `tasks: {a: {shell: x}, b: {shell: x}, c: {shell: x}, d: {shell: x}}`
)

func TestNothingHappensBeforeItsCommit(t *testing.T) {
	withRig(t, chain, func(r *rig) {
		r.join("w", 1)
		verdicts, answers := r.hold(make(chan error)), make(chan error, 1)
		go func() { answers <- r.Submit(r.newRun(1)) }()
		r.expect()
		equal(r, "answers before the commit", len(answers), 0)
		verdicts <- nil
		r.must(<-answers)
		r.expect("w starts a")

		r.Report(task.Result{ID: r.sent["a"], Outcome: task.Succeeded}, func() { answers <- nil })
		r.expect()
		equal(r, "acknowledgements before the commit", len(answers), 0)
		verdicts <- nil
		r.must(<-answers)
		r.expect("w starts b")

		go r.cancel(1)
		r.expect()
		verdicts <- nil
		r.expect("w stops b")
	})
}

func TestChainCostsOneCommitATask(t *testing.T) {
	withRig(t, chain, func(r *rig) {
		r.join("w", 4)
		r.submit(1)
		for _, name := range []string{"a", "b", "c"} {
			r.expect("w starts " + name)
			r.end(name, task.Succeeded)
		}
		equal(r, "the run", r.runs[1].State, run.Succeeded)
		equal(r, "commits", r.commits, 1+3)
		equal(r, "a change to an ended run", r.Change(1, nil), engine.ErrNotLive)
	})
}

func TestResultsThatArriveDuringACommitShareTheNext(t *testing.T) {
	withRig(t, wide, func(r *rig) {
		r.join("w", 4)
		r.submit(1)
		r.expect("w starts a", "w starts b", "w starts c", "w starts d")
		verdicts := r.hold(make(chan error))
		for _, name := range []string{"a", "b", "c", "d"} {
			r.end(name, task.Succeeded)
		}
		close(verdicts)
		r.expect()
		equal(r, "the run", r.runs[1].State, run.Succeeded)
		equal(r, "commits", r.commits, 3)
	})
}

func TestFailedCommitStartsNothing(t *testing.T) {
	withRig(t, chain, func(r *rig) {
		r.join("w", 1)
		r.submit(1)
		r.expect("w starts a")
		verdicts, full := r.hold(make(chan error)), errors.New("disk full")
		r.Report(task.Result{ID: r.sent["a"], Outcome: task.Succeeded}, func() { t.Error("a result that is not stored was acknowledged") })
		verdicts <- full
		equal(r, "Serve returns the cause", errors.Is(<-r.served, full), true)
		equal(r, "a later request", r.Submit(r.newRun(2)), engine.ErrStopped)
		r.expect()

		// The worker still has the result, and brings it to the next engine.
		r.restart()
		r.expectTask("a", run.Running, "not in touch")
		r.join("w", 1, "a")
		r.end("a", task.Succeeded)
		r.expect("w starts b")
	})
}

func TestSlots(t *testing.T) {
	withRig(t, wide, func(r *rig) {
		r.submit(2)
		r.submit(1)
		r.expectTask("a", run.Queued, "")
		r.join("w", 2)
		r.expect("w starts a", "w starts b")
		equal(r, "the run that goes first", r.sent["b"].Run, 1)
		r.end("a", task.Failed)
		r.expect("w starts c")
		r.end("a", task.Failed) // a repeated result frees no second slot
		r.expect()
		r.join("v", 1)
		r.expect("v starts d")
		r.cancel(1)
		r.expect("w stops b", "w stops c", "v stops d")
		r.end("d", task.Cancelled)
		r.expect("v starts a")
	})
}

func TestWaitsHoldNoSlot(t *testing.T) {
	withRig(t, `{timeout: 3h, tasks: {a: {shell: x, retry: {times: 1, delay: 2h}}, b: {shell: x}}}`, func(r *rig) {
		r.join("w", 1)
		r.submit(1)
		r.expect("w starts a")
		r.end("a", task.Failed)
		r.expect("w starts b")
		r.end("b", task.Succeeded)
		time.Sleep(2*time.Hour - time.Second)
		r.expect()
		time.Sleep(time.Second)
		r.expect("w starts a")
		time.Sleep(time.Hour)
		r.expect("w stops a")
	})
}

func TestSilenceDoesNotProveDeath(t *testing.T) {
	withRig(t, `tasks: {a: {shell: x, retry: 1}, b: {shell: x}}`, func(r *rig) {
		r.join("w", 2)
		r.submit(1)
		r.expect("w starts a", "w starts b")
		r.Leave("w")
		r.join("spare", 2)
		time.Sleep(24 * time.Hour)
		r.expect()
		r.expectTask("a", run.Running, "worker w is not in touch")

		// What it does not hold never reached it.
		r.join("w", 2, "a")
		r.expect("w starts b")
		equal(r, "the reason once it is back", r.tasks["a"].Reason, "")

		late := r.sent["a"]
		r.must(r.Gone("w", "its machine burnt"))
		r.expect("spare starts a")
		r.expectTask("b", run.Failed, "its machine burnt")
		r.Report(task.Result{ID: late, Outcome: task.Succeeded}, nil)
		r.expectTask("a", run.Running, "")
	})
}

func TestStopReachesAWorkerThatWasSilent(t *testing.T) {
	withRig(t, wide, func(r *rig) {
		r.join("w", 2)
		r.submit(1)
		r.expect("w starts a", "w starts b")
		r.Leave("w")
		r.cancel(1)
		r.expect()
		r.join("w", 2, "a")
		r.expect("w stops a")
		r.expectTask("b", run.Cancelled, "by request")
		r.end("a", task.Cancelled)
		equal(r, "the run", r.runs[1].State, run.Cancelled)
	})
}

func TestPlaceholderWithoutValueFailsTheAttempt(t *testing.T) {
	withRig(t, `tasks: {a: {noop: {}}, b: {needs: [a], shell: x, env: {N: "${{ tasks.a.outputs.n }}"}}, c: {needs: [a], shell: x}}`, func(r *rig) {
		r.join("w", 1)
		r.submit(1)
		r.expect("w starts c")
		r.expectTask("b", run.Failed, "env N: `tasks.a.outputs.n` has no value")
	})
}
