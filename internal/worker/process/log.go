//go:build unix

package process

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// briefly is how long a command may run before it gets a second goroutine.
	briefly = 50 * time.Millisecond
	// widePipe is the capacity of a pipe that has already carried as much.
	widePipe = 1 << 20
)

// Buffers are held only while there is something to read.
var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// logPipe leaves the end that is only passed on as a bare descriptor, which saves
// entering it in the runtime's poller and taking it out again.
func logPipe() (output *os.File, input int, err error) {
	var ends [2]int
	if err := privatePipe(ends[:]); err != nil {
		return nil, 0, err
	}
	_ = syscall.SetNonblock(ends[0], true) // which cannot fail on a new pipe
	return os.NewFile(uintptr(ends[0]), "log"), ends[1], nil
}

// copyLog copies the pipe to the log until wait, which it calls once, has
// returned and all that was written before then has been copied.
//
// A keeper closes the pipe just after it replies, so a brief command costs one
// wake-up. But the pipe's end cannot be relied on: a process outside the task,
// such as a shared ssh connection, may have been handed it.
func copyLog(log io.Writer, pipe *os.File, wait func()) {
	waited := make(chan struct{})
	watch := time.AfterFunc(briefly, func() {
		wait()
		_ = pipe.SetReadDeadline(time.Unix(1, 0))
		close(waited)
	})
	c := copier{log: log}
	raw, _ := pipe.SyscallConn() // fails only for a nil file
	for !c.ended {
		if raw.Read(c.copyOnce) != nil {
			break
		}
	}
	if watch.Stop() {
		wait()
		return
	}
	<-waited
	_ = raw.Control(func(fd uintptr) {
		for limit := c.copied + widePipe; !c.ended && c.copied < limit; {
			if !c.copyOnce(fd) {
				break
			}
		}
	})
}

type copier struct {
	log         io.Writer
	copied      int64
	ended, wide bool
}

// copyOnce reports false if the pipe is empty for now.
func (c *copier) copyOnce(fd uintptr) bool {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	n, err := syscall.Read(int(fd), buffer[:])
	if n <= 0 {
		c.ended = !errors.Is(err, syscall.EAGAIN)
		return c.ended
	}
	_, _ = c.log.Write(buffer[:n])
	if c.copied += int64(n); c.copied > widePipe && !c.wide {
		c.wide = true
		widen(fd)
	}
	return true
}
