package workflow_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sealane-dev/sealane/internal/workflow"
)

// withTasks reads tasks from JSON, and gives a type to those without variants.
func withTasks(t *testing.T, tasks string) *workflow.Workflow {
	w := &workflow.Workflow{Name: "w", Params: []workflow.Param{{Name: "region"}}}
	if err := json.Unmarshal([]byte("["+tasks+"]"), &w.Tasks); err != nil {
		t.Fatal(err)
	}
	for _, task := range w.Tasks {
		if task.Type() == "" {
			task.Action.Type = "exec"
		}
	}
	return w
}

func TestCompileRefuses(t *testing.T) {
	for _, c := range []struct{ tasks, path, message string }{
		{``, "tasks", "has no tasks"},
		{`{"name":"a"},{"name":"a"}`, "tasks.a", `two tasks named "a"`},
		{`{"name":"load"},{"name":"a","needs":["load","laod"]}`, "tasks.a.needs.1", `did you mean "load"?`},
		{`{"name":"c","needs":["a"]},{"name":"a","needs":["b"]},{"name":"b","needs":["a"]}`, "tasks.a.needs.0", "cycle: a -> b -> a;"},
		{`{"name":"a","when":"any_failed"}`, "tasks.a.when", "needs nothing"},
		{`{"name":"a","if":"params.regoin == 1"}`, "tasks.a.if", `did you mean "region"?`},
		{`{"name":"a","if":"len(tasks) > 0"}`, "tasks.a.if", "name the task"},
		{`{"name":"a","env":{"A":"${{ shard.item }}"}}`, "tasks.a.env.A", "a task with shards"},
		{`{"name":"a","env":{"SEALANE_RUN":"1"}}`, "tasks.a.env.SEALANE_RUN", "set by Sealane"},
		{`{"name":"a","workdir":"${{ run.date"}`, "tasks.a.workdir", "not closed"},
		{`{"name":"a","retry":{"times":1,"backoff":"exponential"}}`, "tasks.a.retry.backoff", "needs a delay"},
		{`{"name":"a","shards":{"over":"3","count":1,"size":1}}`, "tasks.a.shards", "keep one"},
		{`{"name":"a","action":{"type":"noop"},"timeout":"1s"}`, "tasks.a", "starts no attempt"},
		{`{"name":"a","variants":[{"name":"v","action":{"type":"exec"}}],"pick":{"use":"w"}}`, "tasks.a.pick.use", `no variant "w"`},
	} {
		graph, problems := workflow.Compile(withTasks(t, c.tasks))
		if graph != nil || len(problems) != 1 || strings.Join(problems[0].Path, ".") != c.path || !strings.Contains(problems[0].Message, c.message) {
			t.Errorf("%s: got %#v", c.tasks, problems)
		}
	}
}

func TestTasksReadOnlyAncestors(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		tasks := []string{`{"name":"t0"}`}
		for i := 1; i < 200; i++ {
			tasks = append(tasks, fmt.Sprintf(`{"name":"t%d","needs":["t%d","t%d"]}`, i, max(i-1-random.IntN(3), 0), random.IntN(i)))
		}
		sound, _ := workflow.Compile(withTasks(t, strings.Join(tasks, ",")))
		w, want := withTasks(t, strings.Join(tasks, ",")), map[string]bool{}
		for i, task := range w.Tasks {
			target := random.IntN(min(i+5, len(tasks)))
			task.If = fmt.Sprintf(`tasks.t%d.state == "failed"`, target)
			if target == i || !sound.Upstream(i)[target] {
				want[task.Name] = true
			}
		}
		_, problems := workflow.Compile(w)
		got := map[string]bool{}
		for _, p := range problems {
			got[p.Path[1]] = true
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("seed %d: refused %v, want %v", seed, got, want)
		}
	}
}

func TestRenderedValuesStayData(t *testing.T) {
	graph, problems := workflow.Compile(withTasks(t, `{"name":"a","action":{"type":"exec","config":["${{ params.region }}/${{ '}}' }}"]}}`))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	node := &graph.Nodes[0]
	action, err := node.RenderAction(node.Action, &workflow.Scope{Params: map[string]any{"region": `", "${{ run.id }}`}})
	if want := `["\", \"${{ run.id }}/}}"]`; err != nil || string(action.Config) != want {
		t.Errorf("got %s, %v; want %s", action.Config, err, want)
	}
	if _, err := node.RenderAction(node.Action, &workflow.Scope{}); err == nil {
		t.Error("a parameter without a value was rendered")
	}
}
