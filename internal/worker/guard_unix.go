//go:build unix

package worker

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// lockFile takes a lock that child processes can inherit.
func lockFile(file *os.File, wait bool) error {
	how := syscall.LOCK_EX
	if !wait {
		how |= syscall.LOCK_NB
	}
	err := syscall.Flock(int(file.Fd()), how)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrGuarded
	}
	return err
}

// InheritGuard returns the guard that this process's parent took for it, and
// passed on as descriptor fd.
func InheritGuard(dir string, fd int) (*Guard, error) {
	g := newGuard(dir)
	var want, got syscall.Stat_t
	if syscall.Stat(g.path(), &want) != nil || syscall.Fstat(fd, &got) != nil || want.Dev != got.Dev || want.Ino != got.Ino {
		return nil, fmt.Errorf("this process was not handed the lock %s", g.path())
	}
	syscall.CloseOnExec(fd)
	g.File = os.NewFile(uintptr(fd), g.path())
	return g, nil
}
