package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func (b *box) inRepository(name string) string {
	path, err := filepath.Abs(filepath.Join("..", name))
	b.must(err)
	return path
}

func TestHelloExample(t *testing.T) {
	b := newBox(t)
	b.run(0, "run", b.inRepository("examples/hello"), "--date", "2027-01-31", "--json").
		shows(`Hello! There were 1800 orders on 2027-01-31\.$`).
		reports("succeeded: connect=succeeded/2 count=succeeded/3 report=succeeded/1")
}

func TestExamplesHaveNoProblems(t *testing.T) {
	b := newBox(t)
	files, err := filepath.Glob(b.inRepository("examples/*/*.y*ml"))
	if b.must(err); len(files) == 0 {
		t.Fatal("there are no examples")
	}
	for _, file := range files {
		if filepath.Base(file) == "sealane.yaml" {
			continue // it is checked with each workflow beside it
		}
		if warnings := b.run(0, "check", file).stderr; warnings != "" {
			t.Error(warnings)
		}
	}
}

func TestManualWorkflowsAreValid(t *testing.T) {
	b := newBox(t)
	page, err := os.ReadFile(b.inRepository("docs/workflows.md"))
	b.must(err)
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		name := "example.yaml"
		if strings.HasPrefix(block[1], "# sealane.yaml") {
			name = "sealane.yaml"
		}
		b.write(name, block[1])
		b.run(0, "check", "example.yaml")
	}
}

func TestGeneratedDocsAreCurrent(t *testing.T) {
	b := newBox(t)
	for name, command := range map[string]string{"docs/reference.md": "schema --markdown", "docs/workflow.schema.json": "schema"} {
		have, err := os.ReadFile(b.inRepository(name))
		if b.must(err); string(have) != b.run(0, strings.Fields(command)...).stdout {
			t.Errorf("%s is stale; regenerate it with: go run ./cmd/sealane %s > %[1]s", name, command)
		}
	}
}
