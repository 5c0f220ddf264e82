package task

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sealane-dev/sealane/internal/workflow"
)

// Decode returns a definition's action.
func (ts Types) Decode(definition workflow.Action) (Action, error) {
	kind, ok := ts[definition.Type]
	if !ok {
		return nil, fmt.Errorf("this worker has no task type %q", definition.Type)
	}
	action := kind.New()
	if len(definition.Config) > 0 {
		if err := json.Unmarshal(definition.Config, action); err != nil {
			return nil, fmt.Errorf("read the %s task: %w", kind.Name, err)
		}
	}
	return action, nil
}

// A Use is an action's need for a source.
type Use struct {
	Source string
	Kinds  []string // that will do; * for any
}

// Check reports whether a source of this kind will do.
func (u Use) Check(kind string) error {
	if u.Kinds[0] != "*" && !slices.Contains(u.Kinds, kind) {
		return fmt.Errorf("source %q is of kind %s, but the task needs %s", u.Source, kind, strings.Join(u.Kinds, " or "))
	}
	return nil
}

// Uses returns the sources that an action names in fields with a source tag,
// and those that its task wants in the environment.
func Uses(action Action, envSources []string) []Use {
	return appendUses(appendUses(nil, reflect.ValueOf(action), ""), reflect.ValueOf(envSources), "*")
}

// Uses returns the sources of a task and of all its variants.
func (ts Types) Uses(t *workflow.Task) (uses []Use, err error) {
	for _, v := range append([]workflow.Variant{{Action: t.Action}}, t.Variants...) {
		if v.Action.Type == "" {
			continue
		}
		action, err := ts.Decode(v.Action)
		if err != nil {
			return nil, err
		}
		uses = append(uses, Uses(action, t.EnvSources)...)
	}
	return uses, nil
}

func appendUses(uses []Use, v reflect.Value, kinds string) []Use {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.String:
		if kinds != "" && v.Len() > 0 {
			uses = append(uses, Use{v.String(), strings.Split(kinds, ",")})
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() || field.Anonymous {
				uses = appendUses(uses, value, field.Tag.Get("source"))
			}
		}
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			uses = appendUses(uses, item, kinds)
		}
	}
	return uses
}
