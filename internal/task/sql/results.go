package sql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/sealane-dev/sealane/internal/task"
)

// results takes the rows of a script. Nobody knows which result is the last
// until the script ends, so each one replaces the one before.
type results struct {
	log        io.Writer
	preview    int
	csv        *csvFile // nil unless asked for
	outputs    outputs
	assertions *assertions

	names   []string // of the columns; nil before the first result
	count   int
	changed int64
	table   *tabwriter.Writer // the preview, while a result is open
}

func (a *action) newResults(ctx context.Context, host task.Host) (r *results, err error) {
	r = &results{log: host, preview: 10, changed: unknown, outputs: outputs{shape: a.Outputs}}
	if a.Preview != nil {
		r.preview = int(*a.Preview)
	}
	r.assertions, _ = compileAssertions(a.Assert) // as Validate has
	if r.assertions.args, err = a.values(); err != nil || a.CSV == "" {
		return r, err
	}
	path, err := host.Path(ctx, a.CSV)
	if err == nil {
		r.csv, err = createCSV(path)
	}
	return r, err
}

func (r *results) begin(names []string) error {
	r.endResult()
	r.names, r.count = names, 0
	r.outputs.begin(names)
	r.assertions.begin(names)
	header := make([]cell, len(names))
	for i, name := range names {
		header[i].text = []byte(name)
	}
	r.table = tabwriter.NewWriter(r.log, 0, 0, 2, ' ', 0)
	r.show(header)
	if r.csv == nil {
		return nil
	}
	return r.csv.restart(header)
}

func (r *results) add(row []cell) error {
	r.count++
	r.show(row)
	r.outputs.add(row)
	r.assertions.add(row, r.count)
	if r.csv == nil {
		return nil
	}
	return r.csv.add(row)
}

func (r *results) show(row []cell) {
	if r.preview == 0 || r.count > r.preview {
		return
	}
	for i, c := range row {
		fmt.Fprint(r.table, []string{"  ", "\t"}[min(i, 1)], c.brief())
	}
	fmt.Fprintln(r.table)
}

// brief fits a cell into a line of a table.
func (c cell) brief() string {
	const width = 60
	if c.kind == nullCell {
		return "NULL"
	}
	text := fmt.Sprintf("%.*s", width, c.text)
	if len(text) < len(c.text) {
		text += "..."
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}

func (r *results) endResult() {
	if r.table != nil {
		_ = r.table.Flush() // a log takes any write
		fmt.Fprintf(r.log, "  (%s)\n", rows(int64(r.count)))
		r.table = nil
	}
}

func rows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprint(n, " rows")
}

func (r *results) endStatement(changed int64, took time.Duration) {
	r.endResult()
	what := "done"
	if changed != unknown {
		r.changed, what = max(r.changed, 0)+changed, "changed "+rows(changed)
	}
	fmt.Fprintf(r.log, "  %s in %v\n", what, took.Round(100*time.Microsecond))
}

// finish does all that can fail before a commit, and returns the task's output.
func (r *results) finish() (json.RawMessage, error) {
	if r.names == nil && (r.csv != nil || r.outputs.shape != "") {
		return nil, errors.New("no statement gave a result for csv or outputs; add a SELECT")
	}
	totals := map[string]any{}
	if r.names != nil {
		totals["row_count"] = r.count
	}
	if r.changed != unknown {
		totals["changed"] = int(r.changed)
	}
	if err := r.assertions.finish(totals); err != nil {
		return nil, err
	}
	output, err := r.outputs.finish(totals, r.count)
	if err == nil && r.csv != nil {
		err = r.csv.finish()
	}
	return output, err
}

func (r *results) publish() error {
	if r.csv == nil {
		return nil
	}
	return r.csv.publish()
}

func (r *results) discard() {
	if r.csv != nil {
		r.csv.discard()
	}
}
