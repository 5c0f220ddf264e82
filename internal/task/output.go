package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// MaxOutput bounds a task's outputs, which are stored with the run and held in memory.
const MaxOutput = 1 << 20

// ParseOutput returns the text of a SEALANE_OUTPUT file as a JSON object, or nil
// if it sets nothing.
func ParseOutput(text []byte) (json.RawMessage, error) {
	if len(text) > MaxOutput {
		return nil, errors.New("SEALANE_OUTPUT is over the limit of 1 MiB; write large data to a file and output its path")
	}
	values, err := parsePairs(string(text))
	if err != nil || len(values) == 0 {
		return nil, err
	}
	return json.Marshal(values)
}

// parsePairs reads key=value lines and key<<END blocks.
func parsePairs(text string) (map[string]string, error) {
	var (
		values   = map[string]string{}
		key, end string // of the open block, if end is set
		block    []string
		number   int
	)
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		switch {
		case !utf8.ValidString(line):
			return nil, fmt.Errorf("SEALANE_OUTPUT line %d is not UTF-8; encode binary values, for example with base64", number)
		case end != "" && line == end:
			values[key] = strings.Join(block, "\n")
			end, block = "", block[:0]
		case end != "":
			block = append(block, line)
		case line != "":
			name, value, assigns := strings.Cut(line, "=")
			if strings.Contains(name, "<<") {
				name, end, _ = strings.Cut(line, "<<")
				key, assigns = name, false
			}
			// The line is not quoted: it may be part of a secret.
			if name == "" || !assigns && end == "" {
				return nil, fmt.Errorf("SEALANE_OUTPUT line %d is not key=value; for a value of several lines, write key<<END, the lines, then END", number)
			}
			if assigns {
				values[name] = value
			}
		}
	}
	if end != "" {
		return nil, fmt.Errorf("SEALANE_OUTPUT line %d opens a block for %.40q, but no line %.40q closes it", number-len(block), key, end)
	}
	return values, nil
}
