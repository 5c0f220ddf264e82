package link

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/sealane-dev/sealane/internal/engine"
	"github.com/sealane-dev/sealane/internal/task"
)

// A keep asks the server to store an attempt's handle. It is sent on every
// connection until it is answered, which does no harm.
type keep struct {
	Serial int             `json:"serial"`
	ID     task.ID         `json:"id"`
	Handle json.RawMessage `json:"handle"`
	answer chan string
}

type kept struct {
	Serial  int    `json:"serial"`
	Refusal string `json:"refusal,omitempty"`
}

func (a *agent) keep(ctx context.Context, id task.ID, handle json.RawMessage) error {
	a.mu.Lock()
	a.lastKeep++
	k := &keep{Serial: a.lastKeep, ID: id, Handle: handle, answer: make(chan string, 1)}
	a.keeps[k.Serial] = k
	if a.wire != nil {
		a.wire.send(message{Keep: k})
	}
	a.mu.Unlock()

	select {
	case refusal := <-k.answer:
		if refusal != "" {
			return errors.New(refusal)
		}
		return nil
	case <-ctx.Done():
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.keeps, k.Serial)
		return ctx.Err()
	}
}

// answerKeep needs the agent's lock.
func (a *agent) answerKeep(reply kept) {
	if k := a.keeps[reply.Serial]; k != nil {
		delete(a.keeps, k.Serial)
		k.answer <- reply.Refusal
	}
}

// refuseKeeps frees the attempts that wait for a server that will never answer.
func (a *agent) refuseKeeps(refusal string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for serial := range a.keeps {
		a.answerKeep(kept{serial, refusal})
	}
}

// keep leaves the request to the next engine if this one has stopped.
func (s *session) keep(k *keep) error {
	reply := &kept{Serial: k.Serial}
	if err := s.engine.Keep(k.ID, k.Handle); errors.Is(err, engine.ErrStopped) {
		return err
	} else if err != nil {
		reply.Refusal = err.Error()
	}
	s.send(message{Kept: reply})
	return nil
}
