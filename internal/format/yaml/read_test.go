package yaml_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/sealane-dev/sealane/internal/format/yaml"
	"github.com/sealane-dev/sealane/internal/workflow"
)

func TestIsWorkflow(t *testing.T) {
	for text, want := range map[string]bool{
		"tasks:\n  a:\n    shell: ls\n":                      true,
		"\ufeff---\r\n# note\r\n\"tasks\":\r\n\ta: [\r\n":    true,
		"name: a\ntask:\n  a: {sql: select 1}\n":             true,
		"  name: a\n  Tasks:\n":                              true,
		"version: 2\ncron: daily\ntasks: {a: {shell: ls}}\n": true,
		`{"name": "a", "tasks": {"a": {"noop": {}}}}`:        true,

		"": false,
		"services:\n  db:\n    image: postgres\n    tasks: 2\n":       false,
		"name: shop\nversion: 1.0.0\nmodels:\n  shop: {}\n":           false,
		"name: shop\ntags: [a]\n":                                     false,
		"server: {port: 80}\ndatabase: {}\ntasks: {cleanup: daily}\n": false,
		"version: '3'\ntasks:\n  build:\n    cmds: [go build]\n":      false,
		"- hosts: all\n  tasks:\n    - shell: ls\n":                   false,
		"project: sales\ntimezone: UTC\ntargets: {prod: {}}\n":        false,
	} {
		if got := yaml.IsWorkflow([]byte(text)); got != want {
			t.Errorf("IsWorkflow(%q) = %v", text, got)
		}
	}
}

func TestReadKeepsWhatItCan(t *testing.T) {
	w, graph, problems := yaml.Read("etl/sales.v2.yml", []byte("tasks:\n  a: {shell: [ls]}\n  b: {exec: ls, needs: a}\n"), types)
	if graph != nil || len(problems) != 1 || w.Name != "sales.v2" || len(w.Tasks) != 2 || w.Tasks[0].Type() != "shell" || w.Tasks[1].Needs[0] != "a" {
		t.Errorf("got %s, %v, %v", marshal(t, w), graph, problems)
	}
}

// generated returns a workflow with the keys of each task made from its number.
func generated(tasks int, keys func(i int) string) []byte {
	text := []byte("tasks:\n")
	for i := range tasks {
		text = fmt.Appendf(text, "  t%d:\n    shell: echo %[1]d\n    %s\n", i, keys(i))
	}
	return text
}

func TestProblemsAreBounded(t *testing.T) {
	text := generated(1000, func(i int) string { return []string{"nedds: []", "needs: nobody"}[i%2] })
	_, _, problems := yaml.Read("a.yaml", text, types)
	if len(problems) != workflow.MaxProblems || problems[0].Line != 4 {
		t.Errorf("got %d problems, from %v", len(problems), problems[0])
	}
}

func TestSharedProblemHidesNoOther(t *testing.T) {
	text := append(generated(200, func(int) string { return "" }), "  last: {shell: ls, if: nothing}\nenv: {A: '${{ params.a }}'}\n"...)
	if _, _, problems := yaml.Read("a.yaml", text, types); len(problems) != 2 {
		t.Errorf("got %v", problems)
	}
}

func TestSizeLimit(t *testing.T) {
	_, _, problems := yaml.Read("a.yaml", bytes.Repeat([]byte("#"), yaml.MaxSize+1), types)
	if !strings.HasPrefix(problems.Error(), "a.yaml:1:1: the file is over the limit of 32 MiB") {
		t.Errorf("got %v", problems)
	}
}

func BenchmarkRead(b *testing.B) {
	const tasks = 100_000
	for shape, needs := range map[string]func(int) string{
		"wide":  func(int) string { return "" },
		"chain": func(i int) string { return strings.Replace(fmt.Sprintf("needs: [t%d]", i-1), "t-1", "", 1) },
		"join": func(i int) string {
			var list []byte
			for j := 0; i == tasks-1 && j < i; j++ {
				list = fmt.Appendf(list, "t%d, ", j)
			}
			return fmt.Sprintf("needs: [%s]", list)
		},
	} {
		b.Run(shape, func(b *testing.B) {
			text := generated(tasks, needs)
			for b.Loop() {
				if _, _, problems := yaml.Read("a.yaml", text, types); len(problems) > 0 {
					b.Fatal(problems)
				}
			}
		})
	}
}
