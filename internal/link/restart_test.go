package link_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/blob"
	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
)

// gated has one task, which waits at the gate named after its run.
const gated = `
tasks:
  work:
    shell: |
      echo "$SEALANE_RUN" >> "$OUT/ran"
      "$WAIT" "$SEALANE_RUN"
      echo finished
`

// leaveBusy stops a server whose run 1 waits at its gate, and returns the worker.
func (r *rig) leaveBusy() string {
	r.serve()
	defer r.stop()
	r.submit(1)
	r.reached("1")
	return r.joined()
}

var errCommit = errors.New("the test failed this commit")

func TestRestartsRunEveryTaskOnce(t *testing.T) {
	r := newRig(t, `
defaults: {env: {WORK: 'echo "$SEALANE_RUN $SEALANE_TASK" >> "$OUT/ran"'}}
tasks:
  small: {shell: 'eval "$WORK"; seq 10'}
  large: {shell: 'eval "$WORK"; seq 5000; sleep 0.02; seq 5001 10000', needs: [small]}
  last: {shell: 'eval "$WORK"; seq 3000', needs: [small]}
`)
	const runs = 40
	for id := int64(1); id <= runs; id++ {
		r.must(r.Commit(t.Context(), nil, []run.Changes{r.newRun(run.Spec{ID: id}).Drain()}))
	}
	unfinished := func() bool {
		for id := int64(1); id <= runs; id++ {
			if !r.run(id).State.Ended() {
				return true
			}
		}
		return false
	}

	// Each server ends at some commit, which is stored or not, or else between two.
	random := rand.New(rand.NewPCG(1, 2))
	restarts := 0
	for ; unfinished(); restarts++ {
		left, ending, over := 2+random.IntN(8), random.IntN(3), make(chan struct{})
		r.intercept(func(_ []run.Changes, commit func()) error {
			left--
			if left != 0 || ending != 0 {
				commit()
			}
			if left == 0 {
				if close(over); ending != 2 {
					return errCommit
				}
			}
			return nil
		})
		r.serve()
		r.await("the server's end", func() bool {
			select {
			case <-over:
				return true
			default:
				return !unfinished()
			}
		})
		r.stop()
		time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond) // the outage
	}
	t.Log(restarts, "restarts")

	var want []string
	for id := int64(1); id <= runs; id++ {
		r.ends(id, run.Succeeded)
		for name, lines := range map[string]int{"small": 10, "large": 10000, "last": 3000} {
			want = append(want, fmt.Sprint(id, " ", name))
			r.equal("a log", r.readLog(r.firstAttempt(id, name).Result), seq(lines))
		}
	}
	got := strings.Split(r.trace("ran"), "\n")
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("these ran: %q", got)
	}
}

func seq(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, i+1)
	}
	return text.String()
}

func (r *rig) readLog(result task.Result) string {
	log, err := blob.OpenLog(filepath.Join(r.config.Data, "logs"), result)
	r.must(err)
	defer log.Close()
	text, err := io.ReadAll(log)
	r.must(err)
	return string(text)
}

func TestBusyWorkerIsFoundAgain(t *testing.T) {
	r := newRig(t, gated)
	r.config.Data = filepath.Join(r.config.Data, strings.Repeat("too long for a socket ", 8))
	r.config.Slots = 1
	r.serve()
	r.submit(1, 2)
	r.reached("1")

	r.config.Slots = 2
	r.serve()
	r.reached("2")
	r.equal("the second worker", r.firstAttempt(2, "work").Worker, r.firstAttempt(1, "work").Worker)
	r.open("1")
	r.ends(1, run.Succeeded)
	r.equal("what ran", r.trace("ran"), "1\n2")
}

func TestStartThatNeverArrivedSurvivesTheWorkersExit(t *testing.T) {
	r := newRig(t, gated)
	r.open("1")
	r.serve()
	id := r.joined()
	r.intercept(func(_ []run.Changes, commit func()) error { commit(); return errCommit })
	_ = r.Submit(r.newRun(run.Spec{ID: 1})) // stored, with its attempt, but never answered
	r.stop()
	r.awaitExit(id)
	r.equal("the attempt's worker", r.firstAttempt(1, "work").Worker, id)

	// Nor does it matter if the next process fails to start.
	command := r.config.Command
	r.config.Command = []string{r.script("broken", "exit 3")}
	r.intercept(nil)
	r.serve()
	r.await("the failure", func() bool { return strings.Contains(r.log.String(), "exit status 3") })
	r.config.Command = command
	r.serve()
	r.ends(1, run.Succeeded)
	r.equal("what ran", r.trace("ran"), "1")
}

func TestResultOutlivesItsWorker(t *testing.T) {
	r := newRig(t, gated)
	r.serve()
	r.submit(1, 2)
	r.reached("1")
	r.reached("2")
	id := r.joined()
	r.stop()
	r.open("1")
	r.await("the result on disk", func() bool {
		text, _ := os.ReadFile(filepath.Join(r.config.Data, "workers", id, "results"))
		return strings.Contains(string(text), "succeeded")
	})
	r.signal(id, syscall.SIGKILL)

	r.serve()
	r.ends(1, run.Succeeded)
	r.equal("its log", r.readLog(r.firstAttempt(1, "work").Result), "finished\n")
	r.ends(2, run.Failed)
	r.equal("the other's reason", r.firstAttempt(2, "work").Reason, "the worker "+id+" died")
	r.awaitBurial(id)
}

func TestResultsOnDiskStayFew(t *testing.T) {
	r := newRig(t, `tasks: {work: {exec: [seq, "3000"]}}`)
	r.serve()
	const runs = 60 // over a megabyte of results
	for id := int64(1); id <= runs; id++ {
		r.submit(id)
		r.ends(id, run.Succeeded)
	}
	info, err := os.Stat(filepath.Join(r.config.Data, "workers", r.joined(), "results"))
	if r.must(err); info.Size() > 400<<10 {
		t.Errorf("the file has %d bytes", info.Size())
	}
}

func TestStopReachesAWorkerThatWasAway(t *testing.T) {
	r := newRig(t, gated)
	id := r.leaveBusy()
	r.signal(id, syscall.SIGSTOP)

	r.serve()
	r.must(r.Change(1, func(s *run.State, now time.Time) error { return s.Cancel("enough", now) }))
	r.equal("the outcome while it is silent", r.firstAttempt(1, "work").Outcome, task.Outcome(""))
	r.signal(id, syscall.SIGCONT)
	r.ends(1, run.Cancelled)
	r.equal("the outcome", r.firstAttempt(1, "work").Outcome, task.Cancelled)
}

func TestIdleWorkerExitsAndLeavesItsResults(t *testing.T) {
	r := newRig(t, gated)
	r.config.Command[3] = "100ms"
	id := r.leaveBusy()
	r.open("1")
	r.awaitExit(id)

	r.serve()
	r.ends(1, run.Succeeded)
	r.equal("what ran", r.trace("ran"), "1")
	r.awaitBurial(id)
}

func TestIdleWorkerExitsWithoutItsDataFolder(t *testing.T) {
	r := newRig(t, gated)
	r.config.Command[3] = "1h"
	id := r.leaveBusy()
	r.must(os.RemoveAll(r.config.Data))
	r.open("1")
	r.awaitExit(id)
}
