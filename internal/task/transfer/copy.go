package transfer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// batchMemory is shared among all batches, of which there are two for each reader and one more.
const batchMemory = 12 << 20

// A copier has readers fill batches, and the writer's lanes empty them.
type copier struct {
	*Transfer
	ctx        context.Context // the attempt's, as what the writer opens outlives the group
	group      *errgroup.Group // of the lanes, and of the readers as one
	readers    int
	full, free chan *rows.Batch
	rejects    *rejects
	progress   progress

	// The first part to begin decides these, and then closes opened.
	opening        sync.Once
	openErr        error
	opened         chan struct{}
	wanted, target []rows.Column
}

func (t *Transfer) copy(ctx context.Context, host task.Host, job *rows.Job) (rows.Totals, error) {
	parts, err := t.Reader.Parts(ctx, job, max(t.Parallel, 1))
	if err != nil {
		return rows.Totals{}, err
	}
	c := &copier{Transfer: t, readers: max(min(t.Parallel, len(parts)), 1), opened: make(chan struct{})}
	c.rejects = &rejects{Rejects: t.Rejects, ctx: ctx, host: host}
	c.full, c.free = make(chan *rows.Batch), make(chan *rows.Batch, 2*c.readers+1)
	for range cap(c.free) {
		c.free <- new(rows.Batch)
	}
	job.Reject = c.rejectWritten
	c.progress = progress{started: time.Now(), due: time.Now(), shares: make([]atomic.Uint32, len(parts))}
	defer c.progress.show(host, &c.rejects.count)()

	group, running := errgroup.WithContext(ctx)
	c.ctx, c.group = ctx, group
	group.Go(func() error { return c.readAll(running, parts) })
	err = group.Wait()
	totals := rows.Totals{Rows: c.progress.written.Load(), Rejected: c.rejects.count.Load()}
	return totals, c.rejects.finish(totals, err)
}

func (c *copier) readAll(ctx context.Context, parts []rows.Part) error {
	readers, reading := errgroup.WithContext(ctx)
	readers.SetLimit(c.readers)
	for i, part := range parts {
		ended := make(chan struct{})
		readers.Go(func() error {
			defer close(ended)
			s := &sink{copier: c, ctx: reading, lanes: ctx, unit: part.Unit, share: &c.progress.shares[i]}
			if err := reading.Err(); err != nil {
				return err
			}
			if err := part.Read(reading, s); err != nil {
				return err
			}
			s.Progress(1)
			return s.flush()
		})
		select { // lest a race decide the order of columns
		case <-c.opened:
		case <-ended:
		}
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	defer close(c.full)
	return c.open(ctx, nil) // if no part had columns
}

// open starts the writer and its lanes, once.
func (c *copier) open(ctx context.Context, wanted []rows.Column) error {
	c.opening.Do(func() {
		defer close(c.opened)
		lanes := c.readers
		if len(wanted) == 0 {
			lanes = 1
		}
		if c.target, lanes, c.openErr = c.Writer.Open(c.ctx, wanted, lanes); c.openErr != nil {
			return
		}
		c.wanted = wanted
		for lane := range lanes {
			c.group.Go(func() error { return c.write(ctx, lane) })
		}
	})
	return c.openErr
}

func (c *copier) write(ctx context.Context, lane int) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case batch, more := <-c.full:
			if !more {
				return nil
			}
			if err := c.Writer.Write(ctx, lane, batch); err != nil {
				return err
			}
			c.progress.written.Add(int64(batch.Len()))
			c.free <- batch
		}
	}
}

func (c *copier) rejectWritten(batch *rows.Batch, row int, cause error) error {
	values := make(rows.Row, len(c.target))
	for i := range values {
		values[i] = batch.Value(row, i)
	}
	c.progress.written.Add(-1)
	return c.rejects.add(batch.Where(row), c.target, values, cause)
}

// A sink fits the rows of one part to the target, and batches them.
type sink struct {
	*copier
	ctx, lanes context.Context
	unit       string
	share      *atomic.Uint32
	columns    []rows.Column
	fields     []field
	row        rows.Row
	batch      *rows.Batch
}

func (s *sink) Progress(share float64) { s.share.Store(math.Float32bits(float32(share))) }

func (s *sink) Begin(columns []rows.Column) (err error) {
	if s.fields, err = s.choose(columns); err != nil {
		return err
	}
	wanted := make([]rows.Column, len(s.fields))
	for i, f := range s.fields {
		wanted[i] = f.From
	}
	if err := s.open(s.lanes, wanted); err != nil {
		return err
	}
	s.columns, s.row = columns, make(rows.Row, len(s.fields))
	s.fields, err = s.align(s.fields, wanted)
	return err
}

func (s *sink) Reject(number int64, text []byte, cause error) error {
	return s.rejects.add(fmt.Sprint(s.unit, " ", number), []rows.Column{{Name: "text"}}, rows.Row{text}, cause)
}

func (s *sink) Add(number int64, row rows.Row) (err error) {
	for i := range s.fields {
		if s.row[i], err = s.fields[i].value(row); err != nil {
			return s.rejects.add(fmt.Sprint(s.unit, " ", number), s.columns, row, err)
		}
	}
	if s.batch == nil {
		select {
		case s.batch = <-s.free:
			s.batch.Reset(s.unit, len(s.row))
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
	s.batch.Add(number, s.row)
	// Under a limit, batches are small enough to keep the pace even.
	const perSecond = 10
	if s.batch.Size() < batchMemory/cap(s.free) && s.batch.Len() < cmp.Or(s.Rate.Rows, math.MaxInt)/perSecond && s.batch.Bytes() < cmp.Or(s.Rate.Bytes, math.MaxInt)/perSecond {
		return nil
	}
	return s.flush()
}

func (s *sink) flush() error {
	if s.batch == nil {
		return nil
	}
	select {
	case <-time.After(s.progress.pace(s.Rate, s.batch)):
	case <-s.ctx.Done():
	}
	select {
	case s.full <- s.batch:
		s.batch = nil
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
