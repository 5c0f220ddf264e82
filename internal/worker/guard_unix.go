//go:build unix

package worker

import (
	"os"
	"syscall"
)

// lockFile takes a lock that child processes can inherit.
func lockFile(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }
