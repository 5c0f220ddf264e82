package yaml

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"

	"github.com/sealane-dev/sealane/internal/task"
)

const referenceIntro = `# Reference

Every key of a workflow file, of each task type, and of the project file.
[workflow.schema.json](workflow.schema.json) gives editors the same keys.

| Value | How it is written |
|---|---|
| text | Any scalar, kept as written: '010' stays '010'. |
| script | Text that is never rewritten, so it cannot hold '${{ }}'. Pass values by 'env'. |
| duration | '500ms', '30s', '1h30m' or '2d'. |
| list | '[a, b]', or one item alone: 'needs: extract'. |
| value | A scalar or a list. '3', '0.5', 'true' and '[a, b]' have a type; '007', '1.10' and '2027-01-02' are text. |

Anchors, aliases and '<<' work, and top-level keys that start with 'x-' are a place for anchors. A file is at most %d MiB.
`

// Reference returns the manual's page of keys and task types, in Markdown.
func Reference(types task.Types) []byte {
	r := reference{titles: map[reflect.Type]string{}, taken: map[string]bool{}}
	fmt.Fprintf(&r, strings.ReplaceAll(referenceIntro, "'", "`"), MaxSize>>20)
	r.WriteString("\n## Workflow\n")
	r.table(workflowType, "")
	r.flush("###")

	r.WriteString("\n## Task types\n")
	all := withBuiltIn(types)
	for _, name := range all.names() {
		fmt.Fprintf(&r, "\n### `%s`\n\n%s\n", name, all[name].doc)
		if t := all[name].typ; kindOf(t) == structKind {
			r.table(t, name)
			r.flush("####")
		}
	}

	r.WriteString("\n## Project file\n\n`sealane.yaml` holds what the workflows of a folder share.\n")
	r.table(reflect.TypeFor[Project](), "")
	r.flush("###")
	return r.Bytes()
}

// A reference has one section for each struct, titled by the first key to take it.
type reference struct {
	bytes.Buffer
	titles  map[reflect.Type]string
	taken   map[string]bool
	pending []reflect.Type
}

// flush writes the sections that tables have linked to.
func (r *reference) flush(heading string) {
	for len(r.pending) > 0 {
		t := r.pending[0]
		r.pending = r.pending[1:]
		fmt.Fprintf(r, "\n%s `%s`\n", heading, r.titles[t])
		r.table(t, r.titles[t])
	}
}

func (r *reference) table(t reflect.Type, title string) {
	l := layoutOf(t)
	if l.action != nil {
		r.WriteString("\nBesides these keys, each has one [task type](#task-types) as a key")
		if l.find(variantsKey) != nil {
			r.WriteString(", unless it has `variants`")
		}
		r.WriteString(".\n")
	}
	if l.short != nil {
		if l.name != nil {
			title = "NAME"
		}
		fmt.Fprintf(r, "\n`%s: X` is short for `%[1]s: {%s: X}`.\n", title, l.short.name)
	}
	if len(l.keys) > 0 {
		r.WriteString("\n| Key | Value | Meaning |\n|---|---|---|\n")
	}
	for _, k := range l.keys {
		doc := strings.ReplaceAll(k.doc, "|", `\|`)
		if k.required {
			doc = "Required. " + doc
		}
		fmt.Fprintf(r, "| `%s` | %s | %s |\n", k.name, r.value(k.typ, k, title), doc)
	}
}

func (r *reference) value(t reflect.Type, k *key, parent string) string {
	switch t = indirect(t); kindOf(t) {
	case boolKind:
		return "`true`, `false`"
	case intKind:
		return "whole number"
	case numberKind:
		return "number"
	case anyKind:
		return "anything"
	case listKind:
		return "list of " + r.value(t.Elem(), k, parent)
	case mapKind, namedKind:
		return "name: " + r.value(t.Elem(), k, parent)
	case structKind:
		return r.link(t, k, parent)
	}
	switch {
	case t == durationType:
		return "duration"
	case len(k.enum) > 0:
		return "`" + strings.Join(k.enum, "`, `") + "`"
	case k.script:
		return "script"
	case k.param:
		return "value"
	}
	return "text"
}

func (r *reference) link(t reflect.Type, k *key, parent string) string {
	title, known := r.titles[t]
	if !known {
		if title = k.name; r.taken[title] {
			title = parent + "." + title
		}
		r.titles[t], r.taken[title] = title, true
		r.pending = append(r.pending, t)
	}
	return fmt.Sprintf("[keys](#%s)", strings.ReplaceAll(title, ".", ""))
}
