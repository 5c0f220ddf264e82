// Package disk is the worker's own file system. A draft is a hidden file that
// its writer keeps locked, so that the next writer can remove a dead one's.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/sealane-dev/sealane/internal/task/transfer/file"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// System implements [file.System].
type System struct{}

// Close implements [file.System].
func (System) Close() {}

// List implements [file.System].
func (System) List(_ context.Context, folder string) (entries []file.Entry, err error) {
	found, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range found {
		info, err := os.Stat(filepath.Join(folder, e.Name())) // through a link
		entries = append(entries, file.Entry{Name: e.Name(), Folder: err == nil && info.IsDir()})
	}
	return entries, err
}

// Open implements [file.System].
func (System) Open(_ context.Context, name string) (io.ReadCloser, int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() { // opening a named pipe would wait for ever
		return nil, 0, fmt.Errorf("%s is neither a plain file nor a folder that holds one", name)
	}
	f, err := os.Open(name)
	return f, info.Size(), err
}

// Remove implements [file.System].
func (System) Remove(_ context.Context, name string) error { return os.Remove(name) }

// Create implements [file.System].
func (System) Create(_ context.Context, name string, job *rows.Job) (file.Draft, error) {
	return Create(name, job.ID)
}

type draft struct {
	*os.File
	name string
	lock *flock.Flock
}

// Create starts a file, and any folders that it needs.
func Create(name, id string) (file.Draft, error) {
	old, err := os.Stat(name)
	if err == nil && !old.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file; name one", name)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	sweep(filepath.Dir(name))
	d := &draft{name: name, lock: flock.New(file.DraftName(name, id), flock.SetPermissions(0o666))}
	if locked, err := d.lock.TryLock(); !locked {
		return nil, errors.Join(fmt.Errorf("cannot start a draft of %s", name), err)
	}
	if d.File, err = os.OpenFile(d.lock.Path(), os.O_WRONLY|os.O_TRUNC, 0); err == nil && old != nil {
		err = d.Chmod(old.Mode().Perm())
	}
	if err != nil {
		d.Discard()
		return nil, err
	}
	return d, nil
}

// sweep spares empty drafts, which may be about to be locked.
func sweep(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") || !strings.HasSuffix(e.Name(), file.DraftSuffix) {
			continue
		}
		if info, err := e.Info(); err == nil && info.Size() > 0 {
			lock := flock.New(filepath.Join(folder, e.Name()), flock.SetFlag(os.O_RDONLY))
			if dead, _ := lock.TryLock(); dead {
				_ = os.Remove(lock.Path())
			}
			_ = lock.Close()
		}
	}
}

// Publish syncs the folder too, so that a crash cannot leave a task's success without its file.
func (d *draft) Publish() error {
	if err := errors.Join(d.Sync(), d.Close()); err != nil {
		return err
	}
	if err := os.Rename(d.lock.Path(), d.name); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(d.name))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (d *draft) Discard() {
	_ = d.Close()
	_ = os.Remove(d.lock.Path())
	_ = d.lock.Close()
}
