//go:build linux || darwin

package sqlite

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
	sqlite3 "modernc.org/sqlite/lib"
)

func lockByte(file *os.File, offset int64) (bool, error) {
	err := setLock(file, offset, unix.F_WRLCK)
	if errors.Is(err, unix.EAGAIN) {
		return false, nil
	}
	return err == nil, err
}

func unlockByte(file *os.File, offset int64) error {
	return setLock(file, offset, unix.F_UNLCK)
}

// setLock sets a lock that belongs to the open file rather than the process, so
// that two drivers in one process exclude each other. Package unix lacks that
// command's number on macOS.
func setLock(file *os.File, offset int64, kind int16) error {
	return unix.FcntlFlock(file.Fd(), sqlite3.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: offset, Len: 1})
}
