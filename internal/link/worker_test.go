package link_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/worker"
)

func TestKilledWorkerLeavesNothingForTheRetry(t *testing.T) {
	r := newRig(t, `
tasks:
  work:
    retry: {times: 1, delay: 0s}
    shell: |
      if [ "$SEALANE_ATTEMPT" = 1 ]; then
        trap '' TERM
        sleep 600 &
        echo $$ $! > "$OUT/pids"
        "$WAIT" never
      fi
      for pid in $(cat "$OUT/pids"); do
        if kill -0 "$pid"; then exit 1; fi
      done
`)
	r.serve()
	r.submit(1)
	r.reached("never")
	id := r.joined()
	r.signal(id, syscall.SIGKILL)

	r.ends(1, run.Succeeded)
	first := r.firstAttempt(1, "work")
	r.equal("the outcome", first.Outcome, task.Lost)
	r.equal("the reason", first.Reason, "the worker "+id+" died (signal: killed)")
	r.awaitBurial(id)
}

func TestSilentWorkerIsRelievedButNeverGivenUp(t *testing.T) {
	r := newRig(t, gated)
	id := r.leaveBusy()
	r.signal(id, syscall.SIGSTOP)

	r.serve()
	r.submit(2)
	r.open("2")
	r.ends(2, run.Succeeded)
	r.open("1")
	r.signal(id, syscall.SIGCONT)
	r.ends(1, run.Succeeded)
	r.equal("what ran", r.trace("ran"), "1\n2")
	r.awaitBurial(id)
}

func TestWorkerDeclaredGoneStopsWhatWasGivenUp(t *testing.T) {
	r := newRig(t, `tasks: {work: {shell: 'echo $$ > "$OUT/pid"; "$WAIT" "$SEALANE_RUN"'}}`)
	r.serve()
	r.submit(1)
	r.reached("1")
	pid, err := strconv.Atoi(r.trace("pid"))
	r.must(err)
	id := r.joined()
	r.signal(id, syscall.SIGSTOP)
	r.must(r.Gone(id, "declared gone"))
	r.ends(1, run.Failed)

	r.signal(id, syscall.SIGCONT)
	r.await("the end of the task", func() bool { return syscall.Kill(pid, 0) != nil })
	r.open("2")
	r.submit(2)
	r.ends(2, run.Succeeded)
}

func TestDrain(t *testing.T) {
	for name, drain := range map[string]func(r *rig, id string){
		"SIGTERM": func(r *rig, id string) { r.signal(id, syscall.SIGTERM) },
		"another binary": func(r *rig, _ string) {
			r.stop()
			r.config.Command[0] = r.script("upgraded", fmt.Sprintf(`exec '%s' "$@"`, r.config.Command[0]))
			r.serve()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, gated)
			r.config.Slots = 2
			r.serve()
			r.submit(1)
			r.reached("1")
			old := r.joined()
			drain(r, old)
			r.await("a fresh worker", func() bool { return r.joined() != old })

			r.submit(2, 3)
			r.reached("2")
			r.equal("the worker of run 2", r.firstAttempt(2, "work").Worker, r.joined())
			r.equal("the worker of run 3, while both slots are in use", r.firstAttempt(3, "work").Worker, "")
			r.open("1")
			r.ends(1, run.Succeeded)
			r.reached("3")
			r.awaitBurial(old)
		})
	}
}

func TestWorkerThatCannotStartIsTriedAgain(t *testing.T) {
	r := newRig(t, gated)
	r.config.Command[0] = r.script("broken", fmt.Sprintf(`[ -e "$OUT/open-1" ] && exec '%s' "$@"; echo no luck >&2; exit 3`, r.config.Command[0]))
	r.serve()
	r.submit(1)
	r.await("two tries in the log", func() bool { return strings.Count(r.log.String(), `died (exit status 3)" output="no luck"`) >= 2 })
	r.open("1")
	r.ends(1, run.Succeeded)
}

func TestWorkerDoesNotInheritTheServersSecrets(t *testing.T) {
	r := newRig(t, gated)
	for _, name := range []string{"SEALANE_KEY", "SEALANE_TOKEN", "SEALANE_DB"} {
		t.Setenv(name, "hidden-value")
	}
	r.config.Command[0] = r.script("spy", fmt.Sprintf(`env > "$OUT/env"; exec '%s' "$@"`, r.config.Command[0]))
	r.serve()
	r.joined()
	if env := r.trace("env"); strings.Contains(env, "hidden-value") || !strings.Contains(env, "OUT=") {
		t.Error("the worker has a secret, or lacks an ordinary variable")
	}
}

func TestOtherProtocolVersionLosesNoResult(t *testing.T) {
	r := newRig(t, gated)
	const id = "local-other"
	state := r.newRun(run.Spec{ID: 1})
	state.Start(state.Run().Time)
	work, _ := state.Take()
	state.Begin(work, id, "", state.Run().Time)
	r.must(r.Commit(t.Context(), nil, []run.Changes{state.Drain()}))

	// The test plays that worker.
	dir := filepath.Join(r.config.Data, "workers", id)
	guard, err := worker.TakeGuard(dir)
	r.must(err)
	t.Chdir(dir)
	r.serve()
	var conn net.Conn
	r.await("its socket", func() bool { conn, err = net.Dial("unix", "socket"); return err == nil })
	fmt.Fprintln(conn, `{"hello": {"holds": "in another form", "version": 99}}`)
	answer, err := bufio.NewReader(conn).ReadString('\n')
	r.must(err)
	if !strings.Contains(answer, `{"refusal":"the protocol versions differ: the worker speaks 99 and the server 1`) {
		t.Error("the answer is", answer)
	}
	r.must(conn.Close())
	r.joined()

	r.must(os.WriteFile("results", []byte(`{"id": {"run": 1, "task": "work", "number": 1}, "outcome": "succeeded"}`+"\n{\"id\": {\"ru"), 0o600))
	r.must(guard.File.Close())
	r.ends(1, run.Succeeded)
	r.equal("what ran again", r.trace("ran"), "")
}
