package sealane

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/store"
	"github.com/sealane-dev/sealane/internal/task"
)

// Checkpoint adds a step that stores the run as far as in, and passes in on. A
// pipeline that has one stores nothing else, so only the values that are still
// needed here have to be encodable.
func Checkpoint[T any](in Flow[T], name string) Flow[T] {
	return passedOn(in, in.add(newStep(name, marking, nil, doNothing)))
}

// ClearCheckpoints adds a step that discards what [Checkpoint] steps have stored,
// and passes in on. A run that is interrupted after it starts again from the top.
func ClearCheckpoints[T any](in Flow[T], name string) Flow[T] {
	return passedOn(in, in.add(newStep(name, clearing, nil, doNothing)))
}

func doNothing(context.Context, *execution, task.Attempt) (any, error) { return nil, nil }

// planCheckpoints decides what is stored. It is the least from which the engine
// can work out the rest: skips follow from decisions, and a sleep's end from its
// deadline.
func (p *plan) planCheckpoints() {
	p.marked = slices.ContainsFunc(p.steps, func(s *step) bool { return s.role == marking })
	for _, s := range p.steps {
		switch s.role {
		case working, deciding:
			s.kept = !p.marked
		case sleeping:
			// A deadline counts only while what came before it does.
			s.kept = !p.marked || p.allParents(s, func(parent *step) bool { return parent.role == marking })
		case marking:
			s.kept, s.carries = true, p.neededAfter(s)
		case clearing:
			if !p.marked {
				refuse("step %q has no Checkpoint step to clear; add one, or remove it, as success clears by itself", s.Name)
			}
		}
	}
}

func (p *plan) allParents(s *step, holds func(*step) bool) bool {
	return !slices.ContainsFunc(p.graph.Nodes[s.index].Parents, func(parent int) bool { return !holds(p.steps[parent]) })
}

// neededAfter lists the steps before a mark whose values the rest of the run takes.
func (p *plan) neededAfter(mark *step) (needed []*step) {
	before := p.graph.Upstream(mark.index)
	for _, s := range p.steps[:mark.index] {
		if before[s.index] && (s.inResult || slices.ContainsFunc(s.readers, func(reader *step) bool { return !before[reader.index] })) {
			needed = append(needed, s)
		}
	}
	return needed
}

const maxKey = 1000 // bytes; PostgreSQL cannot index much more

// storedKey keeps apart pipelines that use the same key. A name has no slash.
func (p *plan) storedKey(key string) (string, error) {
	if key == "" || len(key) > maxKey || !utf8.ValidString(key) || strings.ContainsRune(key, 0) {
		return "", fmt.Errorf("the key %.40q is not valid; give 1 to %d bytes of text", key, maxKey)
	}
	return p.graph.Workflow.Name + "/" + key, nil
}

// carried is one of the values that a Checkpoint step stores.
type carried struct {
	Step  string          `json:"step"`
	Shard int             `json:"shard,omitempty"`
	Value json.RawMessage `json:"value"`
}

func (x *execution) encodeMark(mark *step) ([]byte, error) {
	var all []carried
	for _, s := range mark.carries {
		for shard, value := range x.values.of(s) {
			data, _, err := encode(value, s.output)
			if err != nil {
				return nil, fmt.Errorf("the result of %s: %w", s.Name, err)
			}
			all = append(all, carried{s.Name, shard, data})
		}
	}
	return json.Marshal(all)
}

// record adds to a commit what a resume will need of one run's changes. It is
// called on the engine's loop.
func (x *execution) record(changes *run.Changes, commit *store.CheckpointChanges) {
	succeeded := changes.Run.State == run.Succeeded
	// What a parallel branch stores in the same commit counts as coming after the clear.
	if x.stored && (succeeded || slices.ContainsFunc(changes.Tasks, func(t run.Task) bool {
		return t.State == run.Succeeded && x.plan.step(t.Name).role == clearing
	})) {
		commit.Clear, x.stored = append(commit.Clear, x.storedKey), false
	}
	if succeeded {
		return
	}
	for i := range changes.Tasks {
		t := &changes.Tasks[i]
		c := store.Checkpoint{Key: x.storedKey, Step: t.Name, Shard: t.Shard, Stamp: x.stamp, Value: t.Output}
		switch s := x.plan.step(t.Name); {
		case !s.kept:
		case s.role == sleeping && t.State == run.Waiting:
			c.Value, _ = t.Wake.UTC().MarshalJSON() // fails only after the year 9999
			commit.Put, x.stored = append(commit.Put, c), true
		case len(t.Output) > 0:
			commit.Add, x.stored = append(commit.Add, c), true
		}
	}
}

// restore fills in the run's values, and returns the records that the engine goes on from.
func (x *execution) restore(checkpoints []store.Checkpoint) ([]run.Task, error) {
	p := x.plan
	var done, sleeps []run.Task
	var marks []int
	decisions := map[*step]json.RawMessage{}
	for _, c := range checkpoints {
		record := run.Task{Name: c.Step, Shard: c.Shard, State: run.Succeeded}
		values := []carried{{c.Step, c.Shard, c.Value}}
		var err error
		switch s := p.step(c.Step); s.role {
		case sleeping:
			record.State, values = run.Pending, nil
			err = record.Wake.UnmarshalJSON(c.Value)
			sleeps = append(sleeps, record)
		case marking:
			marks, values = append(marks, s.index), nil
			err = json.Unmarshal(c.Value, &values)
		default:
			done = append(done, record)
		}
		for i := 0; i < len(values) && err == nil; i++ {
			s := p.step(values[i].Step)
			if s.role == deciding {
				decisions[s] = values[i].Value
			}
			err = x.restoreValue(unit{s, values[i].Shard}, values[i].Value)
		}
		if err != nil {
			return nil, fmt.Errorf("what step %s stored cannot be read: %w", c.Step, err)
		}
	}
	marked := p.graph.Upstream(marks...)
	for _, s := range p.steps {
		if marked[s.index] {
			done = append(done, run.Task{Name: s.Name, State: run.Succeeded})
		}
	}
	for i := range done {
		done[i].Output = decisions[p.step(done[i].Name)]
	}
	return append(done, slices.DeleteFunc(sleeps, func(sleep run.Task) bool {
		s := p.step(sleep.Name)
		return marked[s.index] || p.marked && !p.allParents(s, func(parent *step) bool { return marked[parent.index] })
	})...), nil
}

func (x *execution) restoreValue(u unit, data []byte) error {
	value, err := decode(data, u.step.output)
	x.values.set(u, value.Interface())
	return err
}
