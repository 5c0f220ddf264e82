package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sealane-dev/sealane/internal/local"
	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
)

const (
	tailLines = 15
	tailBytes = 4 << 10
)

// heading says which run is about to go, and what it goes on from.
func heading(state *run.State, earlier int64) string {
	r, g := state.Run(), state.Graph()
	what := fmt.Sprintf("run %d of %s for %s", r.ID, g.Workflow.Name, r.Date.In(g.Zone).Format(time.DateOnly))
	if earlier == 0 {
		return "Starting " + what
	}
	kept := plural(countStates(state)[run.Succeeded], "task") + " that succeeded"
	if earlier == r.ID {
		return fmt.Sprintf("Resuming %s, keeping %s", what, kept)
	}
	return fmt.Sprintf("The definition has changed. Starting %s, keeping %s in run %d", what, kept, earlier)
}

type stateCounts map[run.Phase]int

func countStates(state *run.State) stateCounts {
	counts := stateCounts{}
	for t := range state.Tasks {
		if t.Shard == 0 {
			counts[t.State]++
		}
	}
	return counts
}

func (counts stateCounts) String() string {
	var parts []string
	for _, state := range []run.Phase{run.Succeeded, run.Failed, run.Blocked, run.Cancelled, run.Skipped, run.Running, run.Waiting, run.Queued, run.Pending} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.Join(parts, ", ")
}

// summarize ends with what a person needs next: why it failed, and how to go on.
func (c *runCommand) summarize(ctx context.Context, out io.Writer, runner *local.Runner) {
	state := runner.State()
	r := state.Run()
	fmt.Fprintf(out, "\nRun %d %s in %s: %s\n", r.ID, r.State, elapsed(r.Ended.Sub(r.Started)), countStates(state))
	if r.State == run.Succeeded {
		return
	}
	fmt.Fprintf(out, "\n%s\n", r.Reason)
	if failure, failed := state.Failure(); failed && failure.Attempts > 0 {
		id := task.ID{Run: r.ID, Task: failure.Name, Shard: failure.Shard, Number: failure.Attempts}
		if !strings.HasPrefix(r.Reason, id.Label()) {
			fmt.Fprintf(out, "Before that, %s failed: %s\n", id.Label(), failure.Reason)
		}
		tail, path, err := runner.LogTail(ctx, id, tailBytes)
		printTail(out, tail)
		if err != nil {
			fmt.Fprintf(out, "Its log cannot be read: %v\n", err)
		} else if path != "" {
			fmt.Fprintf(out, "The whole log is in %s\n", path)
		}
	}
	if runner.Resumable(ctx) {
		fmt.Fprintf(out, "\nResume with: %s\n", c.resumeLine())
	} else {
		fmt.Fprintln(out, "\nThis run cannot be resumed, since the workflow has been started again meanwhile; start it afresh.")
	}
}

func printTail(out io.Writer, log []byte) {
	if log = bytes.TrimSpace(log); len(log) == 0 {
		return
	}
	lines := bytes.Split(log, []byte("\n"))
	for _, line := range lines[max(len(lines)-tailLines, 0):] {
		fmt.Fprintf(out, "  | %s\n", line)
	}
}

// resumeLine leaves out the parameters and date, which the run remembers.
func (c *runCommand) resumeLine() string {
	words := []string{os.Args[0], "run", c.path}
	parallel := ""
	if c.parallel != defaultParallel {
		parallel = strconv.Itoa(c.parallel)
	}
	for _, flag := range [][2]string{
		{"--workflow", c.workflow}, {"--target", c.target}, {"--encoding", c.encoding}, {"--parallel", parallel}, {"--data", c.data},
	} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	if c.assumeMet {
		words = append(words, "--assume-met")
	}
	return shellWords(append(append(words, c.sources.again()...), "--resume"))
}

// shellWords quotes, in place, those that a shell would take apart, and joins them.
func shellWords(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./:@=+-]+$`)

func elapsed(d time.Duration) time.Duration {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond)
	case d < time.Minute:
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Second)
}
