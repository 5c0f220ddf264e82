package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/sealane-dev/sealane/internal/store"
)

// locks holds each name as one byte of a file that stays empty. So any number
// of names cost one descriptor and leave nothing behind, and the operating
// system gives them back when the process dies.
type locks struct {
	mu   sync.Mutex
	file *os.File
	held map[int64]bool // by offset
}

func openLocks(path string) (*locks, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &locks{file: file, held: map[int64]bool{}}, nil
}

func (l *locks) Lock(_ context.Context, names []string) ([]bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := make([]bool, len(names))
	for i, name := range names {
		offset := store.LockNumber(name)
		if l.held[offset] {
			continue
		}
		var err error
		if taken[i], err = lockByte(l.file, offset); err != nil {
			return nil, fmt.Errorf("lock %q in %s: %w", name, l.file.Name(), err)
		}
		if taken[i] {
			l.held[offset] = true
		}
	}
	return taken, nil
}

func (l *locks) Unlock(_ context.Context, names []string) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range names {
		if offset := store.LockNumber(name); l.held[offset] {
			delete(l.held, offset)
			err = errors.Join(err, unlockByte(l.file, offset))
		}
	}
	return err
}

// close unlocks first, because a child process that is being started shares the
// descriptor for a moment, and would keep the locks that long.
func (l *locks) close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for offset := range l.held {
		err = errors.Join(err, unlockByte(l.file, offset))
	}
	clear(l.held)
	return errors.Join(err, l.file.Close())
}
