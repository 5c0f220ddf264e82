package yaml_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sealane-dev/sealane/internal/format/yaml"
)

// changes reads lines of `a.b=JSON`, or of `a.b` to delete.
func changes(lines string) (all []yaml.Change) {
	for line := range strings.SplitSeq(lines, "\n") {
		path, value, set := strings.Cut(line, "=")
		change := yaml.Change{Path: strings.FieldsFunc(path, func(r rune) bool { return r == '.' })}
		if set {
			change.Value = json.RawMessage(value)
		}
		all = append(all, change)
	}
	return all
}

func TestEdit(t *testing.T) {
	for _, c := range []struct{ name, text, changes, want string }{
		{"scalar", "# top\na:   1  # why\n\nb: 2\n", "a=5", "# top\na: 5  # why\n\nb: 2\n"},
		{"same value", "a:   'x'\nb: [ 1 ]\n", "a=\"x\"\nb=[1]\nc\nd.e", "a:   'x'\nb: [ 1 ]\n"},
		{"parents", "t:\n    a: 1\n        # on a\n\n# next\nu: 1\n", `t.b.c={"z":1,"a":["x"]}`,
			"t:\n    a: 1\n        # on a\n    b:\n        c:\n            z: 1\n            a: [x]\n\n# next\nu: 1\n"},
		{"text stays text", "a: 1\n", `a=["007","true","no","","a, b","${{ x }}","say \"hi\"","é"]`,
			`a: ["007", "true", "no", "", "a, b", "${{ x }}", say "hi", é]` + "\n"},
		{"script", "a: ls # why\nb: 1\n", `a="cd /\n\n  ls\n"`, "a: | # why\n  cd /\n\n    ls\nb: 1\n"},
		{"from a script", "a: | # why\n  # code\n  ls\n\nb: 1\n", `a="pwd"`, "a: pwd # why\n\nb: 1\n"},
		{"script above a comment", "a: 1\n    # deep\n", `a="x\ny"`, "a: \"x\\ny\"\n    # deep\n"},
		{"after kept lines", "a: |+\n  x\n\n", "b=1", "a: |+\n  x\n\nb: 1\n"},
		{"block list", "a:\n- x\nb: 1\n", `a=["x",{"k":1,"l":2},["y"]]`, "a:\n- x\n- k: 1\n  l: 2\n- [y]\nb: 1\n"},
		{"flow list", "a: [x] # why\n", `a=["x","y"]`, "a: [x, y] # why\n"},
		{"flow map", "é: {x: 1, y: 2, z: 3}\n", "é.x=7\né.y\né.w.v=1\né.z", "é: {x: 7, w: {v: 1}}\n"},
		{"flow map on lines", "a: {\n  x: 1, # one\n  y: 2 # two\n  }\n", "a.z=3\na.x", "a: {\n  y: 2, # two\n  z: 3\n  }\n"},
		{"like its sibling", "layout:\n  a: {x: 1, y: 2}\n", `layout.b={"x":3,"y":4}`, "layout:\n  a: {x: 1, y: 2}\n  b: {x: 3, y: 4}\n"},
		{"delete", "a:\n  # on b\n  b:\n    c: 1\n\n  d: 2\n", "a.b", "a:\n  # on b\n\n  d: 2\n"},
		{"delete the only key", "a: # why\n  b: 1\nc: 2\n", "a.b", "a: {} # why\nc: 2\n"},
		{"empty parents", "a:\nb: {}\n", "a.x=1\nb.y=null", "a:\n  x: 1\nb:\n  y: null\n"},
		{"empty file", "# new\n", "a.b=1", "# new\na:\n  b: 1\n"},
		{"no last line end", "z: 0\na: 1", "b=2", "z: 0\na: 1\nb: 2"},
		{"alias", "a: &a {x: 010, y: 2}\nb: *a\n", "b.y=3", "a: &a {x: 010, y: 2}\nb: {x: 010, y: 3}\n"},
		{"merge", "a: &a\n  e: {x: 1}\nb:\n  <<: *a\n", "b.e.y=2", "a: &a\n  e: {x: 1}\nb:\n  <<: *a\n  e:\n    x: 1\n    y: 2\n"},
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			got, err := yaml.Edit([]byte(strings.ReplaceAll(c.text, "\n", eol)), changes(c.changes))
			if want := strings.ReplaceAll(c.want, "\n", eol); err != nil || string(got) != want {
				t.Errorf("%s: got %q, %v\nwant %q", c.name, got, err, want)
			}
		}
	}
}

func TestEditRefuses(t *testing.T) {
	const text = "a: &a\n  x: 1\nb:\n  <<: *a\nretry: 2\nneeds: [a]\n"
	for _, c := range []struct{ text, changes, want string }{
		{text, "a.x=2", `cannot change "a.x": line 4 shares it through the anchor &a, and would change too; edit the text instead`},
		{text, "a", `cannot change "a": line 4 shares it through the anchor &a, and would change too; edit the text instead`},
		{text, "b.x", `cannot change "b.x": the << on line 4 would still bring it in; give it another value, or edit the text instead`},
		{text, `retry.delay="1s"`, `cannot change "retry.delay": line 5 has "2" where "delay" would be a key; set that value as a whole`},
		{text, `needs.0="b"`, `cannot change "needs.0": line 6 has a list where "0" would be a key; set that value as a whole`},
		{text, "c={", `cannot change "c": the value is not JSON: unexpected end of JSON input`},
		{text, "=1", `cannot change "": the path is empty; name a key`},
		{"? a\n: 1\n", "b=1", `cannot change "b": it cannot be written safely into the map on line 1; edit the text instead`},
		{"a: \"1\n", "a=2", "line 1: this quote is not closed"},
		{"- a\n", "a=2", "line 1: the file must be a map of keys and values, not a list"},
	} {
		if got, err := yaml.Edit([]byte(c.text), changes(c.changes)); got != nil || err == nil || err.Error() != c.want {
			t.Errorf("%s: got %q, %v\nwant %s", c.changes, got, err, c.want)
		}
	}
}
