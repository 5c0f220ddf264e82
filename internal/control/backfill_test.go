package control_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/control"
	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/store"
	"github.com/sealane-dev/sealane/internal/task"
)

type options = store.BackfillOptions

// december fills in a range of days of the month before the stories begin.
func december(from, to int, o options) control.BackfillRequest {
	o.From, o.To = fmt.Sprintf("2026-12-%02d", from), fmt.Sprintf("2026-12-%02d", to)
	return control.BackfillRequest{BackfillOptions: o}
}

func (r *rig) backfill(name string, request control.BackfillRequest) int64 {
	r.t.Helper()
	return r.steered(r.StartBackfill(r.ctx, admin, ref(name), request))
}

func (r *rig) steered(b control.Backfill, err error) int64 {
	r.t.Helper()
	r.check(err)
	return b.ID
}

func (r *rig) items(id int64) []control.BackfillItem {
	return must(r.BackfillItems(r.ctx, admin, id, "", control.Paging{Limit: 1000})).Items
}

// expectBackfill wants its state, and those of its items, which must add up to its progress.
func (r *rig) expectBackfill(id int64, state run.Phase, items string) {
	r.t.Helper()
	var got []string
	var counted store.Progress
	for _, it := range r.items(id) {
		got = append(got, string(it.State))
		counted.Add(it.State, 1)
	}
	r.same("the items", got, strings.Fields(items)...)
	b := must(r.Backfill(r.ctx, admin, id, 0))
	equal(r, "the backfill's state", b.State, state)
	equal(r, "its progress", b.Progress, counted)
	equal(r, "it has ended", !b.Ended.IsZero(), state.Ended())
}

func TestBackfillRunsWhatTheScheduleWouldHave(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"sales": `
timezone: Asia/Shanghai
date: {offset: -1}
params: {mode: plain, region: eu}
schedule: {cron: "30 2 * * TUE-SAT", params: {mode: nightly, region: us}}
tasks: {load: {shell: ok}, announce: {shell: ok, latest_only: true}}`})
		request := december(4, 7, options{}) // Friday to Monday
		request.Params = map[string]string{"region": "cn"}
		r.backfill("sales", request)
		r.expectStarts("sales.load 12-04", "sales.load 12-07")
		env := r.attempts("sales.load 12-07")[0].env
		r.same("the environment", []string{env["SEALANE_TIME"], env["SEALANE_DATE"], env["mode"], env["region"]}, "2026-12-08T02:30:00+08:00", "2026-12-07", "nightly", "cn")

		r.expectBackfill(r.backfill("sales", december(3, 4, options{})), run.Succeeded, "succeeded skipped")
		r.expectBackfill(r.backfill("sales", december(3, 4, options{Rerun: true})), run.Succeeded, "succeeded succeeded")
		r.expectStarts("sales.load 12-03", "sales.load 12-03", "sales.load 12-04")

		today := r.backfill("sales", control.BackfillRequest{BackfillOptions: options{From: "2027-01-04", To: "2027-01-04"}})
		equal(r, "the reason", r.items(today)[0].Reason, "it is not due until 2027-01-05T02:30:00+08:00")
	})
}

func TestBackfillCoversEveryHourOfADay(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"hours": `{timezone: America/New_York, date: {period: hour}, tasks: {load: {shell: ok}}}`})
		id := r.backfill("hours", control.BackfillRequest{BackfillOptions: options{From: "2026-11-01", To: "2026-11-01"}})
		r.expectBackfill(id, run.Succeeded, strings.Repeat("succeeded ", 25))
		equal(r, "the repeated hour", r.items(id)[2].Date, "2026-11-01T01:00-05:00")
	})
}

func TestBackfillRefusesBadRequests(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"sales": `{concurrency: 2, tasks: {load: {shell: ok}}}`})
		for text, request := range map[string]control.BackfillRequest{
			"limit of data/sales is 2": december(1, 2, options{Parallel: 3}),
			"is after the last":        december(2, 1, options{}),
			"is not a date":            december(1, 32, options{}),
			`did you mean "load"`:      december(1, 2, options{FromTask: "lod"}),
			"more than 200000":         {BackfillOptions: options{From: "0001-01-01", To: "9999-01-01"}},
			`no parameter "x"`:         {BackfillOptions: december(1, 2, options{}).BackfillOptions, Params: map[string]string{"x": "1"}},
		} {
			_, err := r.StartBackfill(r.ctx, admin, ref("sales"), request)
			r.refused(err, text)
		}
		r.expectRuns("sales")
	})
}

func TestBackfillRefillsAFreedPlace(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"wide": `{concurrency: 5, tasks: {load: {shell: hang}}}`, "narrow": `tasks: {load: {shell: hang}}`})
		id := r.backfill("wide", december(1, 7, options{Parallel: 3}))
		r.expectStarts("wide.load 12-01", "wide.load 12-02", "wide.load 12-03")
		r.finish("wide.load 12-02", task.Succeeded)
		r.expectStarts("wide.load 12-04")
		r.restart()
		r.finish("wide.load 12-01", task.Failed)
		r.expectStarts("wide.load 12-05")
		r.expectBackfill(id, run.Running, "failed succeeded running running running pending pending")

		r.backfill("narrow", december(1, 7, options{}))
		r.finish("narrow.load", task.Succeeded)
		r.expectRuns("narrow", "12-01 succeeded", "12-02 running")
	})
}

func TestBackfillDoesNotDoubleARunInProgress(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"sales": `{concurrency: 3, tasks: {load: {shell: hang}}}`})
		r.start("sales", "2026-12-01")
		request := december(1, 2, options{Rerun: true})
		request.Key = "once"
		first := r.backfill("sales", request)
		equal(r, "the backfill with the same key", r.backfill("sales", request), first)
		second := r.backfill("sales", december(1, 2, options{Rerun: true}))
		r.finish("sales.load", task.Succeeded)
		r.finish("sales.load", task.Succeeded)
		r.expectRuns("sales", "12-01 succeeded", "12-02 succeeded")
		r.expectBackfill(first, run.Succeeded, "succeeded succeeded")
		r.expectBackfill(second, run.Succeeded, "succeeded succeeded")
	})
}

const chained = `{concurrency: 3, tasks: {before: {wait: {previous: true}}, load: {needs: [before], shell: ok}}}`

func TestAFailedDateHoldsOnlyWhatDependsOnIt(t *testing.T) {
	story := func(r *rig) {
		r.apply(files{"free": `tasks: {load: {shell: ok}}`, "chain": chained})
		r.script("free.load 12-02", "fail")
		r.script("chain.load 12-02", "fail")
		r.expectBackfill(r.backfill("free", december(1, 4, options{})), run.Failed, "succeeded failed succeeded succeeded")
		id := r.backfill("chain", december(1, 4, options{}))
		r.expectBackfill(id, run.Failed, "succeeded failed held held")
		failed := r.items(id)[1].Run
		equal(r, "the reason", r.items(id)[3].Reason, fmt.Sprintf("it depends on data/chain for 2026-12-02, whose run %d did not succeed", failed))

		r.restart()
		r.script("chain.load 12-02", "hang")
		r.did(r.RetryRun(r.ctx, admin, failed, false))
		r.expectBackfill(id, run.Running, "succeeded running pending pending")
		r.finish("chain.load 12-02", task.Failed)
		r.expectBackfill(id, run.Failed, "succeeded failed held held")

		// The server dies between a retry with a new version and the backfill's hearing of it.
		r.apply(files{"chain": strings.Replace(chained, "3", "2", 1)})
		r.script("chain.load 12-02", "")
		r.crashAt(2, false)
		_, _ = r.RetryRun(r.ctx, admin, failed, true)
		r.settle()
		r.expectBackfill(id, run.Succeeded, "succeeded succeeded succeeded succeeded")
		r.expectRuns("chain", "12-01 succeeded", "12-02 failed", "12-02 succeeded", "12-03 succeeded", "12-04 succeeded")
		equal(r, "the backfills", len(must(r.Backfills(r.ctx, admin, control.Ref{Project: project}, control.Paging{})).Items), 2)
		equal(r, "the failed date", must(r.Grid(r.ctx, admin, ref("free"), "2026-12-02", "2026-12-02")).Rows[1].Cells[0].State, run.Failed)
		equal(r, "the retried", len(must(r.RetryDate(r.ctx, admin, project, "2026-12-02", false)).Runs), 1)
	}
	t.Run("sqlite", func(t *testing.T) { withRig(t, story) })
	t.Run("postgres", func(t *testing.T) { withPostgresRig(t, story) })
}

func TestBackfillPausesAndCancels(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"sales": `tasks: {load: {shell: hang}}`})
		id := r.backfill("sales", december(1, 4, options{}))
		r.steered(r.PauseBackfill(r.ctx, admin, id))
		r.finish("sales.load", task.Succeeded)
		r.restart()
		r.expectBackfill(id, run.Paused, "succeeded pending pending pending")
		r.steered(r.ResumeBackfill(r.ctx, admin, id))
		r.expectBackfill(id, run.Running, "succeeded running pending pending")

		r.crashAt(1, true) // before it has stopped the run
		_, _ = r.CancelBackfill(r.ctx, admin, id)
		r.settle()
		r.expectBackfill(id, run.Cancelled, "succeeded failed skipped skipped")
		r.expectRuns("sales", "12-01 succeeded", "12-02 cancelled")
		_, err := r.ResumeBackfill(r.ctx, admin, id)
		r.refused(err, "has ended as cancelled")
	})
}

func TestBackfillHoldsDatesThatCannotStart(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"raw": `tasks: {load: {shell: hang}}`, "mart": `{after: [raw], tasks: {load: {shell: ok}}}`})
		r.start("raw", "2026-12-01")
		id := r.backfill("mart", december(1, 2, options{}))
		r.expectBackfill(id, run.Running, "pending held")
		r.finish("raw.load", task.Succeeded)
		r.expectBackfill(id, run.Failed, "succeeded held")
		equal(r, "the reason", r.items(id)[1].Reason, "waiting for data/raw for 2026-12-02, which has not run")
		must(r.MarkDates(r.ctx, admin, ref("raw"), "2026-12-02", "2026-12-02"))
		r.steered(r.ResumeBackfill(r.ctx, admin, id))
		r.expectRuns("mart", "12-01 succeeded", "12-02 succeeded")
	})
}

func TestCancellingABackfillHoldsWhatCountedOnIt(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"raw": `tasks: {load: {shell: hang}}`, "mart": `{after: [raw], tasks: {load: {shell: ok}}}`})
		raw := r.backfill("raw", control.BackfillRequest{BackfillOptions: options{From: "2020-01-01", To: "2026-12-01"}})
		mart := r.backfill("mart", december(1, 1, options{}))
		r.expectBackfill(mart, run.Running, "pending")
		r.crashAt(1, true) // with only some of its dates skipped
		_, _ = r.CancelBackfill(r.ctx, admin, raw)
		r.settle()
		equal(r, "the progress", must(r.Backfill(r.ctx, admin, raw, 0)).Progress, store.Progress{Failed: 1, Skipped: 2526})
		r.expectBackfill(mart, run.Failed, "held")
	})
}

func TestBackfillFromATask(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{
			"raw":   `tasks: {load: {shell: ok}}`,
			"sales": `tasks: {raw: {wait: raw}, extract: {needs: [raw], shell: ok}, load: {needs: [extract], shell: ok}, report: {needs: [load], shell: ok}}`,
		})
		r.backfill("raw", december(1, 2, options{}))
		earlier := r.start("sales", "2026-12-01")
		r.starts()
		id := r.backfill("sales", december(1, 2, options{FromTask: "load"}))
		r.expectStarts("sales.load 12-01", "sales.report 12-01", "sales.extract 12-02", "sales.load 12-02", "sales.report 12-02")
		linked := r.items(id)[0].Run
		equal(r, "the run that it continues", r.run(linked).Continues, earlier)
		r.start("raw", "2026-12-01")
		equal(r, "stale", r.run(linked).Stale, true)
	})
}

func TestBackfillGivesACalledWorkflowTheScheduledDates(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{
			"parent": `{timezone: Asia/Tokyo, date: {offset: -1}, schedule: "0 2 * * *", tasks: {child: {workflow: child}}}`,
			"child":  `tasks: {load: {shell: ok}}`,
		})
		r.pass(24 * time.Hour)
		r.backfill("parent", control.BackfillRequest{BackfillOptions: options{From: "2027-01-04", To: "2027-01-04", Rerun: true, Downstream: true}})
		r.expectStarts("child.load 01-04", "child.load 01-04")
		both := r.attempts("child.load")
		equal(r, "the logical time", both[1].env["SEALANE_TIME"], both[0].env["SEALANE_TIME"])
	})
}

func TestBackfillSurvivesACrashAtEveryCommit(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"raw": chained, "mart": `{after: [raw], tasks: {load: {shell: ok}}}`})
		request := control.BackfillRequest{BackfillOptions: options{From: "2027-01-03", To: "2027-01-03", Rerun: true, Downstream: true}}
		for n, crashed := 0, true; crashed; n++ {
			r.pass(time.Second)
			r.crashAt(n/2+1, n%2 == 0)
			request.Key = itoa(n)
			_, _ = r.StartBackfill(r.ctx, admin, ref("raw"), request)
			r.settle()
			crashed = r.crashed()
			r.crashAt(0, false)
			r.expectBackfill(r.backfill("raw", request), run.Succeeded, "succeeded succeeded succeeded succeeded")
			r.same("the attempts", slices.Sorted(slices.Values(r.starts())), "mart.load 01-03", "mart.load 01-04", "raw.load 01-03", "raw.load 01-04")
		}
	})
}
