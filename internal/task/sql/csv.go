package sql

import (
	"bufio"
	"crypto/rand"
	"fmt"

	"github.com/sealane-dev/sealane/internal/task/transfer/csv"
	"github.com/sealane-dev/sealane/internal/task/transfer/disk"
	"github.com/sealane-dev/sealane/internal/task/transfer/file"
)

// A csvFile appears under its name only when it is whole.
type csvFile struct {
	path   string
	format csv.Format
	draft  file.Draft
	writer *bufio.Writer
}

func createCSV(path string) (*csvFile, error) {
	f := &csvFile{path: path}
	return f, f.create()
}

func (f *csvFile) create() error {
	draft, err := disk.Create(f.path, rand.Text())
	if err != nil {
		return fmt.Errorf("csv: %w", err)
	}
	f.draft, f.writer = draft, bufio.NewWriterSize(draft, 256<<10)
	return nil
}

func (f *csvFile) restart(header []cell) error {
	f.discard()
	if err := f.create(); err != nil {
		return err
	}
	return f.add(header)
}

func (f *csvFile) add(row []cell) error {
	line := f.writer.AvailableBuffer()
	for i, c := range row {
		if i > 0 {
			line = append(line, ',')
		}
		if c.kind == textCell {
			line = f.format.AppendField(line, c.text)
		} else {
			line = append(line, c.text...)
		}
	}
	_, err := f.writer.Write(append(line, '\n'))
	return err
}

func (f *csvFile) finish() error { return f.writer.Flush() }

func (f *csvFile) publish() error { return f.draft.Publish() }

// discard has no effect after publish.
func (f *csvFile) discard() { f.draft.Discard() }
