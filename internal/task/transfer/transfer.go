// Package transfer is the task type that copies rows between tables and files.
//
// Every value arrives exactly, or its row is refused by name. Rows stream
// through a few batches, show at the target all at once, and a later attempt
// finds out whether they did. Package rows has the contracts for a new reader
// or writer; a database or file system needs only those of table or file.
package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// A Transfer is one copy from a reader to a writer, both of which it closes.
type Transfer struct {
	Reader rows.Reader
	Writer rows.Writer
	// Columns are those to pass on; default: all that are read.
	Columns []Column
	// Names, if set, are what the target calls those, one for each, in order.
	// With ByPlace they fill the target's columns in order.
	Names   []string
	ByPlace bool
	// DateFormat, if set, turns every date into text.
	DateFormat func(time.Time) string
	Parallel   int
	Rate       Rate
	Rejects    Rejects
	Zone       *time.Location
}

// A handle is what an attempt leaves for the next.
type handle struct {
	ID     string      `json:"id,omitempty"`
	Totals rows.Totals `json:"totals,omitzero"`
	// Doubt is set once rows may have been added that no attempt can recognise.
	Doubt bool `json:"doubt,omitempty"`
}

var errDoubt = fmt.Errorf("%w: rows may have been appended, and the target cannot tell; look there before you retry the task", task.ErrUnknown)

// Once does an append that cannot be checked, in at most one attempt unless a person asks.
func Once(ctx context.Context, host task.Host, do func() error) error {
	if host.Handle() != nil {
		return errDoubt
	}
	if err := host.Keep(ctx, handle{Doubt: true}); err != nil {
		return err
	}
	if err := do(); err != nil {
		return errors.Join(err, errDoubt)
	}
	return nil
}

// Run makes one attempt, and returns the totals as its output.
func (t *Transfer) Run(ctx context.Context, host task.Host) (json.RawMessage, error) {
	defer t.Reader.Close()
	defer t.Writer.Close()
	kept := handle{ID: rand.Text()}
	job := &rows.Job{Log: host, Zone: t.Zone, Resumed: host.Handle() != nil, Tolerant: t.Rejects.allowed()}
	if job.Resumed {
		if err := json.Unmarshal(host.Handle(), &kept); err != nil || kept.Doubt {
			return nil, cmp.Or(err, errDoubt)
		}
	}
	job.ID, job.Kept = kept.ID, kept.Totals
	job.Intend = func(ctx context.Context, checkable bool) error {
		kept.Totals, kept.Doubt = job.Kept, !checkable
		return host.Keep(ctx, kept)
	}

	totals, err := t.Writer.Recover(ctx, job)
	if totals != nil && err == nil {
		fmt.Fprintf(host, "an earlier attempt published %d rows; nothing is copied again\n", totals.Rows)
		return json.Marshal(totals)
	} else if err != nil {
		return nil, err
	}
	started := time.Now()
	copied, err := t.copy(ctx, host, job)
	if err == nil {
		err = t.Writer.Publish(ctx, copied)
	} else if !kept.Doubt && !job.Resumed {
		_ = host.Keep(ctx, nil) // which cannot fail
	}
	if err != nil && kept.Doubt {
		return nil, errors.Join(err, errDoubt)
	} else if err != nil {
		return nil, err
	}
	fmt.Fprintf(host, "published %d rows in %v, with %d rejected\n", copied.Rows, time.Since(started).Round(time.Millisecond), copied.Rejected)
	return json.Marshal(copied)
}
