package azkaban

import (
	"maps"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sealane-dev/sealane/internal/workflow"
)

// A layer is the keys of one job, or of one folder's .properties files, over
// those that it inherits. Nothing is copied down that a job does not use.
type layer struct {
	parent *layer
	keys   map[string]property
	env    map[string]property // its env.X keys, by X
	blocks workflow.Problems   // why no job below it can run
	broken bool                // some of it could not be read
}

func newLayer(parent *layer) *layer {
	return &layer{parent: parent, keys: map[string]property{}, env: map[string]property{}}
}

func (l *layer) get(key string) (property, bool) {
	for ; l != nil; l = l.parent {
		if p, ok := l.keys[key]; ok {
			return p, true
		}
	}
	return property{}, false
}

func (l *layer) isTrue(key string) bool {
	p, _ := l.get(key)
	return strings.EqualFold(p.value, "true")
}

func (l *layer) environment() map[string]property {
	if l.parent == nil {
		return maps.Clone(l.env)
	}
	env := l.parent.environment()
	maps.Copy(env, l.env)
	return env
}

// folder returns what the jobs in a folder inherit. Only the .properties files
// above some job are ever read.
func (r *reader) folder(dir string) *layer {
	if l, known := r.folders[dir]; known {
		return l
	}
	var l *layer
	if dir != "." {
		l = r.folder(path.Dir(dir))
	}
	if files := r.shared[dir]; len(files) > 0 {
		l = newLayer(l)
		for _, file := range files {
			r.load(l, file)
		}
	}
	r.folders[dir] = l
	return l
}

// load adds a file's keys to a layer.
func (r *reader) load(l *layer, file string) {
	text, err := r.Text(file)
	if err != nil {
		r.fail(place{file: file}, "%v", err)
		l.broken = true
	}
	for number, line := range logicalLines(string(text)) {
		at := place{file, number}
		if strings.ContainsRune(line, utf8.RuneError) || strings.ContainsRune(line, 0) {
			r.fail(at, "%s", r.Undecodable)
			l.broken = true
			return
		}
		key, value, err := cutProperty(line)
		if err != nil {
			r.fail(at, "%v", err)
			l.broken = true
			continue
		}
		if earlier := l.keys[key]; earlier.file == file && earlier.value != value {
			r.warn(earlier.place, "%s is set again on line %d, which wins; remove one", key, number)
		}
		p := property{at, key, value}
		l.keys[key] = p
		if name, ok := strings.CutPrefix(key, "env."); ok {
			l.env[name] = p
		}
		r.checkHonoured(l, p)
	}
}

var callbackKey = regexp.MustCompile(`^job\.notification\..*\.url$`)

// checkHonoured reports the keys that mean something to Azkaban only.
func (r *reader) checkHonoured(l *layer, p property) {
	switch key := p.key; {
	case p.value == "":
	case key == "failure.emails" || key == "success.emails" || key == "notify.emails":
		r.warn(p.place, "%s has no effect: Sealane sends no mail for Azkaban jobs; watch the run's state instead", key)
	case callbackKey.MatchString(key):
		r.warn(p.place, "%s has no effect: Sealane makes no job callbacks; call the address from a command", key)
	case key == "user.to.proxy":
		r.warn(p.place, "%s has no effect: jobs run as the worker's user; start the worker as %s", key, p.value)
	case strings.HasPrefix(key, "param.override."):
		l.blocks = append(l.blocks, r.block(p.place, "Sealane does not preset parameters from %s; remove it, and pass the value with --param", key))
	}
}
