package sql

import (
	"fmt"
	"strings"
)

// This file is what other task types need of scripts. A kind is a source's.

// Args are the values of a script's :name placeholders.
type Args = map[string]arg

// A Statement is text to send at once, with the values of its placeholders.
type Statement struct {
	Text string
	Args []any
}

// Bind splits each script and binds its placeholders, as the sql task does.
// With no args it leaves the text as it is.
func Bind(kind string, args Args, scripts ...string) ([][]Statement, error) {
	d, a := databaseOf(kind).dialect, action{Args: args}
	var all []statement
	ends := make([]int, len(scripts))
	for i, text := range scripts {
		script, line, err := d.split(text)
		if err == nil && len(script) > 0 {
			line, err = d.checkScript(script, false)
		}
		if err != nil {
			return nil, a.at(line, err)
		}
		all = append(all, script...)
		ends[i] = len(all)
	}
	if len(args) > 0 {
		checks, err := compileAssertions(nil)
		if err == nil {
			checks.args, err = a.values()
		}
		if err == nil {
			err = a.bind(d, all, checks)
		}
		if err != nil {
			return nil, err
		}
	}
	bound, next := make([][]Statement, len(scripts)), 0
	for i, end := range ends {
		for ; next < end; next++ {
			bound[i] = append(bound[i], Statement{all[next].text, all[next].args})
		}
	}
	return bound, nil
}

// QuoteName returns the name of a table or column as a statement needs it.
func QuoteName(kind, name string) (string, error) { return databaseOf(kind).quoteName(name) }

// Escapes returns, for each of some ascending offsets in a script, how to spell
// text there so that it stays within its string; nil where there is no string.
func Escapes(kind, script string, offsets []int) ([]*strings.Replacer, error) {
	l := &lexer{dialect: databaseOf(kind).dialect, text: script, line: 1}
	escapes := make([]*strings.Replacer, len(offsets))
	for i := 0; i < len(offsets); {
		start := l.offset
		class, token, err := l.next()
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", l.line, err)
		}
		for ; i < len(offsets) && offsets[i] < l.offset; i++ {
			quote, before := token[:1], script[start:offsets[i]]
			switch {
			case class != quoted, strings.HasSuffix(before, `\`):
			case strings.Contains(l.backslashes, quote):
				escapes[i] = strings.NewReplacer(quote, quote+quote, `\`, `\\`)
			case quote == "'":
				escapes[i] = strings.NewReplacer(quote, quote+quote)
			}
		}
	}
	return escapes, nil
}
