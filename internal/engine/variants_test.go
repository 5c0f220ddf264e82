package engine_test

import (
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/task"
)

const (
	counted = `variants: {west: {shell: x, capacity: 2}, east: {shell: x, capacity: 1}}`
	probed  = `variants: {west: {shell: x, load: x}, east: {shell: x, load: x}}`
)

// withJob starts a run whose one task has the given keys.
func withJob(t *testing.T, keys string, test func(*rig)) {
	withRig(t, "tasks: {job: {"+keys+"}}", func(r *rig) {
		r.join("w", 8)
		r.submit(1)
		test(r)
	})
}

func TestCapacitySpreadsShards(t *testing.T) {
	withJob(t, counted+`, shards: {over: 5}, pick: {wait: true}`, func(r *rig) {
		r.expect("w starts job[1] on west", "w starts job[2] on west", "w starts job[3] on east")
		r.expectTask("job[5]", run.Queued, "waiting for a variant to have room")
		r.end("job[3]", task.Succeeded)
		r.expect("w starts job[4] on east")

		// What is in use is counted anew from the journal.
		r.restart()
		r.join("w", 8, "job[1]", "job[2]", "job[4]")
		r.expect()
		r.end("job[1]", task.Failed)
		r.expect("w starts job[5] on west")
	})
}

func TestRunsShareCapacity(t *testing.T) {
	withJob(t, counted+`, pick: {use: east, wait: true}`, func(r *rig) {
		r.expect("w starts job on east")
		r.submit(2)
		r.submit(3)
		r.cancel(2)
		r.expect()
		r.end("job", task.Succeeded)
		r.expect("w starts job on east")
		equal(r, "the run that got the place", r.sent["job"].Run, 3)
	})
}

func TestWaitingWorkSurvivesAPause(t *testing.T) {
	withJob(t, counted+`, shards: {over: 2}, pick: {use: east, wait: true}`, func(r *rig) {
		r.expect("w starts job[1] on east")
		r.must(r.Change(1, func(s *run.State, _ time.Time) error { return s.Pause("") }))
		r.end("job[1]", task.Succeeded)
		r.expect()
		r.must(r.Change(1, (*run.State).Resume))
		r.expect("w starts job[2] on east")
	})
}

func TestPick(t *testing.T) {
	for _, c := range []struct{ name, pick, west, east, want string }{
		{"first under the cutoff", `{}`, "99", "0", "west"},
		{"at the cutoff", `{cutoff: 80}`, "80", "79.5%", "east"},
		{"last line", `{}`, "asking\n100\n", "asking\n7\n", "east"},
		{"no number", `{}`, "busy", "50", "east"},
		{"least loaded", `{least_loaded: true}`, "40", "30", "east"},
	} {
		t.Run(c.name, func(t *testing.T) {
			withJob(t, probed+", pick: "+c.pick, func(r *rig) {
				r.expect("w probes west", "w probes east")
				r.answer("west", c.west)
				r.answer("east", c.east)
				r.expect("w starts job on " + c.want)
			})
		})
	}
}

func TestNamedVariantThatIsOverloadedFails(t *testing.T) {
	withJob(t, probed+`, pick: {use: east}`, func(r *rig) {
		r.expect("w probes east")
		r.answer("east", "120")
		r.expect()
		r.expectTask("job", run.Failed, "no variant has a load under 100 (east is at 120)")
	})
}

func TestWaitAsksAgain(t *testing.T) {
	withJob(t, probed+`, pick: {wait: true}`, func(r *rig) {
		r.expect("w probes west", "w probes east")
		r.answer("west", "100")
		r.end("east", task.Failed)
		r.expect()
		r.expectTask("job", run.Queued, "waiting for a variant to have room")
		time.Sleep(time.Second)
		r.expect("w probes west", "w probes east")

		// Unanswered probes go to whoever is in touch.
		r.Leave("w")
		r.join("v", 1)
		r.expect("v probes west", "v probes east")
		r.answer("west", "100")
		r.answer("east", "0")
		r.expect("v starts job on east")
	})
}

func TestFailover(t *testing.T) {
	withJob(t, counted+`, pick: {use: east, failover: true}`, func(r *rig) {
		r.expect("w starts job on east")
		r.end("job", task.Failed)
		r.expect("w starts job on west")
		r.end("job", task.TimedOut)
		r.expect()
		r.expectTask("job", run.Failed, "timed_out")
	})
}
