package worker_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/worker"
)

// brood starts every kind of descendant that is hard to stop. All inherit an
// open file on which the script took a lock, so the lock is free only when the
// last of them is gone.
const brood = `
exec 9> alive; flock 9
echo $PPID > keeper
mkfifo up; exec 8<> up
(sleep 60 & echo >&8; wait) &
(trap '' TERM; echo >&8; exec sleep 60) &
(setsid env -i /bin/sh -c 'trap "" TERM; echo >&8; exec sleep 60' >/dev/null 2>&1 &)
sh -c 'echo >&8; kill -STOP $$' &
setsid sh -c 'trap "" TERM; echo >&8; for i in $(seq 3000); do (sleep 1 &); sleep 0.02; done' &
for _ in 1 2 3 4 5; do read -r <&8; done
echo ready
`

func locked(t *testing.T, path string) bool {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

func expectNoneAlive(t *testing.T, dir string) {
	t.Helper()
	if locked(t, filepath.Join(dir, "alive")) {
		t.Error("a process of the task is still alive")
	}
}

func signalKeeper(t *testing.T, dir string, signal syscall.Signal) (proc string) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(read(filepath.Join(dir, "keeper"))))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
	return "/proc/" + strconv.Itoa(pid)
}

func killKeeper(t *testing.T, dir string) {
	t.Helper()
	proc := signalKeeper(t, dir, syscall.SIGKILL)
	eventually(t, "the keeper's death", func() bool {
		files, _ := os.ReadDir(proc + "/task")
		return len(files) == 0 || len(files) == 1 && strings.Contains(read(proc+"/stat"), ") Z")
	})
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	eventually(r.t, text, func() bool { return strings.Contains(r.tapped.String(), text) })
}

func longGrace(c *worker.Config) { c.Grace = time.Hour }

func TestNothingOutlivesTheResult(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timeout time.Duration
		end     func(*rig)
		outcome task.Outcome
		reason  string
	}{
		"stop":          {0, func(r *rig) { r.Stop(firstID) }, task.Cancelled, "stopped"},
		"close":         {0, (*rig).Close, task.Cancelled, "stopped"},
		"timeout":       {2 * time.Second, func(*rig) {}, task.TimedOut, "timed out after 2s"},
		"keeper killed": {0, func(r *rig) { killKeeper(r.t, r.dir) }, task.Failed, "keeper process was killed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			a := script(brood + "sleep 60")
			a.Timeout = c.timeout
			r.write("alive", "", 0o600)
			if r.Start(a); c.timeout == 0 { // which may come at any step of the script
				r.awaitLog("ready")
			}
			c.end(r)
			r.expect(r.next(), c.outcome, c.reason)
			expectNoneAlive(t, r.dir)
		})
	}
}

func TestLeftRunning(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	result := r.run(script(brood + "exit 3"))
	r.expect(result, task.Failed, "exit status 3")
	expectNoneAlive(t, r.dir)
	if log := r.log(result); !strings.Contains(log, "stopping what the task left running") {
		t.Errorf("log: %s", log)
	}
	r.expect(r.run(command("true")), task.Succeeded, "")
}

func TestGrace(t *testing.T) {
	t.Parallel()
	r := newRig(t, longGrace)
	r.Start(script(`trap 'echo tidied; exit 0' TERM; echo ready; kill -STOP $$; while :; do sleep 0.01; done`))
	r.awaitLog("ready")
	r.Stop(firstID)
	r.expect(r.next(), task.Cancelled, "stopped")
	r.awaitLog("tidied")

	r.Start(script(brood + `trap 'echo told' TERM; echo trapped; while :; do sleep 0.01 || true; done`))
	r.awaitLog("trapped")
	r.Stop(firstID)
	r.awaitLog("told")
	r.Kill()
	r.expect(r.next(), task.Cancelled, "stopped")
	expectNoneAlive(t, r.dir)
}

func TestStopWhileStarting(t *testing.T) {
	t.Parallel()
	r := newRig(t, longGrace)
	for i := range 40 {
		r.Start(command("sleep", "60"))
		time.Sleep(time.Duration(i) * 100 * time.Microsecond) // to land in each step of starting
		r.Stop(firstID)
		r.expect(r.next(), task.Cancelled, "stopped")
	}
}

func TestIdleKeeperKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect(r.run(script("echo $PPID > keeper")), task.Succeeded, "")
	killKeeper(t, r.dir)
	r.expect(r.run(command("true")), task.Succeeded, "")
}

func TestKeeperKilledBeforeItReadsItsCommand(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect(r.run(script("echo $PPID > keeper")), task.Succeeded, "")
	proc := signalKeeper(t, r.dir, syscall.SIGSTOP)
	eventually(t, "the keeper's pause", func() bool { return strings.Contains(read(proc+"/stat"), ") T") })
	r.Start(script("echo ran >> count"))
	time.Sleep(50 * time.Millisecond) // nothing shows that the command was sent; an earlier kill must pass too
	killKeeper(t, r.dir)
	r.expect(r.next(), task.Succeeded, "")
	if count := read(filepath.Join(r.dir, "count")); count != "ran\n" {
		t.Errorf("got %q, want one run", count)
	}
}

func TestLogHeldByAStranger(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Start(script("echo $$; until [ -e held ]; do sleep 0.01; done; echo last"))
	r.awaitLog("\n")
	held, err := os.OpenFile("/proc/"+strings.TrimSpace(r.tapped.String())+"/fd/1", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	r.write("held", "", 0o600)
	if log := r.log(r.next()); !strings.HasSuffix(log, "last\n") {
		t.Errorf("log: %s", log)
	}
}

// doomed, set to a folder, makes the test binary a worker that waits to be killed.
const doomed = "DOOMED_WORKER"

func TestMain(m *testing.M) {
	dir := os.Getenv(doomed)
	if dir == "" {
		m.Run()
		return
	}
	config := configIn(dir)
	longGrace(&config)
	config.Guard, _ = os.Create(filepath.Join(dir, "guard"))
	if err := syscall.Flock(int(config.Guard.Fd()), syscall.LOCK_EX); err != nil {
		panic(err)
	}
	config.Tap = func(task.ID) io.WriteCloser { return os.Stdout }
	config.Report = func(task.Result) { os.Exit(1) }
	worker.New(config).Start(script(brood + "sleep 60"))
	time.Sleep(patience)
}

func TestWorkerKilled(t *testing.T) {
	t.Parallel()
	for name, withKeeper := range map[string]bool{"alone": false, "with its keeper": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			victim := exec.Command(os.Args[0])
			victim.Env = append(os.Environ(), doomed+"="+dir)
			victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			out, _ := victim.StdoutPipe()
			if err := victim.Start(); err != nil {
				t.Fatal(err)
			}
			if line, _ := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
				t.Fatalf("the worker said %q", line)
			}
			if withKeeper {
				_ = victim.Process.Signal(syscall.SIGSTOP)
				_, _ = syscall.Wait4(victim.Process.Pid, nil, syscall.WUNTRACED, nil) // until every thread has stopped
				killKeeper(t, dir)
			}
			_ = syscall.Kill(-victim.Process.Pid, syscall.SIGKILL)
			_ = victim.Wait()
			eventually(t, "the guard", func() bool { return !locked(t, filepath.Join(dir, "guard")) })

			if withKeeper {
				if !locked(t, filepath.Join(dir, "alive")) {
					t.Error("there are no leftovers to stop")
				}
				bystander := newRig(t)
				bystander.Start(script("echo ready; until [ -e done ]; do sleep 0.01; done"))
				bystander.awaitLog("ready")
				if err := worker.StopLeftovers(configIn(dir).Scratch); err != nil {
					t.Error(err)
				}
				bystander.write("done", "", 0o600)
				bystander.expect(bystander.next(), task.Succeeded, "")
			}
			expectNoneAlive(t, dir)
		})
	}
}
