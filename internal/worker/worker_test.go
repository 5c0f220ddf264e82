//go:build unix

package worker_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/testserver"
	"github.com/sealane-dev/sealane/internal/worker"
)

func TestCommands(t *testing.T) {
	with := func(a task.Attempt, dir string, env ...string) task.Attempt {
		a.Dir, a.Env = dir, env
		return a
	}
	large := strings.Repeat("x", 100_000)
	r := newRig(t)
	r.write("report", "#!/bin/sh\necho report \"$@\"\n", 0o700)
	r.write("plain", "#!/bin/sh\n", 0o600)
	r.write("crlf", "#!/bin/sh\r\n", 0o700)
	r.write("orphan", "#!/no/such/shell\n", 0o700)
	r.write("bare", "echo\n", 0o700)
	for i, c := range []struct {
		name        string
		attempt     task.Attempt
		log, reason string
		code        int
	}{
		{"both streams", script("echo a; echo b >&2; echo c"), "a\nb\nc\n", "", 0},
		{"strict bash", script("(exit 3) | true; echo no"), "", "exit status 3", 3},
		{"signal", script("kill -KILL $$"), "", "killed by SIGKILL", 137},
		{"own group", script("kill 0"), "", "killed by SIGTERM", 143},
		{"no input", script("cat"), "", "", 0},
		{"shebang", script("#!/bin/sh\nfalse\necho ${UNSET}on"), "on\n", "", 0},
		{"shebang argument", script("#! /usr/bin/printf  a  b%.0s \n"), "a  b", "", 0},
		{"long script", script("#" + large + large + "\necho end"), "end\n", "", 0},
		{"script with CRLF", script("#!/bin/sh\r\n"), "", "CRLF", 0},
		{"missing interpreter", script("#!/no/such/shell\n"), "", "/no/such/shell does not exist", 0},
		{"arguments stay data", command("./report", "$HOME; `x`"), "report $HOME; `x`\n", "", 0},
		{"own PATH", with(command("report"), "", "PATH=/nowhere:."), "report\n", "", 0},
		{"last value wins", with(command("printenv", "HOME"), "", "HOME=a", "HOME=b"), "b\n", "", 0},
		{"PWD", with(command("printenv", "PWD"), "scratch"), r.config.Scratch + "\n", "", 0},
		{"large environment", with(script("echo ${#A} ${#C}"), "", "A="+large, "B="+large, "C="+large), "100000 100000\n", "", 0},
		{"then", attempt("exec", map[string]any{"command": []string{"echo", "a"}, "then": [][]string{{"echo", "b"}, {"false"}, {"echo", "c"}}}),
			"a\nb\n", "command 3 of 4: exit status 1", 1},
		{"no command", command(), "", "names no program", 0},
		{"not found", command("no-such-program"), "", "not found on PATH", 0},
		{"not on PATH", command("report"), "", "write ./report", 0},
		{"not executable", command("./plain"), "", "chmod +x", 0},
		{"file with CRLF", command("./crlf"), "", "CRLF", 0},
		{"file without interpreter", command("./orphan"), "", "does not exist: #!/no/such/shell", 0},
		{"file without shebang", command("./bare"), "", "needs a first line", 0},
		{"missing folder", with(command("true"), "gone"), "", "cannot run in folder", 0},
		{"long argument", command("true", strings.Repeat(large, 30)), "", "too long", 0},
		{"NUL", with(command("true"), "", "A=\x00"), "", `"A" holds a NUL`, 0},
		{"unknown type", attempt("cobol", nil), "", `no task type "cobol"`, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			r.t, c.attempt.ID.Number = t, i+1
			result, outcome := r.run(c.attempt), task.Succeeded
			if c.reason != "" {
				outcome = task.Failed
			}
			r.expect(result, outcome, c.reason)
			if log := r.log(result); log != c.log || result.ExitCode != c.code {
				t.Errorf("got log %q and code %d, want %q and %d", log, result.ExitCode, c.log, c.code)
			}
		})
	}
}

func TestPython(t *testing.T) {
	t.Parallel()
	testserver.Need(t, "python3")
	r := newRig(t)
	r.write("sales.py", "rows = 7\n", 0o600)
	result := r.run(attempt("python", map[string]any{"script": `
import os, sys, sales
print(__name__, len(sys.argv))
with open(os.environ["SEALANE_OUTPUT"], "a") as output:
    print(f"rows={sales.rows}", file=output)
sales.rows / 0
`}))
	r.expect(result, task.Failed, "exit status 1")
	log := r.log(result)
	if !strings.HasPrefix(log, "__main__ 1\nTraceback") || !strings.Contains(log, "line 6") ||
		!strings.Contains(log, "sales.rows / 0") || strings.Contains(log, "<string>") {
		t.Errorf("log: %s", log)
	}
	if string(result.Output) != `{"rows":"7"}` {
		t.Errorf("output: %s", result.Output)
	}
	r.expect(r.run(attempt("python", map[string]any{"script": "pass", "interpreter": "venv/python"})), task.Failed, "venv/python does not exist")
}

func TestInheritedEnvironment(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "SEALANE_") {
			t.Setenv(name, "") // which puts it back afterwards
			_ = os.Unsetenv(name)
		}
	}
	for _, name := range []string{"SEALANE_TOKEN", "SEALANE_KEY", "SEALANE_DB", "SEALANE_SHARD", "SEALANE_SOURCE_DB", "SEALANE_URL"} {
		t.Setenv(name, "x")
	}
	r := newRig(t)
	for range 2 { // a new keeper, then a reused one
		if log := r.log(r.run(script("echo ${!SEALANE_*}"))); log != "SEALANE_OUTPUT SEALANE_URL\n" {
			t.Errorf("the task has %s", log)
		}
	}
}

func TestOutputs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const fits = 1<<20 - len("a=")
	for _, c := range []struct{ text, output, reason string }{
		{"", "", ""},
		{"a=1\n\nb=x=y<<z\nc=\na=2", `{"a":"2","b":"x=y\u003c\u003cz","c":""}`, ""},
		{"a<<E=\r\nx=1\r\n\r\ny\r\nE=\r\nb<<E\nE\n", `{"a":"x=1\n\ny","b":""}`, ""},
		{"a=" + strings.Repeat("x", fits), `{"a":"` + strings.Repeat("x", fits) + `"}`, ""},
		{"a=" + strings.Repeat("x", fits+1), "", "limit of 1 MiB"},
		{"a=1\nwords\n", "", "line 2 is not key=value"},
		{"=1\n", "", "line 1 is not key=value"},
		{"a<<\n", "", "line 1 is not key=value"},
		{"a=1\nb<<END\nx\n", "", "line 2 opens a block"},
		{"a=1\nb=\xff\n", "", "line 2 is not UTF-8"},
	} {
		r.write("text", c.text, 0o600)
		result := r.run(script(`test ! -e "$SEALANE_OUTPUT"; cat text >> "$SEALANE_OUTPUT"`))
		if string(result.Output) != c.output || !strings.Contains(result.Reason, c.reason) || (result.Outcome == task.Succeeded) != (c.reason == "") {
			t.Errorf("%.50q gave %.80s, %s (%s)", c.text, result.Output, result.Outcome, result.Reason)
		}
	}
	r.expect(r.run(script(`mkfifo "$SEALANE_OUTPUT"`)), task.Failed, "not a plain file")
	if left, _ := os.ReadDir(r.config.Scratch); len(left) > 0 {
		t.Errorf("files were left: %v", left)
	}
	r.Close()
	if _, err := os.Stat(r.config.Scratch); err == nil {
		t.Error("Close left the scratch folder")
	}
}

func TestLogs(t *testing.T) {
	t.Parallel()
	count := func(n int) string {
		var lines []byte
		for i := range n {
			lines = append(strconv.AppendInt(lines, int64(i+1), 10), '\n')
		}
		return string(lines)
	}
	t.Run("empty", func(t *testing.T) {
		r := newRig(t)
		result := r.run(command("true"))
		if _, err := os.Stat(r.config.Logs); err == nil || result.LogSize != 0 || r.tapped.closed != 0 {
			t.Errorf("an empty log made something: %+v", result)
		}
	})
	t.Run("large", func(t *testing.T) {
		r := newRig(t)
		result, want := r.run(command("seq", "900000")), count(900000)
		if result.Log != nil || r.log(result) != want || r.tapped.String() != want || r.tapped.closed != 1 {
			t.Errorf("%d bytes were logged and %d tapped, want %d", result.LogSize, len(r.tapped.String()), len(want))
		}
		if info, err := os.Stat(r.logPath(firstID)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the log is not private: %v, %v", info, err)
		}
	})
	t.Run("followed live", func(t *testing.T) {
		r := newRig(t)
		r.Start(script("echo first; until [ -e seen ]; do sleep 0.01; done; echo last"))
		eventually(t, "the log's file", func() bool { return read(r.logPath(firstID)) == "first\n" })
		r.write("seen", "", 0o600)
		if result := r.next(); result.Log != nil || r.log(result) != "first\nlast\n" {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("probe", func(t *testing.T) {
		probe := script("echo 42; sleep 0.3")
		probe.ID.Number = -1
		if result := newRig(t).run(probe); string(result.Log) != "42\n" {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("unwritable", func(t *testing.T) {
		r := newRig(t)
		r.write("logs", "not a folder", 0o600)
		result := r.run(command("seq", "100000"))
		r.expect(result, task.Succeeded, "")
		if log := r.log(result); !strings.Contains(log, "not a directory") || !strings.HasSuffix(log, "99999\n100000\n") || len(log) > 17<<10 {
			t.Errorf("log of %d bytes: %.200s", len(log), log)
		}
	})
}

func TestManyAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for range 3 {
		const width = 16
		for shard := range width {
			a := command("echo", strconv.Itoa(shard))
			a.ID.Shard = shard
			r.Start(a)
		}
		for range width {
			if result := r.next(); r.log(result) != fmt.Sprintln(result.ID.Shard) {
				t.Errorf("got %+v", result)
			}
		}
	}
}

type function func(context.Context)

func (function) Validate() error { return nil }

func (f function) Run(ctx context.Context, _ task.Host) (json.RawMessage, error) {
	f(ctx)
	return nil, ctx.Err()
}

func startFunction(t *testing.T, f function) (*rig, task.Attempt) {
	r := newRig(t, func(c *worker.Config) {
		c.Types = task.NewTypes(task.Type{Name: "go", New: func() task.Action { return f }})
	})
	a := attempt("go", nil)
	a.Action.Config = nil
	r.Start(a)
	return r, a
}

func TestPanic(t *testing.T) {
	r, _ := startFunction(t, func(context.Context) { panic("boom") })
	result := r.next()
	r.expect(result, task.Failed, "panic: boom")
	if log := r.log(result); !strings.Contains(log, filepath.Join("worker", "worker_test.go")) {
		t.Errorf("no stack in %s", log)
	}
}

func TestRepeatedStart(t *testing.T) {
	r, a := startFunction(t, func(ctx context.Context) { <-ctx.Done() })
	r.Start(a)
	r.Stop(task.ID{Task: "unknown"})
	r.Close()
	if len(r.results) != 1 {
		t.Fatalf("%d results by the end of Close", len(r.results))
	}
	r.expect(r.next(), task.Cancelled, "stopped")
	r.expect(r.run(a), task.Cancelled, "stopped")
}
