package link

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sealane-dev/sealane/internal/engine"
	"github.com/sealane-dev/sealane/internal/task"
)

const (
	heartbeat = 5 * time.Second
	// maxSilence is how long a worker counts as in touch without a word. Being
	// out of touch keeps new work from it, and takes none away.
	maxSilence = 4 * heartbeat
	// byeTime bounds how long a server that stops waits for a worker to hang up.
	byeTime = 250 * time.Millisecond
)

var errVersion = errors.New("the protocol versions differ")

// A session is the server's end of one connection, and the engine's
// [engine.Dispatcher] for as long as that lasts.
type session struct {
	*wire
	engine  *engine.Engine
	folders *folders
}

func (s *session) Start(a task.Attempt) {
	s.folders.awaitRelease(a.ID.Run)
	s.send(message{Start: &a})
}

func (s *session) Stop(id task.ID) { s.send(message{Stop: &id}) }

func (s *session) HangUp() { s.close(errors.New("it was declared gone")) }

// greet returns the worker's hello, unless it has to refuse it.
func (s *session) greet() (*hello, error) {
	m, err := s.next()
	switch {
	case m.Hello != nil && m.Hello.Version != version:
		err = fmt.Errorf("%w: the worker speaks %d and the server %d; the worker finishes its attempts and exits, and their results count then",
			errVersion, m.Hello.Version, version)
		s.send(message{Refusal: err.Error()})
		_, _ = s.next() // it hangs up once it has read that
	case m.Hello == nil && err == nil:
		err = errors.New("it did not begin with a hello")
	}
	return m.Hello, err
}

// collect reports results until the connection ends.
func (s *session) collect() error {
	for {
		m, err := s.next()
		if err != nil {
			return err
		}
		if m.Keep != nil {
			if err := s.keep(m.Keep); err != nil {
				return err
			}
		}
		if m.Result != nil {
			id := m.Result.ID
			s.engine.Report(*m.Result, func() { s.send(message{Ack: &id}) })
		}
	}
}

// drain tells a worker that has joined without slots to finish and exit.
func (s *session) drain() error {
	// A request is answered after the starts of its turn and all before it.
	_, err := s.engine.Workers()
	if err == nil {
		s.send(message{Drain: true})
	}
	return err
}

func (s *session) sayBye() {
	s.send(message{Bye: true})
	time.AfterFunc(byeTime, func() { s.close(context.Canceled) })
}

func (s *session) next() (message, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(maxSilence)) // on a closed connection, receive says so
	return s.receive()
}
