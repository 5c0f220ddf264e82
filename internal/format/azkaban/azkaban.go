// Package azkaban reads an Azkaban Flow 1.0 project as workflows.
//
// What Azkaban refuses at upload is an error, and leaves no flow able to run.
// What Azkaban accepts and Sealane does not carry out is a warning; if it would
// change what runs, the flows that hold the job cannot run. Placeholders stay
// as written, for package dialect.
//
// The caller lists the files, leaving out hidden ones, and decodes their text.
package azkaban

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sealane-dev/sealane/internal/workflow"
)

// Files are the files of a project.
type Files struct {
	Names []string // slash paths, sorted
	// Text returns a file as UTF-8, with U+FFFD for bytes that did not decode.
	Text func(name string) ([]byte, error)
	// Undecodable is what to say of such bytes outside a comment.
	Undecodable string
}

// A Flow is a job that ends a workflow, with all that it depends on.
type Flow struct {
	Workflow *workflow.Workflow
	Graph    *workflow.Graph   // nil if it cannot run
	File     string            // its last job's
	Problems workflow.Problems // why it cannot, as errors
}

type reader struct {
	Files
	shared   map[string][]string // .properties files, by folder
	folders  map[string]*layer
	scripts  map[string]workflow.Problems // those already searched, with what stops them
	jobs     []*job
	index    map[string]int // of jobs, by name
	size     int            // counted against maxSize
	errors   workflow.Problems
	warnings workflow.Problems
	reported map[string]bool // many jobs can inherit one faulty line
}

// Read returns the project's flows and all its problems. Files that hold no
// Azkaban project give neither.
func Read(files Files) ([]Flow, workflow.Problems) {
	r := reader{
		Files:    files,
		shared:   map[string][]string{},
		folders:  map[string]*layer{},
		scripts:  map[string]workflow.Problems{},
		index:    map[string]int{},
		reported: map[string]bool{},
	}
	byKind := map[string][]string{}
	for _, name := range files.Names {
		kind := strings.ToLower(path.Ext(name))
		byKind[kind] = append(byKind[kind], name)
	}
	for _, file := range byKind[".project"] {
		// Other tools use the extension too.
		text, _ := r.Text(file)
		if len(byKind[".job"])+len(byKind[".flow"]) > 0 || bytes.Contains(text, []byte("azkaban-flow-version")) {
			r.fail(place{file, 1}, "this file makes the project Azkaban Flow 2.0, and Sealane reads only Flow 1.0; write its flows as .job files or as Sealane's YAML")
			return nil, r.errors
		}
	}
	if len(byKind[".job"]) == 0 {
		return nil, nil
	}
	for _, file := range byKind[".flow"] {
		r.warn(place{file, 1}, "this Flow 2.0 file is not read, as in Azkaban when there is no .project file; write its flow as .job files")
	}
	for _, file := range byKind[".properties"] {
		r.shared[path.Dir(file)] = append(r.shared[path.Dir(file)], file)
	}
	for _, file := range byKind[".job"] {
		if r.readJob(file); r.size > maxSize {
			break
		}
	}
	flows := r.flows()
	return flows, slices.Concat(r.errors, r.warnings)
}

func (at place) problem(severity workflow.Severity, format string, args ...any) workflow.Problem {
	return workflow.Problem{File: at.file, Line: at.line, Severity: severity, Message: fmt.Sprintf(format, args...)}
}

func (r *reader) report(list *workflow.Problems, p workflow.Problem) {
	if text := p.String(); !r.reported[text] {
		r.reported[text] = true
		*list = append(*list, p)
	}
}

// fail reports what makes the whole project invalid.
func (r *reader) fail(at place, format string, args ...any) {
	if len(r.errors) < workflow.MaxProblems {
		r.report(&r.errors, at.problem(workflow.Error, format, args...))
	}
}

func (r *reader) warn(at place, format string, args ...any) {
	r.report(&r.warnings, at.problem(workflow.Warning, format, args...))
}

// block warns of what stops a job from running, and returns it as the error
// of whoever tries.
func (r *reader) block(at place, format string, args ...any) workflow.Problem {
	r.warn(at, format, args...)
	return at.problem(workflow.Error, format, args...)
}
