//go:build unix

package process

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sealane-dev/sealane/internal/worker/keeper"
)

// A link is this process's hold on one keeper.
type link struct {
	process  *os.Process
	requests *net.UnixConn
	orders   *os.File
	closed   chan struct{}
	expiry   *time.Timer // nil until it is first idle
	buffer   []byte
}

var devNull = sync.OnceValues(func() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_RDWR, 0) })

func startKeeper(config Config) (*link, error) {
	binary, err := OwnBinary()
	if err != nil {
		return nil, err
	}
	null, err := devNull()
	if err != nil {
		return nil, err
	}
	requests, theirRequests, err := SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		requests.Close()
		return nil, err
	}
	defer theirOrders.Close()

	// Its name and its session keep it clear of whatever is aimed at the worker.
	process, err := startLazy(binary, []string{"task-keeper"}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{keeper.Mode + "=" + config.Grace.String(), "GOMAXPROCS=1"},
		Files: []*os.File{null, null, null, theirRequests, theirOrders, cmp.Or(config.Guard, null)},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		requests.Close()
		orders.Close()
		return nil, err
	}
	if config.Owner != "" {
		mark(config.Owner, process.Pid)
	}
	return &link{process: process, requests: requests, orders: orders, closed: make(chan struct{})}, nil
}

// SocketPair returns one end to use here, and one to pass to a process.
func SocketPair() (*net.UnixConn, *os.File, error) {
	// A process started meanwhile must not inherit either end, or the keeper
	// would never see this one close.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[1])
	ours, theirs := os.NewFile(uintptr(fds[0]), "keeper"), os.NewFile(uintptr(fds[1]), "worker")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

func (l *link) send(request keeper.Request, files []int) error {
	l.buffer = request.Append(l.buffer[:0])
	n, _, err := l.requests.WriteMsgUnix(l.buffer, syscall.UnixRights(files...), nil)
	if err == nil && n < len(l.buffer) {
		_, err = l.requests.Write(l.buffer[n:])
	}
	return err
}

func (l *link) receive() (keeper.Reply, error) {
	var reply [keeper.ReplySize]byte
	_, err := io.ReadFull(l.requests, reply[:])
	return keeper.DecodeReply(reply), err
}

// diedIdle reports whether an error from receive means that a reused keeper died
// before it began the command: Linux resets a socket only if it has unread data.
func (l *link) diedIdle(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) && l.expiry != nil
}

// stop orders the command stopped, and killed as soon as killed ends. A keeper
// that cannot be told is dead, which receive finds out.
func (l *link) stop(killed context.Context) {
	_, _ = l.orders.Write([]byte{keeper.Stop})
	select {
	case <-killed.Done():
		_, _ = l.orders.Write([]byte{keeper.Kill})
	case <-l.closed:
	}
}

// close hangs up, and waits for the keeper to exit.
func (l *link) close() {
	if l.expiry != nil {
		l.expiry.Stop()
	}
	close(l.closed)
	l.requests.Close()
	_, _ = l.process.Wait()
	l.orders.Close()
}
