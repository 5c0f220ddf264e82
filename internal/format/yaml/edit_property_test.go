package yaml_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	library "go.yaml.in/yaml/v4"

	"github.com/sealane-dev/sealane/internal/format/yaml"
)

// Over random files and changes, the edited text means what the change says, and
// differs only within the lines of the key, or of the nearest one above it.
func TestEditProperties(t *testing.T) {
	for seed := range uint64(1500) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), spans: map[string][2]int{}}
		g.step = 2 + g.IntN(3)
		g.mapping(nil, 0)
		eol := pick(g, "\n", "\r\n")
		text := strings.Join(g.lines, eol) + eol
		for round := range 3 {
			want := load(t, text)
			change := g.change(want)
			edited, err := yaml.Edit([]byte(text), []yaml.Change{change})
			story := fmt.Sprintf("seed %d: %q = %s in\n%s\ngives\n%s", seed, change.Path, change.Value, text, edited)
			if err != nil {
				t.Fatalf("%s%v", story, err)
			}
			if apply(t, want, change); !reflect.DeepEqual(load(t, string(edited)), want) {
				t.Fatalf("%swhich does not mean %v", story, want)
			}
			if strings.Count(string(edited), "\n") != strings.Count(string(edited), eol) {
				t.Fatalf("%swith other line ends", story)
			}
			if round == 0 && !g.keepsOtherLines(change.Path, strings.Split(strings.TrimSuffix(string(edited), eol), eol)) {
				t.Fatalf("%swhich changes other lines", story)
			}
			if text = string(edited); text == "" {
				break // it has no line end left to follow
			}
		}
	}
}

// load reads with the library alone, and gives numbers as JSON does.
func load(t *testing.T, text string) map[string]any {
	var value map[string]any
	if err := library.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	object := map[string]any{}
	if value != nil {
		unmarshal(t, []byte(marshal(t, value)), &object)
	}
	return object
}

func unmarshal(t *testing.T, text []byte, into any) {
	if err := json.Unmarshal(text, into); err != nil {
		t.Fatal(err)
	}
}

func apply(t *testing.T, object map[string]any, change yaml.Change) {
	last := len(change.Path) - 1
	for _, name := range change.Path[:last] {
		if object[name] == nil {
			if change.Value == nil {
				return
			}
			object[name] = map[string]any{}
		}
		object = object[name].(map[string]any)
	}
	if delete(object, change.Path[last]); change.Value != nil {
		var value any
		unmarshal(t, change.Value, &value)
		object[change.Path[last]] = value
	}
}

type generator struct {
	*rand.Rand
	step  int
	lines []string
	spans map[string][2]int // by path: the lines that a change at or below it may alter
	open  []string          // the paths of block mappings, to which a key can be added
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// mapping writes a block mapping. In its values, > stands for the next indentation.
func (g *generator) mapping(path []string, indent int) {
	pad, count, top := strings.Repeat(" ", indent), 1+g.IntN(4), len(g.lines)-1
	g.open = append(g.open, strings.Join(path, "/"))
	for i := range count {
		if filler := pick(g, "-", "-", "", pad+"# note: {"); filler != "-" {
			g.lines = append(g.lines, filler)
		}
		name := pick(g, "k", "键", "a b") + fmt.Sprint(i)
		below, first := append(slices.Clone(path), name), len(g.lines)
		head := pad + pick(g, name, `"`+name+`"`) + ":"
		if len(path) < 3 && g.IntN(3) == 0 {
			g.lines = append(g.lines, head+pick(g, "", " # why", " &unused"))
			g.mapping(below, indent+g.step)
		} else {
			value := pick(g, " 1", " plain text # why", "", " # nothing", " ~", ` "a \" # b"`, " 'it''s'", " two\n>lines", "\n>below",
				" \"two\n>lines\"", " &x !!str 5", " |\n>a\n\n># code", " |- # why\n>a: b", " >\n>a\n>b", " |\n>a\n>  ", " []", " [a, [b], c: d] # why",
				"\n>- a\n>-", "\n"+pad+"- a: 1\n"+pad+"  b: |\n"+pad+"    c", " {}", " {x: 1}", " { é: é , y: {z: [1, '}']}, } # why", " {x: , y}", " {y: 1, x: }",
				" {\n>x: 1, # one\n>y: {z: 2} # two\n>}", " {x: 1,\n>y: 2}", ` {"x":1,"y":"2"}`)
			g.lines = append(g.lines, strings.Split(head+strings.ReplaceAll(value, "\n>", "\n"+pad+strings.Repeat(" ", g.step)), "\n")...)
		}
		if count == 1 && len(path) > 0 {
			first = top // without its only key, the mapping becomes {}
		}
		g.spans[strings.Join(below, "/")] = [2]int{first, len(g.lines)}
	}
}

func (g *generator) keepsOtherLines(path, edited []string) bool {
	front, back := 0, 0
	for front < min(len(g.lines), len(edited)) && g.lines[front] == edited[front] {
		front++
	}
	for back < min(len(g.lines), len(edited)) && g.lines[len(g.lines)-1-back] == edited[len(edited)-1-back] {
		back++
	}
	for depth := len(path); ; depth-- {
		at := strings.Join(path[:depth], "/")
		if depth < len(path) && slices.Contains(g.open, at) {
			return front+back >= len(g.lines) // lines are only added
		}
		if span, written := g.spans[at]; written {
			return front >= span[0] && back >= len(g.lines)-span[1]
		}
	}
}

func (g *generator) change(object map[string]any) (change yaml.Change) {
	for deeper := true; deeper; {
		name := g.text()
		if len(object) > 0 && g.IntN(4) > 0 {
			name = pick(g, slices.Sorted(maps.Keys(object))...)
		}
		change.Path = append(change.Path, name)
		inner, isMap := object[name].(map[string]any)
		deeper = isMap && g.IntN(4) > 0 || object[name] == nil && g.IntN(3) == 0
		object = inner
	}
	if g.IntN(3) > 0 {
		change.Value, _ = json.Marshal(g.value(0))
	}
	return change
}

func (g *generator) value(depth int) any {
	switch kind := g.IntN(7); {
	case kind == 0:
		return pick[any](g, nil, true, 0, -1.5, 1e21)
	case kind == 1 && depth < 3:
		list := []any{}
		for range g.IntN(4) {
			list = append(list, g.value(depth+1))
		}
		return list
	case kind == 2 && depth < 3:
		object := map[string]any{}
		for range g.IntN(4) {
			object[g.text()] = g.value(depth + 1)
		}
		return object
	}
	return g.text()
}

func (g *generator) text() (text string) {
	for range g.IntN(4) {
		text += pick(g, "a", "word", "é", "😀", " ", "  ", "\n", "\n", "x\ny\n", "\t", "\r", "\x00", "\u2028", "\u00a0", "\ufeff", ":", ": ", " #", "#", "-", "- ", "---", "?",
			",", "[", "]", "{", "}", "${{ x }}", "'", `"`, `\`, "&", "*", "!", "|", ">", "%", "@", "<<", "~", "null", "true", "007", "1.10", "2027-01-02")
	}
	return text
}
