package workflow

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// A Difference is one key that differs between two definitions. Without Before
// it was added, and without After removed.
type Difference struct {
	Task   string          `json:"task,omitempty" doc:"Empty for a key of the workflow itself."`
	Field  string          `json:"field,omitempty" doc:"Empty if the whole task was added or removed."`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// Diff compares two definitions by task and field.
func Diff(before, after *Workflow) []Difference {
	header := func(w Workflow) map[string]json.RawMessage {
		w.Tasks, w.Layout = nil, nil
		return keysOf(w)
	}
	differences := diffKeys("", header(*before), header(*after))
	gone := make(map[string]*Task, len(before.Tasks))
	for _, t := range before.Tasks {
		gone[t.Name] = t
	}
	for _, t := range after.Tasks {
		if was := gone[t.Name]; was != nil {
			differences = append(differences, diffKeys(t.Name, was.keys(), t.keys())...)
		} else {
			differences = append(differences, Difference{Task: t.Name, After: json.RawMessage(Text(t.keys()))})
		}
		delete(gone, t.Name)
	}
	for _, t := range before.Tasks {
		if gone[t.Name] != nil {
			differences = append(differences, Difference{Task: t.Name, Before: json.RawMessage(Text(t.keys()))})
		}
	}
	return differences
}

// keys spells a task with the keys that its author knows.
func (t *Task) keys() map[string]json.RawMessage {
	plain := *t
	plain.Action, plain.Sources = Action{}, nil
	keys := keysOf(plain)
	delete(keys, "name")
	if t.Action.Type != "" {
		keys[t.Action.Type] = json.RawMessage("{}")
	}
	if len(t.Action.Config) > 0 {
		keys[t.Action.Type] = t.Action.Config
	}
	return keys
}

func keysOf(value any) (keys map[string]json.RawMessage) {
	_ = json.Unmarshal([]byte(Text(value)), &keys) // it has just been encoded from a struct
	return keys
}

func diffKeys(task string, before, after map[string]json.RawMessage) (differences []Difference) {
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		if !bytes.Equal(before[key], after[key]) {
			differences = append(differences, Difference{task, key, before[key], after[key]})
		}
	}
	return differences
}
