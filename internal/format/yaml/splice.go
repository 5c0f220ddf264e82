package yaml

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// own finds a key that is written in the mapping itself, and its place in Content.
func own(mapping *yaml.Node, name string) (entry, int) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if e := entryAt(mapping, i); e.name() == name && !isMerge(e.key) {
			return e, i
		}
	}
	return entry{}, -1
}

func entryAt(mapping *yaml.Node, i int) entry { return entry{mapping.Content[i], mapping.Content[i+1]} }

func lastEntry(mapping *yaml.Node) entry { return entryAt(mapping, len(mapping.Content)-2) }

// change returns the text in which a mapping has become want, which differs from
// it only at path. It goes as deep as the text has keys to work among.
func (doc *document) change(w writer, parent entry, want *yaml.Node, path []string) []byte {
	mapping := parent.value
	old, place := own(mapping, path[0])
	wanted, kept := child(want, path[0])
	switch {
	case place < 0 && !kept:
		return doc.text // it is merged in, and YAML cannot take it out
	case place < 0 && isFlow(mapping):
		return doc.addToFlow(w, mapping, wanted)
	case place < 0:
		return doc.addToBlock(w, mapping, wanted)
	case !kept && isFlow(mapping):
		return doc.deleteFromFlow(mapping, place)
	case !kept && len(mapping.Content) == 2 && parent.key != nil:
		return doc.replaceInBlock(w, parent, want)
	case !kept:
		return doc.splice(doc.lineStart(old.key.Line), doc.afterEntry(old), "")
	case len(path) > 1 && old.value.Kind == yaml.MappingNode && len(old.value.Content) > 0:
		return doc.change(w, old, wanted.value, path[1:])
	case isFlow(mapping):
		return doc.splice(doc.end(old.key), doc.entryEnd(old), ": "+w.flow(wanted.value))
	}
	return doc.replaceInBlock(w, old, wanted.value)
}

func (doc *document) splice(from, to int, text string) []byte {
	text = strings.ReplaceAll(text, "\n", lineEnding(doc.text))
	return slices.Concat(doc.text[:from], []byte(text), doc.text[to:])
}

var trailingComment = regexp.MustCompile(`[ \t]+#.*`)

// replaceInBlock keeps the comment on the key's line.
func (doc *document) replaceInBlock(w writer, old entry, value *yaml.Node) []byte {
	from, end := doc.afterColon(old.key), doc.entryEnd(old)
	comment := doc.restOfLine(end)
	if old.value.Line > old.key.Line || isBlock(old.value) {
		comment = trailingComment.Find(doc.restOfLine(from))
	}
	if old.value.Kind == yaml.SequenceNode && !isFlow(old.value) && old.value.Anchor == "" {
		w.dash = old.value.Column - old.key.Column
	}
	head, body := w.block(value, old.key.Column-1, resolve(old.value))
	return doc.splice(from, end+len(doc.restOfLine(end)), head+string(comment)+body)
}

func (doc *document) addToBlock(w writer, mapping *yaml.Node, e entry) []byte {
	if len(mapping.Content) == 0 { // the file has only comments
		return doc.splice(len(doc.text), len(doc.text), w.entry(e, 0, nil)+"\n")
	}
	last := lastEntry(mapping)
	at, indent := doc.afterEntry(last), last.key.Column-1
	return doc.splice(at, at, spaces(indent)+w.entry(e, indent, last.value)+"\n")
}

// afterEntry returns the start of the line after an entry of a block mapping,
// and after the comments that are indented under it.
func (doc *document) afterEntry(e entry) int {
	for line := doc.lineOf(doc.entryEnd(e)) + 1; ; line++ {
		text := doc.line(line)
		if content := bytes.TrimLeft(text, " "); !bytes.HasPrefix(content, []byte("#")) || len(text)-len(content) < e.key.Column {
			return doc.lineStart(line)
		}
	}
}

func (doc *document) addToFlow(w writer, mapping *yaml.Node, e entry) []byte {
	text, closer := w.flowEntry(e), doc.end(mapping)-1
	if len(mapping.Content) == 0 {
		return doc.splice(closer, closer, text)
	}
	last := lastEntry(mapping)
	end := doc.entryEnd(last)
	if !doc.startsLine(doc.start(last.key)) || doc.lineOf(closer) == doc.lineOf(end) {
		if doc.at(end-1) == ':' {
			return doc.splice(end, end, " , "+text)
		}
		return doc.splice(end, end, ", "+text)
	}
	// Each entry has a line of its own.
	rest := string(doc.restOfLine(end))
	to := end + len(rest)
	if strings.HasPrefix(strings.TrimSpace(rest), ",") {
		text += ","
	} else {
		rest = "," + rest
	}
	return doc.splice(end, to, rest+"\n"+spaces(last.key.Column-1)+text)
}

func (doc *document) deleteFromFlow(mapping *yaml.Node, place int) []byte {
	e := entryAt(mapping, place)
	from, to := doc.start(e.key), doc.entryEnd(e)
	if comma := doc.skipSpace(to); doc.at(comma) == ',' {
		to = comma + 1
		if rest := bytes.TrimLeft(doc.restOfLine(to), " \t"); !bytes.HasPrefix(rest, []byte("#")) {
			to += len(doc.restOfLine(to)) - len(rest)
		}
	} else if place > 0 && !doc.startsLine(from) {
		from = len(bytes.TrimRight(doc.text[:from], " \t")) - len(",")
	}
	if rest := bytes.TrimSpace(doc.restOfLine(to)); doc.startsLine(from) && (len(rest) == 0 || rest[0] == '#') {
		from, to = doc.lineStart(doc.lineOf(from)), doc.lineStart(doc.lineOf(to)+1)
	}
	return doc.splice(from, to, "")
}
