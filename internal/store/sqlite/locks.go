package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/sealane-dev/sealane/internal/store"
)

// lockFiles spreads the locks, as the system goes through all those of a file for
// each new one. Every process must use the same number.
const lockFiles = 64

// locks holds each name as one byte of a file that stays empty. So any number
// of names cost a few descriptors and leave nothing more behind, and the
// operating system gives them back when the process dies.
type locks struct {
	folder string
	mu     sync.Mutex
	files  [lockFiles]*os.File // opened at first use
	held   map[int64]bool      // by offset; nil once closed
}

func newLocks(folder string) *locks { return &locks{folder: folder, held: map[int64]bool{}} }

func (l *locks) Lock(_ context.Context, names []string) ([]bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		return nil, sql.ErrConnDone
	}
	taken := make([]bool, len(names))
	for i, name := range names {
		var err error
		if taken[i], err = l.lock(store.LockNumber(name)); err != nil {
			for j, earlier := range names[:i] {
				if taken[j] {
					err = errors.Join(err, l.unlock(store.LockNumber(earlier)))
				}
			}
			return nil, fmt.Errorf("lock %q in %s: %w", name, l.folder, err)
		}
	}
	return taken, nil
}

func (l *locks) lock(offset int64) (taken bool, err error) {
	if l.held[offset] {
		return false, nil
	}
	i := int(offset % lockFiles)
	if l.files[i] == nil {
		if err := os.MkdirAll(l.folder, 0o700); err != nil {
			return false, err
		}
		if l.files[i], err = os.OpenFile(filepath.Join(l.folder, strconv.Itoa(i)), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
			return false, err
		}
	}
	if taken, err = lockByte(l.files[i], offset); taken {
		l.held[offset] = true
	}
	return taken, err
}

func (l *locks) Unlock(_ context.Context, names []string) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range names {
		err = errors.Join(err, l.unlock(store.LockNumber(name)))
	}
	return err
}

func (l *locks) unlock(offset int64) error {
	if !l.held[offset] {
		return nil
	}
	delete(l.held, offset)
	return unlockByte(l.files[offset%lockFiles], offset)
}

// close unlocks first, because a child process that is being started shares the
// descriptors for a moment, and would keep the locks that long.
func (l *locks) close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for offset := range l.held {
		err = errors.Join(err, l.unlock(offset))
	}
	for _, file := range l.files {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	l.held = nil
	clear(l.files[:])
	return err
}
