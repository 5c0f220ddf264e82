package yaml

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/sealane-dev/sealane/internal/workflow"
)

// resolve follows an alias.
func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool  { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
func isEmpty(n *yaml.Node) bool { return isNull(n) && n.Value == "" }
func isMerge(n *yaml.Node) bool { return n.Tag == "!!merge" }
func isBlock(n *yaml.Node) bool { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// An entry is one key of a mapping with its value, which may be an alias.
type entry struct{ key, value *yaml.Node }

func (e entry) name() string { return resolve(e.key).Value }

// entries lists a mapping in order, with each merge key replaced by the keys
// that it brings and that nothing overrides. Repeated keys stay, and so does a
// merge of anything but mappings.
func entries(n *yaml.Node) []entry {
	var taken map[string]bool
	if slices.ContainsFunc(n.Content, isMerge) {
		taken = map[string]bool{}
	}
	return appendEntries(make([]entry, 0, len(n.Content)/2), n, taken)
}

func appendEntries(list []entry, n *yaml.Node, taken map[string]bool) []entry {
	// A mapping's own keys win wherever they stand, so they are claimed first.
	var own map[string]bool
	if taken != nil {
		own = map[string]bool{}
		for i := 0; i < len(n.Content); i += 2 {
			if name := resolve(n.Content[i]).Value; !taken[name] {
				own[name], taken[name] = true, true
			}
		}
	}
	for i := 0; i < len(n.Content); i += 2 {
		e := entry{n.Content[i], n.Content[i+1]}
		if mappings, ok := e.merged(); ok {
			for _, mapping := range mappings {
				list = appendEntries(list, resolve(mapping), taken)
			}
		} else if taken == nil || own[e.name()] || isMerge(e.key) {
			list = append(list, e)
		}
	}
	return list
}

// merged returns the mappings, or aliases of them, that a merge key brings.
func (e entry) merged() ([]*yaml.Node, bool) {
	if !isMerge(e.key) {
		return nil, false
	}
	mappings := []*yaml.Node{e.value}
	if list := resolve(e.value); list.Kind == yaml.SequenceNode {
		mappings = list.Content
	}
	return mappings, !slices.ContainsFunc(mappings, func(n *yaml.Node) bool { return resolve(n).Kind != yaml.MappingNode })
}

// child finds a key of a mapping, or an item of a list, which is its own key.
func child(n *yaml.Node, name string) (entry, bool) {
	switch n = resolve(n); n.Kind {
	case yaml.MappingNode:
		for _, e := range entries(n) {
			if e.name() == name {
				return e, true
			}
		}
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(n.Content) {
			return entry{n.Content[i], n.Content[i]}, true
		}
	}
	return entry{}, false
}

// locate returns the node that stands for a path, or the nearest one written.
func locate(root *yaml.Node, path []string) *yaml.Node {
	found := entry{root, root}
	for _, name := range path {
		next, ok := child(found.value, name)
		// A list may stand for the struct that holds it, and a map for a list of one.
		if kind := resolve(found.value).Kind; !ok && (kind == yaml.SequenceNode || kind == yaml.MappingNode && name == "0") {
			continue
		} else if !ok {
			if found.value.Kind == yaml.ScalarNode && !isEmpty(found.value) {
				return found.value // a short form
			}
			break
		}
		found = next
	}
	return found.key
}

// scalarType infers a type only where the value is spelled as it was written:
// 007 and 1.10 are text.
func scalarType(n *yaml.Node) workflow.ParamType {
	if n.Tag == "!!bool" || n.Tag == "!!int" || n.Tag == "!!float" {
		for _, t := range []workflow.ParamType{workflow.Int, workflow.Number, workflow.Bool} {
			if value, _, err := (&workflow.Param{Type: t}).Parse(n.Value); err == nil && workflow.Text(value) == n.Value {
				return t
			}
		}
	}
	return ""
}

// data returns a node as values that marshal to JSON.
func data(n *yaml.Node) any {
	switch n = resolve(n); {
	case n.Kind == yaml.MappingNode:
		object := map[string]any{}
		for _, e := range entries(n) {
			object[e.name()] = data(e.value)
		}
		return object
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = data(item)
		}
		return list
	case isNull(n):
		return nil
	case scalarType(n) != "":
		return json.RawMessage(n.Value)
	}
	return n.Value
}

// describe names a value in a message.
func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a map"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case isEmpty(n):
		return "empty"
	}
	return fmt.Sprintf("%.60q", n.Value)
}
