package yaml

import (
	"fmt"

	"go.yaml.in/yaml/v4"
)

// rename replaces only a key's own text, so its place and comments stay. A key
// that is not there is no error, as with deleting one.
func (doc *document) rename(path []string, name string) (*document, error) {
	var parent *yaml.Node
	e := entry{value: doc.root}
	for _, step := range path {
		if _, found := child(e.value, step); !found {
			return doc, nil
		}
		parent = e.value
		if e, _ = own(parent, step); parent.Kind != yaml.MappingNode || e.key == nil || parent.Anchor != "" {
			return nil, fmt.Errorf("line %d shares it through an anchor; edit the text instead", parent.Line)
		}
	}
	if _, taken := child(parent, name); taken {
		return nil, fmt.Errorf("there is a %q already; choose another name", name)
	}
	return open(doc.splice(doc.start(e.key), doc.end(e.key), keyText(textNode(name))))
}
