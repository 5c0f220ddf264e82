package yaml

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The parser says only where a node starts. This file finds where it ends.

const whitespace = " \t\r\n"

func isSpace(c byte) bool { return strings.IndexByte(whitespace, c) >= 0 }

func (s *source) restOfLine(offset int) []byte {
	line := s.lineOf(offset)
	return s.text[offset:max(offset, s.lineStart(line)+len(s.line(line)))]
}

func (s *source) startsLine(offset int) bool {
	return len(bytes.TrimSpace(s.text[s.lineStart(s.lineOf(offset)):offset])) == 0
}

// skipSpace skips comments and line ends too.
func (s *source) skipSpace(offset int) int {
	for {
		switch c := s.at(offset); {
		case c == '#':
			offset += len(s.restOfLine(offset))
		case isSpace(c):
			offset++
		default:
			return offset
		}
	}
}

// afterProperties returns the end of a node's anchor and tag, else its start.
func (s *source) afterProperties(n *yaml.Node) int {
	offset := s.start(n)
	for _, present := range []bool{n.Anchor != "", n.Style&yaml.TaggedStyle != 0} {
		if present {
			offset = s.skipSpace(offset)
			offset += max(bytes.IndexAny(s.text[offset:], whitespace+",]}"), 0)
		}
	}
	return offset
}

func (s *source) afterColon(key *yaml.Node) int {
	end := s.end(key)
	if colon := s.skipSpace(end); s.at(colon) == ':' {
		return colon + 1
	}
	return end // as in {a, b}
}

func (s *source) entryEnd(e entry) int {
	if isEmpty(e.value) && e.value.Anchor == "" {
		return s.afterColon(e.key)
	}
	return s.end(e.value)
}

// end returns the offset just past a node.
func (s *source) end(n *yaml.Node) int {
	switch n.Kind {
	case yaml.AliasNode:
		return s.start(n) + len("*") + len(n.Value)
	case yaml.ScalarNode:
		return s.scalarEnd(n)
	}
	opener := s.skipSpace(s.afterProperties(n))
	end := opener + 1
	if len(n.Content) > 0 && n.Kind == yaml.MappingNode {
		end = s.entryEnd(lastEntry(n))
	} else if len(n.Content) > 0 {
		end = s.end(n.Content[len(n.Content)-1])
	}
	// The mapping in [a: b] has no braces.
	if !isFlow(n) || n.Kind == yaml.MappingNode && s.at(opener) != '{' {
		return end
	}
	if end = s.skipSpace(end); s.at(end) == ',' {
		end = s.skipSpace(end + 1)
	}
	return min(end+1, len(s.text))
}

func (s *source) scalarEnd(n *yaml.Node) int {
	offset := s.afterProperties(n)
	if n.Value == "" && n.Style&^yaml.TaggedStyle == 0 {
		return offset
	}
	offset = s.skipSpace(offset)
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return s.quotedEnd(offset)
	}
	if isBlock(n) {
		offset += len(s.restOfLine(offset))
	}
	// Without escapes, the text and the value differ only in white space.
	for _, c := range []byte(n.Value) {
		if !isSpace(c) {
			offset += bytes.IndexByte(s.text[offset:], c) + 1
		}
	}
	if !isBlock(n) {
		return offset
	}
	// A block may end in blank lines that are part of its value.
	content := strings.TrimRight(n.Value, whitespace)
	blank := n.Value[len(content):]
	if content != "" {
		blank = strings.TrimSuffix(blank, "\n")
	}
	line := s.lineOf(offset) + strings.Count(blank, "\n")
	return s.lineStart(line) + len(s.line(line))
}

func (s *source) quotedEnd(offset int) int {
	quote := s.at(offset)
	for offset++; offset < len(s.text); offset++ {
		switch c := s.text[offset]; {
		case quote == '"' && c == '\\', quote == '\'' && c == quote && s.at(offset+1) == quote:
			offset++
		case c == quote:
			return offset + 1
		}
	}
	return len(s.text)
}
