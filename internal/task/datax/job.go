package datax

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sealane-dev/sealane/internal/task/sql"
)

// A Job is DataX's JSON, with its parameters still in it.
type Job struct{ root object }

// An object's getters take what DataX's do, such as "1" for 1, and give zero for the rest.
type object map[string]any

func (o object) child(path ...string) object {
	for _, key := range path {
		o, _ = o[key].(map[string]any)
	}
	return o
}

func (o object) text(key string) string { return textOf(o[key]) }

func textOf(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func (o object) list(key string) []any {
	if items, isList := o[key].([]any); isList || o[key] == nil {
		return items
	}
	return []any{o[key]}
}

func (o object) texts(key string) (all []string) {
	for _, item := range o.list(key) {
		if text := textOf(item); strings.TrimSpace(text) != "" {
			all = append(all, text)
		}
	}
	return all
}

func (o object) objects(key string) (all []object) {
	for _, item := range o.list(key) {
		if child, isObject := item.(map[string]any); isObject {
			all = append(all, child)
		}
	}
	return all
}

// or returns a key's text, which may be empty, or else its default.
func (o object) or(key, fallback string) string {
	if o[key] == nil {
		return fallback
	}
	return o.text(key)
}

// number gives 0 for a negative one, which is how DataX says no limit.
func (o object) number(key string, err *error) float64 {
	n, failure := strconv.ParseFloat(cmp.Or(o.text(key), "0"), 64)
	if failure != nil {
		*err = cmp.Or(*err, fmt.Errorf("%s is %.40q; write a number", key, o.text(key)))
	}
	return max(n, 0)
}

// A SyntaxError is a job that is not JSON.
type SyntaxError struct {
	Line int
	error
}

// What DataX takes beyond JSON, after the strings in which it means nothing:
// comments, a last comma, and a parameter without quotes.
const lenient = `"(?:[^"\\]|\\.)*"|//.*|(?s:/\*.*?\*/)|,\s*[\]}]|\$\{\w+\}|\$\w+`

// Parse reads a job. No error quotes it, as it may hold passwords.
func Parse(text []byte) (*Job, error) {
	text = regexp.MustCompile(lenient).ReplaceAllFunc(text, func(token []byte) []byte {
		switch token[0] {
		case '/':
			return bytes.Repeat([]byte("\n"), bytes.Count(token, []byte("\n")))
		case ',':
			return token[1:]
		case '$':
			return fmt.Appendf(nil, `"%s"`, token)
		}
		return token
	})
	if err, isSyntax := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(any))); isSyntax {
		return nil, &SyntaxError{1 + bytes.Count(text[:max(err.Offset-1, 0)], []byte("\n")), fmt.Errorf("the job is not JSON: %w", err)}
	}
	job, decoder := new(Job), json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&job.root); err != nil || job.plugin("reader").text("name") == "" || job.plugin("writer").text("name") == "" {
		return nil, &SyntaxError{1, errors.New("a DataX job needs job.content, with a reader and a writer that each have a name")}
	}
	return job, nil
}

// plugin returns the reader or the writer. DataX runs only the first content.
func (j *Job) plugin(role string) object {
	return append(j.root.child("job").objects("content"), nil)[0].child(role)
}

// A place is where a string lies in a job.
type place struct{ plugin, key string }

func (p place) secret() bool { return p.key == "password" || p.key == "accessKey" }

// rewrite replaces each string, in the order of keys.
func rewrite(value any, at place, replace func(string, place) string) any {
	switch v := value.(type) {
	case string:
		return replace(v, at)
	case []any:
		for i := range v {
			v[i] = rewrite(v[i], at, replace)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			inner := place{at.plugin, key}
			if key == "reader" || key == "writer" {
				inner.plugin = strings.TrimSuffix(object(v).child(key).text("name"), key)
			}
			v[key] = rewrite(v[key], inner, replace)
		}
	}
	return value
}

// references returns where text has ${name}, or $name, which may be just text.
func references(text string, at place) (found [][]int) {
	if !strings.Contains(text, "$") {
		return nil
	}
	return slices.DeleteFunc(regexp.MustCompile(`\$\{[A-Za-z_]\w*\}|\$[A-Za-z_]\w*`).FindAllStringIndex(text, -1), func(span []int) bool {
		return at.secret() && text[span[0]+1] != '{' && span[1]-span[0] < len(text)
	})
}

// Params returns the job's parameters, and whether each must have a value.
func (j *Job) Params() map[string]bool {
	params := map[string]bool{}
	rewrite(map[string]any(j.root), place{}, func(text string, at place) string {
		for _, span := range references(text, at) {
			name := strings.Trim(text[span[0]:span[1]], "${}")
			params[name] = params[name] || text[span[0]+1] == '{'
		}
		return text
	})
	return params
}

// code lists the keys whose text is SQL, or a transformer's program.
var code = []string{"where", "querySql", "preSql", "postSql", "session", "table", "column", "splitPk", "writeMode", "code"}

// fill puts values in place of parameters. As in DataX, $name without one stays.
func (j *Job) fill(values map[string]string) (err error) {
	params := j.Params()
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if _, given := values[name]; params[name] && !given {
			err = errors.Join(err, fmt.Errorf("the job has ${%s}; give it a value under params", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, used := params[name]; !used {
			err = errors.Join(err, fmt.Errorf("the job has no ${%s}; remove it from params", name))
		}
	}
	rewrite(map[string]any(j.root), place{}, func(text string, at place) string {
		filled, failure := paste(text, at, values, params)
		err = cmp.Or(err, failure)
		return filled
	})
	return err
}

func paste(text string, at place, values map[string]string, required map[string]bool) (string, error) {
	spans := references(text, at)
	isCode, kind := slices.Contains(code, at.key), databases[at.plugin]
	starts := make([]int, len(spans))
	for i, span := range spans {
		starts[i] = span[0]
	}
	escapes, err := sql.Escapes(cmp.Or(kind, "postgres"), text, starts)
	if err != nil || at.key == "code" {
		escapes = make([]*strings.Replacer, len(spans))
	}
	var filled strings.Builder
	copied := 0
	for i, span := range spans {
		name := strings.Trim(text[span[0]:span[1]], "${}")
		value := values[name]
		switch {
		case value == "" && !required[name]:
			continue
		case !isCode:
		case escapes[i] != nil && (kind != "" || !strings.Contains(value, `\`)): // which some databases take for an escape
			value = escapes[i].Replace(value)
		case !regexp.MustCompile(`^(-?[\pL\d_.]+)*$`).MatchString(value) || strings.HasPrefix(value, "-") && strings.HasSuffix(text[:span[0]], "-"):
			return "", fmt.Errorf("the value of %s would be read as code in the job's %s; write '${%[1]s}' in quotes there, or pass only letters, digits, _ . and -", name, at.key)
		}
		filled.WriteString(text[copied:span[0]] + value)
		copied = span[1]
	}
	return filled.String() + text[copied:], nil
}
