package file

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// A Reader reads files as one table, each as a part.
type Reader struct {
	Options
	Paths []string // of files or folders, which may hold * and ?
}

// Parts implements [rows.Reader].
func (r *Reader) Parts(ctx context.Context, _ *rows.Job, _ int) (parts []rows.Part, err error) {
	var all []string
	for _, pattern := range r.Paths {
		names, err := r.find(ctx, pattern)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		parts = append(parts, rows.Part{Unit: name + " line", Read: func(ctx context.Context, sink rows.Sink) error { return r.read(ctx, name, sink) }})
	}
	return parts, nil
}

func (r *Reader) find(ctx context.Context, pattern string) ([]string, error) {
	if !strings.ContainsAny(pattern, "*?") {
		// Reading one file takes no right to list any.
		if inside, _ := glob(ctx, r.System, path.Join(pattern, "*"), false); len(inside) > 0 {
			return inside, nil
		}
		return []string{pattern}, nil
	}
	names, err := glob(ctx, r.System, pattern, false)
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("no file matches %s; check the path, or wait for the files first", pattern)
	}
	return names, err
}

func (r *Reader) read(ctx context.Context, name string, sink rows.Sink) error {
	file, size, err := r.System.Open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	var data io.Reader = &meter{ctx: ctx, Reader: file, size: size, sink: sink}
	if r.zipped(name) {
		if data, err = gzip.NewReader(bufio.NewReaderSize(data, bufferSize)); err != nil {
			return fmt.Errorf("%s cannot be read as gzip: %w", name, err)
		}
	}
	charset, err := Charset(r.Encoding)
	if err != nil {
		return err
	}
	text := transform.NewReader(bufio.NewReaderSize(data, bufferSize), unicode.BOMOverride(strict(charset)))
	if err = r.Format.Read(text, sink); err != nil && !strings.Contains(err.Error(), name) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return err
}

const bufferSize = 256 << 10

// strict has bytes that do not decode stay invalid, to be refused with their place.
func strict(charset encoding.Encoding) transform.Transformer {
	if charset == encoding.Nop {
		return transform.Nop
	}
	return spoiler{charset.NewDecoder()}
}

type spoiler struct{ transform.Transformer }

func (s spoiler) Transform(dst, src []byte, atEOF bool) (int, int, error) {
	written, read, err := s.Transformer.Transform(dst, src, atEOF)
	if mark := []byte("\uFFFD"); bytes.Contains(dst[:written], mark) {
		copy(dst, bytes.ReplaceAll(dst[:written], mark, []byte("\xff\xff\xff")))
	}
	return written, read, err
}

// A meter reports progress, and ends a read that is cancelled.
type meter struct {
	io.Reader
	ctx        context.Context
	read, size int64
	sink       rows.Sink
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.Reader.Read(p)
	m.read += int64(n)
	m.sink.Progress(float64(m.read) / float64(max(m.size, m.read, 1)))
	return n, err
}

// Lines returns a scanner that gives no last piece of text after a failure to read.
func Lines(text io.Reader, split bufio.SplitFunc) *bufio.Scanner {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, bufferSize), rows.MaxRow)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		return split(data, atEOF && scanner.Err() == nil)
	})
	return scanner
}

// Ended explains why a scanner stopped at a line, if not at the end.
func Ended(scanner *bufio.Scanner, line int64) error {
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: the row is over %d MiB; look there for a quote that is not closed", line, rows.MaxRow>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the file is cut short; fetch it again", line)
	case err != nil:
		return fmt.Errorf("line %d: %w", line, err)
	}
	return nil
}
