package sql

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// A csvFile appears under its name only when it is whole. It does not use
// encoding/csv, which cannot write NULL (nothing) apart from empty text ("").
type csvFile struct {
	path   string
	draft  *os.File
	writer *bufio.Writer
}

func createCSV(path string) (*csvFile, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("csv: %s is not a plain file; name one", path)
	}
	dir, name := filepath.Split(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("csv: %w", err)
	}
	// Not CreateTemp, whose files no other user can read.
	draft, err := os.OpenFile(fmt.Sprintf("%s.%.40s.%.8s.part", dir, name, rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("csv: %w", err)
	}
	return &csvFile{path, draft, bufio.NewWriterSize(draft, 256<<10)}, nil
}

func (f *csvFile) restart(header []cell) error {
	f.writer.Reset(f.draft)
	_, err := f.draft.Seek(0, io.SeekStart)
	return errors.Join(err, f.draft.Truncate(0), f.add(header))
}

func (f *csvFile) add(row []cell) error {
	line := f.writer.AvailableBuffer()
	for i, c := range row {
		if i > 0 {
			line = append(line, ',')
		}
		if c.kind != textCell || isBare(c.text) {
			line = append(line, c.text...)
			continue
		}
		line = append(line, '"')
		for _, b := range c.text {
			if line = append(line, b); b == '"' {
				line = append(line, b)
			}
		}
		line = append(line, '"')
	}
	_, err := f.writer.Write(append(line, '\n'))
	return err
}

func isBare(text []byte) bool {
	for _, b := range text {
		if b <= ',' && (b == ',' || b == '"' || b == '\n' || b == '\r') {
			return false
		}
	}
	return len(text) > 0 && string(text) != `\.` // which ends the data of PostgreSQL's COPY
}

func (f *csvFile) finish() error {
	return errors.Join(f.writer.Flush(), f.draft.Sync(), f.draft.Close())
}

// publish syncs the folder, so that a crash cannot leave the task's success without its file.
func (f *csvFile) publish() error {
	if err := os.Rename(f.draft.Name(), f.path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// discard has no effect after publish.
func (f *csvFile) discard() {
	_ = f.draft.Close()
	_ = os.Remove(f.draft.Name())
}
