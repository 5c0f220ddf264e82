package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sealane-dev/sealane/internal/testserver"
)

// interruptible has a middle task that hangs the first time. The second time it
// fails if anything is left of the first.
const interruptible = `
tasks:
  first: {shell: echo first >> "$BOX/trace"; echo kept > product}
  middle:
    needs: [first]
    shell: |
      test -e "$BOX/pids" || exec bash family.sh "$BOX/pids"
      for pid in $(< "$BOX/pids"); do if ps -o stat= -p $pid | grep -v Z; then exit 1; fi; done
  last: {needs: [middle], shell: cat product >> "$BOX/trace"}
`

func TestResumeAfterAnInterruption(t *testing.T) {
	testserver.Need(t, "perl", "ps")
	for _, c := range []struct {
		name   string
		send   func(*process, syscall.Signal)
		signal syscall.Signal
		status int
		path   string
		fix    bool
	}{
		{"ctrl-c", (*process).signalGroup, syscall.SIGINT, 1, "w.yaml", false},
		{"terminated", (*process).signal, syscall.SIGTERM, 1, "w.yaml", false},
		{"killed", (*process).signal, syscall.SIGKILL, killed, "w.yaml", false},
		{"group killed", (*process).signalGroup, syscall.SIGKILL, killed, "w.yaml", false},
		{"killed and fixed", (*process).signal, syscall.SIGKILL, killed, "w.yaml", true},
		{"zip killed", (*process).signal, syscall.SIGKILL, killed, "w.zip", false},
		{"zip interrupted and fixed", (*process).signalGroup, syscall.SIGINT, 1, "w.zip", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBox(t)
			b.env = append(b.env, "BOX="+b.dir)
			define := func(text string) {
				b.write("w.yaml", text)
				b.write("family.sh", family)
				b.zip("w.zip", map[string]string{"w.yaml": text, "family.sh": family})
			}
			define(interruptible)
			p := b.start("run", c.path)
			pids := b.awaitFile("pids")
			c.send(p, c.signal)
			if ended := p.wait(c.status); c.status != killed {
				ended.shows(`^Resume with: \S+ run ` + c.path + ` --resume$`)
				b.wantDead(pids)
			}

			want, trace := "succeeded: first=succeeded/1 last=succeeded/1 middle=succeeded/2", "first\nkept\n"
			if c.fix {
				define(strings.Replace(interruptible, "cat product", "cat product product", 1))
				want, trace = "succeeded: first=succeeded/0 last=succeeded/1 middle=succeeded/1", "first\nkept\nkept\n"
			}
			b.run(0, "run", c.path, "--resume", "--json").reports(want)
			b.wantFile("trace", trace)
		})
	}
}

func TestKilledRunLeavesNoProcess(t *testing.T) {
	testserver.Need(t, "perl", "ps")
	b := newBox(t)
	b.write("family.sh", family)
	b.write("w.yaml", `tasks: {a: {exec: [bash, family.sh, pids]}}`)
	p := b.start("run", "w.yaml")
	pids := b.awaitFile("pids")
	p.signalGroup(syscall.SIGKILL)
	for pid := range strings.FieldsSeq(pids) {
		b.await("the end of process "+pid, func() bool { return !alive(pid) })
	}
}

func TestResumeRepeatsOnlyTheShardInFlight(t *testing.T) {
	b := newBox(t)
	b.write("w.yaml", `
tasks:
  copy:
    shards: {over: 4, parallel: 1}
    shell: |
      echo $SEALANE_ITEM >> trace
      if [[ $SEALANE_SHARD/$SEALANE_ATTEMPT == 3/1 ]]; then echo stuck; sleep 600; fi`)
	p := b.start("run", "w.yaml")
	p.awaitOutput(`^copy\[3\] +\| stuck$`)
	p.signal(syscall.SIGKILL)
	p.wait(killed)
	b.run(0, "run", "w.yaml", "--resume", "--json").reports("succeeded: copy=succeeded/5")
	b.wantFile("trace", "1\n2\n3\n3\n4\n")
}

func TestLiveRunIsNotResumed(t *testing.T) {
	b := newBox(t)
	b.must(syscall.Mkfifo(b.path("gate"), 0o600))
	b.write("w.yaml", `tasks: {a: {shell: echo ran >> trace; cat gate}}`)
	p := b.start("run", "w.yaml", "--json")
	b.awaitFile("trace")
	b.run(1, "run", "w.yaml", "--resume").shows("run 1 is still in progress")
	b.must(os.WriteFile(b.path("gate"), nil, 0))
	p.wait(0).reports("succeeded: a=succeeded/1")
	b.wantFile("trace", "ran\n")
}

func TestOvertakenRunOffersNoResume(t *testing.T) {
	b := newBox(t)
	b.must(syscall.Mkfifo(b.path("gate"), 0o600))
	b.write("w.yaml", `tasks: {a: {shell: 'test $SEALANE_RUN = 2 || { echo > began; cat gate; exit 1; }'}}`)
	p := b.start("run", "w.yaml")
	b.awaitFile("began")
	b.run(0, "run", "w.yaml")
	b.must(os.WriteFile(b.path("gate"), nil, 0))
	p.wait(1).shows("This run cannot be resumed")
}

func TestRunsSideBySideOnANewDataFolder(t *testing.T) {
	b := newBox(t)
	const runs = 12
	// Each waits for all the others, so they cannot have taken turns.
	b.write("w.yaml", fmt.Sprintf(`
tasks:
  arrive: {shell: echo $SEALANE_RUN >> arrived}
  meet: {needs: [arrive], shell: 'until (( $(wc -l < arrived) == %d )); do sleep 0.05; done'}`, runs))
	var started []*process
	for range runs {
		started = append(started, b.start("run", "w.yaml", "--json"))
	}
	ids := map[int64]bool{}
	for _, p := range started {
		ids[p.wait(0).reports("succeeded: arrive=succeeded/1 meet=succeeded/1").ID] = true
	}
	if len(ids) != runs {
		t.Errorf("%d runs have the IDs %v", runs, ids)
	}
}
