package yaml

import (
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v4"
)

// An Outline is a file as it is written, valid as a workflow or not.
type Outline struct {
	// Document has the file's keys in their order, with aliases and merges
	// followed. It is what the paths and values of [Edit] refer to.
	Document json.RawMessage
	keys     []entry // the top-level keys, and after tasks each task
	isTask   []bool
}

// OutlineOf returns an empty outline for a text that is not a YAML mapping.
func OutlineOf(text []byte) (o Outline) {
	doc, err := open(text)
	if err != nil {
		return o
	}
	o.Document = appendJSON(nil, doc.root)
	for _, e := range entries(doc.root) {
		o.keys, o.isTask = append(o.keys, e), append(o.isTask, false)
		if e.name() == "tasks" && e.value.Kind == yaml.MappingNode {
			for _, t := range entries(e.value) {
				o.keys, o.isTask = append(o.keys, t), append(o.isTask, true)
			}
		}
	}
	return o
}

// TaskAt names the task that a line belongs to, if any.
func (o Outline) TaskAt(line int) string {
	for i, e := range slices.Backward(o.keys) {
		if e.key.Line > line {
			continue
		} else if o.isTask[i] {
			return e.name()
		}
		break
	}
	return ""
}

func appendJSON(out []byte, n *yaml.Node) []byte {
	switch n = resolve(n); n.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for i, e := range entries(n) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(append(out, jsonText(e.name())...), ':'), e.value)
		}
		return append(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	}
	return append(out, jsonText(data(n))...)
}
