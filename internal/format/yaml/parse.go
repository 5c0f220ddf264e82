package yaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sealane-dev/sealane/internal/workflow"
)

// MaxSize bounds a file, in bytes. It has room for [workflow.MaxTasks] short tasks.
const MaxSize = 32 << 20

// A document with its aliases written out may be maxExpanded bytes long, where
// a node counts as nodeSize bytes beyond its text.
const (
	maxExpanded = 4 * MaxSize
	nodeSize    = 16
)

func problemAt(line, column int, format string, args ...any) *workflow.Problem {
	return &workflow.Problem{Line: line, Column: column, Severity: workflow.Error, Message: fmt.Sprintf(format, args...)}
}

// parse returns the text's one document, or nil if it has none. Following the
// document's aliases is sure to end, and soon.
func (s *source) parse() (*yaml.Node, *workflow.Problem) {
	if len(s.text) > MaxSize {
		return nil, problemAt(1, 1, "the file is over the limit of %d MiB; split the workflow, or move its scripts into files of their own", MaxSize>>20)
	}
	var root *yaml.Node
	loader, err := yaml.NewLoader(bytes.NewReader(s.text))
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err != nil || isEmpty(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, problemAt(document.Line, document.Column, "a second YAML document starts here; move it to a file of its own")
		}
		root = document.Content[0]
	}
	if !errors.Is(err, io.EOF) {
		return nil, s.explain(err)
	}
	if root == nil {
		return nil, nil
	}
	if problem := (&expansion{sizes: map[*yaml.Node]int{}}).add(root); problem != nil {
		return nil, problem
	}
	return root, nil
}

// An expansion measures a document as if its aliases were written out.
type expansion struct {
	total int
	sizes map[*yaml.Node]int // of the anchored nodes that have ended
}

func (e *expansion) add(n *yaml.Node) *workflow.Problem {
	before := e.total
	e.total += nodeSize + len(n.Value)
	if n.Kind == yaml.AliasNode {
		size, ended := e.sizes[n.Alias]
		if !ended {
			return problemAt(n.Line, n.Column, "*%s is used inside its own anchor, and would never end; remove it", n.Value)
		}
		if e.total += size; e.total > maxExpanded {
			return problemAt(n.Line, n.Column, "with its aliases written out the file is over the limit of %d MiB; use fewer, or smaller ones", maxExpanded>>20)
		}
	}
	for _, child := range n.Content {
		if problem := e.add(child); problem != nil {
			return problem
		}
	}
	if n.Anchor != "" {
		e.sizes[n] = e.total - before
	}
	return nil
}

// syntaxErrors put the parser's messages, known by their start, in plain words.
var syntaxErrors = []struct{ start, words string }{
	{"mapping values are not allowed", `a ": " cannot stand here; if it is part of a value, put the value in quotes or in a | block; else line this key up with the others, or close the [ or { above`},
	{"did not find expected key", "this does not line up with the keys above it, or follows a closing quote or bracket; check the indentation, or put the whole value in quotes"},
	{"did not find expected '-'", "this does not line up with the list above it; check the indentation"},
	{"block sequence entries are not allowed", `a "- " list cannot start here; start it on the next line, or write it as [a, b]`},
	{"could not find expected ':'", `this line is not a "key: value"; add the colon and a space, or indent the line if it goes on from the one above`},
	{"did not find expected ',' or ']'", "this [ is not closed, or its items lack a comma; put items that hold brackets or braces in quotes"},
	{"did not find expected ',' or '}'", "this { is not closed, or its entries lack a comma; put values that hold brackets or braces in quotes"},
	{"did not find expected node content", "a value is missing here, or a [ or { above is not closed"},
	{"found unexpected end of stream", "this quote is not closed"},
	{"found unknown escape character", `inside double quotes \ starts an escape; write \\, or use single quotes`},
	{"did not find expected hexadecimal number", `inside double quotes \ starts an escape; write \\, or use single quotes`},
	{"found character that cannot start any token", "a value cannot start with this character; put it in quotes"},
	{"did not find expected alphabetic or numeric", "a value that starts with * or & must be in quotes, unless it is an alias or anchor"},
	{"did not find expected comment or line break", "the text of a | or > block starts on the next line; move it there, or put the value in quotes"},
	{"unknown anchor", "this alias names no anchor above it; if it is text, put it in quotes"},
	{"control characters are not allowed", "the file holds a control character here; remove it"},
}

var (
	tabIndent = regexp.MustCompile(`^ *\t`)
	// These are noticed long after their cause, which is the start of what was being read.
	unfinished = regexp.MustCompile(`expected ':'|expected ','|end of stream`)
)

func (s *source) explain(err error) *workflow.Problem {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return problemAt(1, 1, "this is not valid YAML: %v", err)
	}
	line, column := failure.Mark.Line, failure.Mark.Column
	if failure.Stage == yaml.ReaderStage { // it runs ahead of the lines, and knows only its offset
		line, column = s.position(min(failure.Mark.Index, len(s.text)))
	}
	if indent := tabIndent.Find(s.line(line)); indent != nil && (column <= len(indent)+1 || strings.Contains(failure.Message, "tab")) {
		return problemAt(line, len(indent), "this line is indented with a tab; YAML allows only spaces")
	}
	if before := []rune(string(s.line(line))); column >= 2 && column <= len(before) && strings.HasPrefix(string(before[column-2:]), workflow.Placeholder) {
		return problemAt(line, column-1, `inside [ ] or { }, a value that holds ${{ }} must be in quotes, as in "${{ run.date }}"`)
	}
	if failure.ContextMark.Line > 0 && unfinished.MatchString(failure.Message) {
		line, column = failure.ContextMark.Line, failure.ContextMark.Column
	}
	for _, known := range syntaxErrors {
		if strings.HasPrefix(failure.Message, known.start) {
			return problemAt(line, column, "%s", known.words)
		}
	}
	return problemAt(line, column, "this is not valid YAML: %s", failure.Message)
}
