package sql

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sealane-dev/sealane/internal/workflow"
)

type arg struct {
	Value json.RawMessage    `json:"value,omitempty" short:"true" doc:"Text, a number, true or false, null, or a list of them for IN (:name)."`
	Type  workflow.ParamType `json:"type,omitempty" enum:"int,number,bool,list" doc:"What to read the value as. Without it, what ${{ }} gives is text."`
}

var argName = regexp.MustCompile(`^[A-Za-z_]\w*`)

func (a *action) names() []string {
	return slices.Concat(slices.Sorted(maps.Keys(a.Args)), slices.Sorted(maps.Keys(a.Identifiers)))
}

func (a *action) checkNames() error {
	var problems []error
	for _, name := range a.names() {
		if name == "" || argName.FindString(name) != name {
			problems = append(problems, fmt.Errorf("%q cannot follow a colon; use letters, digits and _", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Identifiers)) {
		if _, both := a.Args[name]; both {
			problems = append(problems, fmt.Errorf("%q is in both args and identifiers; rename one", name))
		}
	}
	return errors.Join(problems...)
}

// values returns the arguments as expressions see them.
func (a *action) values() (map[string]any, error) {
	values := make(map[string]any, len(a.Args))
	for name, arg := range a.Args {
		value, err := workflow.Decode([]byte(cmp.Or(string(arg.Value), "null")))
		if err == nil && value != nil && arg.Type != "" {
			value, _, err = (&workflow.Param{Type: arg.Type}).Parse(workflow.Text(value))
		}
		if err != nil {
			return nil, fmt.Errorf("args.%s: %w", name, err)
		}
		values[name] = value
	}
	return values, nil
}

// bind replaces each statement's placeholders. It refuses a value that nothing uses.
func (a *action) bind(d *dialect, script []statement, checks *assertions) error {
	used := checks.usedArgs()
	for i := range script {
		s := &script[i]
		var text strings.Builder
		copied := 0
		for _, m := range s.marks {
			replacement, err := a.replace(d, s, m.name, checks.args)
			if err != nil {
				return a.at(m.line, err)
			}
			text.WriteString(s.text[copied:m.offset] + replacement)
			copied, used[m.name] = m.offset+1+len(m.name), true
		}
		// Only comments can hold bad bytes by now, and a server would refuse even those.
		s.text = strings.ToValidUTF8(text.String()+s.text[copied:], "?")
	}
	for _, name := range a.names() {
		if !used[name] {
			return fmt.Errorf("no statement has :%s outside quotes and comments; use it, or remove it", name)
		}
	}
	return nil
}

func (a *action) replace(d *dialect, s *statement, name string, values map[string]any) (string, error) {
	if identifier, ok := a.Identifiers[name]; ok {
		return d.quoteName(identifier)
	}
	value, ok := values[name]
	if !ok {
		return "", fmt.Errorf("there is no value for :%s%s", name, cmp.Or(workflow.Suggest(name, a.names()), "; add it under args"))
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	} else if len(items) == 0 {
		return "", fmt.Errorf("the list :%s is empty, which SQL cannot say; skip the task with if", name)
	}
	places := make([]string, len(items))
	for i, item := range items {
		switch item.(type) {
		case nil, string, int, float64, bool:
		default: // a huge number keeps its digits, and a map becomes JSON
			item = workflow.Text(item)
		}
		places[i] = d.place(s, item)
	}
	return strings.Join(places, ", "), nil
}
