//go:build unix

package process

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/worker/keeper"
)

// idleLife is how long a keeper is kept for another command.
const idleLife = 5 * time.Second

// A Pool runs any number of commands at once, and starts keepers as needed.
type Pool struct {
	config  Config
	killed  context.Context
	kill    context.CancelFunc
	keepers sync.WaitGroup // until each is reaped

	mu   sync.Mutex
	idle []*link // the most recently used is last
}

// NewPool returns a pool that has started nothing yet.
func NewPool(config Config) *Pool {
	p := &Pool{config: config}
	p.killed, p.kill = context.WithCancel(context.Background())
	return p
}

// Run returns once the command and all its descendants are gone. If ctx ends
// first it stops them and returns the cause. A process that ends badly by
// itself gives a [*task.ExitError].
func (p *Pool) Run(ctx context.Context, c Command) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	path, err := c.resolve(p.config.Env)
	if err != nil {
		return err
	}
	output, input, err := logPipe()
	if err != nil {
		return fmt.Errorf("open the log: %w", err)
	}
	defer output.Close()
	files := []int{input}
	if c.Input != nil {
		files = append(files, int(c.Input.Fd()))
	}
	l, err := p.send(keeper.Request{Path: path, Dir: c.Dir, Args: c.Args, Env: c.Env, User: c.User}, files)
	_ = syscall.Close(input)
	if err != nil {
		return fmt.Errorf("start a keeper process: %w", err)
	}

	unwatch := context.AfterFunc(ctx, func() { l.stop(p.killed) })
	var reply keeper.Reply
	copyLog(c.Log, output, func() {
		if reply, err = l.receive(); err != nil && !l.diedIdle(err) {
			err = p.stopOrphans(l, c)
		}
	})
	if unwatch() && err == nil {
		p.keep(l)
	} else {
		p.dismiss(l)
	}

	switch status := reply.Status; {
	case l.diedIdle(err):
		return p.Run(ctx, c)
	case err != nil:
		return err
	case reply.Stopped:
		return context.Cause(ctx)
	case reply.Errno != 0:
		return c.explain(path, reply.Errno)
	case status.Signaled():
		return &task.ExitError{Code: 128 + int(status.Signal()), Signal: signalName(status.Signal())}
	case status.ExitStatus() != 0:
		return &task.ExitError{Code: status.ExitStatus()}
	}
	return nil
}

func signalName(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return signal.String()
}

// Kill takes the grace from every command that is or will be stopping.
func (p *Pool) Kill() { p.kill() }

// Close returns once every keeper has exited.
func (p *Pool) Close() {
	for l := p.take(); l != nil; l = p.take() {
		p.dismiss(l)
	}
	p.keepers.Wait()
}

// send gives the request to an idle keeper, or else to a new one.
func (p *Pool) send(request keeper.Request, files []int) (*link, error) {
	for l := p.take(); l != nil; l = p.take() {
		if l.send(request, files) == nil {
			return l, nil
		}
		p.dismiss(l) // it was killed while idle
	}
	l, err := startKeeper(p.config)
	if err != nil {
		return nil, err
	}
	p.keepers.Add(1)
	request.Inherited = p.config.Env
	if err := l.send(request, files); err != nil {
		p.dismiss(l)
		return nil, err
	}
	return l, nil
}

func (p *Pool) take() *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	l := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return l
}

func (p *Pool) keep(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, l)
	if l.expiry == nil {
		l.expiry = time.AfterFunc(idleLife, func() { p.expire(l) })
	} else {
		l.expiry.Reset(idleLife)
	}
}

func (p *Pool) expire(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.idle, l); i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		p.dismiss(l)
	}
}

func (p *Pool) dismiss(l *link) {
	go func() {
		defer p.keepers.Done()
		l.close()
	}()
}

// stopOrphans does the work of a keeper that died. That keeper is not reaped
// yet, so its pid still names its session and its mark.
func (p *Pool) stopOrphans(l *link, c Command) error {
	owner, pid := p.config.Owner, l.process.Pid
	err := keeper.Sweep{
		Family: func(member keeper.Process) bool {
			return member.Session == pid || markedBy(owner, member.PID) == pid
		},
		Grace: p.config.Grace,
		Hurry: p.killed.Done(),
		Say:   func(line string) { fmt.Fprintln(c.Log, "sealane:", line) },
	}.Run()
	if err == nil {
		err = errors.New("its keeper process was killed, so the task was stopped")
	}
	return err
}

// StopLeftovers kills whatever is left of the commands of a pool whose process
// and keepers have all died, and returns when that is gone.
func StopLeftovers(owner string) error {
	now := make(chan struct{})
	close(now)
	return keeper.Sweep{
		Family: func(p keeper.Process) bool { return markedBy(owner, p.PID) != 0 },
		Hurry:  now,
		Say:    func(string) {}, // the error says the same
	}.Run()
}
