package run

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// Work is a task or shard that was queued for its next attempt.
type Work struct {
	ID     task.ID // what that attempt will be called
	Node   *workflow.Node
	Tried  []string // variants that it has failed on, when failing over
	Remote *Remote  // what it is to take over, if anything
	unit   *unit
}

// Take removes the work with the highest priority that has been queued longest.
// The caller owes it a
// [State.Begin], now or later, for as long as it [State.CanBegin].
func (s *State) Take() (Work, bool) {
	for s.run.State == Running && s.ready.Len() > 0 {
		if u := s.ready.Pop().unit; u.State == Queued {
			return s.work(u), true
		}
	}
	return Work{}, false
}

// CanTake reports whether Take may have something.
func (s *State) CanTake() bool { return s.run.State == Running && s.ready.Len() > 0 }

func (s *State) work(u *unit) Work {
	id := task.ID{Run: s.run.ID, Task: u.Name, Shard: u.Shard, Number: u.Attempts + 1}
	return Work{ID: id, Node: u.node.Node, Tried: u.Tried, Remote: u.Remote, unit: u}
}

// CanBegin reports whether taken work is still wanted. If it is not, and comes
// to be again, Take hands it out anew.
func (s *State) CanBegin(w Work) bool {
	return s.run.State == Running && w.unit.State == Queued && w.unit.Attempts+1 == w.ID.Number
}

// Explain records why taken work has yet to begin.
func (s *State) Explain(w Work, reason string) {
	if w.unit.Reason != reason {
		s.touch(w.unit).Reason = reason
	}
}

// Begin gives work that [State.CanBegin] to one incarnation of a worker.
func (s *State) Begin(w Work, worker, variant string, now time.Time) Attempt {
	u := w.unit
	s.move(u, Running, "")
	u.Attempts, u.Started = w.ID.Number, cmp.Or(u.Started, now)
	u.live = &attempt{Attempt: Attempt{Result: task.Result{ID: w.ID}, Worker: worker, Variant: variant, Started: now}}
	s.touchAttempt(u.live)
	return u.live.Attempt
}

func (s *State) running(id task.ID) *unit {
	if u := s.unit(id.Task, id.Shard); u != nil && u.live != nil && u.live.ID == id {
		return u
	}
	return nil
}

// MustStop reports whether a running attempt is no longer wanted.
func (s *State) MustStop(id task.ID) bool {
	u := s.running(id)
	return u != nil && (s.mustStop(u.node) || u.expired())
}

// Note sets what is shown beside a running attempt's task.
func (s *State) Note(id task.ID, reason string) {
	if u := s.running(id); u != nil && u.Reason != reason {
		s.touch(u).Reason = reason
	}
}

// Finish ends an attempt. A result that is late or repeated changes nothing,
// and gives false.
func (s *State) Finish(result task.Result, now time.Time) bool {
	u := s.running(result.ID)
	if u == nil {
		return false
	}
	a := u.live
	if u.expired() && result.Outcome == task.Cancelled {
		result.Outcome, result.Reason = task.TimedOut, timedOut(u)
	}
	a.Result, a.Output, a.Ended = result, nil, cmp.Or(result.Ended, now)
	s.touchAttempt(a)
	if result.Released || result.Outcome == task.Succeeded {
		u.Remote = nil
	} else if result.Handle != nil {
		u.keep(result.Handle)
	}
	s.touch(u).live = nil

	switch {
	case result.Outcome == task.Succeeded:
		u.Output = result.Output
		s.end(u, Succeeded, "", now)
	case result.Outcome == task.Lost && result.Released:
		s.end(u, Failed, result.Reason, now)
	case result.Outcome == task.Lost && u.Remote != nil:
		s.takeOver(u, cmp.Or(result.Reason, string(task.Lost)), now)
	case s.mustStop(u.node) && (result.Outcome == task.Cancelled || result.Outcome == task.Lost):
		s.end(u, Cancelled, s.barred(u.node), now)
	case u.node.Every > 0:
		s.lookAgain(u, a, now)
	default:
		s.tryAgain(u, a, now)
	}
	if u.State.Ended() {
		u.Ended = a.Ended
	}
	s.settle(now)
	return true
}

// tryAgain follows a failed attempt with another variant or a retry, if it may.
func (s *State) tryAgain(u *unit, failed *attempt, now time.Time) {
	n, variant, reason := u.node, failed.Variant, cmp.Or(failed.Reason, string(failed.Outcome))
	if s.barred(n) != "" {
		s.end(u, Failed, reason, now)
		return
	}
	// A lost attempt may have done its work, so only retry may repeat it.
	if n.Pick.Failover && variant != "" && failed.Outcome != task.Lost && u.Remote == nil && len(u.Tried)+1 < len(n.Variants) {
		u.Tried = append(slices.Clip(u.Tried), variant)
		s.enqueue(u, fmt.Sprintf("%s on %s; trying another variant", reason, variant))
		return
	}
	u.Failures, u.Tried = u.Failures+1, nil
	retry := n.Effective.Retry
	if retry == nil || u.Failures > retry.Times {
		s.end(u, Failed, reason, now)
		return
	}
	reason = fmt.Sprintf("%s; retry %d of %d", reason, u.Failures, retry.Times)
	if delay := retry.Wait(u.Failures); delay > 0 {
		s.wait(u, now.Add(delay), fmt.Sprintf("%s in %s", reason, workflow.Duration(delay)))
	} else {
		s.enqueue(u, reason)
	}
}
