// Package file reads and writes files of any [Format] on any [System].
//
// It decides which files a pattern names, how their bytes become text, and
// what a new file is called. A file is written as a draft, and appears whole.
package file

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// A System holds files, by paths with slashes.
type System interface {
	// List returns what a folder holds. A missing folder holds nothing.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Open returns a file, and its size.
	Open(ctx context.Context, name string) (io.ReadCloser, int64, error)
	// Create starts a file that does not show yet. It discards the draft that an
	// earlier attempt at the job left.
	Create(ctx context.Context, name string, job *rows.Job) (Draft, error)
	Remove(ctx context.Context, name string) error
	Close()
}

// An Entry is a file or folder within a folder.
type Entry struct {
	Name   string
	Folder bool
}

// A Draft is a file that is being written.
type Draft interface {
	io.Writer
	// Publish puts it, durably and at once, in place of any file of its name.
	Publish() error
	// Discard has no effect after Publish.
	Discard()
}

// A Format spells rows as UTF-8 text.
type Format interface {
	Read(text io.Reader, sink rows.Sink) error
	// Begin returns the type that values must be given in, what starts a file, and
	// how to append one row to it.
	Begin(columns []rows.Column) (rows.Type, []byte, AppendRow)
}

// AppendRow spells one row of a batch. Its errors are from [rows.Refuse].
type AppendRow func(text []byte, batch *rows.Batch, row int) ([]byte, error)

// Options are what reading and writing have in common.
type Options struct {
	System   System
	Format   Format
	Encoding string // default: UTF-8, or what a byte-order mark says
	Gzip     bool   // also when the name does not end in .gz
}

func (o *Options) zipped(name string) bool { return o.Gzip || strings.EqualFold(path.Ext(name), ".gz") }

// Close implements [rows.Reader].
func (o *Options) Close() { o.System.Close() }

// Charset returns an encoding by its name.
func Charset(name string) (encoding.Encoding, error) {
	charset, err := htmlindex.Get(name)
	if canonical, _ := htmlindex.Name(charset); name == "" || canonical == "utf-8" {
		return encoding.Nop, nil // each value is checked instead, which can name its place
	} else if err != nil {
		return nil, fmt.Errorf("there is no encoding %q; give a name such as gbk, big5, shift_jis or latin1", name)
	}
	return charset, nil
}

// DraftSuffix ends the name of every draft.
const DraftSuffix = ".sealane-draft"

// DraftName is where a system that can rename keeps a draft. Hive, and
// patterns here, pass over names that start with a dot.
func DraftName(name, id string) string {
	folder, base := path.Split(name)
	return fmt.Sprintf("%s.%.50s.%s%s", folder, base, id, DraftSuffix)
}

// glob returns the files that a pattern names, sorted. A * or ? matches no slash,
// nor a leading dot or underscore, as drafts and _SUCCESS have.
func glob(ctx context.Context, system System, pattern string, folders bool) (names []string, err error) {
	parent, base := path.Split(pattern)
	parents := []string{parent}
	if strings.ContainsAny(parent, "*?") {
		if parents, err = glob(ctx, system, path.Clean(parent), true); err != nil {
			return nil, err
		}
	}
	base = strings.NewReplacer(`\`, `\\`, "[", `\[`).Replace(base)
	for _, parent := range parents {
		entries, err := system.List(ctx, path.Clean(parent))
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			hidden := strings.ContainsAny(e.Name[:1], "._") && !strings.HasPrefix(base, e.Name[:1])
			if matches, _ := path.Match(base, e.Name); matches && e.Folder == folders && !hidden {
				names = append(names, path.Join(parent, e.Name))
			}
		}
	}
	return names, nil
}
