package datax

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// A repeater is streamreader: so many rows for each channel, all of constants.
type repeater struct{ count int64 }

func (t *translator) streamReader(p object) (_ rows.Reader, err error) {
	fields, err := t.typed(p)
	r := repeater{int64(p.number("sliceRecordCount", &err))}
	if err == nil && (fields > 0 || t.Columns == nil) {
		err = errors.New("it needs columns, each with a value")
	}
	return r, err
}

func (repeater) Close() {}

func (r repeater) Parts(_ context.Context, _ *rows.Job, channels int) ([]rows.Part, error) {
	return slices.Repeat([]rows.Part{{Unit: "row", Read: func(_ context.Context, sink rows.Sink) error {
		err := sink.Begin(nil)
		for n := int64(1); n <= r.count && err == nil; n++ {
			err = sink.Add(n, nil)
		}
		return err
	}}}, channels), nil
}

// A printer is streamwriter, which writes to the log or nowhere.
type printer struct {
	print     bool
	delimiter string
	log       io.Writer
	width     int
}

func (p *printer) Recover(_ context.Context, job *rows.Job) (*rows.Totals, error) {
	p.log = job.Log
	return nil, nil
}

func (p *printer) Open(_ context.Context, columns []rows.Column, _ int) ([]rows.Column, int, error) {
	p.width = len(columns)
	return make([]rows.Column, p.width), 1, nil
}

func (p *printer) Write(_ context.Context, _ int, batch *rows.Batch) error {
	var text []byte
	for row := 0; p.print && row < batch.Len(); row++ {
		for i := range p.width {
			value := batch.Value(row, i)
			if value == nil {
				value = []byte("null")
			}
			text = append(append(text, value...), p.delimiter...)
		}
		text = append(text[:len(text)-len(p.delimiter)], '\n')
	}
	_, err := p.log.Write(text)
	return err
}

func (*printer) Publish(context.Context, rows.Totals) error { return nil }

func (*printer) Close() {}
