package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sealane-dev/sealane/internal/testserver"
)

type listedRun struct {
	ID                 int64
	State, Cause, Time string
	Priority           int
}

func (b *box) runs(filter string) (runs []listedRun) {
	b.t.Helper()
	b.do(0, "runs --json --limit 0 "+filter).decode(&runs)
	return runs
}

func TestAzkabanZipFiresOnASchedule(t *testing.T) {
	b := newBox(t)
	b.serve()
	upload := func(version string) {
		b.zip("flow.zip", map[string]string{
			"flow/start.job":      "#start\ntype=command\ncommand=echo 'job start'",
			"flow/exec_query.job": fmt.Sprintf("type=command\ndependencies=start\ncommand=sh -c \"echo %s >> %s\"", version, b.path("queries")),
			"flow/end.job":        "#end\ntype=command\ndependencies=exec_query\ncommand=echo 'job end'",
		})
		b.do(0, "apply flow.zip --project p")
	}
	fired := func(version string, times int) {
		b.await("firings", func() bool { return strings.Count(b.read("queries"), version) >= times })
	}
	upload("first")
	b.run(2, "schedules", "set", "p/end", "0 0 30 2 *").shows("never")
	b.run(0, "schedules", "set", "p/end", "* * * * * ?", "--timezone", "Asia/Shanghai").shows(`^p/end +default +\* \* \* \* \* \? +Asia/Shanghai +server +\d.*\+08:00$`)
	fired("first", 2)
	upload("second")
	fired("second", 1)

	b.do(0, "schedules pause p/end")
	upload("third")
	b.do(0, "schedules p").shows(`^p/end +default .* paused$`)
	before := b.runs("p/end")
	b.do(0, fmt.Sprint("show --wait ", before[0].ID)).shows(`started by schedule default \(schedule\)$`, `3 succeeded$`)
	if strings.Contains(b.read("queries"), "third") {
		t.Error("the schedule fired while it was paused")
	}
	b.do(0, "schedules resume p/end default")
	fired("third", 1)

	b.do(2, "schedules delete p/end defalt").shows(`did you mean "default"`)
	b.do(0, "schedules delete p/end")
	b.do(0, "schedules list --json").shows(`^\[\]$`)
	b.do(0, "schedules missed p/end --json").shows(`^\[\]$`)
	b.do(0, "runs p --limit 1").shows(`^\d+ +p/end +3 +[\d-]+ +schedule `)
	times := map[string]bool{}
	for _, r := range b.runs("p/end") {
		if times[r.Time] {
			t.Errorf("two runs stand for %s", r.Time)
		}
		times[r.Time] = true
	}
}

func TestCalendarsOfAProject(t *testing.T) {
	b := newBox(t)
	s := b.serve()
	b.project("w.yaml", "tasks: {a: {noop: {}}}", "sealane.yaml", "timezone: Asia/Shanghai\ncalendars: {exchange: {holidays: [2100-01-01]}}")
	set := func(status int, calendar string) result {
		return b.do(status, "schedules set p/w @daily --start 2100-01-01 --only-workdays --calendar "+calendar)
	}
	set(0, "exchange").shows(`@daily, working days .* 2100-01-04 00:00:00\+08:00$`)
	set(2, "bank").shows(`no calendar "bank"`)
	b.do(2, `projects set p --calendars {"bank":{}}`).shows(`no calendar "exchange"`)
	b.do(0, `projects set p --calendars {"exchange":{"weekend":[]}}`)
	b.do(0, "projects show p").shows(`^calendar exchange`)
	b.do(0, "schedules p/w").shows(`2100-01-01 00:00:00\+08:00$`)

	stored, err := os.ReadFile(filepath.Join(b.data, "admin.token"))
	b.must(err)
	token := strings.TrimSpace(string(stored))
	b.post(s.url+"/api/schedules/preview", token, 200,
		`{"cron": "0 9 * * *", "workday_of_month": 2, "calendar": "exchange", "for": {"project": "p", "workflow": "w"}, "from": "2100-01-01T00:00:00Z", "count": 2}`).
		shows(`^\["2100-01-02T09:00:00\+08:00","2100-02-02T09:00:00\+08:00"\]$`)
	b.post(s.url+"/api/schedules/preview", token, 400, `{"cron": "0 9 * *"}`)
}

// One name is set everywhere. The task's env is strongest, then the workflow's,
// and then the parameter, which is all that params.NAME ever gives.
func TestWhichValueWins(t *testing.T) {
	testserver.Need(t, "python3")
	b := newBox(t)
	b.serve()
	tasks := func(env string) string {
		return strings.ReplaceAll(`
  shell@: {shell: 'echo "$SEALANE_TASK $who" >> $BOX/seen.$SEALANE_RUN'&}
  exec@: {exec: [sh, -c, 'echo "$SEALANE_TASK $who" >> $BOX/seen.$SEALANE_RUN']&}
  python@: {python: 'import os; e = os.environ; print(e["SEALANE_TASK"], e["who"], file=open("$BOX/seen." + e["SEALANE_RUN"], "a"))'&}
  wait@: {wait: {command: 'echo "$SEALANE_TASK $who" >> $BOX/seen.$SEALANE_RUN'}&}`, "&", env)
	}
	text := "params: {who: default}\ntasks:" + strings.ReplaceAll(tasks(""), "@", "") + strings.ReplaceAll(tasks(", env: {who: task}"), "@", "_own") + `
  call: {workflow: {name: child, params: {who: "${{ params.who }}"}}}
  last: {needs: [call, shell, exec, python, wait, shell_own, exec_own, python_own, wait_own], exec: [sh, -c, 'echo "$0" >> $BOX/seen.$SEALANE_RUN', "expressions ${{ params.who }} ${{ tasks.call.outputs.who }}"]}`
	files := []string{"w.yaml", text, "e.yaml", "env: {who: workflow}\n" + text, "child.yaml", "params: {who: child}\noutputs: {who: '${{ params.who }}'}\ntasks: {a: {noop: {}}}"}
	want := func(id int64, variable, parameter string) {
		t.Helper()
		b.do(0, fmt.Sprint("show --wait ", id))
		seen := result{t: t, stdout: b.read(fmt.Sprint("seen.", id))}.shows("^expressions " + parameter + " " + parameter + "$")
		for _, kind := range []string{"shell", "exec", "python", "wait"} {
			seen.shows("^"+kind+" "+variable+"$", "^"+kind+"_own task$")
		}
	}
	start := func(line string) int64 {
		var started report
		b.do(0, "start --json "+line).decode(&started)
		return started.ID
	}
	b.project(files...)
	want(start("p/w"), "default", "default")
	b.project("sealane.yaml", "params: {who: project}")
	want(start("p/w"), "project", "project")
	want(start("p/e --param who=start"), "workflow", "start")

	b.do(0, "schedules set p/w --every 1s --param who=schedule")
	b.await("a firing", func() bool { return b.runs("p/w")[0].Cause == "schedule" })
	b.do(0, "schedules pause p/w")
	want(b.runs("p/w")[0].ID, "schedule", "schedule")
	want(start("p/w --param who=start"), "start", "start")
}

// Tasks without a process get the parameter, whatever env has by its name.
func TestWhichValueWinsWithoutAProcess(t *testing.T) {
	b := newBox(t)
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"who": "`+r.FormValue("who")+`"}`)
	}))
	defer echo.Close()
	b.write("w.yaml", `params: {who: default}
env: {who: workflow}
tasks:
  sql: {sql: {source: db, query: "select :who as who", args: {who: "${{ params.who }}"}, outputs: row}}
  http: {http: {url: "`+echo.URL+`", query: {who: "${{ params.who }}"}, outputs: {who: json.who}}}
  pick: {needs: [sql, http], switch: [{if: params.who == tasks.sql.outputs.who, then: show}]}
  show: {needs: pick, exec: [echo, "${{ tasks.sql.outputs.who }}", "${{ tasks.http.outputs.who }}"]}`)
	const line = "run w.yaml --source db=sqlite:db"
	b.do(0, line).shows(`\| default default$`)
	b.write("sealane.yaml", "params: {who: project}\ntargets: {live: {params: {who: target}}}")
	b.do(0, line).shows(`\| project project$`)
	b.do(0, line+" --target live").shows(`\| target target$`)
	b.do(0, line+" --target live --param who=start").shows(`\| start start$`)
}
