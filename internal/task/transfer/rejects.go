package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/task/transfer/disk"
	"github.com/sealane-dev/sealane/internal/task/transfer/file"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// Rejects say how many rows may be left out. With both limits, both hold.
type Rejects struct {
	Limit   int64   `json:"limit,omitempty" short:"true" doc:"The most rows that may be left out."`
	Percent float64 `json:"percent,omitempty" doc:"The most rows that may be left out, of each hundred."`
	File    string  `json:"file,omitempty" doc:"Where on the worker to keep them, as JSON Lines. Default: rejected/RUN-TASK.jsonl."`
}

func (r Rejects) allowed() bool { return r.Limit > 0 || r.Percent > 0 }

// rejectsLogged is how many are also named in the log.
const rejectsLogged = 10

type rejects struct {
	Rejects
	ctx   context.Context
	host  task.Host
	count atomic.Int64

	mu    sync.Mutex
	draft file.Draft
}

// add keeps a row, and returns an error if it is one too many.
func (r *rejects) add(where string, columns []rows.Column, row rows.Row, cause error) error {
	fault := fmt.Errorf("%s: %w", where, cause)
	if !r.allowed() {
		return fault
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draft == nil {
		if err := r.create(); err != nil {
			return fmt.Errorf("keep the rejected rows: %w", err)
		}
	}
	values := map[string]any{}
	for i, value := range row {
		switch name := columns[i].Name; {
		case value == nil:
			values[name] = nil
		case columns[i].Type == rows.Binary || !utf8.Valid(value):
			values[name] = string(rows.AppendHex(nil, value))
		case columns[i].Type == rows.Any && json.Valid(value):
			values[name] = json.RawMessage(value)
		default:
			values[name] = string(value)
		}
	}
	err := json.NewEncoder(r.draft).Encode(map[string]any{"at": where, "error": cause.Error(), "row": values})
	if count := r.count.Add(1); r.Limit > 0 && count > r.Limit {
		return fmt.Errorf("over %d rows are rejected; the last is %w", r.Limit, fault)
	} else if count <= rejectsLogged {
		fmt.Fprintln(r.host, "rejected", fault)
	}
	return err
}

func (r *rejects) create() (err error) {
	id := r.host.ID()
	usual := path.Join("rejected", fmt.Sprintf("%d-%s.jsonl", id.Run, strings.ReplaceAll(id.Label(), "/", "_")))
	if r.File, err = r.host.Path(r.ctx, cmp.Or(r.File, usual)); err == nil {
		r.draft, err = disk.Create(r.File, rand.Text())
	}
	return err
}

// finish keeps the rows however the copy ended, and adds to its error.
func (r *rejects) finish(totals rows.Totals, err error) error {
	if r.draft == nil {
		return err
	}
	defer r.draft.Discard()
	all := totals.Rows + totals.Rejected
	if err == nil && r.Percent > 0 && 100*float64(totals.Rejected) > r.Percent*float64(all) {
		err = fmt.Errorf("%d of %d rows are rejected, which is over %g%%", totals.Rejected, all, r.Percent)
	}
	fmt.Fprintln(r.host, "the rejected rows are in", r.File)
	return errors.Join(err, r.draft.Publish())
}
