package run_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// TestScripts plays the stories in testdata; -rewrite updates their results.
// Each is played twice, the second time with a restart before every event,
// which must make no difference.
//
//	start [slots=N] [only=(TASKS)] [with-needs] [backfill]
//	                                              a new run of the YAML below it
//	succeeded|failed|timed_out|cancelled|lost TASK [shard=N] [attempt=N] [exit=N]
//	                                              a result, with any output below it
//	                                              and with released if it clears the handle
//	keep TASK [shard=N] [attempt=N]               the handle below it
//	advance by=DURATION
//	pause, resume, cancel, retry, rerun [TASKS], mark TASK, approve TASK, reject TASK
//	continue                                      a new run that keeps this one's successes
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		steady, restarted := &story{}, &story{}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if restarted.state != nil {
				restarted.state = restarted.journal.restore(restarted.state.Graph())
			}
			effects := steady.play(t, d)
			if other := restarted.play(t, d); other != effects {
				t.Errorf("%s: after a restart the effects are\n%s", d.Pos, other)
			}
			return effects
		})
	})
}

type story struct {
	state   *run.State
	journal *journal
	now     time.Time
	slots   int
}

func (s *story) play(t *testing.T, d *datadriven.TestData) string {
	if err := s.apply(t, d); err != nil {
		return "refused: " + err.Error()
	}
	s.state.Start(s.now)
	lines := s.commit()
	for _, a := range begin(s.state, s.slots, s.now) {
		line := fmt.Sprintf("dispatch %s attempt=%d", a.ID.Label(), a.ID.Number)
		if isHeld(a) {
			line = strings.TrimSpace(fmt.Sprintf("hold %s attempt=%d %s", a.ID.Label(), a.ID.Number, s.state.Child(a.ID)))
			s.state.Note(a.ID, "not yet")
		}
		if a.Variant != "" {
			line += " variant=" + a.Variant
		}
		if handle := s.state.Handle(a.ID); handle != nil {
			line += " handle=" + string(handle)
		}
		if s.state.MustStop(a.ID) {
			line += " unwanted"
		}
		if scope, err := s.state.Scope(a.ID); err != nil {
			t.Fatal(err)
		} else if a.ID.Shard > 0 {
			line += " items=" + workflow.Text(scope.Shard.Items)
		}
		lines = append(lines, line)
	}
	s.journal.commit(s.state.Drain())
	return cmp.Or(strings.Join(lines, "\n"), "nothing")
}

func (s *story) apply(t *testing.T, d *datadriven.TestData) error {
	var words []string
	for _, arg := range d.CmdArgs {
		words = append(words, arg.Key)
	}
	switch d.Cmd {
	case "start":
		*s = story{journal: newJournal(), now: epoch, slots: 100}
		graph, request := compile(t, d.Input), run.Request{WithNeeds: d.HasArg("with-needs")}
		d.MaybeScanArgs(t, "slots", &s.slots)
		d.MaybeScanArgs(t, "only", &request.Tasks)
		spec, err := request.Spec(graph, nil, s.now)
		if d.HasArg("backfill") {
			spec.Backfill = 1
		}
		if spec.ID = 1; err == nil {
			s.state = run.New(graph, spec)
		}
		return err
	case "continue":
		spec := s.state.Run().Spec
		spec.ID, spec.Continues = spec.ID+1, spec.ID
		s.state, s.journal = run.Continue(s.state.Graph(), spec, s.journal.records()), newJournal()
	case "succeeded", "failed", "timed_out", "cancelled", "lost", "keep":
		id := task.ID{Task: words[0]}
		d.MaybeScanArgs(t, "shard", &id.Shard)
		id.Run, id.Number = s.state.Run().ID, s.journal.tasks[id].Attempts
		d.MaybeScanArgs(t, "attempt", &id.Number)
		if d.Cmd == "keep" {
			return s.state.Keep(id, json.RawMessage(d.Input))
		}
		result := task.Result{ID: id, Outcome: task.Outcome(d.Cmd), Output: json.RawMessage(d.Input), Released: d.HasArg("released")}
		if d.MaybeScanArgs(t, "exit", &result.ExitCode) {
			result.Reason = (&task.ExitError{Code: result.ExitCode}).Error()
		}
		if !s.state.Finish(result, s.now) {
			return errors.New("that attempt is not running")
		}
	case "advance":
		var by time.Duration
		d.ScanArgs(t, "by", &by)
		s.now = s.now.Add(by)
		s.state.Tick(s.now)
	case "pause":
		return s.state.Pause("by request")
	case "resume":
		return s.state.Resume(s.now)
	case "cancel":
		return s.state.Cancel("by request", s.now)
	case "retry":
		return s.state.Retry(s.now)
	case "rerun":
		return s.state.Rerun(words, s.now)
	case "mark":
		return s.state.Mark(words[0], "marked", s.now)
	case "approve", "reject":
		return s.state.Decide(words[0], d.Cmd == "approve", "as li says", s.now)
	default:
		d.Fatalf(t, "unknown command %q", d.Cmd)
	}
	return nil
}

// commit stores the changes, and words them.
func (s *story) commit() (lines []string) {
	c := s.state.Drain()
	say := func(who string, state run.Phase, reason string) {
		if reason != "" {
			reason = " (" + reason + ")"
		}
		lines = append(lines, fmt.Sprintf("%s: %s%s", who, state, reason))
	}
	for _, t := range c.Tasks {
		if t.State != s.journal.state(keyOf(t)) {
			say(keyOf(t).Label(), t.State, t.Reason)
		}
	}
	slices.SortFunc(c.Stops, task.ID.Compare)
	for _, id := range c.Stops {
		lines = append(lines, "stop "+id.Label())
	}
	if c.Run.Stopping != s.journal.run.Stopping && c.Run.Stopping != "" {
		say("run", "stopping", c.Run.Reason)
	} else if c.Run.State != s.journal.run.State {
		say("run", c.Run.State, c.Run.Reason)
	}
	s.journal.commit(c)
	return lines
}
