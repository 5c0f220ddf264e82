package csv

import (
	"bytes"
	"errors"

	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// A parser cuts text into records, as a [bufio.SplitFunc] that also leaves their fields.
type parser struct {
	Format
	stops [256]bool // what may end a value that has no quotes
	row   rows.Row
	fault error // of this record alone
	lines int64 // that the record takes
}

func (p *parser) setDelimiter(delimiter string) {
	p.Delimiter, p.stops = delimiter, [256]bool{'\n': true, '\r': true}
	p.stops[delimiter[0]] = true
}

var (
	errUnclosed   = errors.New("a quote is never closed; close it, or set quotes: false if quotes mean nothing in this file")
	errAfterQuote = errors.New(`text follows a closing quote; write a quote within quotes as "", and check the delimiter`)
)

func (p *parser) split(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	p.row, p.fault, p.lines = p.row[:0], nil, 1
	for i := 0; ; i += len(p.Delimiter) {
		start := i
		for p.Trim && i < len(data) && data[i] == ' ' && p.Delimiter != " " {
			i++
		}
		var value []byte
		if i < len(data) && data[i] == '"' && !p.Unquoted {
			var length int
			if value, length = p.quoted(data[i:]); length == 0 && atEOF {
				return 0, nil, errUnclosed
			} else if length == 0 {
				return 0, nil, nil
			}
			start = i + length
		}
		i = p.end(data, start)
		if value == nil {
			value = p.bare(data[start:i])
		} else if len(bytes.TrimLeft(data[start:i], " ")) > 0 {
			p.fault = errAfterQuote
		}
		p.row = append(p.row, value)
		switch {
		case !atEOF && (i == len(data) || i+1 == len(data) && data[i] == '\r'):
			return 0, nil, nil
		case i == len(data):
			return i, data, nil
		case data[i] == '\r' && i+1 < len(data) && data[i+1] == '\n':
			return i + 2, data[:i], nil
		case data[i] == '\r' || data[i] == '\n':
			return i + 1, data[:i], nil
		}
	}
}

// end finds the next delimiter or line end.
func (p *parser) end(data []byte, i int) int {
	for ; i < len(data); i++ {
		if c := data[i]; p.stops[c] && (len(p.Delimiter) == 1 || c != p.Delimiter[0] || bytes.HasPrefix(data[i:], []byte(p.Delimiter))) {
			break
		}
	}
	return i
}

// quoted returns a value and its length with quotes, or 0 if it does not end.
func (p *parser) quoted(data []byte) (value []byte, length int) {
	for length < len(data) && data[length] == '"' {
		next := bytes.IndexByte(data[length+1:], '"')
		if next < 0 {
			return nil, 0
		}
		length += next + 2
	}
	value = data[1 : length-1]
	p.lines += int64(bytes.Count(value, []byte("\n")))
	if bytes.IndexByte(value, '"') >= 0 {
		value = bytes.ReplaceAll(value, []byte(`""`), []byte(`"`))
	}
	return value, length
}

func (p *parser) bare(value []byte) []byte {
	if p.Trim {
		value = value[len(value)-len(bytes.TrimLeft(value, " \t")):] // unlike Trim's, never nil
		value = bytes.TrimRight(value, " \t")
	}
	if string(value) == p.Null {
		return nil
	}
	return value
}
