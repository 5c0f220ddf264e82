package yaml

import (
	"bytes"
	"sort"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// A source converts between offsets in a text and the parser's lines and
// columns, which count from 1, in characters.
type source struct {
	text   []byte
	starts []int // of each line; made at first use
}

const byteOrderMark = "\ufeff"

func (s *source) lines() []int {
	if s.starts != nil {
		return s.starts
	}
	s.starts = []int{len(s.text) - len(bytes.TrimPrefix(s.text, []byte(byteOrderMark)))}
	for i := 0; i < len(s.text); {
		r, size := utf8.DecodeRune(s.text[i:])
		if i += size; isBreak(r) && (r != '\r' || s.at(i) != '\n') {
			s.starts = append(s.starts, i)
		}
	}
	return s.starts
}

// isBreak reports whether the parser takes r for the end of a line.
func isBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

// at returns the byte at an offset, or 0 outside the text.
func (s *source) at(offset int) byte {
	if offset < 0 || offset >= len(s.text) {
		return 0
	}
	return s.text[offset]
}

// lineStart returns where a line starts; past the last, the end of the text.
func (s *source) lineStart(line int) int {
	if line > len(s.lines()) {
		return len(s.text)
	}
	return s.starts[max(line, 1)-1]
}

// line returns a line without its end.
func (s *source) line(line int) []byte {
	return bytes.TrimRightFunc(s.text[s.lineStart(line):s.lineStart(line+1)], isBreak)
}

// lineOf returns the line that holds an offset.
func (s *source) lineOf(offset int) int { return sort.SearchInts(s.lines(), offset+1) }

func (s *source) position(offset int) (line, column int) {
	line = s.lineOf(offset)
	return line, utf8.RuneCount(s.text[s.lineStart(line):offset]) + 1
}

// start returns where a node starts, its anchor and tag included.
func (s *source) start(n *yaml.Node) int {
	offset := s.lineStart(n.Line)
	for range n.Column - 1 {
		_, size := utf8.DecodeRune(s.text[offset:])
		offset += size
	}
	return offset
}
